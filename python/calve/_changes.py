"""What changed between two snapshots."""

from __future__ import annotations

from typing import Unpack

from calve import _calve
from calve._from_table import FromTable, OpenTable
from calve._reader import ReadOptions
from calve._served import local


class Changes(FromTable[_calve.Changes]):
    """The net rows inserted and deleted between two snapshots. Made by `Table.changes`.

    Immutable and thread-safe: it can be read again, or twice at once.
    """

    def __init__(self, table: OpenTable, options: _calve.ChangesOptions) -> None:
        super().__init__(
            table, lambda native: _calve.Changes.make(local(native, "changes()"), options)
        )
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
