"""Polars' expressions as calve's."""

import io
import json
import math
from collections.abc import Iterator, Sequence
from operator import eq, ge, gt, le, lt, ne
from typing import Any

import polars as pl

from calve._cover import MIRRORED, Cover, Engine, Subject
from calve._expression import Column, Expression
from calve._polars_dates import DatePart
from calve._typed import Constant, Family, Fields, Kind
from calve._values import items_of
from calve.errors import InvalidError

_COMPARISONS = {"Eq": eq, "NotEq": ne, "Lt": lt, "LtEq": le, "Gt": gt, "GtEq": ge}
_CONNECTIVES = {"And": "AND", "LogicalAnd": "AND", "Or": "OR", "LogicalOr": "OR"}
_FAMILIES: dict[object, Family] = {
    pl.Null: Family.NULL,
    pl.Boolean: Family.BOOLEAN,
    **dict.fromkeys((pl.Int8, pl.Int16, pl.Int32, pl.Int64), Family.INTEGER),
    **dict.fromkeys((pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64), Family.INTEGER),
    pl.Decimal: Family.DECIMAL,
    pl.Float32: Family.FLOAT,
    pl.Float64: Family.DOUBLE,
    pl.String: Family.TEXT,
    pl.Binary: Family.BYTES,
    pl.Date: Family.DATE,
    pl.Time: Family.TIME,
}


def translate(predicate: pl.Expr, fields: Fields) -> Expression:
    """Keeps the rows that `polars.DataFrame.filter` keeps, or refuses."""
    return cover(predicate, fields).exactly(Engine.POLARS, predicate.meta.root_names(), fields)


def cover(predicate: pl.Expr, fields: Fields) -> Cover:
    """Polars does not promise this form, so a node that is not as expected is unknown."""
    try:
        return _condition(json.loads(predicate.meta.serialize(format="json")), fields)
    except (RecursionError, InvalidError):
        return Cover.unknown("the depth of its nesting")
    except pl.exceptions.PolarsError:
        return Cover.unknown("a part that Polars cannot describe, such as a Python function")


def _condition(node: Any, fields: Fields) -> Cover:
    match node:
        case {"Alias": [inner, _]}:
            return _condition(inner, fields)
        case {"BinaryExpr": {"op": str(op)}} if op in _CONNECTIVES:
            word = _CONNECTIVES[op]
            parts = [_condition(operand, fields) for operand in _chain(node, word)]
            return Cover.all_of(parts) if word == "AND" else Cover.any_of(parts)
        case {"BinaryExpr": {"left": left, "op": str(op), "right": right}}:
            return _comparison(left, op, right, fields)
        case {"Ternary": {"truthy": truthy, "falsy": falsy}}:
            return Cover.either(_condition(truthy, fields), _condition(falsy, fields))
        case {"Function": {"input": [operand], "function": {"Boolean": "Not"}}}:
            return ~_condition(operand, fields)
        case {"Function": {"input": [_, *_] as all_, "function": {"Boolean": "AllHorizontal"}}}:
            return Cover.all_of([_condition(operand, fields) for operand in all_])
        case {"Function": {"input": [_, *_] as any_, "function": {"Boolean": "AnyHorizontal"}}}:
            return Cover.any_of([_condition(operand, fields) for operand in any_])
        case {"Literal": _}:
            return Cover.fixed(_constant(node))
        case _ if subject := _subject(node, fields):
            return Cover.flag(subject)
        case {"Function": {"input": [first, *arguments], "function": function}}:
            if subject := _subject(first, fields):
                return _test(function, subject, arguments)
            if part := _date_part(first, fields):
                return _date_test(function, part, arguments)
    return Cover.unknown("a function of something other than a plain column")


def _chain(node: Any, word: str) -> Iterator[Any]:
    """The operands of a run of one connective, which may be longer than a filter can nest."""
    pending = [node]
    while pending:
        match operand := pending.pop():
            case {"BinaryExpr": {"left": a, "op": op, "right": b}} if _CONNECTIVES.get(op) == word:
                pending += [b, a]
            case _:
                yield operand


