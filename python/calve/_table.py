"""An open table and its scans, each of which knows the other."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal, NoReturn, Unpack

from calve import _calve
from calve._arguments import Size, Time, choose, filled, name_list, size_in_bytes, time_text
from calve._changes import Changes
from calve._check import Report
from calve._expression import TRUE, Expression
from calve._filter import Filter, as_expression, quoted
from calve._from_table import FromTable
from calve._pyarrow import import_rows
from calve._reader import Reader, ReadOptions, column_names, native_options
from calve._runtime import PerProcess, Runtime, native_runtime
from calve._storage import Path, Storage
from calve._tasks import Shard, Task
from calve.errors import InvalidError, UnsupportedError

if TYPE_CHECKING:
    import pyarrow as pa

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
        snapshot: int | None = None,
        ref: str | None = None,
        as_of: Time | None = None,
        since_snapshot_id: int | None = None,
        skip_overwrites: bool = False,
        timezone: str = "UTC",
        prune: bool = True,
    ) -> Scan:
        """Chooses rows and columns, and checks the choice against the table. Reads nothing.

        `filter` is the text of a SQL WHERE clause, or an expression of calve, pyarrow, Polars or
        PyIceberg. At most one of `snapshot_id`, `ref` and `as_of` chooses a snapshot.
        `since_snapshot_id` gives only the rows appended after that one. `timezone` is that of
        times that name none. `snapshot` is another name for `snapshot_id`.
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
        kept = as_expression(filter, lambda: Scan(self, Selection(None, TRUE, None, others)).schema)
        return Scan(self, Selection(name_list(columns), kept, limit, others))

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
        filter: Filter | None = None,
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
        kept = as_expression(filter, lambda: Changes(self, options).schema)
        filled(options, key=name_list(key), columns=name_list(columns), filter=kept._native)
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


@dataclass(frozen=True)
class Selection:
    columns: list[str] | None
    filter: Expression
    limit: int | None
    others: Mapping[str, object]
    """The other members of `ScanOptions`."""

    def native(self) -> _calve.ScanOptions:
        return filled(
            _calve.ScanOptions(),
            columns=self.columns,
            filter=self.filter._native,
            limit=self.limit,
            **self.others,
        )


class Scan(FromTable[_calve.Scan]):
    """Chosen rows and columns of one snapshot. Made by `Table.scan`.

    Immutable and thread-safe: it can be read again, or twice at once.
    """

    _table: Table

    def __init__(self, table: Table, selection: Selection) -> None:
        super().__init__(table, lambda native: native.scan(selection.native()))
        self._selection = selection
        self._snapshot_id = self._native.get().snapshot_id

    @property
    def table(self) -> Table:
        return self._table

    @property
    def limit(self) -> int | None:
        return self._selection.limit

    @property
    def snapshot_id(self) -> int | None:
        """None for a table that was never written to."""
        return self._snapshot_id

    def count(self, **options: Unpack[ReadOptions]) -> int:
        """The number of rows. Opens only the files that a delete or the filter may touch."""
        bare = Scan(self._table, replace(self._selection, columns=[]))
        self._latest = execution = bare._execute(options)
        return execution.count()

    def explain(self, analyze: bool = False, **options: Unpack[ReadOptions]) -> str:
        """What the scan chose and how much its filter rules out, for people to read.

        Only manifests are read. With `analyze` the scan runs, and the text says where the time
        went. `metrics` then has the figures.
        """
        text, self._latest = self._native.get().explain(analyze, native_options(options))
        return text

    def tasks(self, split_size: Size | None = None) -> list[Task]:
        """Plans the scan: a task for each data file, or for about each `split_size` of one."""
        size = None if split_size is None else size_in_bytes("split_size", split_size)
        return [Task(native) for native in self._native.get().tasks(size)]

    def shards(
        self,
        n: int,
        *,
        assign: Literal["greedy", "round-robin", "rendezvous"] = "greedy",
        planning: Literal["eager", "lazy"] = "eager",
        partitions: int = 1,
        split: bool = True,
        names: Iterable[str] | None = None,
    ) -> list[Shard]:
        """Exactly `n` shares of the scan, some of which may be empty.

        Eager shards hold files, in `partitions` groups each; with `split`, the greedy policy cuts
        those too large to balance. Lazy shards hold manifests, which their workers plan. `names`,
        one a shard, are what the rendezvous policy hashes. A limit applies to each shard alone.
        """
        options = filled(
            _calve.ShardOptions(),
            shards=n,
            assignment=choose(_calve.Assignment, "assign", assign),
            partitions=partitions,
            split=split,
            names=name_list(names),
        )
        mode = choose(_calve.Planning, "planning", planning)
        return [Shard(native) for native in self._native.get().shards(mode, options)]

    def _read_at_least(
        self, columns: list[str], filter: Expression | None, limit: int | None, options: ReadOptions
    ) -> Reader:
        whole = self._selection
        limits = [rows for rows in (whole.limit, limit) if rows is not None]
        cut = replace(whole, columns=self._spellings(columns), limit=min(limits, default=None))
        scan = Scan(self._table, cut)
        # A filter that follows a limit must not go before it.
        if filter is not None and whole.limit is None:
            # The engine makes up for a filter that is refused.
            with suppress(InvalidError, UnsupportedError):
                scan = Scan(self._table, replace(cut, filter=whole.filter & filter))
        self._latest = execution = scan._execute({**options})
        return Reader(execution)._for_engine()

    def _spellings(self, names: list[str]) -> list[str]:
        """What selects these columns of the output, where a struct may have been cut down."""
        if self._selection.columns is None:
            return [quoted(name) for name in dict.fromkeys(names)]
        return [given for given, name in self._output_names.items() if name in names]

    @cached_property
    def _output_names(self) -> dict[str, str]:
        def name_of(given: str) -> str:
            alone = Scan(self._table, replace(self._selection, columns=[given]))
            return column_names(alone._no_rows())[0]

        return {given: name_of(given) for given in self._selection.columns or []}

    def _execute(self, options: ReadOptions) -> _calve.Execution:
        # Unordered, each read of a scan with a limit could give other rows.
        options.setdefault("ordered", self.limit is not None)
        return super()._execute(options)

    def __repr__(self) -> str:
        chosen = {
            "snapshot_id": self.snapshot_id,
            "columns": self._selection.columns,
            "filter": str(self._selection.filter) or None,
            "limit": self.limit,
        }
        details = "".join(f", {k}={value!r}" for k, value in chosen.items() if value is not None)
        return f"<calve.Scan of {self._table.metadata_location!r}{details}>"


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
