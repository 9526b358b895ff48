"""Paths into the variants that Java wrote, shredded and not, against the oracle's own rows."""

import operator
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from tests.e2e.support.program import Calve
from tests.oracle.support.checker import Checker
from tests.oracle.support.tables import Json, Table

PATHS = [(), ("a",), ("b",), ("naïve",), ("list",), ("more", "a"), ("more", "b")]
COMPARISONS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge, "!=": operator.ne}
NUMBERS = ("number", "float", "double")


def variant_columns(tables: list[Table]) -> Iterator[tuple[Table, Json, str, list[Any]]]:
    """Each with the case of its whole table, its quoted name and its values."""
    for table in tables:
        case = table.cases[0]
        for field in case["schema"]["fields"]:
            if field["type"] == "variant":
                name = field["name"]
                yield table, case, f'"{name}"', [row[name] for row in case["rows"]]


def under(value: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        value = value[1].get(key) if value and value[0] == "object" else None
    return value


def compared(value: Any, constant: Decimal | str) -> tuple[Any, Any] | None:
    """The two in one type, where the value is of the constant's kind."""
    if value and value[0] == "string" and isinstance(constant, str):
        return value[1], constant
    if value and value[0] in NUMBERS and isinstance(constant, Decimal):
        return Decimal(value[1]), constant
    return None


def test_filters(check: Checker, tables: list[Table]) -> None:
    matched = 0
    for table, case, name, values in variant_columns(tables):
        dice = table.dice(f"paths {name}")
        for keys in PATHS:
            found = [under(value, keys) for value in values]
            # Floats hold these exactly, so that rounding plays no part.
            constants = [Decimal(dice.randint(-20, 20)) / 2, Decimal(-(2**90))]
            constants += [one[1] for one in found if one and one[0] == "string"][:1]
            constant, (sign, holds) = dice.choice(constants), dice.choice(list(COMPARISONS.items()))
            pairs = [compared(one, constant) for one in found]
            rows = [
                row for row, two in zip(case["rows"], pairs, strict=True) if two and holds(*two)
            ]
            matched += len(rows)
            text = f"'{constant}'" if isinstance(constant, str) else constant
            condition = f"{'.'.join([name, *keys])} {sign} {text}"
            check.rows(case | {"rows": rows}, "scan", table.folder, "--filter", condition)
    assert matched > 0


def test_columns(check: Checker, tables: list[Table]) -> None:
    for table, case, name, values in variant_columns(tables):
        rows = []
        for value in values:
            a, b = under(value, ("a",)), under(value, ("more", "b"))
            kept = ({"a": a} if a else {}) | ({"more": ["object", {"b": b}]} if b else {})
            rows.append({name[1:-1]: value and ["object", kept]})
        fields = [one for one in case["schema"]["fields"] if one["name"] == name[1:-1]]
        expected = {"schema": case["schema"] | {"fields": fields}, "rows": rows}
        check.rows(expected, "scan", table.folder, f"--columns={name}.more.b,{name}.a")


def test_manifests_rule_files_out(calve: Calve, tables: list[Table]) -> None:
    skipped = 0
    for table, _, name, _ in variant_columns(tables):
        every = calve.scan_with_metrics(table.folder, f"--filter={name} IS NOT NULL")[1]
        for key in ("", ".a", ".b"):
            rows, metrics = calve.scan_with_metrics(table.folder, f"--filter={name}{key} > 1e37")
            assert rows.num_rows == 0
            skipped += every["files_planned"] - metrics["files_planned"]
    assert skipped > 0
