"""Writes filter text: names, constants, and conditions that stand for another engine's."""

from __future__ import annotations

import datetime
import math
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

_EPOCH = datetime.datetime(1970, 1, 1)
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_OPPOSITE = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
MIRRORED = {"=": "=", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}


def quoted(text: str, mark: str = '"') -> str:
    return mark + text.replace(mark, mark * 2) + mark


@dataclass(frozen=True)
class Column:
    """A column, or a field of a struct."""

    name: str
    """As filter text spells it."""
    type: pa.DataType

    @staticmethod
    def find(schema: pa.Schema, path: Sequence[str]) -> Column | None:
        kind = pa.struct(schema)
        for part in path:
            if not pa.types.is_struct(kind) or kind.get_field_index(part) < 0:
                return None
            field = kind.field(part)
            # A variant or a geometry, which is not to calve the struct or binary that it looks.
            if b"ARROW:extension:name" in (field.metadata or {}):
                return None
            kind = field.type
        return Column(".".join(map(quoted, path)), kind)

    @property
    def holds_nan(self) -> bool:
        return bool(pa.types.is_floating(self.type))

    def constant(self, value: pa.Scalar) -> str | None:
        """The exact text of a value. None where engines could differ on how to compare it."""
        ours, theirs, types = self.type, value.type, pa.types
        if not value.is_valid:
            return None
        if types.is_integer(theirs) and (types.is_integer(ours) or types.is_decimal(ours)):
            return str(value.as_py())
        if types.is_decimal(theirs) and types.is_decimal(ours):
            return f"{value.as_py():f}"
        if types.is_floating(theirs) and theirs == ours:
            return _float_text(value.as_py())
        if types.is_boolean(theirs) and theirs == ours:
            return "TRUE" if value.as_py() else "FALSE"
        if _is_text(theirs) and _is_text(ours):
            return quoted(value.as_py(), "'")
        if _is_bytes(theirs) and _is_bytes(ours):
            return f"X'{value.as_py().hex()}'"
        if ours == pa.uuid() and (theirs == ours or _is_bytes(theirs)):
            stored = (value.value if theirs == ours else value).as_py()
            return f"UUID '{uuid.UUID(bytes=stored)}'" if len(stored) == 16 else None
        try:
            return _temporal_text(ours, value)
        except OverflowError:
            return None

    def like(self, prefix: str) -> str:
        escaped = "".join("!" + letter if letter in "!%_" else letter for letter in prefix)
        pattern = quoted(escaped + "%", "'")
        return f"{self.name} LIKE {pattern} ESCAPE '!'"


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_bytes(kind: pa.DataType) -> bool:
    varying = kind in (pa.binary(), pa.large_binary(), pa.binary_view())
    return varying or pa.types.is_fixed_size_binary(kind)


def _float_text(number: float) -> str | None:
    if math.isinf(number):
        return "'Infinity'" if number > 0 else "'-Infinity'"
    return None if math.isnan(number) else repr(number)


def _temporal_text(ours: pa.DataType, value: pa.Scalar) -> str | None:
    theirs = value.type
    if pa.types.is_date32(theirs) and theirs == ours:
        return f"DATE '{_EPOCH.date() + datetime.timedelta(days=value.value)}'"
    if pa.types.is_time(theirs) and pa.types.is_time(ours):
        day, _, time = _clock_text(value).partition("T")
        return f"TIME '{time}'" if day == "1970-01-01" else None
    if pa.types.is_timestamp(theirs) and pa.types.is_timestamp(ours):
        if theirs.unit != ours.unit or (theirs.tz is None) != (ours.tz is None):
            return None
        text = _clock_text(value)
        return f"TIMESTAMP '{text}'" if ours.tz is None else f"TIMESTAMPTZ '{text}+00:00'"
    return None


def _clock_text(value: pa.Scalar) -> str:
    per_second = _PER_SECOND[value.type.unit]
    seconds, fraction = divmod(value.value, per_second)
    moment = _EPOCH + datetime.timedelta(seconds=seconds)
    return f"{moment.isoformat()}.{fraction * 10**9 // per_second:09}"


