"""What the manifests say of a shard's files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from calve import _calve
from calve._pyarrow import import_rows

if TYPE_CHECKING:
    import pyarrow as pa

Value = TypeVar("Value")


@dataclass(frozen=True)
class Estimate(Generic[Value]):
    value: Value
    exact: bool
    """An inexact value is good for choosing between plans, never as an answer."""


@dataclass(frozen=True)
class ColumnStatistics:
    """None stands for a figure that is not known. The bounds leave NaN out."""

    null_count: Estimate[int] | None
    min: Estimate[pa.Scalar] | None
    max: Estimate[pa.Scalar] | None


@dataclass(frozen=True)
class Statistics:
    """None stands for a figure that is not known. Deletes, filters and splits make one inexact."""

    rows: Estimate[int] | None
    bytes: Estimate[int] | None
    """Of the data files as they are stored, all columns included."""
    columns: Mapping[str, ColumnStatistics]
    """One for each column of the output, in its order."""


def statistics_of(shard: _calve.Shard) -> Statistics:
    rows, stored, columns = shard.statistics()
    by_name = {
        name: ColumnStatistics(_count(nulls), _bound(low), _bound(high))
        for name, nulls, low, high in columns
    }
    return Statistics(_count(rows), _count(stored), by_name)


def _count(figure: tuple[int, bool] | None) -> Estimate[int] | None:
    return None if figure is None else Estimate(*figure)


def _bound(figure: tuple[_calve.Rows, bool] | None) -> Estimate[pa.Scalar] | None:
    return None if figure is None else Estimate(import_rows(figure[0])[0][0], figure[1])