def _comparison(left: Any, op: str, right: Any, fields: Fields) -> Cover:
    if comparison := _COMPARISONS.get(op):
        if part := _date_part(left, fields):
            return part.compare(comparison, _scalar(right))
        if part := _date_part(right, fields):
            return part.compare(MIRRORED[comparison], _scalar(left))
    subject = _subject(left, fields)
    mirrored = subject is None
    if mirrored:
        subject, right = _subject(right, fields), left
    if subject is None:
        return Cover.unknown("a comparison of something other than a plain column")
    value = _operand(right, subject)
    if comparison:
        return Cover.compare(subject, MIRRORED[comparison] if mirrored else comparison, value)
    if op not in ("EqValidity", "NotEqValidity"):
        return Cover.unknown(f"its operator {op}")
    equal = Cover.is_null(subject)
    if value is None or value.value is not None:
        equal = Cover.all_of([~equal, Cover.compare(subject, eq, value)])
    return equal if op == "EqValidity" else ~equal


def _test(function: Any, subject: Subject, arguments: list[Any]) -> Cover:
    match function, arguments:
        case {"Boolean": "IsNull"}, []:
            return Cover.is_null(subject)
        case {"Boolean": "IsNotNull"}, []:
            return ~Cover.is_null(subject)
        case {"Boolean": "IsNan"}, []:
            return Cover.is_nan(subject)
        case {"Boolean": "IsNotNan"}, []:
            return ~Cover.is_nan(subject)
        case {"Boolean": {"IsIn": {"nulls_equal": bool(nulls_equal)}}}, [listed]:
            if (members := _members(listed)) is not None:
                values = _constants(members)
                has_null = any(one.value is None for one in values)
                return Cover.is_in(subject, values, has_null if nulls_equal else None)
        case {"StringExpr": "StartsWith"}, [prefix]:
            return Cover.has_text(subject, Column.starts_with, _constant(prefix))
        case {"StringExpr": "EndsWith"}, [suffix]:
            return Cover.has_text(subject, Column.ends_with, _constant(suffix))
        case {"StringExpr": {"Contains": {"literal": bool(is_literal)}}}, [pattern]:
            part = _constant(pattern)
            if is_literal or (part and str(part.value).replace(" ", "").isalnum()):
                return Cover.has_text(subject, Column.contains, part)
        case {"Boolean": {"IsBetween": {"closed": "Both" | "Left" | "Right" | "None" as ends}}}, [
            _,
            _,
        ]:
            low, high = _ends(arguments, subject)
            above = Cover.compare(subject, ge if ends in ("Both", "Left") else gt, low)
            below = Cover.compare(subject, le if ends in ("Both", "Right") else lt, high)
            return Cover.all_of([above, below])
    return Cover.unknown(f"its function {json.dumps(function)[:100]} of {subject.column}")


def _date_test(function: Any, part: DatePart, arguments: list[Any]) -> Cover:
    match function, arguments:
        case {"Boolean": {"IsIn": {"nulls_equal": False}}}, [listed]:
            return part.is_in(_members(listed))
        case {"Boolean": {"IsBetween": {"closed": str(ends)}}}, [low, high]:
            above = part.compare(ge if ends in ("Both", "Left") else gt, _scalar(low))
            below = part.compare(le if ends in ("Both", "Right") else lt, _scalar(high))
            return Cover.all_of([above, below])
    return Cover.unknown(f"its function {json.dumps(function)[:100]} of a date")


def _date_part(node: Any, fields: Fields) -> DatePart | None:
    match node:
        case {
            "Function": {"input": [inner], "function": {"TemporalExpr": "Date" | "Year" as name}}
        }:
            is_year = name == "Year"
        case {"Cast": {"expr": inner, "dtype": {"Literal": "Date"}}}:
            is_year = False
        case _:
            return None
    subject = _subject(inner, fields)
    is_moment = subject and subject.kind.family in (Family.DATE, Family.TIMESTAMP)
    return DatePart(subject, is_year) if subject and is_moment else None


