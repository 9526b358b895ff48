"""calve changes gives the difference of the oracle's two full scans."""

import json
from collections import Counter

from tests.e2e.support.changes import MARK, assert_updates_are_adjacent, marked
from tests.oracle.support.checker import Checker
from tests.oracle.support.rows import difference, plain_rows, with_mark
from tests.oracle.support.tables import Json, Table

# The second spills nearly all that it holds.
EXECUTIONS = [(), ("--memory-limit=100KiB", "--batch-size=7"), ("--ordered",), ("--no-prune",)]


def test_changes(check: Checker, table: Table) -> None:
    dice = table.dice("changes")
    for case in table.changes:
        arguments = (table.folder, *case["arguments"], *dice.choice(EXECUTIONS))
        check.changes(case, *arguments)


def updates_by(case: Json, name: str) -> list[Json]:
    return marked(case["deleted"], case["inserted"], lambda row: text_of(row[name]))


def text_of(value: object) -> str:
    return json.dumps(value, sort_keys=True)


def test_changes_by_key(check: Checker, tables: list[Table]) -> None:
    seen: Counter[str] = Counter()
    for table in tables:
        dice = table.dice("changes by key")
        for case in table.changes:
            # Naming a struct as the key would widen one that the case cuts down.
            whole = not any(argument.startswith("--columns") for argument in case["arguments"])
            fields = [f for f in case["schema"]["fields"] if whole or isinstance(f["type"], str)]
            if not (fields and case["deleted"] and case["inserted"]):
                continue
            name = dice.choice(fields)["name"]
            quoted = '"{}"'.format(name.replace('"', '""'))
            command = ("changes", table.folder, *case["arguments"], f"--key={quoted}")
            command += dice.choice(EXECUTIONS)
            with check.about(*command):
                rows = plain_rows(check.calve.arrow(*command), with_mark(case["schema"]))
                fault = difference(rows, updates_by(case, name))
                assert not fault, fault
                assert_updates_are_adjacent(rows, lambda row, name=name: text_of(row[name]))
                seen.update(row[MARK] for row in rows)
    assert seen["update_before"] >= 10


def test_the_pairs_are_telling(tables: list[Table]) -> None:
    cases = [case for table in tables for case in table.changes]
    features = Counter(feature for case in cases for feature in case["features"])
    for wanted in ("forwards", "backwards", "diverged", "two schemas", "overwrite", "replace"):
        assert features[wanted] >= 5, wanted
    assert sum(bool(case["deleted"] and case["inserted"]) for case in cases) >= 20
