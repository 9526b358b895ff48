"""Expressions that stand for another engine's conditions, exactly or from above."""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import reduce
from operator import and_, eq, ge, gt, le, lt, ne, or_
from typing import Any

from calve._expression import FALSE, TRUE, Column, Expression, col
from calve._typed import Constant, Family, Fields, Kind
from calve.errors import InvalidError, UnsupportedError

Comparison = Callable[[Any, Any], Any]
MIRRORED: dict[Comparison, Comparison] = {eq: eq, ne: ne, lt: gt, gt: lt, le: ge, ge: le}

# Up to these, a float holds every integer.
_WHOLE_IN = {Family.FLOAT: 2**24, Family.DOUBLE: 2**53}
_EXACT = {Family.INTEGER, Family.DECIMAL}
_DATE, _MICROS = Kind(Family.DATE), Kind(Family.TIMESTAMP, unit="us")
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
    kind: Kind
    engine: Engine

    @staticmethod
    def find(fields: Fields, path: Sequence[str], engine: Engine) -> Subject | None:
        for part in path:
            found = next((field for field in fields if field[0] == part), None)
            if found is None:
                return None
            _, type, extension, fields = found
            # A variant or a geometry, which is not to calve the struct or binary that it looks.
            if extension and not type.startswith("extension<"):
                return None
        return Subject(col(*path), Kind.named(type), engine)

    @property
    def holds_nan(self) -> bool:
        return self.kind.is_float

    def rounded(self, number: float) -> float:
        """The nearest that a column of floats can hold."""
        return array("f" if self.kind.family is Family.FLOAT else "d", [number])[0]

    def takes(self, constant: Constant) -> bool:
        """Whether the engine and calve agree on where a value, not null, lies among its own."""
        value, kinds = constant.value, (self.kind, constant.kind)
        ours, theirs = (kind.family for kind in kinds)
        if {ours, theirs} <= _EXACT or set(kinds) == {_DATE, _MICROS}:
            return True
        if ours is Family.INTEGER and constant.kind.is_float:
            return bool(abs(value) < _WHOLE_IN[theirs])
        if self.holds_nan and theirs is Family.INTEGER:
            return bool(abs(value) <= _WHOLE_IN[ours])
        if self.holds_nan and constant.kind.is_float:
            return bool(self.rounded(value) == value)
        if ours is Family.UUID and theirs is Family.BYTES:
            return len(value) == 16
        if ours is theirs is Family.TIMESTAMP:
            in_one_unit = self.kind.unit == constant.kind.unit or self.engine is Engine.ARROW
            return in_one_unit and self.kind.has_zone == constant.kind.has_zone
        return ours is theirs and ours not in (Family.NULL, Family.OTHER)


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

    def exactly(self, engine: Engine, names: Sequence[str], fields: Fields) -> Expression:
        """The filter, for a caller who will not test the rows again. It names these columns."""
        if not self.doubt:
            return self.true
        for name in names:
            if all(name != field[0] for field in fields):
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
    def fixed(constant: Constant | None) -> Cover:
        if constant is None or constant.kind.family not in (Family.BOOLEAN, Family.NULL):
            return Cover.unknown("a constant that is no boolean")
        truth = constant.value
        return Cover(TRUE if truth is True else FALSE, TRUE if truth is False else FALSE)

    @staticmethod
    def flag(subject: Subject) -> Cover:
        return Cover.compare(subject, eq, Constant(Kind.named("bool"), True))

    @staticmethod
    def compare(subject: Subject, comparison: Comparison, constant: Constant | None) -> Cover:
        column, is_polars = subject.column, subject.engine is Engine.POLARS
        if constant is None:
            return Cover.unknown(f"what {column} is compared with, which is no plain constant")
        if constant.value is None:
            return Cover(FALSE, FALSE)
        is_widened = (subject.kind.family, constant.kind.family) == (Family.FLOAT, Family.DOUBLE)
        if subject.takes(constant) or (subject.holds_nan and constant.is_nan and not is_polars):
            test = comparison(column, constant.value)
        elif is_widened and not constant.is_nan:
            test = _between_floats(subject, comparison, constant.value)
        else:
            return Cover.unknown(_mismatch(subject, constant))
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
    def is_in(subject: Subject, members: Sequence[Constant], for_null: bool | None) -> Cover:
        """`for_null` is the outcome where the column is null."""
        column, listed = subject.column, [one for one in members if one.value is not None]
        by_bits = subject.holds_nan and subject.engine is Engine.ARROW
        finds_nan = subject.holds_nan and not by_bits
        known = [one for one in listed if not (finds_nan and one.is_nan)]
        for one in known:
            if not subject.takes(one) or _is_cut_to_a_day(subject, one):
                return Cover.unknown(_mismatch(subject, one))
        found = column.isin(one.value for one in known)
        if len(known) < len(listed):
            found |= column.is_nan()
        true = found | column.is_null() if for_null else found
        false = ~found | column.is_null() if for_null is False else ~found & column.is_not_null()
        if by_bits and any(one.value == 0 for one in known):
            return Cover(true, TRUE, f"a list for {column} in which 0.0 is not -0.0")
        return Cover(true, false)

    @staticmethod
    def has_text(
        subject: Subject, test: Callable[[Column, str], Expression], part: Constant | None
    ) -> Cover:
        """`test` is a column's `starts_with`, `ends_with` or `contains`."""
        text = part and part.value
        if not (part and isinstance(text, str) and subject.takes(part)):
            return Cover.unknown(f"a part of {subject.column} that is no plain string")
        return Cover.of(test(subject.column, text))


def _is_cut_to_a_day(subject: Subject, constant: Constant) -> bool:
    """pyarrow casts a list to the column's type, which drops a timestamp's time of day."""
    is_cast = subject.engine is Engine.ARROW and (subject.kind, constant.kind) == (_DATE, _MICROS)
    return is_cast and constant.value.value % _MICROS_PER_DAY != 0


def _mismatch(subject: Subject, constant: Constant) -> str:
    value = f" ({constant.value})" if constant.kind.is_plain else ""
    return (
        f"how it compares {subject.column}, of type {subject.kind.name}, with a constant of type "
        f"{constant.kind.name}{value}"
    )


def _between_floats(subject: Subject, comparison: Comparison, number: float) -> Expression:
    """The engine widens the column, where calve would round this number to the column's type."""
    column, near = subject.column, subject.rounded(number)
    if comparison in (eq, ne):
        # No number equals NaN either.
        test: Expression = comparison(column, math.nan)
        return test
    if comparison in (lt, le):
        return column <= near if near < number else column < near
    return column > near if near < number else column >= near
