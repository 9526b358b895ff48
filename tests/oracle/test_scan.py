"""calve scan and calve count give the oracle's rows."""

from tests.e2e.support.program import Calve
from tests.oracle.support.checker import Checker
from tests.oracle.support.rows import multiset, plain_rows
from tests.oracle.support.tables import Table


def test_rows(check: Checker, table: Table) -> None:
    for case in table.cases:
        check.rows(case, "scan", table.folder, *case["arguments"])


def test_count(check: Checker, table: Table) -> None:
    for case in table.cases:
        with check.about("count", table.folder, *case["arguments"]):
            assert check.calve.count(table.folder, *case["arguments"]) == len(case["rows"])


def test_limit_counts_only_rows_that_survive(check: Checker, table: Table) -> None:
    dice = table.dice("limit")
    for case in table.some_cases(dice, 4):
        limit = dice.randint(1, len(case["rows"]) + 5)
        arguments = (table.folder, *case["arguments"], f"--limit={limit}")
        with check.about("scan", *arguments):
            rows = plain_rows(check.calve.scan(*arguments), case["schema"])
            assert len(rows) == min(limit, len(case["rows"]))
            assert not multiset(rows) - multiset(case["rows"])


def test_since_snapshot_refuses_to_pass_over_deletes(calve: Calve, tables: list[Table]) -> None:
    ranges = [
        (table.folder, case["arguments"][0])
        for table in tables
        for case in table.cases
        if "--skip-overwrites" in case["arguments"]
    ]
    assert ranges
    for folder, since in ranges:
        assert "--skip-overwrites" in calve.fails("scan", folder, since)