def _subject(node: Any, fields: Fields) -> Subject | None:
    match node:
        case {"Cast": {"expr": inner, "dtype": {"Literal": "Int64"}}}:
            subject = _subject(inner, fields)
            return subject if subject and subject.kind.family is Family.INTEGER else None
    path: list[str] = []
    while True:
        match node:
            case {"Column": str(name)}:
                return Subject.find(fields, [name, *path], Engine.POLARS)
            case {
                "Function": {
                    "input": [node],
                    "function": {"StructExpr": {"FieldByName": str(name)}},
                }
            }:
                path.insert(0, name)
            case _:
                return None


def _is_untyped(node: Any) -> bool:
    """A number of Python's, which takes the type of the column that it meets."""
    return isinstance(node, dict) and "Dyn" in node.get("Literal", ())


def _operand(node: Any, subject: Subject) -> Constant | None:
    constant = _constant(node)
    if constant is None or not (_is_untyped(node) and subject.holds_nan):
        return constant
    rounded = subject.rounded(float(constant.value))
    return Constant(subject.kind, rounded) if math.isfinite(rounded) else None


def _ends(nodes: list[Any], subject: Subject) -> Sequence[Constant | None]:
    """Polars gives the column and both ends one type, so either end can change the other's test."""
    ends = [end for node in nodes if (end := _operand(node, subject))]
    if len(ends) < len(nodes):
        return None, None
    kinds = {end.kind for end in ends}
    if len(kinds) == 1 or not any(kind.is_float or kind.is_temporal for kind in kinds):
        return ends
    integer, double = Kind.named("int64"), Kind.named("double")
    if subject.kind == integer and kinds == {integer, double}:
        return [Constant(double, None if end.value is None else float(end.value)) for end in ends]
    return None, None


def _members(node: Any) -> pl.Series | None:
    is_series = isinstance(node, dict) and "Series" in node.get("Literal", ())
    values = _evaluated(node) if is_series or _is_constant(node) else None
    if values is not None and not is_series:
        values = values[0] if values.dtype == pl.List else None
    return None if values is None or values.dtype.is_nested() else values


def _is_constant(node: Any) -> bool:
    match node:
        # JSON has null for NaN and for the infinities.
        case {"Literal": {"Scalar": _} | {"Dyn": {"Int": int()} | {"Float": float()}}}:
            return True
        case {"Cast": {"expr": inner}} | {"Alias": [inner, _]}:
            return _is_constant(inner)
        case {"Function": {"input": inputs, "function": {"StringExpr": {"Strptime": _}}}}:
            return all(map(_is_constant, inputs))
    return False


def _scalar(node: Any) -> pl.Series | None:
    return _evaluated(node) if _is_constant(node) else None


def _constant(node: Any) -> Constant | None:
    values = _scalar(node)
    return None if values is None else _constants(values)[0]


def _constants(values: pl.Series) -> list[Constant]:
    type = values.dtype
    kind = Kind(_FAMILIES.get(type.base_type(), Family.OTHER), str(type))
    if isinstance(type, pl.Datetime):
        kind = Kind(Family.TIMESTAMP, kind.name, type.time_unit, type.time_zone is not None)
    # Python cannot hold every value of the other types, of which only the nulls matter.
    items = items_of(values.to_physical() if kind.family is Family.OTHER else values)
    return [Constant(kind, item) for item in items]


def _evaluated(node: Any) -> pl.Series | None:
    """By Polars, which alone knows how it writes each type."""
    try:
        expression = pl.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")
        # JSON does not keep every float.
        if json.loads(expression.meta.serialize(format="json")) != node:
            return None
        return pl.select(expression).to_series()
    except pl.exceptions.PolarsError:
        return None
