"""SQL on a DuckDB database of the query's own."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from calve import _extension
from calve._extension import literal
from calve._open import open as open_table
from calve._readable import Readable
from calve._table import Scan, Table
from calve.errors import InvalidError

if TYPE_CHECKING:
    import duckdb


def sql(
    query: str,
    params: Sequence[object] | Mapping[str, object] | None = None,
    tables: Mapping[str, object] | None = None,
) -> duckdb.DuckDBPyRelation:
    """A DuckDB relation for the last of the statements, which name tables as in `calve sql`.

    `params` are the values of `?`, `$1` or `$name`. `tables` gives names to Iceberg tables (a
    `Table`, a `Scan`, or what `calve.open` takes) and to data frames. The caller's variables that
    hold a table, a scan or a data frame are tables too.
    """
    caller = sys._getframe(1)
    variables = {**caller.f_globals, **caller.f_locals}
    given = {name.lower() for name in tables or {}}
    words = re.findall(r"\w+", query)
    # DuckDB would take these for any Arrow stream, and read all of it.
    ours = {
        word: value
        for word in words
        if isinstance(value := variables.get(word), Table | Scan) and word.lower() not in given
    }
    names = [name.lower() for name in (*ours, *(tables or {}))]
    # One of ours would stand in for a frame whose name differs only in case.
    folded = {name.lower() for name in ours}
    names += {
        word.lower()
        for word in words
        if word not in ours and word.lower() in folded and _is_frame(variables.get(word))
    }
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InvalidError(f"the table name {twice!r} stands twice, since SQL ignores letter case")
    connection = _connect()
    for name, rows in _lend(connection, {**ours, **(tables or {})}).items():
        if not isinstance(rows, Readable):
            connection.register(name, rows)
        elif name in ours:
            # A view would take the name from a table that the statements make.
            variables[name] = rows.to_duckdb(connection)
        else:
            rows.to_duckdb(connection).create_view(name)
    # DuckDB looks among the variables of the frame that calls it, which must be the caller's.
    run = {"_calve_run": partial(connection.sql, query, params=params)}
    relation: duckdb.DuckDBPyRelation = eval("_calve_run()", variables, run)
    return relation


def _is_frame(value: object) -> bool:
    library = type(value).__module__.partition(".")[0]
    known = library in ("_duckdb", "duckdb", "numpy", "pandas", "polars", "pyarrow")
    return known or hasattr(type(value), "__arrow_c_stream__")


def _connect() -> duckdb.DuckDBPyConnection:
    extension = _extension.prepare()
    import duckdb

    # DuckDB's own would be in the working directory, and open to other users.
    spill = tempfile.mkdtemp(prefix="calve-")
    connection = duckdb.connect(
        config={
            "allow_unsigned_extensions": True,
            "autoinstall_known_extensions": False,
            "catalog_error_max_schemas": 0,
            "temp_directory": spill,
            "temp_file_encryption": True,
        }
    )
    weakref.finalize(connection, _remove, spill, os.getpid())
    connection.execute(f"LOAD {literal(extension.file)}; SET allow_unsigned_extensions = false")
    return connection


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def _lend(connection: duckdb.DuckDBPyConnection, tables: Mapping[str, object]) -> dict[str, object]:
    """Names those that the extension can read by itself, and gives the others."""
    locations, loans = {}, []
    frames: dict[str, object] = {}
    for name, given in tables.items():
        is_served = isinstance(given, str) and given.startswith(("grpc://", "grpc+"))
        table = open_table(str(given)) if is_served else given
        rows = table.scan() if isinstance(table, Table) else table
        if isinstance(rows, str | os.PathLike):
            locations[name] = os.fspath(rows)
        elif isinstance(rows, Readable) and (loan := rows._lend({})):
            locations[name] = loan.name
            loans.append(loan)
        else:
            frames[name] = rows
    # The database keeps the loans from here on.
    pairs = ", ".join(f"{literal(name)}: {literal(place)}" for name, place in locations.items())
    connection.execute(
        f"ATTACH OR REPLACE ':memory:' AS memory (TYPE calve_own, tables MAP {{{pairs}}})"
    )
    return frames
