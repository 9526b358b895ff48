"""Java's histories, under a limit so small that no equality delete's keys stay in memory."""

import json

from tests.oracle.support.checker import Checker
from tests.oracle.support.tables import Table

SPILLING = ("--memory-limit=64KiB", "--metrics=metrics.json")


def spilled(check: Checker) -> bool:
    metrics = json.loads((check.calve.folder / "metrics.json").read_text())
    assert (metrics["delete_bytes_spilled"] > 0) == (metrics["delete_keys_loaded"] > 0)
    return metrics["rows_removed_by_equality_deletes"] > 0


def test_every_case_gives_its_rows(check: Checker, tables: list[Table]) -> None:
    cases_with_keys = 0
    for table in tables:
        dice = table.dice("spilling")
        for case in table.cases:
            way = dice.choice([(), ("--ordered",), ("--slice-rows=3", "--threads=4")])
            check.rows(case, "scan", table.folder, *case["arguments"], *SPILLING, *way)
            cases_with_keys += spilled(check)
    assert cases_with_keys > len(tables)


def test_check_finds_the_same(check: Checker, table: Table) -> None:
    def findings(*options: str) -> list[bytes]:
        done = check.calve.run("check", table.folder, "--format=jsonl", *options)
        return sorted(done.stdout.splitlines())

    assert findings(*SPILLING) == findings()
    spilled(check)
