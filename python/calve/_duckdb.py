"""Rows as a DuckDB relation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import duckdb

from calve._extension import is_registered
from calve._filter import quoted
from calve._pyarrow import has_pyarrow
from calve._reader import ReadOptions, Source, column_names

if TYPE_CHECKING:
    from calve import _calve

# DuckDB does not tell Python of a LIMIT. Under any limit a read starts shallow, and so has fetched
# little if DuckDB stops early.
_ANY_LIMIT = 2**63 - 1


def relation(
    rows: Source, connection: duckdb.DuckDBPyConnection | None, options: ReadOptions
) -> duckdb.DuckDBPyRelation:
    # DuckDB would wrap a refusal of the schema in an error of its own.
    rows.__arrow_c_schema__()
    connection = connection or duckdb.default_connection()
    options = {"ordered": True, **options}
    loan = rows._lend(options) if is_registered(connection) else None
    stream = connection.from_arrow(_Stream(rows, options, loan))
    if loan:
        own = connection.table_function("calve_scan", [loan.name])
        # A query must mean the same with and without the extension.
        if (own.columns, own.types) == (stream.columns, stream.types):
            # DuckDB keeps an Arrow source for as long as a relation or a view has it, and this one
            # keeps the loan. The optimiser drops the join.
            return own.join(stream.select("1").filter("false"), "1 = 1", "anti")
    if not has_pyarrow():
        return stream
    from calve._dataset import Dataset

    source = connection.from_arrow(
        Dataset(rows.schema, lambda names: rows._read_at_least(names, None, _ANY_LIMIT, options))
    )
    # DuckDB hands over no filter on an expression. It applies that itself, and so still says which
    # columns it needs.
    names = map(quoted, source.columns[1:])
    return source.project(", ".join(f"coalesce({name}, {name}) AS {name}" for name in names))


@dataclass(frozen=True)
class _Stream:
    """Every column, for a DuckDB that cannot say which it needs."""

    rows: Source
    options: ReadOptions
    loan: _calve.Loan | None = None

    def __arrow_c_schema__(self) -> object:
        return self.rows.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        names = column_names(self.rows._no_rows())
        reader = self.rows._read_at_least(names, None, _ANY_LIMIT, self.options)
        return reader.__arrow_c_stream__(requested_schema)
