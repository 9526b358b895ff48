"""Rows as a DuckDB relation, with what a query needs pushed down.

DuckDB tells only a pyarrow dataset which columns and rows it needs, and counts on it to filter.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from calve._filter import Column, Cover, quoted
from calve.errors import UnsupportedError

if TYPE_CHECKING:
    from calve._reader import Readable, ReadOptions

_COMPARISONS = {
    "equal": "=",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_CONNECTIVES = ("and_kleene", "or_kleene")
_TOKEN = re.compile(r"^(call|end|field_ref|nested_field_ref|literal|options): '(.*)'$", re.M)

Token = tuple[str, str]


def relation(
    source: Readable, connection: duckdb.DuckDBPyConnection | None, options: ReadOptions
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
    # Such a name keeps `_Expression` from parsing the filter, and so from mending it.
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
    def __init__(self, source: Readable, options: ReadOptions) -> None:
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
    source: Readable
    options: ReadOptions
    columns: list[str]
    filter: ds.Expression | None

    def to_reader(self) -> pa.RecordBatchReader:
        schema = pa.schema(map(self.source.schema.field, self.columns))
        return pa.RecordBatchReader.from_batches(schema, self._batches())

    def _batches(self) -> Iterator[pa.RecordBatch]:
        schema, exact = self.source.schema, self.filter
        needed, pushed = self.columns, "TRUE"
        if exact is not None:
            needed = schema.names
            if parsed := _Expression.parse(exact):
                needed = [*self.columns, *parsed.root.columns()]
                meant = parsed.as_meant(parsed.root, schema)
                pushed = parsed.cover(meant, schema).true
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


@dataclass
class _Node:
    kind: str
    value: str
    children: list[_Node] = field(default_factory=list)

    @staticmethod
    def read(tokens: Iterator[Token]) -> _Node:
        """A run of one connective, which may be longer than Python can recurse, is one node."""
        calls = [_Node.call("")]
        while len(calls) > 1 or not calls[0].children:
            node = _Node(*next(tokens))
            if node.kind == "call":
                joins_run = node.value in _CONNECTIVES and node.value == calls[-1].value
                if not joins_run:
                    calls[-1].children.append(node)
                calls.append(calls[-1] if joins_run else node)
            elif node.kind == "end":
                calls.pop()
            else:
                if node.kind == "nested_field_ref":
                    node.children = [_Node.read(tokens) for _ in range(int(node.value))]
                calls[-1].children.append(node)
        return calls[0].children[0]

    @staticmethod
    def call(function: str, *arguments: _Node) -> _Node:
        return _Node("call", function, list(arguments))

    def tokens(self) -> list[Token]:
        children = self.children
        # Arrow's connectives take two operands.
        if self.value in _CONNECTIVES and self.kind == "call" and len(children) > 2:
            halves = children[: len(children) // 2], children[len(children) // 2 :]
            children = [_Node.call(self.value, *half) if half[1:] else half[0] for half in halves]
        tokens = [(self.kind, self.value)]
        tokens += [token for child in children for token in child.tokens()]
        return [*tokens, ("end", self.value)] if self.kind == "call" else tokens

    def path(self) -> list[str]:
        if self.kind == "nested_field_ref":
            return [part for child in self.children for part in child.path()]
        return [self.value] if self.kind == "field_ref" else []

    def column(self, schema: pa.Schema) -> Column | None:
        return Column.find(schema, path) if (path := self.path()) else None

    def columns(self) -> list[str]:
        return self.path()[:1] or [name for child in self.children for name in child.columns()]


@dataclass(frozen=True)
class _Expression:
    """A pyarrow expression as it pickles: tokens in a schema's metadata, constants in a row."""

    original: ds.Expression
    root: _Node
    constants: pa.RecordBatch

    @staticmethod
    def parse(expression: ds.Expression) -> _Expression | None:
        """None unless its tokens, written back, equal the expression."""
        try:
            _, (pickled,) = expression.__reduce__()
            constants = pa.ipc.open_file(pickled).get_batch(0)
            # Only the printed form keeps keys that repeat.
            printed = constants.schema.to_string(
                truncate_metadata=False, element_size_limit=pickled.size
            )
            tokens = _TOKEN.findall(printed)
            parsed = _Expression(expression, _Node.read(iter(tokens)), constants)
            again = parsed.write(tokens)
            # A list that holds NaN does not equal itself, but it pickles the same.
            same = again.equals(expression) or again.__reduce__()[1][0].equals(pickled)
            return parsed if same else None
        except (pa.ArrowException, ValueError, StopIteration, IndexError):
            return None

    def write(self, tokens: list[Token]) -> ds.Expression:
        constants = self.constants.replace_schema_metadata(pa.KeyValueMetadata(tokens))
        sink = pa.BufferOutputStream()
        with pa.ipc.new_file(sink, constants.schema) as writer:
            writer.write_batch(constants)
        unpickle, _ = self.original.__reduce__()
        return unpickle(sink.getvalue())

    def constant(self, node: _Node) -> pa.Scalar | None:
        is_constant = node.kind in ("literal", "options")
        return self.constants.column(int(node.value))[0] if is_constant else None

    def as_meant(self, node: _Node, schema: pa.Schema) -> _Node:
        """The filter, mended where Arrow would drop rows that DuckDB means to keep."""
        if node.kind != "call" or not node.children:
            return node
        call, operand = _Node.call, node.children[0]
        column = operand.column(schema)
        if column is None:
            return call(node.value, *(self.as_meant(child, schema) for child in node.children))
        # The list has lost its nanoseconds. It is only a hint: DuckDB checks the rows again.
        if node.value == "is_in" and _has_nanoseconds(column.type):
            return call("is_valid", operand)
        if not column.holds_nan:
            return node
        # For Arrow, NaN is greater than nothing.
        if node.value in ("greater", "greater_equal"):
            return call("or_kleene", node, call("is_nan", operand))
        # Arrow looks floats up by their bits, of which zero and NaN have several patterns.
        if node.value == "is_in" and (options := self.constant(node.children[-1])):
            values = options["value_set"].as_py()
            if 0 in values:
                node = call("or_kleene", node, call("equal", operand, call("negate", operand)))
            if any(value is not None and math.isnan(value) for value in values):
                node = call("or_kleene", node, call("is_nan", operand))
        return node

    def cover(self, node: _Node, schema: pa.Schema) -> Cover:
        if node.kind != "call":
            return Cover.fixed(self.constant(node)) if node.kind == "literal" else Cover()
        column = node.children[0].column(schema)
        match node.value, node.children:
            case "and_kleene", operands:
                return Cover.all_of([self.cover(operand, schema) for operand in operands])
            case "or_kleene", operands:
                return Cover.any_of([self.cover(operand, schema) for operand in operands])
            case "invert", [operand]:
                return ~self.cover(operand, schema)
            case "if_else", [_, first, second]:
                return Cover.either(self.cover(first, schema), self.cover(second, schema))
            case name, [_, value] if name in _COMPARISONS:
                return Cover.compare(column, _COMPARISONS[name], self.constant(value))
            case "is_valid", [_]:
                return ~Cover.is_null(column)
            case "is_nan", [_]:
                return Cover.is_nan(column)
            case "is_null", [_, last] if options := self.constant(last):
                return Cover() if options["nan_is_null"].as_py() else Cover.is_null(column)
            case "is_in", [_, last] if options := self.constant(last):
                return Cover.is_in(column, options["value_set"])
        return Cover()
