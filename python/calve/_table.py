"""An open table and its scans, each of which knows the other."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Self, Unpack

from calve import _calve, _extension
from calve._arguments import Size, Time, choose, filled, name_list, size_in_bytes, time_text
from calve._changes import Changes, changes_options
from calve._check import Report
from calve._display import Explanation, Overview
from calve._expression import TRUE, Expression
from calve._filter import Filter, as_expression
from calve._follow import Step, follow
from calve._from_table import FromTable, NativeTable
from calve._order import order_text, sort_keys
from calve._pyarrow import import_rows
from calve._reader import Reader, ReadOptions, native_options
from calve._runtime import PerProcess, Runtime, native_runtime
from calve._selection import Projection, Selection
from calve._served import ServedScan, ServedTable, local
from calve._storage import Path, Storage
from calve._tasks import Shard, Task
from calve.errors import InvalidError, UnsupportedError

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow as pa

MetadataTable = Literal[
    "summary", "schema", "snapshots", "history", "metadata_log_entries", "refs", "properties",
    "partitions", "manifests", "files", "data_files", "delete_files", "entries",
    "all_manifests", "all_files", "all_data_files", "all_delete_files", "all_entries",
]  # fmt: skip


class Table:
    """An Iceberg table as of one commit, until it is refreshed. Made by `calve.open`.

    Thread-safe.
    """

    _original: Table
    _is_pyicebergs = False

    def __init__(
        self,
        native: NativeTable,
        location: str,
        storage: Storage,
        runtime: Runtime | None,
        latest: Callable[[], Table],
    ) -> None:
        self._metadata_location = native.metadata_location
        self._storage = storage
        self._runtime = runtime
        self._latest = latest
        again = partial(_reopen, native, location, storage, runtime)
        self._native: PerProcess[NativeTable] = PerProcess(again, native)

    def refresh(self) -> Self:
        """Moves on to the latest commit, and gives itself. Earlier scans keep their snapshots.

        A table that was opened by its metadata file cannot be refreshed.
        """
        vars(self).update(vars(self._latest()))
        return self

    def _as_it_is(self) -> Table:
        """A copy, which a refresh of this one leaves alone."""
        copy = object.__new__(Table)
        vars(copy).update(vars(self), _original=self)
        return copy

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
        order_by: str | Iterable[str] | None = None,
        snapshot_id: int | None = None,
        snapshot: int | None = None,
        ref: str | None = None,
        as_of: Time | None = None,
        since_snapshot_id: int | str | None = None,
        skip_overwrites: bool = False,
        timezone: str = "UTC",
        prune: bool = True,
    ) -> Scan:
        """Chooses rows and columns, and checks the choice against the table. Reads no file.

        `columns` come in the order given, and `a.b` cuts the struct `a` down to `b`.

        `filter` is the text of a SQL WHERE clause, or an expression of calve, pyarrow, Polars or
        PyIceberg. Another library's cannot name a metadata column, and is refused for:

        - functions, casts and arithmetic on a column, but for Polars' `dt.date()` and `dt.year()`;
          two columns compared; a decimal column against a float;
        - in pyarrow's `isin`, zero or NaN on floats, which it looks up by their bits, and a time
          of day on dates, which it drops;
        - in Polars, NaN or an infinity in a comparison, and a timestamp of another unit than the
          column's.

        At most one of `snapshot_id` (or `snapshot`), `ref` and `as_of` chooses a snapshot. `as_of`
        is a datetime, a date, ISO text or milliseconds. `since_snapshot_id` gives only the rows
        appended after that one, or after a branch or tag; `skip_overwrites` then passes over
        commits that overwrite or delete, rather than refuse them. `timezone` is that of times that
        name none. With `prune` off, no statistic is trusted.

        `order_by`, such as `"price desc nulls first, id"`, needs a `limit`, and gives the rows
        that come first in that order, sorted and held in memory. Nulls otherwise come last, NaN is
        the greatest number, and ties keep the table's order. It is not for `grpc://` tables,
        `explain`, tasks, shards or Ray.
        """
        if snapshot is not None and snapshot_id is not None:
            raise TypeError("snapshot is another name for snapshot_id; give only one")
        others = {
            "snapshot_id": snapshot_id if snapshot is None else snapshot,
            "ref": ref,
            "as_of": time_text(as_of),
            "since_ref" if isinstance(since_snapshot_id, str) else "since_snapshot_id": (
                since_snapshot_id
            ),
            "skip_overwrites": skip_overwrites,
            "timezone": timezone,
            "prune": prune,
        }
        table, whole = self._as_it_is(), Selection(None, TRUE, None, others)
        kept = as_expression(filter, lambda: Scan(table, whole)._no_rows())
        return Scan(table, Selection(name_list(columns), kept, limit, others, sort_keys(order_by)))

    def head(self, n: int = 5, **options: Unpack[ReadOptions]) -> pa.Table:
        """That of `scan()`, as are `count`, `min`, `max` and the `to_` methods."""
        return self.scan().head(n, **options)

    def count(self, **options: Unpack[ReadOptions]) -> int:
        return self.scan().count(**options)

    def min(self, column: str, **options: Unpack[ReadOptions]) -> Any:
        return self.scan().min(column, **options)

    def max(self, column: str, **options: Unpack[ReadOptions]) -> Any:
        return self.scan().max(column, **options)

    def to_arrow(self, **options: Unpack[ReadOptions]) -> pa.Table:
        return self.scan().to_arrow(**options)

    def to_pandas(
        self,
        types_mapper: Callable[[pa.DataType], object] | None = None,
        **options: Unpack[ReadOptions],
    ) -> pandas.DataFrame:
        return self.scan().to_pandas(types_mapper, **options)

    def to_polars(self, **options: Unpack[ReadOptions]) -> polars.LazyFrame:
        return self.scan().to_polars(**options)

    def inspect(
        self,
        name: MetadataTable,
        columns: str | Iterable[str] | None = None,
        filter: Filter | None = None,
        limit: int | None = None,
        *,
        snapshot_id: int | None = None,
        ref: str | None = None,
        as_of: Time | None = None,
        timezone: str = "UTC",
    ) -> pa.Table:
        """One of the table's metadata tables, cut down as a scan is. No data file is opened."""
        native = local(self._native.get(), "inspect()")
        choice = {"snapshot_id": snapshot_id, "ref": ref, "as_of": time_text(as_of)}

        def rows(**cut: object) -> _calve.Rows:
            options = filled(_calve.InspectOptions(), timezone=timezone, **choice, **cut)
            return native.inspect(name, options)

        kept = as_expression(filter, lambda: rows(limit=0))
        return import_rows(rows(columns=name_list(columns), filter=kept._native, limit=limit))

    def changes(
        self,
        from_snapshot: Time | None = None,
        to_snapshot: Time | None = None,
        *,
        by_commit: bool = False,
        key: str | Iterable[str] | None = None,
        columns: str | Iterable[str] | None = None,
        filter: Filter | None = None,
        change_column: str = "_change_type",
        spill_directory: Path | None = None,
        timezone: str = "UTC",
        prune: bool = True,
    ) -> Changes:
        """The net rows inserted and deleted between two snapshots. Reads nothing.

        Each end is a snapshot's id, a branch, a tag or a time; `to_snapshot` defaults to the
        current one. `change_column` marks a row as `insert` or `delete`. With `key`, a delete and
        an insert of one key become `update_before` and `update_after`. Rows are compared by
        `columns` and the key alone. What does not fit the memory limit waits in `spill_directory`,
        or in TMPDIR. `by_commit` gives each commit's changes in turn, with columns that name it.
        """
        table = self._as_it_is()

        def made() -> Changes:
            return Changes(table, lambda it: _calve.Changes.make(local(it, "changes()"), options))

        options = changes_options(
            from_snapshot, to_snapshot, by_commit, change_column, spill_directory, timezone, prune
        )
        kept = as_expression(filter, lambda: made()._no_rows())
        filled(options, key=name_list(key), columns=name_list(columns), filter=kept._native)
        return made()

    def follow(
        self,
        checkpoint: Path | None = None,
        *,
        interval: float | None = 5,
        from_snapshot: Time | None = None,
        to_snapshot: Time | None = None,
        by_commit: bool = False,
        key: str | Iterable[str] | None = None,
        columns: str | Iterable[str] | None = None,
        filter: Filter | None = None,
        change_column: str = "_change_type",
        spill_directory: Path | None = None,
        timezone: str = "UTC",
        prune: bool = True,
    ) -> Generator[Step, None, None]:
        """The table's changes as steps. It looks for commits every `interval` seconds; with None
        it ends once it has caught up.

        The first step has every row as an insert, unless the file `checkpoint`, or else
        `from_snapshot`, says where to start. The checkpoint moves past a step only when the next is
        asked for, or on `step.commit()`. With `by_commit` each commit is a step. The other
        arguments are those of `changes`.
        """
        table = self._as_it_is()
        options = changes_options(
            from_snapshot, to_snapshot, by_commit, change_column, spill_directory, timezone, prune
        )
        kept = as_expression(filter, lambda: table.scan()._no_rows())
        filled(options, key=name_list(key), columns=name_list(columns), filter=kept._native)
        path = "" if checkpoint is None else os.fsdecode(checkpoint)
        if checkpoint is not None and not path:
            raise InvalidError("the checkpoint's path is empty")
        return follow(
            table, options, path, interval, table._latest if table._is_pyicebergs else None
        )

    def check(
        self,
        *,
        snapshot_id: int | None = None,
        ref: str | None = None,
        as_of: Time | None = None,
        timezone: str = "UTC",
        prune: bool = True,
        deep: bool = False,
        **options: Unpack[ReadOptions],
    ) -> Report:
        """Finds out whether a snapshot is whole and healthy.

        A fault of the table is in the report. It raises only where it cannot tell, as when the
        store is out of reach. `deep` decodes every page, which costs what a scan does.
        """
        chosen = filled(
            _calve.CheckOptions(),
            snapshot_id=snapshot_id,
            ref=ref,
            as_of=time_text(as_of),
            timezone=timezone,
            prune=prune,
            deep=deep,
        )
        native = local(self._native.get(), "check()")
        with Reader(
            _calve.check(native, chosen, native_options(options)), options.get("progress")
        ) as reader:
            return Report(reader.read_all(), reader.metrics)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a calve table or scan holds credentials, and so does not pickle; send "
            "scan.shards(n) or scan.tasks(), or open the table in the other process"
        )

    def _overview(self) -> Overview:
        native = self._native.get()
        return native.overview() if isinstance(native, ServedTable) else Overview.of(native)

    def __repr__(self) -> str:
        return self._overview().text()

    def _repr_html_(self) -> str:
        return self._overview().html()


