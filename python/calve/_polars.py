"""Rows as a Polars LazyFrame, with what a query needs pushed down."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from calve._filter import MIRRORED, Column, Cover

if TYPE_CHECKING:
    from calve._reader import Readable, ReadOptions

_COMPARISONS = {"Eq": "=", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_CONNECTIVES = {"And": "AND", "LogicalAnd": "AND", "Or": "OR", "LogicalOr": "OR"}


def lazy_frame(source: Readable, options: ReadOptions) -> pl.LazyFrame:
    def frames(
        columns: list[str] | None, predicate: pl.Expr | None, rows: int | None, size: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = source.schema.names if columns is None else columns
        tested = [] if predicate is None else predicate.meta.root_names()
        needed = list(dict.fromkeys([*wanted, *tested]))
        # Polars takes the rows first and filters them after.
        pushed = "TRUE" if predicate is None or rows is not None else _cover(predicate, source)
        # Polars numbers and slices rows on the understanding that their order is fixed.
        chosen: ReadOptions = {"ordered": True, "batch_size": size, **options}
        with source._read_at_least(needed, pushed, rows, chosen) as reader:
            for batch in reader:
                frame = pl.DataFrame(batch.select(needed)[:rows])
                rows = None if rows is None else rows - frame.height
                if predicate is not None:
                    frame = frame.filter(predicate)
                # Not select(), which takes a name such as ^a$ for a pattern.
                yield frame if wanted == needed else pl.DataFrame(map(frame.get_column, wanted))
                if rows == 0:
                    return

    schema = pl.DataFrame(source.schema.empty_table()).schema
    return register_io_source(frames, schema=schema, is_pure=True)


def _cover(predicate: pl.Expr, source: Readable) -> str:
    """Polars does not promise this form, so a node that is not as expected prunes nothing."""
    try:
        tree = json.loads(predicate.meta.serialize(format="json"))
        return _condition(tree, source.schema).true
    except (pl.exceptions.PolarsError, RecursionError):
        return "TRUE"


def _condition(node: Any, schema: pa.Schema) -> Cover:
    match node:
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
        case {"Literal": _}:
            return Cover.fixed(_constant(node))
        case _ if column := _column(node, schema):
            return Cover.flag(column)
        case {"Function": {"input": [subject, *arguments], "function": function}}:
            return _test(function, _column(subject, schema), arguments)
    return Cover()


def _chain(node: Any, word: str) -> Iterator[Any]:
    """The operands of a run of one connective, which may be longer than filter text can nest."""
    pending = [node]
    while pending:
        match operand := pending.pop():
            case {"BinaryExpr": {"left": a, "op": op, "right": b}} if _CONNECTIVES.get(op) == word:
                pending += [b, a]
            case _:
                yield operand


def _comparison(left: Any, op: str, right: Any, schema: pa.Schema) -> Cover:
    column = _column(left, schema)
    mirrored = column is None
    if mirrored:
        column, right = _column(right, schema), left
    if column is None:
        return Cover()
    if operator := _COMPARISONS.get(op):
        return Cover.compare(column, MIRRORED[operator] if mirrored else operator, _constant(right))
    if op in ("EqValidity", "NotEqValidity"):
        equal = Cover(true=Cover.compare(column, "=", _constant(right)).true)
        return equal if op == "EqValidity" else ~equal
    return Cover()


def _test(function: Any, column: Column | None, arguments: list[Any]) -> Cover:
    match function, arguments:
        case {"Boolean": "IsNull"}, []:
            return Cover.is_null(column)
        case {"Boolean": "IsNotNull"}, []:
            return ~Cover.is_null(column)
        case {"Boolean": "IsNan"}, []:
            return Cover.is_nan(column)
        case {"Boolean": "IsNotNan"}, []:
            return ~Cover.is_nan(column)
        case {"Boolean": {"IsIn": _}}, [values]:
            return Cover.is_in(column, _constant(values))
        case {"StringExpr": "StartsWith"}, [prefix]:
            return Cover.starts_with(column, _constant(prefix))
        case {"Boolean": {"IsBetween": {"closed": "Both" | "Left" | "Right" | "None" as ends}}}, [
            low,
            high,
        ]:
            above = Cover.compare(column, ">=" if ends in ("Both", "Left") else ">", _constant(low))
            below = Cover.compare(
                column, "<=" if ends in ("Both", "Right") else "<", _constant(high)
            )
            return Cover.all_of([above, below])
    return Cover()


def _column(node: Any, schema: pa.Schema) -> Column | None:
    match node:
        case {"Cast": {"expr": inner, "dtype": {"Literal": "Int64"}}}:
            column = _column(inner, schema)
            return column if column and pa.types.is_integer(column.type) else None
    path: list[str] = []
    while True:
        match node:
            case {"Column": str(name)}:
                return Column.find(schema, [name, *path])
            case {
                "Function": {
                    "input": [node],
                    "function": {"StructExpr": {"FieldByName": str(name)}},
                }
            }:
                path.insert(0, name)
            case _:
                return None


def _is_constant(node: Any) -> bool:
    match node:
        case {"Literal": {"Scalar": _}}:
            return True
        case {"Cast": {"expr": inner}}:
            return _is_constant(inner)
        case {"Function": {"input": inputs, "function": {"StringExpr": {"Strptime": _}}}}:
            return all(map(_is_constant, inputs))
    return False


def _constant(node: Any) -> pa.Scalar | None:
    """Evaluated by Polars, which alone knows how it writes each type."""
    if not _is_constant(node):
        return None
    try:
        expression = pl.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")
        # JSON does not keep every float.
        if json.loads(expression.meta.serialize(format="json")) != node:
            return None
        (value,) = pl.select(expression).to_series().to_arrow()
    except (pl.exceptions.PolarsError, pa.ArrowException):
        return None
    return value
