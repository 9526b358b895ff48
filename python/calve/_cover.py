"""Expressions that stand for another engine's conditions, exactly or from above."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import reduce
from operator import and_, eq, ge, gt, le, lt, ne, or_
from typing import Any

import pyarrow as pa

from calve._expression import FALSE, TRUE, Column, Expression, col
from calve.errors import InvalidError, UnsupportedError

Comparison = Callable[[Any, Any], Any]
MIRRORED: dict[Comparison, Comparison] = {eq: eq, ne: ne, lt: gt, gt: lt, le: ge, ge: le}

# Up to these, a float holds every integer.
_WHOLE_IN = {pa.float32(): 2**24, pa.float64(): 2**53}
_MICROS_PER_DAY = 86_400_000_000


class Engine(Enum):
    ARROW = "pyarrow"
    """NaN is unordered, lists hold floats by their bits, and times meet in the finer unit."""
    POLARS = "Polars"
    """NaN equals itself and is the greatest number, and times meet in the coarser unit."""


@dataclass(frozen=True, eq=False)
class Subject:
    """A column, or a field of a struct, as one engine tests it."""

    column: Column
    type: pa.DataType
    engine: Engine

    @staticmethod
    def find(schema: pa.Schema, path: Sequence[str], engine: Engine) -> Subject | None:
        kind = pa.struct(schema)
        for part in path:
            if not pa.types.is_struct(kind) or kind.get_field_index(part) < 0:
                return None
            field = kind.field(part)
            # A variant or a geometry, which is not to calve the struct or binary that it looks.
            if b"ARROW:extension:name" in (field.metadata or {}):
                return None
            kind = field.type
        return Subject(col(*path), kind, engine)

    @property
    def holds_nan(self) -> bool:
        return bool(pa.types.is_floating(self.type))

    def takes(self, value: pa.Scalar) -> bool:
        """Whether the engine and calve agree on where a value, not null, lies among its own."""
        ours, theirs, types = self.type, value.type, pa.types
        if _is_exact(ours) and _is_exact(theirs):
            return True
        if types.is_integer(ours) and theirs in _WHOLE_IN:
            return bool(abs(value.as_py()) < _WHOLE_IN[theirs])
        if self.holds_nan and types.is_integer(theirs):
            return bool(abs(value.as_py()) <= _WHOLE_IN[ours])
        if self.holds_nan and theirs in _WHOLE_IN:
            return bool(pa.scalar(value.as_py(), ours).as_py() == value.as_py())
        if ours == pa.uuid() and _is_bytes(theirs):
            return len(value.as_py()) == 16
        if types.is_timestamp(ours) and types.is_timestamp(theirs):
            in_one_unit = ours.unit == theirs.unit or self.engine is Engine.ARROW
            return in_one_unit and (ours.tz is None) == (theirs.tz is None)
        if {ours, theirs} == {pa.date32(), pa.timestamp("us")}:
            return True
        if any(alike(ours) and alike(theirs) for alike in (_is_text, _is_bytes, types.is_time)):
            return True
        return bool(ours == theirs and ours in (pa.bool_(), pa.date32(), pa.uuid()))


def _is_exact(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_decimal(kind))


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_bytes(kind: pa.DataType) -> bool:
    varying = kind in (pa.binary(), pa.large_binary(), pa.binary_view())
    return varying or pa.types.is_fixed_size_binary(kind)


def _is_nan(value: pa.Scalar) -> bool:
    return value.type in _WHOLE_IN and math.isnan(value.as_py())


@dataclass(frozen=True, eq=False)
class Cover:
    """Stands for a condition of an engine that has SQL's nulls.

    Each filter keeps at least the rows where the condition is true, or false. So a part that is
    not understood can be negated and combined like any other, if the engine tests the rows again.
    """

    true: Expression
    false: Expression
    doubt: str = ""
    """The first part for which the filters may keep more than those rows."""

    @staticmethod
    def unknown(part: str) -> Cover:
        return Cover(TRUE, TRUE, part)

    @staticmethod
    def of(test: Expression) -> Cover:
        return Cover(test, ~test)

    def exactly(self, engine: Engine, names: Sequence[str], schema: pa.Schema) -> Expression:
        """The filter, for a caller who will not test the rows again. It names these columns."""
        if not self.doubt:
            return self.true
        for name in names:
            if name not in schema.names:
                raise InvalidError(f"filter: no column named {name!r}")
        raise UnsupportedError(
            f"calve cannot apply this {engine.value} filter exactly, because of {self.doubt}; "
            "write it with calve.col(), or filter the rows after the scan"
        )

    def __invert__(self) -> Cover:
        return Cover(self.false, self.true, self.doubt)

    @staticmethod
    def all_of(parts: Sequence[Cover]) -> Cover:
        return Cover(
            reduce(and_, (part.true for part in parts)),
            reduce(or_, (part.false for part in parts)),
            next((part.doubt for part in parts if part.doubt), ""),
        )

    @staticmethod
    def any_of(parts: Sequence[Cover]) -> Cover:
        return ~Cover.all_of([~part for part in parts])

    @staticmethod
    def either(first: Cover, second: Cover) -> Cover:
        """A condition that is, row by row, one or the other."""
        return Cover(first.true | second.true, first.false | second.false, "a choice of conditions")

    @staticmethod
    def fixed(value: pa.Scalar | None) -> Cover:
        if value is None or value.type not in (pa.bool_(), pa.null()):
            return Cover.unknown("a constant that is no boolean")
        truth = value.as_py()
        return Cover(TRUE if truth is True else FALSE, TRUE if truth is False else FALSE)

    @staticmethod
    def flag(subject: Subject) -> Cover:
        return Cover.compare(subject, eq, pa.scalar(True))

    @staticmethod
    def compare(subject: Subject, comparison: Comparison, value: pa.Scalar | None) -> Cover:
        column, is_polars = subject.column, subject.engine is Engine.POLARS
        if value is None:
            return Cover.unknown(f"what {column} is compared with, which is no plain constant")
        if not value.is_valid:
            return Cover(FALSE, FALSE)
        if subject.takes(value) or (subject.holds_nan and _is_nan(value) and not is_polars):
            test = comparison(column, value)
        elif (subject.type, value.type) == (pa.float32(), pa.float64()) and not _is_nan(value):
            test = _between_floats(column, comparison, value.as_py())
        else:
            return Cover.unknown(_mismatch(subject, value))
        takes_nan = is_polars and subject.holds_nan and comparison in (gt, ge)
        return Cover.of(test | column.is_nan() if takes_nan else test)

    @staticmethod
    def is_null(subject: Subject) -> Cover:
        return Cover.of(subject.column.is_null())

    @staticmethod
    def is_nan(subject: Subject) -> Cover:
        column = subject.column
        if not subject.holds_nan:
            return Cover.unknown(f"a test for NaN of {column}, which has no floats")
        return Cover(column.is_nan(), ~column.is_nan() & column.is_not_null())

    @staticmethod
    def is_in(subject: Subject, values: pa.Array, for_null: bool | None) -> Cover:
        """`for_null` is the outcome where the column is null."""
        column, listed = subject.column, list(values.drop_null())
        by_bits = subject.holds_nan and subject.engine is Engine.ARROW
        finds_nan = subject.holds_nan and not by_bits
        known = [value for value in listed if not (finds_nan and _is_nan(value))]
        for value in known:
            if not subject.takes(value) or _is_cut_to_a_day(subject, value):
                return Cover.unknown(_mismatch(subject, value))
        found = (
            column.isin(known)
            if len(known) == len(listed)
            else column.isin(known) | column.is_nan()
        )
        true = found | column.is_null() if for_null else found
        false = ~found | column.is_null() if for_null is False else ~found & column.is_not_null()
        if by_bits and any(value.as_py() == 0 for value in known):
            return Cover(true, TRUE, f"a list for {column} in which 0.0 is not -0.0")
        return Cover(true, false)

    @staticmethod
    def starts_with(subject: Subject, prefix: pa.Scalar | None) -> Cover:
        if prefix is None or not (
            prefix.is_valid and _is_text(subject.type) and subject.takes(prefix)
        ):
            return Cover.unknown(f"a prefix of {subject.column} that is no plain string")
        return Cover.of(subject.column.starts_with(prefix.as_py()))


def _is_cut_to_a_day(subject: Subject, value: pa.Scalar) -> bool:
    """pyarrow casts a list to the column's type, which drops a timestamp's time of day."""
    is_cast = subject.engine is Engine.ARROW and subject.type == pa.date32()
    return is_cast and value.type == pa.timestamp("us") and value.value % _MICROS_PER_DAY != 0


def _mismatch(subject: Subject, value: pa.Scalar) -> str:
    return (
        f"how it compares {subject.column}, of type {subject.type}, with the {value.type} {value}"
    )


def _between_floats(column: Column, comparison: Comparison, number: float) -> Expression:
    """The engine widens the column, where calve would round this number to the column's type."""
    near: float = pa.scalar(number, pa.float32()).as_py()
    if comparison in (eq, ne):
        # No number equals NaN either.
        test: Expression = comparison(column, math.nan)
        return test
    if comparison in (lt, le):
        return column <= near if near < number else column < near
    return column > near if near < number else column >= near
