"""An open table."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Literal, NoReturn, Unpack

import pyarrow as pa

from calve import _calve
from calve._arguments import Time, filled, name_list, time_text
from calve._changes import Changes
from calve._check import Report
from calve._reader import Reader, ReadOptions, import_rows, native_options
from calve._runtime import PerProcess, Runtime, native_runtime
from calve._scan import Scan, Selection
from calve._storage import Path, Storage

if TYPE_CHECKING:
    from pyiceberg.expressions import BooleanExpression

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
        filter: str | BooleanExpression | None = None,
        limit: int | None = None,
        *,
        snapshot_id: int | None = None,
        snapshot: int | None = None,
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
        rows appended after that one. `timezone` is that of times that name none. `snapshot` is
        another name for `snapshot_id`.
        """
        if snapshot is not None and snapshot_id is not None:
            raise TypeError("snapshot is another name for snapshot_id; give only one")
        others = {
            "snapshot_id": snapshot_id if snapshot is None else snapshot,
            "ref": ref,
            "as_of": time_text(as_of),
            "since_snapshot_id": since_snapshot_id,
            "skip_overwrites": skip_overwrites,
            "timezone": timezone,
            "prune": prune,
        }
        text = _filter_text(filter, lambda: Scan(self, Selection(None, "", None, others)).schema)
        return Scan(self, Selection(name_list(columns), text, limit, others))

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

    def changes(
        self,
        from_snapshot: int | str,
        to_snapshot: int | str | None = None,
        *,
        key: str | Iterable[str] | None = None,
        columns: str | Iterable[str] | None = None,
        filter: str | BooleanExpression | None = None,
        change_column: str = "_change_type",
        spill_directory: Path | None = None,
        timezone: str = "UTC",
        prune: bool = True,
    ) -> Changes:
        """The net rows inserted and deleted between two snapshots. Reads nothing.

        Each end is a snapshot's id, a branch or a tag; `to_snapshot` defaults to the current one.
        `change_column` marks a row as `insert` or `delete`. With `key`, a delete and an insert of
        one key become `update_before` and `update_after`. Rows are compared by `columns` and the
        key alone. What does not fit the memory limit waits in `spill_directory`, or in TMPDIR.
        """
        options = filled(
            _calve.ChangesOptions(),
            from_snapshot=from_snapshot,
            to_snapshot=to_snapshot,
            change_column=change_column,
            spill_directory=None if spill_directory is None else os.fspath(spill_directory),
            timezone=timezone,
            prune=prune,
        )
        text = _filter_text(filter, lambda: Changes(self, options).schema)
        filled(options, key=name_list(key), columns=name_list(columns), filter=text)
        return Changes(self, options)

    def check(
        self,
        *,
        snapshot_id: int | None = None,
        ref: str | None = None,
        as_of: Time | None = None,
        timezone: str = "UTC",
        prune: bool = True,
        **options: Unpack[ReadOptions],
    ) -> Report:
        """Finds out whether a snapshot is whole and healthy.

        A fault of the table is in the report. It raises only where it cannot tell, as when the
        store is out of reach.
        """
        chosen = filled(
            _calve.CheckOptions(),
            snapshot_id=snapshot_id,
            ref=ref,
            as_of=time_text(as_of),
            timezone=timezone,
            prune=prune,
        )
        with Reader(_calve.check(self._native.get(), chosen, native_options(options))) as reader:
            return Report(reader.read_all(), reader.metrics)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a calve table or scan holds credentials, and so does not pickle; send "
            "scan.shards(n) or scan.tasks(), or open the table in the other process"
        )

    def __repr__(self) -> str:
        return f"<calve.Table {self.metadata_location!r}>"


def _filter_text(filter: str | BooleanExpression | None, schema: Callable[[], pa.Schema]) -> str:
    if filter is None or isinstance(filter, str):
        return filter or ""
    theirs = sys.modules.get("pyiceberg.expressions")
    if theirs is None or not isinstance(filter, theirs.BooleanExpression):
        raise TypeError(
            f"a filter is SQL text or a PyIceberg expression, not a {type(filter).__name__}"
        )
    from calve._pyiceberg import filter_text

    return filter_text(filter, schema())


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
