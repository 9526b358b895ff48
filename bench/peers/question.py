"""A piece of work that each engine can be given, and how their answers are compared."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa

Rows = list[list[str | int | float]]


@dataclass(frozen=True)
class Question:
    sql: str
    """With {t} for the table, and {file} for one of its files."""
    frame: Callable[[pl.LazyFrame], pl.LazyFrame]
    """The same, for Polars."""
    plain: str = ""
    """For engines without calve's metadata columns: a query with the same rows."""
    clickhouse: str = ""
    daft: str = ""
    columns: str = ""
    """If set, it is a load of these columns, and its answer is too large to print."""
    exports: bool = False
    """Whether the rows go to Parquet with zstd, in place of Arrow."""

    def text(self, source: str) -> str:
        return (self.plain or self.sql).format(t=source)


def load(columns: str = "*", exports: bool = False) -> Question:
    return Question(
        f"SELECT {columns} FROM {{t}}",
        lambda rows: rows.select(columns.split(",")),
        columns=columns,
        exports=exports,
    )


def as_rows(table: pa.Table) -> Rows:
    """Sorted, and the same whichever types an engine chose."""

    def cell(value: object) -> str | int | float:
        if isinstance(value, Decimal):
            return int(value) if value == int(value) else float(value)
        if isinstance(value, int | float):
            return value
        return str(value.astimezone(UTC) if isinstance(value, datetime) else value)

    columns = (map(cell, column.to_pylist()) for column in table.columns)
    rows = map(list, zip(*columns, strict=True))
    return sorted(rows, key=lambda row: [(isinstance(each, str), each) for each in row])


def same_rows(actual: Rows, expected: Rows) -> bool:
    """Engines add fractions in different orders, and Polars rounds each product of decimals."""

    def same(left: str | float, right: str | float) -> bool:
        if isinstance(left, str) or isinstance(right, str) or {type(left), type(right)} == {int}:
            return left == right
        return math.isclose(left, right, rel_tol=1e-7)

    return list(map(len, actual)) == list(map(len, expected)) and all(
        all(map(same, got, wanted)) for got, wanted in zip(actual, expected, strict=True)
    )
