"""Opening and listing tables."""

from __future__ import annotations

import inspect
import os
import sys
import warnings
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from calve import _calve
from calve._reader import ReadOptions
from calve._runtime import Runtime, native_runtime
from calve._served import Address, ServedTable, is_served
from calve._storage import Path, Properties, Relocations, Storage, from_keywords
from calve._table import Table
from calve.errors import CalveWarning, InvalidError

if TYPE_CHECKING:
    import pyiceberg.table

_INSTEAD = {
    "branch": "scan(ref=...)",
    "tag": "scan(ref=...)",
    "version": "scan(snapshot_id=...), or open that version's metadata file",
    "timestamp": "scan(as_of=...)",
    "row_filter": "scan(filter=...)",
    "selected_fields": "scan(columns=...)",
    "storage_options": "properties=",
}


def open(
    table: Path | pyiceberg.table.Table,
    /,
    *,
    catalog: str | None = None,
    relocate: Relocations | None = None,
    runtime: Runtime | None = None,
    properties: Properties | None = None,
    **keywords: object,
) -> Table:
    """Opens a table's folder or metadata file, a name in a catalog, or a PyIceberg table.

    `properties` are settings of the catalog and the store, such as `s3.endpoint`. Other keywords
    are properties too, with `__` for a dot and `_` for a dash; after `s3`, `gcs`, `adls`, `glue`,
    `sts`, `client`, `kms` and `encryption`, one `_` is enough for the dot: `s3_access_key_id`. A
    keyword that has no dot and is no catalog property is a TypeError.

    `relocate` maps prefixes that the table records to where the files are now. A PyIceberg table
    is read at the metadata file that it has loaded, with the properties of its `io`.

    `grpc://HOST:PORT/NAME` is a table of `calve serve`. It takes only `token`, by default
    `CALVE_TOKEN`; `tls_ca`, a file of the certificates that `grpc+tls://` trusts in place of the
    system's; and `server_timeout`, by default 20 seconds. What needs the table's files, such as
    `inspect`, `changes`, `check`, `explain`, `tasks` and `shards`, raises UnsupportedError.
    """
    _refuse_misplaced(keywords)
    if isinstance(table, str) and is_served(table):
        given = {name.replace("_", "-"): value for name, value in keywords.items()}
        others = {"catalog": catalog, "relocate": relocate and "given"}
        settings = Storage.of(None, None, others, properties, given).properties
        return _open_served(Address.of(table, settings))
    location, inherited = _locate(table)
    storage = Storage.of(catalog, relocate, inherited, properties, from_keywords(keywords))
    native, notices = _calve.open_table(native_runtime(runtime), location, storage.native())
    for notice in notices:
        warnings.warn(notice, CalveWarning, stacklevel=2)
    # The process may have changed its folder by the time of a refresh.
    lasting = os.path.abspath(location) if os.path.exists(location) else location
    is_file = os.path.basename(location) == os.path.basename(native.metadata_location)

    def latest() -> Table:
        source = _reloaded(table) if is_file else lasting
        return open(
            source,
            catalog=catalog,
            relocate=relocate,
            runtime=runtime,
            properties=properties,
            **keywords,
        )

    opened = Table(native, location, storage, runtime, latest)
    opened._is_pyicebergs = not isinstance(table, str | os.PathLike)
    return opened


def _open_served(address: Address) -> Table:
    return Table(ServedTable(address), address.uri, Storage(), None, partial(_open_served, address))


def _reloaded(table: Path | pyiceberg.table.Table) -> pyiceberg.table.Table:
    if not isinstance(table, str | os.PathLike):
        # A StaticTable's catalog loads nothing.
        with suppress(NotImplementedError):
            return table.catalog.load_table(table.name())
    raise InvalidError(
        "this table was opened by a metadata file, which tells of no later commit; to refresh a "
        "table, open it by its name or its folder"
    )


def tables(
    namespace: str = "",
    /,
    *,
    catalog: str | None = None,
    runtime: Runtime | None = None,
    properties: Properties | None = None,
    **keywords: object,
) -> list[str]:
    """The sorted names, as `open` takes them, of a catalog's tables in and below a namespace."""
    storage = Storage.of(catalog, None, properties, from_keywords(keywords))
    levels = _calve.Catalog.split_name(namespace)
    opened = _calve.Catalog.open(native_runtime(runtime), storage.native())
    names, notices = opened.all_tables(levels)
    for notice in notices:
        warnings.warn(notice, CalveWarning, stacklevel=2)
    return names


def _locate(table: Path | pyiceberg.table.Table) -> tuple[str, Properties]:
    if isinstance(table, str | os.PathLike):
        return os.fsdecode(table), {}
    theirs = sys.modules.get("pyiceberg.table")
    if theirs is None or not isinstance(table, theirs.Table):
        raise TypeError(
            f"a table is a path, a name or a PyIceberg table, not a {type(table).__name__}"
        )
    return table.metadata_location, table.io.properties


def _refuse_misplaced(keywords: Properties) -> None:
    """Says where an argument belongs, be it calve's own or another library's name for it."""
    for owner, names in (
        ("scan()", inspect.signature(Table.scan).parameters),
        ("calve.Runtime()", inspect.signature(Runtime).parameters),
        ("to_batches() and its like", ReadOptions.__annotations__),
    ):
        for name in keywords.keys() & names:
            raise TypeError(f"{name} is an argument of {owner}, and not of open()")
    for name in keywords.keys() & _INSTEAD:
        raise TypeError(f"{name} is not an argument of open(); use {_INSTEAD[name]}")
