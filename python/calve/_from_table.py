"""What a scan and a table's changes have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, NoReturn, Protocol, TypeAlias, TypeVar

from calve import _calve
from calve._progress import progress_of
from calve._readable import Readable
from calve._reader import ReadOptions, native_options
from calve._runtime import PerProcess
from calve._served import ServedScan, ServedTable

Native = TypeVar("Native", bound=_calve.Scan | _calve.Changes | ServedScan)
NativeTable: TypeAlias = _calve.Table | ServedTable


class OpenTable(Protocol):
    _native: PerProcess[NativeTable]

    @property
    def metadata_location(self) -> str: ...

    def __reduce__(self) -> NoReturn: ...


class FromTable(Readable, Generic[Native]):
    """Rows that are read with an open table's runtime and credentials."""

    def __init__(self, table: OpenTable, make: Callable[[NativeTable], Native]) -> None:
        self._table = table
        self._native = PerProcess(lambda: make(table._native.get()))

    def _no_rows(self) -> _calve.Rows:
        return self._native.get().schema()

    def _execute(self, options: ReadOptions) -> _calve.Execution:
        return self._native.get().read(native_options(options))

    def _count(self, execution: _calve.Execution, options: ReadOptions) -> int:
        self._latest = execution
        with progress_of(execution, options.get("progress")):
            return execution.count()

    def __reduce__(self) -> NoReturn:
        self._table.__reduce__()
