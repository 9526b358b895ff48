"""Polars' expressions as calve's."""

import io
import json
import math
from collections.abc import Iterator
from contextlib import suppress
from operator import eq, ge, gt, le, lt, ne
from typing import Any

import polars as pl
import pyarrow as pa

from calve._cover import MIRRORED, Cover, Engine, Subject
from calve._expression import Expression
from calve.errors import InvalidError

_COMPARISONS = {"Eq": eq, "NotEq": ne, "Lt": lt, "LtEq": le, "Gt": gt, "GtEq": ge}
_CONNECTIVES = {"And": "AND", "LogicalAnd": "AND", "Or": "OR", "LogicalOr": "OR"}


def translate(predicate: pl.Expr, schema: pa.Schema) -> Expression:
    """Keeps the rows that `polars.DataFrame.filter` keeps, or refuses."""
    return cover(predicate, schema).exactly(Engine.POLARS, predicate.meta.root_names(), schema)


def cover(predicate: pl.Expr, schema: pa.Schema) -> Cover:
    """Polars does not promise this form, so a node that is not as expected is unknown."""
    try:
        return _condition(json.loads(predicate.meta.serialize(format="json")), schema)
    except (RecursionError, InvalidError):
        return Cover.unknown("the depth of its nesting")
    except pl.exceptions.PolarsError:
        return Cover.unknown("a part that Polars cannot describe, such as a Python function")


def _condition(node: Any, schema: pa.Schema) -> Cover:
    match node:
        case {"Alias": [inner, _]}:
            return _condition(inner, schema)
        case {"BinaryExpr": {"op": str(op)}} if op in _CONNECTIVES:
            word = _CONNECTIVES[op]
            parts = [_condition(operand, schema) for operand in _chain(node, word)]
            return Cover.all_of(parts) if word == "AND" else Cover.any_of(parts)
        case {"BinaryExpr": {"left": left, "op": str(op), "right": right}}:
            return _comparison(left, op, right, schema)
        case {"Ternary": {"truthy": truthy, "falsy": falsy}}:
            return Cover.either(_condition(truthy, schema), _condition(falsy, schema))
        case {"Function": {"input": [operand], "function": {"Boolean": "Not"}}}:
            return ~_condition(operand, schema)
        case {"Function": {"input": [_, *_] as all_, "function": {"Boolean": "AllHorizontal"}}}:
            return Cover.all_of([_condition(operand, schema) for operand in all_])
        case {"Function": {"input": [_, *_] as any_, "function": {"Boolean": "AnyHorizontal"}}}:
            return Cover.any_of([_condition(operand, schema) for operand in any_])
        case {"Literal": _}:
            return Cover.fixed(_constant(node))
        case _ if subject := _subject(node, schema):
            return Cover.flag(subject)
        case {"Function": {"input": [first, *arguments], "function": function}}:
            if subject := _subject(first, schema):
                return _test(function, subject, arguments)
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


def _comparison(left: Any, op: str, right: Any, schema: pa.Schema) -> Cover:
    subject = _subject(left, schema)
    mirrored = subject is None
    if mirrored:
        subject, right = _subject(right, schema), left
    if subject is None:
        return Cover.unknown("a comparison of something other than a plain column")
    value = _operand(right, subject)
    if comparison := _COMPARISONS.get(op):
        return Cover.compare(subject, MIRRORED[comparison] if mirrored else comparison, value)
    if op not in ("EqValidity", "NotEqValidity"):
        return Cover.unknown(f"its operator {op}")
    equal = Cover.is_null(subject)
    if value is None or value.is_valid:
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
            if (values := _members(listed)) is not None:
                return Cover.is_in(subject, values, values.null_count > 0 if nulls_equal else None)
        case {"StringExpr": "StartsWith"}, [prefix]:
            return Cover.starts_with(subject, _constant(prefix))
        case {"Boolean": {"IsBetween": {"closed": "Both" | "Left" | "Right" | "None" as ends}}}, [
            _,
            _,
        ]:
            low, high = _ends(arguments, subject)
            above = Cover.compare(subject, ge if ends in ("Both", "Left") else gt, low)
            below = Cover.compare(subject, le if ends in ("Both", "Right") else lt, high)
            return Cover.all_of([above, below])
    return Cover.unknown(f"its function {json.dumps(function)[:100]} of {subject.column}")


def _subject(node: Any, schema: pa.Schema) -> Subject | None:
    match node:
        case {"Cast": {"expr": inner, "dtype": {"Literal": "Int64"}}}:
            subject = _subject(inner, schema)
            return subject if subject and pa.types.is_integer(subject.type) else None
    path: list[str] = []
    while True:
        match node:
            case {"Column": str(name)}:
                return Subject.find(schema, [name, *path], Engine.POLARS)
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


def _operand(node: Any, subject: Subject) -> pa.Scalar | None:
    value = _constant(node)
    if value is None or not (_is_untyped(node) and subject.holds_nan):
        return value
    rounded = pa.scalar(float(value.as_py()), subject.type)
    return rounded if math.isfinite(rounded.as_py()) else None


def _ends(nodes: list[Any], subject: Subject) -> list[pa.Scalar | None]:
    """Polars gives the column and both ends one type, so either end can change the other's test."""
    values = [_operand(node, subject) for node in nodes]
    kinds = {value.type for value in values if value is not None}
    if any(value is None for value in values):
        return [None, None]
    if len(kinds) == 1 or not any(
        pa.types.is_floating(k) or pa.types.is_temporal(k) for k in kinds
    ):
        return values
    if pa.types.is_integer(subject.type) and pa.float64() in kinds:
        with suppress(pa.ArrowException):
            return [value.cast(pa.float64()) for value in values if value is not None]
    return [None, None]


def _members(node: Any) -> pa.Array | None:
    if isinstance(node, dict) and "Series" in node.get("Literal", ()):
        values = _evaluated(node)
        return None if values is None or pa.types.is_nested(values.type) else values
    listed = _constant(node)
    return listed.values if isinstance(listed, pa.ListScalar) else None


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


def _constant(node: Any) -> pa.Scalar | None:
    values = _evaluated(node) if _is_constant(node) else None
    return None if values is None else values[0]


def _evaluated(node: Any) -> pa.Array | None:
    """By Polars, which alone knows how it writes each type."""
    try:
        expression = pl.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")
        # JSON does not keep every float.
        if json.loads(expression.meta.serialize(format="json")) != node:
            return None
        return pl.select(expression).to_series().to_arrow()
    except (pl.exceptions.PolarsError, pa.ArrowException):
        return None
