"""What changed between two snapshots."""

from __future__ import annotations

import datetime
import os
from collections.abc import Callable
from typing import Unpack

from calve import _calve
from calve._arguments import Time, filled
from calve._from_table import FromTable, NativeTable, OpenTable
from calve._reader import ReadOptions
from calve._storage import Path


class Changes(FromTable[_calve.Changes]):
    """The net rows inserted and deleted between two snapshots. Made by `Table.changes`.

    Immutable and thread-safe: it can be read again, or twice at once.
    """

    def __init__(self, table: OpenTable, make: Callable[[NativeTable], _calve.Changes]) -> None:
        super().__init__(table, make)
        native = self._native.get()
        self._ends = (native.from_snapshot_id, native.to_snapshot_id)

    @property
    def from_snapshot_id(self) -> int | None:
        """None for a main branch that was never written to, as is `to_snapshot_id`."""
        return self._ends[0]

    @property
    def to_snapshot_id(self) -> int | None:
        return self._ends[1]

    def count(self, **options: Unpack[ReadOptions]) -> int:
        """The number of rows. It costs as much as a read."""
        return self._count(self._execute(options), options)

    def __repr__(self) -> str:
        return (
            f"<calve.Changes of {self._table.metadata_location!r}, "
            f"from {self.from_snapshot_id} to {self.to_snapshot_id}>"
        )


def changes_options(
    from_snapshot: Time | None,
    to_snapshot: Time | None,
    by_commit: bool,
    change_column: str,
    spill_directory: Path | None,
    timezone: str,
    prune: bool,
) -> _calve.ChangesOptions:
    def name(end: Time | None) -> int | str | None:
        return end.isoformat() if isinstance(end, datetime.date) else end

    return filled(
        _calve.ChangesOptions(),
        from_snapshot=name(from_snapshot),
        to_snapshot=name(to_snapshot),
        by_commit=by_commit,
        change_column=change_column,
        spill_directory=None if spill_directory is None else os.fspath(spill_directory),
        timezone=timezone,
        prune=prune,
    )
