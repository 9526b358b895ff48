"""Compares the CSV that two engines print for one query."""

import csv
import io
import math
from decimal import Decimal, InvalidOperation

Cell = Decimal | str
Rows = list[list[Cell]]
# A double prints with at least this many digits unless it is round, and its last ones depend on
# the order of a sum. No decimal of TPC-H has both as many digits and as many after the point.
DOUBLE_DIGITS = 15
DOUBLE_PLACES = 7


def _cell(text: str) -> Cell:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    return number if number.is_finite() else text


def parse(output: bytes, delimiter: str = ",") -> Rows:
    """The rows under the header, sorted, since ties under ORDER BY may fall either way."""
    rows = list(csv.reader(io.StringIO(output.decode(), newline=""), delimiter=delimiter))[1:]
    return sorted(
        ([_cell(text) for text in row] for row in rows),
        key=lambda row: [(isinstance(cell, str), cell) for cell in row],
    )


def _is_double(cell: Decimal) -> bool:
    _, digits, exponent = cell.as_tuple()
    return len(digits) >= DOUBLE_DIGITS and -int(exponent) >= DOUBLE_PLACES


def _same(left: Cell, right: Cell) -> bool:
    if isinstance(left, str) or isinstance(right, str):
        return left == right
    rounded = _is_double(left) or _is_double(right)
    return left == right or (rounded and math.isclose(left, right, rel_tol=1e-12))


def difference(actual: Rows, expected: Rows) -> str | None:
    if len(actual) != len(expected):
        return f"{len(actual)} rows, not {len(expected)}"
    for got, wanted in zip(actual, expected, strict=True):
        if len(got) != len(wanted) or not all(map(_same, got, wanted)):
            return f"the row {got}, not {wanted}"
    return None
