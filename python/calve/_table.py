"""An open table."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial
from typing import Literal, NoReturn

import pyarrow as pa

from calve import _calve
from calve._arguments import Time, filled, name_list, time_text
from calve._filter import Filter, filter_text
from calve._reader import import_rows
from calve._runtime import PerProcess, Runtime, native_runtime
from calve._scan import Scan, Selection
from calve._storage import Storage

MetadataTable = Literal[
    "schema", "snapshots", "history", "refs", "manifests", "files", "partitions", "properties"
]


class Table:
    """An Iceberg table as one metadata file describes it. Made by `calve.open`.

    Open it again to see later commits. Immutable and thread-safe.
    """

    def __init__(
        self, native: _calve.Table, location: str, storage: Storage, runtime: Runtime | None
    ) -> None:
        self._metadata_location = native.metadata_location
        self._storage = storage
        self._runtime = runtime
        again = partial(_reopen, location, native.metadata_location, storage, runtime)
        self._native = PerProcess(again, native)

    @property
    def metadata_location(self) -> str:
        return self._metadata_location

    @property
    def schema(self) -> pa.Schema:
        return self.scan().schema

    @property
    def snapshot_id(self) -> int | None:
        """The current snapshot; None for a table that was never written to."""
        return self.scan().snapshot_id

    def scan(
        self,
        columns: str | Iterable[str] | None = None,
        filter: Filter | None = None,
        limit: int | None = None,
        *,
        snapshot_id: int | None = None,
        ref: str | None = None,
        as_of: Time | None = None,
        since_snapshot_id: int | None = None,
        skip_overwrites: bool = False,
        timezone: str = "UTC",
        prune: bool = True,
    ) -> Scan:
        """Chooses rows and columns, and checks the choice against the table. Reads nothing.

        `filter` is the text of a SQL WHERE clause, or a PyIceberg expression. At most one of
        `snapshot_id`, `ref` and `as_of` chooses a snapshot. `since_snapshot_id` gives only the
        rows appended after that one. `timezone` is that of times that name none.
        """
        snapshot = {
            "snapshot_id": snapshot_id,
            "ref": ref,
            "as_of": time_text(as_of),
            "since_snapshot_id": since_snapshot_id,
            "skip_overwrites": skip_overwrites,
            "timezone": timezone,
            "prune": prune,
        }
        text = filter_text(filter, lambda: Scan(self, Selection(None, "", None, snapshot)).schema)
        return Scan(self, Selection(name_list(columns), text, limit, snapshot))

    def inspect(
        self,
        name: MetadataTable,
        *,
        snapshot_id: int | None = None,
        ref: str | None = None,
        as_of: Time | None = None,
        timezone: str = "UTC",
    ) -> pa.Table:
        """One of the table's metadata tables. No data file is opened."""
        options = filled(
            _calve.InspectOptions(),
            snapshot_id=snapshot_id,
            ref=ref,
            as_of=time_text(as_of),
            timezone=timezone,
        )
        return import_rows(self._native.get().inspect(name, options))

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a calve table or scan holds credentials, and so does not pickle; send "
            "scan.shards(n) or scan.tasks(), or open the table in the other process"
        )

    def __repr__(self) -> str:
        return f"<calve.Table {self.metadata_location!r}>"


def _reopen(
    location: str, metadata_location: str, storage: Storage, runtime: Runtime | None
) -> _calve.Table:
    """The same state of the table, for a forked child."""
    resources, options = native_runtime(runtime), storage.native()
    # Only by its name does a table get the credentials that its catalog vends.
    if "/" not in location and not os.path.exists(location):
        by_name, _ = _calve.open_table(resources, location, options)
        if by_name.metadata_location == metadata_location:
            return by_name
    return _calve.open_table(resources, metadata_location, options)[0]
