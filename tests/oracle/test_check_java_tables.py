"""calve check finds no fault in the oracle's tables, and counts the rows that the oracle has."""

import json

from tests.e2e.support import findings
from tests.e2e.support.program import Calve
from tests.oracle.support.tables import Table


def live_rows(calve: Calve, *arguments: object) -> int:
    report = findings.check(calve, *arguments)
    assert not {"wrong_size", "wrong_total"} & set(findings.kinds_in(report))
    return sum(one["actual"] for one in report if one["kind"] == "live_rows")


def test_the_current_snapshot(calve: Calve, table: Table) -> None:
    assert live_rows(calve, table.folder) == len(table.cases[0]["rows"])


def test_earlier_snapshots(calve: Calve, table: Table) -> None:
    lines = calve.text("inspect", table.folder, "snapshots", "--format=jsonl").splitlines()
    for line in table.dice("check").sample(lines, min(len(lines), 6)):
        arguments = (table.folder, f"--snapshot={json.loads(line)['snapshot_id']}")
        assert live_rows(calve, *arguments) == calve.count(*arguments)
