"""PyIceberg's expressions as calve's, which keep the rows that PyIceberg's own scan keeps."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import reduce
from operator import and_, eq, ge, gt, le, lt, ne, or_
from typing import Any

import pyarrow as pa
from pyiceberg import expressions as ex
from pyiceberg.expressions.visitors import bind
from pyiceberg.io.pyarrow import (
    UnsupportedPyArrowTypeException,
    pyarrow_to_schema,
    schema_to_pyarrow,
)
from pyiceberg.schema import Schema
from pyiceberg.types import NestedField

from calve._calve import Rows
from calve._cover import Engine, Subject
from calve._expression import FALSE, NULL, TRUE, Expression
from calve._pyarrow import import_rows
from calve._typed import Constant
from calve.errors import InvalidError, UnsupportedError

_COMPARISONS = {
    ex.BoundEqualTo: eq,
    ex.BoundNotEqualTo: ne,
    ex.BoundLessThan: lt,
    ex.BoundLessThanOrEqual: le,
    ex.BoundGreaterThan: gt,
    ex.BoundGreaterThanOrEqual: ge,
}


def translate(expression: ex.BooleanExpression, no_rows: Rows) -> Expression:
    schema, fields = import_rows(no_rows).schema, no_rows.fields()
    known: list[NestedField] = []
    for field in schema:
        # A type that PyIceberg lacks must not keep the other columns from being tested.
        with suppress(ValueError, TypeError, UnsupportedPyArrowTypeException):
            known += pyarrow_to_schema(pa.schema([field]), format_version=3).fields
    try:
        bound = bind(Schema(*known), expression, case_sensitive=True)
    except (ValueError, TypeError) as error:
        raise InvalidError(f"PyIceberg cannot apply {expression} to this table: {error}") from None
    paths = dict(_paths(schema, []))
    return _condition(bound, lambda number: Subject.find(fields, paths[number], Engine.ARROW))


def _paths(fields: pa.Schema | pa.StructType, above: list[str]) -> Iterator[tuple[int, list[str]]]:
    for field in fields:
        if number := (field.metadata or {}).get(b"PARQUET:field_id"):
            yield int(number), [*above, field.name]
        if pa.types.is_struct(field.type):
            yield from _paths(field.type, [*above, field.name])


def _condition(node: ex.BooleanExpression, find: Callable[[int], Subject | None]) -> Expression:
    if isinstance(node, ex.AlwaysTrue | ex.AlwaysFalse):
        return TRUE if isinstance(node, ex.AlwaysTrue) else FALSE
    if isinstance(node, ex.Not):
        return ~_condition(node.child, find)
    if isinstance(node, ex.And | ex.Or):
        parts = [_condition(operand, find) for operand in _chain(node)]
        joined: Expression = reduce(and_ if isinstance(node, ex.And) else or_, parts)
        return joined
    if isinstance(node, ex.BoundPredicate):
        subject = find(node.term.ref().field.field_id)
        if subject and (test := _test(node, subject)) is not None:
            return test
    raise UnsupportedError(f"cannot filter by PyIceberg's {node}; write it with calve.col()")


def _chain(node: ex.And | ex.Or) -> Iterator[ex.BooleanExpression]:
    for operand in (node.left, node.right):
        yield from _chain(operand) if isinstance(operand, type(node)) else [operand]


def _test(node: ex.BoundPredicate, subject: Subject) -> Expression | None:
    column = subject.column
    if isinstance(node, ex.BoundIsNull | ex.BoundNotNull):
        test = column.is_null()
    elif isinstance(node, ex.BoundIsNaN | ex.BoundNotNaN):
        test = column.is_nan() | (column.is_null() & NULL)
    elif isinstance(node, ex.BoundIn | ex.BoundNotIn):
        values = [_constant(node, literal.value) for literal in node.literals]
        if not all(map(subject.takes, values)):
            return None
        test = column.isin(one.value for one in values).is_true()
    elif isinstance(node, ex.BoundStartsWith | ex.BoundNotStartsWith):
        if not isinstance(node.literal.value, str):
            return None
        test = column.starts_with(node.literal.value)
    elif isinstance(node, ex.BoundLiteralPredicate) and type(node) in _COMPARISONS:
        one = _constant(node, node.literal.value)
        return _COMPARISONS[type(node)](column, one.value) if subject.takes(one) else None
    else:
        return None
    negated = ex.BoundNotNull | ex.BoundNotNaN | ex.BoundNotIn | ex.BoundNotStartsWith
    return ~test if isinstance(node, negated) else test


def _constant(test: ex.BoundPredicate, value: Any) -> Constant:
    stored = value.bytes if isinstance(value, uuid.UUID) else value
    # Bytes and decimals keep their own type, which may be wider than the column's.
    if isinstance(stored, bytes | Decimal):
        return Constant.of_arrow(pa.scalar(stored))
    return Constant.of_arrow(pa.scalar(stored, schema_to_pyarrow(test.term.ref().field.field_type)))