def joined(word: str, parts: Iterable[str]) -> str:
    """The AND or the OR of conditions."""
    neutral, decisive = ("TRUE", "FALSE") if word == "AND" else ("FALSE", "TRUE")
    left = [part for part in parts if part != neutral]
    if decisive in left:
        return decisive
    return f"({f' {word} '.join(left)})" if len(left) > 1 else next(iter(left), neutral)


@dataclass(frozen=True)
class Cover:
    """Stands for a condition of an engine that has SQL's nulls and sorts NaN highest.

    Each filter keeps at least the rows where the condition is true, or false. So a part that is
    not understood is covered by the default, and can be negated and combined like any other. The
    engine must still apply the condition itself.
    """

    true: str = "TRUE"
    false: str = "TRUE"

    def __invert__(self) -> Cover:
        return Cover(self.false, self.true)

    @staticmethod
    def all_of(parts: Sequence[Cover]) -> Cover:
        return Cover(
            joined("AND", (part.true for part in parts)),
            joined("OR", (part.false for part in parts)),
        )

    @staticmethod
    def any_of(parts: Sequence[Cover]) -> Cover:
        return ~Cover.all_of([~part for part in parts])

    @staticmethod
    def either(first: Cover, second: Cover) -> Cover:
        """A condition that is, row by row, one or the other."""
        return Cover(
            joined("OR", [first.true, second.true]), joined("OR", [first.false, second.false])
        )

    @staticmethod
    def fixed(value: pa.Scalar | None) -> Cover:
        if value is None or not pa.types.is_boolean(value.type):
            return Cover()
        truth = value.as_py()
        return Cover("TRUE" if truth is True else "FALSE", "TRUE" if truth is False else "FALSE")

    @staticmethod
    def flag(column: Column | None) -> Cover:
        return Cover.compare(column, "=", pa.scalar(True))

    @staticmethod
    def compare(column: Column | None, operator: str, value: pa.Scalar | None) -> Cover:
        if column is None or value is None or (constant := column.constant(value)) is None:
            return Cover()

        def test(operator: str) -> str:
            text = f"{column.name} {operator} {constant}"
            takes_nan = column.holds_nan and operator.startswith(">")
            return f"({text} OR {column.name} IS NAN)" if takes_nan else text

        return Cover(test(operator), test(_OPPOSITE[operator]))

    @staticmethod
    def is_null(column: Column | None) -> Cover:
        if column is None:
            return Cover()
        return Cover(f"{column.name} IS NULL", f"{column.name} IS NOT NULL")

    @staticmethod
    def is_nan(column: Column | None) -> Cover:
        if column is None or not column.holds_nan:
            return Cover()
        return Cover(f"{column.name} IS NAN", f"{column.name} IS NOT NAN")

    @staticmethod
    def is_in(column: Column | None, values: pa.Scalar | None) -> Cover:
        """`values` is a list. Holds whether or not the engine lets a null match a null."""
        if column is None or not isinstance(values, pa.ListScalar) or not values.is_valid:
            return Cover()
        known = [column.constant(value) for value in values.values.drop_null()]
        if None in known:
            return Cover()
        listed, is_null = ", ".join(map(str, known)), f"{column.name} IS NULL"
        inside = [f"{column.name} IN ({listed})", is_null if values.values.null_count else "FALSE"]
        # A hash table may tell -0.0 from 0.0.
        outside = "TRUE" if column.holds_nan else f"({column.name} NOT IN ({listed}) OR {is_null})"
        return Cover(joined("OR", inside), outside)

    @staticmethod
    def starts_with(column: Column | None, prefix: pa.Scalar | None) -> Cover:
        if column is None or prefix is None or not prefix.is_valid:
            return Cover()
        if not _is_text(column.type) or not _is_text(prefix.type):
            return Cover()
        text = column.like(prefix.as_py())
        return Cover(text, f"NOT ({text})")
