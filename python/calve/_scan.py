"""Chosen rows and columns of one snapshot."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Unpack

from calve import _calve
from calve._arguments import Size, choose, filled, name_list, size_in_bytes
from calve._filter import quoted
from calve._from_table import FromTable
from calve._reader import Reader, ReadOptions, native_options
from calve._tasks import Shard, Task
from calve.errors import InvalidError, UnsupportedError

if TYPE_CHECKING:
    from calve._table import Table


@dataclass(frozen=True)
class Selection:
    columns: list[str] | None
    filter: str
    limit: int | None
    others: Mapping[str, object]
    """The other members of `ScanOptions`."""

    def native(self) -> _calve.ScanOptions:
        return filled(
            _calve.ScanOptions(),
            columns=self.columns,
            filter=self.filter,
            limit=self.limit,
            **self.others,
        )


class Scan(FromTable[_calve.Scan]):
    """Chosen rows and columns of one snapshot. Made by `Table.scan`.

    Immutable and thread-safe: it can be read again, or twice at once.
    """

    def __init__(self, table: Table, selection: Selection) -> None:
        super().__init__(table, lambda native: native.scan(selection.native()))
        self._selection = selection
        self._snapshot_id = self._native.get().snapshot_id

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
        self, columns: list[str], filter: str, limit: int | None, options: ReadOptions
    ) -> Reader:
        whole = self._selection
        limits = [rows for rows in (whole.limit, limit) if rows is not None]
        cut = replace(whole, columns=self._spellings(columns), limit=min(limits, default=None))
        scan = Scan(self._table, cut)
        # A filter that follows a limit must not go before it.
        if filter != "TRUE" and whole.limit is None:
            # The line break ends a comment. The engine makes up for a filter that is refused.
            both = f"({whole.filter}\n) AND {filter}" if whole.filter else filter
            with suppress(InvalidError, UnsupportedError):
                scan = Scan(self._table, replace(cut, filter=both))
        self._latest = execution = scan._execute({**options})
        return Reader(execution)._for_engine()

    def _spellings(self, names: list[str]) -> list[str]:
        """What selects these columns of the output, where a struct may have been cut down."""
        if self._selection.columns is None:
            return [quoted(name) for name in dict.fromkeys(names)]
        return [given for given, name in self._output_names.items() if name in names]

    @cached_property
    def _output_names(self) -> dict[str, str]:
        return {
            given: Scan(self._table, replace(self._selection, columns=[given])).schema.names[0]
            for given in self._selection.columns or []
        }

    def _execute(self, options: ReadOptions) -> _calve.Execution:
        # Unordered, each read of a scan with a limit could give other rows.
        options.setdefault("ordered", self.limit is not None)
        return super()._execute(options)

    def __repr__(self) -> str:
        chosen = {
            "snapshot_id": self.snapshot_id,
            "columns": self._selection.columns,
            "filter": self._selection.filter or None,
            "limit": self.limit,
        }
        details = "".join(f", {k}={value!r}" for k, value in chosen.items() if value is not None)
        return f"<calve.Scan of {self._table.metadata_location!r}{details}>"