class Scan(FromTable[_calve.Scan | ServedScan]):
    """Chosen rows and columns of one snapshot. Made by `Table.scan`.

    Immutable and thread-safe: it can be read again, or twice at once. `count`, `head`, `filter`,
    `select`, `to_polars` and `to_duckdb` read the clock again, so `now()` in a filter moves on.
    """

    _table: Table

    def __init__(self, table: Table, selection: Selection) -> None:
        super().__init__(table, lambda native: native.scan(selection.native()))
        self._selection = selection
        self._snapshot_id = self._native.get().snapshot_id
        if selection.order is not None:
            local(self._native.get(), "order_by").check_order(selection.order)

    @property
    def table(self) -> Table:
        """As it was when the scan was made."""
        original = self._table._original
        return original if original._native is self._table._native else self._table._as_it_is()

    @property
    def limit(self) -> int | None:
        return self._selection.limit

    @property
    def snapshot_id(self) -> int | None:
        """None for a table that was never written to."""
        return self._snapshot_id

    def filter(self, filter: Filter) -> Scan:
        """A scan of the rows that also pass this, which may test any column of the table."""
        if self.limit is not None:
            raise InvalidError(
                "a filter cannot follow a limit, which it would go before; give both to scan(), or "
                "filter the rows that this scan gives"
            )
        whole = replace(self._selection, columns=None)
        kept = as_expression(filter, lambda: Scan(self._table, whole)._no_rows())
        return Scan(self._table, self._selection.narrowed(kept))

    def select(self, *columns: str | Iterable[str]) -> Scan:
        """A scan of these among its columns, which are named as in `Table.scan`."""
        names = [name for given in columns for name in name_list(given) or []]
        return Scan(self._table, replace(self._selection, columns=self._projection.within(names)))

    def count(self, **options: Unpack[ReadOptions]) -> int:
        """The number of rows. Opens only the files that a delete or the filter may touch."""
        bare = Scan(self._table, replace(self._selection, columns=[], order=None))
        return self._count(bare._execute(options), options)

    def min(self, column: str, **options: Unpack[ReadOptions]) -> Any:
        """The least value of any column of the table in the scan's rows, or None.

        Opens only the files that may hold it. NaN is the greatest number.
        """
        return self._extreme(column, False, options)

    def max(self, column: str, **options: Unpack[ReadOptions]) -> Any:
        """The greatest, likewise."""
        return self._extreme(column, True, options)

    def _extreme(self, column: str, is_max: bool, options: ReadOptions) -> Any:
        if self._selection.order is not None:
            return self._extreme_of_top(column, is_max, options)
        native = local(self._native.get(), "max()" if is_max else "min()")
        self._latest = execution = native.extreme(column, is_max, native_options(options))
        with Reader(execution, options.get("progress")) as reader:
            return reader.read_all()[0][0].as_py()

    def _extreme_of_top(self, column: str, is_max: bool, options: ReadOptions) -> Any:
        # Of no rows: it refuses what has no extreme, as for any other scan.
        Scan(self._table, replace(self._selection, limit=0, order=None)).min(column)
        top = Scan(self._table, replace(self._selection, columns=[column]))
        self._latest = execution = top._execute(options)
        with Reader(execution, options.get("progress")) as reader:
            rows = reader.read_all()
        while rows.schema[0].type.num_fields:
            rows = rows.flatten()
        values = [value for value in rows[0].to_pylist() if value is not None]
        # NaN alone differs from itself.
        return (max if is_max else min)(values, key=lambda v: (v != v, v), default=None)

    def explain(self, analyze: bool = False, **options: Unpack[ReadOptions]) -> Explanation:
        """What the scan chose and how much its filter rules out, for people to read.

        Only manifests are read. With `analyze` the scan runs, and the text says where the time
        went. `metrics` then has the figures.
        """
        native = self._unsorted("explain()")
        text, json, self._latest = native.explain(analyze, native_options(options))
        explanation = Explanation(text)
        explanation._json = json
        return explanation

    def tasks(self, split_size: Size | None = None) -> list[Task]:
        """Plans the scan: a task for each data file, or for about each `split_size` of one."""
        size = None if split_size is None else size_in_bytes("split_size", split_size)
        return [Task(native) for native in self._unsorted("tasks()").tasks(size)]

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
        scan = self._unsorted("shards()")
        return [Shard(native) for native in scan.shards(mode, options)]

    def _unsorted(self, needed_by: str) -> _calve.Scan:
        if self._selection.order is not None:
            raise UnsupportedError(
                f"{needed_by} needs a scan without order_by, which chooses its files as it reads"
            )
        return local(self._native.get(), needed_by)

    def _lend(self, options: ReadOptions) -> _calve.Loan | None:
        table = self._table._native.get()
        # A query's filter would go before the limit.
        if self.limit is not None or isinstance(table, ServedTable):
            return None
        library = str(_extension.prepare().library)
        self._latest = loan = _calve.Loan.make(
            library, table, self._selection.native(), native_options(options)
        )
        return loan

    def _applies(self, filter: Expression) -> bool:
        try:
            self.filter(filter)
        except (InvalidError, UnsupportedError):
            return False
        return True

    def _read_at_least(
        self, columns: list[str], filter: Expression | None, limit: int | None, options: ReadOptions
    ) -> Reader:
        whole = self._selection
        limits = [rows for rows in (whole.limit, limit) if rows is not None]
        cut = replace(
            whole, columns=self._projection.spellings(columns), limit=min(limits, default=None)
        )
        scan = Scan(self._table, cut)
        # A filter that follows a limit must not go before it.
        if filter is not None and whole.limit is None:
            # The engine makes up for a filter that is refused.
            with suppress(InvalidError, UnsupportedError):
                scan = Scan(self._table, cut.narrowed(filter))
        self._latest = execution = scan._execute({**options})
        return Reader(execution, options.get("progress"))._for_engine()

    @cached_property
    def _projection(self) -> Projection:
        table, selection = self._table, self._selection

        def fields_of(name: str) -> list[_calve.Field]:
            return Scan(table, replace(selection, columns=[name]))._no_rows().fields()

        return Projection(selection.columns, fields_of)

    def _execute(self, options: ReadOptions) -> _calve.Execution:
        if (order := self._selection.order) is not None:
            return local(self._native.get(), "order_by").read_top(order, native_options(options))
        # Unordered, each read of a scan with a limit could give other rows.
        options.setdefault("ordered", self.limit is not None)
        return super()._execute(options)

    def __repr__(self) -> str:
        chosen = {
            "snapshot_id": self.snapshot_id,
            "columns": self._selection.columns,
            "filter": str(self._selection.filter) or None,
            "order_by": self._selection.order and order_text(self._selection.order),
            "limit": self.limit,
        }
        details = "".join(f", {k}={value!r}" for k, value in chosen.items() if value is not None)
        return f"<calve.Scan of {self._table.metadata_location!r}{details}>"


def _reopen(
    table: NativeTable, location: str, storage: Storage, runtime: Runtime | None
) -> NativeTable:
    """The same state of the table, for a forked child."""
    if isinstance(table, ServedTable):
        return table
    resources, options = native_runtime(runtime), storage.native()
    # Only by its name does a table get the credentials that its catalog vends.
    if "/" not in location and not os.path.exists(location):
        by_name, _ = _calve.open_table(resources, location, options)
        if by_name.metadata_location == table.metadata_location:
            return by_name
    return _calve.open_table(resources, table.metadata_location, options)[0]
