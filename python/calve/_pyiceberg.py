"""PyIceberg's expressions as filter text that keeps the rows which PyIceberg's own scan keeps."""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyiceberg import expressions as ex
from pyiceberg.expressions.visitors import bind
from pyiceberg.io.pyarrow import UnsupportedPyArrowTypeException, pyarrow_to_schema
from pyiceberg.schema import Schema
from pyiceberg.types import NestedField

from calve._filter import Column, joined
from calve.errors import InvalidError, UnsupportedError

_COMPARISONS = {
    ex.BoundEqualTo: "=",
    ex.BoundNotEqualTo: "!=",
    ex.BoundLessThan: "<",
    ex.BoundLessThanOrEqual: "<=",
    ex.BoundGreaterThan: ">",
    ex.BoundGreaterThanOrEqual: ">=",
}


def filter_text(expression: ex.BooleanExpression, schema: pa.Schema) -> str:
    known: list[NestedField] = []
    for field in schema:
        # A type that PyIceberg lacks must not keep the other columns from being tested.
        with suppress(ValueError, TypeError, UnsupportedPyArrowTypeException):
            known += pyarrow_to_schema(pa.schema([field]), format_version=3).fields
    try:
        bound = bind(Schema(*known), expression, case_sensitive=True)
    except (ValueError, TypeError) as error:
        raise InvalidError(f"PyIceberg cannot apply {expression} to this table: {error}") from None
    columns = {number: Column.find(schema, path) for number, path in _paths(schema, [])}
    return _text(bound, columns)


def _paths(fields: pa.Schema | pa.StructType, above: list[str]) -> Iterator[tuple[int, list[str]]]:
    for field in fields:
        if number := (field.metadata or {}).get(b"PARQUET:field_id"):
            yield int(number), [*above, field.name]
        if pa.types.is_struct(field.type):
            yield from _paths(field.type, [*above, field.name])


def _text(node: ex.BooleanExpression, columns: dict[int, Column | None]) -> str:
    if isinstance(node, ex.AlwaysTrue | ex.AlwaysFalse):
        return "TRUE" if isinstance(node, ex.AlwaysTrue) else "FALSE"
    if isinstance(node, ex.Not):
        return f"NOT ({_text(node.child, columns)})"
    if isinstance(node, ex.And | ex.Or):
        parts = (_text(operand, columns) for operand in _chain(node))
        return joined("AND" if isinstance(node, ex.And) else "OR", parts)
    if isinstance(node, ex.BoundPredicate):
        column = columns.get(node.term.ref().field.field_id)
        if column and (text := _test(node, column)):
            return text
    raise UnsupportedError(f"cannot filter by PyIceberg's {node}; give the filter as text")


def _chain(node: ex.And | ex.Or) -> Iterator[ex.BooleanExpression]:
    for operand in (node.left, node.right):
        yield from _chain(operand) if isinstance(operand, type(node)) else [operand]


def _test(node: ex.BoundPredicate, column: Column) -> str | None:
    name = column.name
    if isinstance(node, ex.BoundIsNull | ex.BoundNotNull):
        text = f"{name} IS NULL"
    elif isinstance(node, ex.BoundIsNaN | ex.BoundNotNaN):
        text = f"({name} IS NAN OR {name} IS NULL AND NULL)"
    elif isinstance(node, ex.BoundIn | ex.BoundNotIn):
        constants = [_constant(column, literal.value) for literal in node.literals]
        if None in constants:
            return None
        text = f"({name} IN ({', '.join(sorted(map(str, constants)))})) IS TRUE"
    elif isinstance(node, ex.BoundStartsWith | ex.BoundNotStartsWith):
        if not isinstance(node.literal.value, str):
            return None
        text = column.like(node.literal.value)
    elif isinstance(node, ex.BoundLiteralPredicate) and type(node) in _COMPARISONS:
        constant = _constant(column, node.literal.value)
        return constant and f"{name} {_COMPARISONS[type(node)]} {constant}"
    else:
        return None
    negated = ex.BoundNotNull | ex.BoundNotNaN | ex.BoundNotIn | ex.BoundNotStartsWith
    return f"NOT ({text})" if isinstance(node, negated) else text


def _constant(column: Column, value: Any) -> str | None:
    stored = value.bytes if isinstance(value, uuid.UUID) else value
    # Bytes and decimals keep their own type, which may be wider than the column's.
    own_type = isinstance(stored, bytes) or pa.types.is_decimal(column.type)
    return column.constant(pa.scalar(stored, None if own_type else column.type))
