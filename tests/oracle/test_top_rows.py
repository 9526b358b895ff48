"""The top rows of the oracle's cases are Java's rows, sorted, and are the same without pruning."""

import math
import random
from collections.abc import Iterator
from decimal import Decimal
from functools import partial, reduce
from typing import Any

import calve as package
from tests.oracle.support.checker import Checker
from tests.oracle.support.rows import multiset, plain_rows
from tests.oracle.support.tables import Json, Table

Path = tuple[str, ...]
Key = tuple[Path, str, bool, bool]
"""A field, its type, whether it descends, and whether its nulls come first."""


def sortable(fields: list[Json], *above: str) -> Iterator[tuple[Path, str]]:
    for field in fields:
        kind, path = field["type"], (*above, field["name"])
        if not isinstance(kind, str):
            yield from sortable(kind.get("fields", []), *path)
        elif not kind.startswith(("variant", "geo", "unknown")):
            yield path, kind


def some_keys(dice: random.Random, schema: Json) -> list[Key]:
    fields = list(sortable(schema["fields"]))
    chosen = dice.sample(fields, min(dice.choice([1, 1, 2, 3]), len(fields)))
    return [(path, kind, dice.random() < 0.5, dice.random() < 0.3) for path, kind in chosen]


def spelled(path: Path) -> str:
    return ".".join('"{}"'.format(part.replace('"', '""')) for part in path)


def clause(keys: list[Key]) -> str:
    return ", ".join(
        f"{spelled(path)} {'DESC' if falls else 'ASC'} NULLS {'FIRST' if first else 'LAST'}"
        for path, _, falls, first in keys
    )


def rank(key: Key, row: Json) -> tuple[int, Any]:
    """What a rising sort compares. Code points, and so hex digits, are ordered as bytes are."""
    path, kind, falls, nulls_first = key
    value = reduce(lambda parent, name: parent and parent[name], path, row)
    if value is None:
        return (-1 if nulls_first != falls else 2), 0
    if kind in ("float", "double"):
        return (1, 0) if math.isnan(float(value)) else (0, float(value))
    return 0, Decimal(value) if kind.startswith("decimal") else value


def scan_options(arguments: list[str]) -> dict[str, Any]:
    forms = {
        "columns": ("columns", lambda text: text.split(",")),
        "snapshot": ("snapshot_id", int),
        "since-snapshot": ("since_snapshot_id", int),
        "skip-overwrites": ("skip_overwrites", lambda _: True),
    }
    options = {}
    for flag, _, text in (argument[2:].partition("=") for argument in arguments):
        name, convert = forms.get(flag, (flag.replace("-", "_"), str))
        options[name] = convert(text)
    return options


def test_the_library_gives_javas_first_rows(check: Checker, table: Table) -> None:
    dice = table.dice("top")
    opened = package.open(table.folder)
    for case in table.cases:
        if not (keys := some_keys(dice, case["schema"])):
            continue
        limit = dice.choice([1, 3, 20, 300])
        expected = case["rows"]
        for key in reversed(keys):
            expected = sorted(expected, key=partial(rank, key), reverse=key[2])
        scan = partial(
            opened.scan, order_by=clause(keys), limit=limit, **scan_options(case["arguments"])
        )
        with check.about(table.folder, *case["arguments"], clause(keys), limit):
            rows = plain_rows(scan().to_arrow(), case["schema"])
            for key in keys:
                wanted = [rank(key, row) for row in expected[:limit]]
                assert [rank(key, row) for row in rows] == wanted
            assert not multiset(rows) - multiset(case["rows"])
            assert rows == plain_rows(scan(prune=False).to_arrow(), case["schema"])


def test_sql_gives_the_same_without_pruning(check: Checker, table: Table) -> None:
    dice = table.dice("top in SQL")
    queries = []
    for _ in range(12):
        keys = some_keys(dice, table.cases[0]["schema"])
        where = dice.choice(["true", f"{spelled(keys[0][0])} IS NOT NULL", "id % 3 > 0"])
        ends = f"LIMIT {dice.choice([1, 4, 30])} OFFSET {dice.choice([0, 0, 5])}"
        # SQL leaves the order of ties open, and -0.0 ties with 0.0.
        values = [spelled(path) + " + 0" * (kind in ("float", "double")) for path, kind, *_ in keys]
        columns, order = dice.choice(
            [(", ".join(values), clause(keys)), ("id, _file", f"{clause(keys)}, _file, _pos")]
        )
        rows = f"SELECT {columns} FROM t WHERE {where} ORDER BY {order} {ends}"
        queries.append(f"SELECT list(r)::VARCHAR AS found FROM ({rows}) r;\n")
    command = ("sql", f"--table=t={table.folder}", "--format=jsonl")
    pruned, plain = (
        check.calve.text(*command, *options, stdin="".join(queries).encode()).split("\n")[:-1]
        for options in ([], ["--no-prune"])
    )
    for query, got, wanted in zip(queries, pruned, plain, strict=True):
        with check.about(*command, query):
            assert got == wanted
