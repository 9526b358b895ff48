"""Rows as a DuckDB relation, with what a query needs pushed down.

DuckDB tells only a pyarrow dataset which columns and rows it needs, and counts on it to filter.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from calve._arrow_filter import Node, Tree
from calve._filter import quoted
from calve._reader import ReadOptions, Source
from calve._typed import Fields
from calve.errors import InvalidError, UnsupportedError


def relation(
    source: Source, connection: duckdb.DuckDBPyConnection | None, options: ReadOptions
) -> duckdb.DuckDBPyRelation:
    rows = (connection or duckdb.default_connection()).from_arrow(_Dataset(source, options))
    # DuckDB hands over no filter on an expression, and so applies it itself.
    shields = [
        f"coalesce({name}, {name}) AS {name}"
        for name, column in zip(map(quoted, rows.columns), source.schema, strict=True)
        if _is_mistranslated(column)
    ]
    return rows.project(f"* REPLACE ({', '.join(shields)})") if shields else rows


def _is_mistranslated(column: pa.Field) -> bool:
    """DuckDB fails to spell a uuid, and compares zoned nanoseconds as microseconds."""
    kind = column.type
    # Such a name keeps `Tree` from parsing the filter, and so from mending it.
    if "\n" in column.name:
        return True
    if pa.types.is_struct(kind):
        return any(map(_is_mistranslated, kind))
    return bool(kind == pa.uuid() or (_has_nanoseconds(kind) and kind.tz))


def _may_need_mending(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return any(_may_need_mending(child.type) for child in kind)
    return pa.types.is_floating(kind) or _has_nanoseconds(kind)


def _has_nanoseconds(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) and kind.unit == "ns")


class _Dataset(ds.FileSystemDataset):  # type: ignore[misc]
    def __init__(self, source: Source, options: ReadOptions) -> None:
        # Its one file is empty, so that any way in but `scanner` fails rather than finds no rows.
        format = ds.IpcFileFormat()
        super().__init__([format.make_fragment(pa.py_buffer(b""))], source.schema, format)
        self._source = source
        self._options = options

    def scanner(
        self, columns: list[str] | None = None, filter: ds.Expression | None = None
    ) -> _Scanner:
        wanted = self.schema.names if columns is None else columns
        return _Scanner(self._source, self._options, wanted, filter)


@dataclass(frozen=True)
class _Scanner:
    source: Source
    options: ReadOptions
    columns: list[str]
    filter: ds.Expression | None

    def to_reader(self) -> pa.RecordBatchReader:
        schema = pa.schema(map(self.source.schema.field, self.columns))
        return pa.RecordBatchReader.from_batches(schema, self._batches())

    def _batches(self) -> Iterator[pa.RecordBatch]:
        schema, exact = self.source.schema, self.filter
        needed, pushed = self.columns, None
        if exact is not None:
            needed = schema.names
            if parsed := Tree.parse(exact):
                needed = [*self.columns, *parsed.root.columns()]
                fields = self.source._no_rows().fields()
                meant = _as_meant(parsed, parsed.root, fields)
                # One that is nested too deep prunes nothing.
                with suppress(InvalidError):
                    pushed = parsed.cover(meant, fields).true
                exact = parsed.write(meant.tokens())
            elif _may_need_mending(pa.struct(schema)):
                raise UnsupportedError(
                    "DuckDB gave a filter that calve cannot read, and that pyarrow may apply "
                    "wrongly; run SET disabled_optimizers = 'filter_pushdown,join_filter_pushdown'"
                )
        options: ReadOptions = {"ordered": True, **self.options}
        with self.source._read_at_least(needed, pushed, None, options) as reader:
            for batch in reader:
                kept = batch if exact is None else pa.Table.from_batches([batch]).filter(exact)
                yield from pa.table(kept.select(self.columns)).to_batches()


def _as_meant(tree: Tree, node: Node, fields: Fields) -> Node:
    """The filter, mended where Arrow would drop rows that DuckDB means to keep."""
    if node.kind != "call" or not node.children:
        return node
    call, operand = Node.call, node.children[0]
    column = operand.subject(fields)
    if column is None:
        return call(node.value, *(_as_meant(tree, child, fields) for child in node.children))
    # The list has lost its nanoseconds. It is only a hint: DuckDB checks the rows again.
    if node.value == "is_in" and column.kind.unit == "ns":
        return call("is_valid", operand)
    if not column.holds_nan:
        return node
    # For Arrow, NaN is greater than nothing.
    if node.value in ("greater", "greater_equal"):
        return call("or_kleene", node, call("is_nan", operand))
    # Arrow looks floats up by their bits, of which zero and NaN have several patterns.
    if node.value == "is_in" and (options := tree.constant(node.children[-1])):
        values = options["value_set"].as_py()
        if 0 in values:
            node = call("or_kleene", node, call("equal", operand, call("negate", operand)))
        if any(value is not None and math.isnan(value) for value in values):
            node = call("or_kleene", node, call("is_nan", operand))
    return node
