"""One execution, and its options."""

from __future__ import annotations

import json
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypedDict

from calve import _calve
from calve._arguments import choose, filled
from calve._expression import Expression
from calve._progress import progress_of
from calve._pyarrow import has_pyarrow, import_rows, import_stream, load_pyarrow
from calve._runtime import Runtime
from calve._storage import Properties, Relocations

if TYPE_CHECKING:
    import pyarrow as pa

Metrics = dict[str, Any]


class ReadOptions(TypedDict, total=False):
    """How one read runs. None of these changes which rows it gives, short of a limit.

    - `ordered` keeps the order of manifest, file and row, and the same batches at any number of
      threads. It is on, except in `to_batches` of a scan with no limit.
    - `threads` decode; by default, as many as the runtime has.
    - `batch_size` is the most rows in a batch; 32,768 by default.
    - `full_batches` joins batches that are under half full; up to 4,096 rows, all are exact. It is
      on, except under a filter of Polars. Off, rows come as soon as they are decoded.
    - `collects` says that every batch will be kept, as by `to_arrow`. Those that wait for their
      turn are then outside the memory limit, so order never holds a thread back.
    - `slice_rows` is the most rows of a Parquet row group that one thread takes; 262,144 by
      default.
    - `open_ahead` is the files opened ahead for each thread; by default, as many as memory allows.
    - `planning="eager"` reads every manifest before the first file.
    - `progress` draws a bar once a read has taken a second; by default in a terminal or a notebook,
      unless CALVE_PROGRESS is 0.
    - `spill_directory` takes keys of equality deletes that pass the memory limit; by default,
      TMPDIR, or else /tmp.
    - `runtime`, `properties`, `catalog` and `relocate` are as in `calve.open`, and for tasks and
      shards alone: a scan has its table's.
    """

    ordered: bool
    threads: int | None
    batch_size: int | None
    full_batches: bool
    collects: bool
    slice_rows: int | None
    open_ahead: int | None
    planning: Literal["lazy", "eager"]
    progress: bool | None
    spill_directory: str | os.PathLike[str] | None
    runtime: Runtime | None
    properties: Properties | None
    catalog: str | None
    relocate: Relocations | None


WORKER_OPTIONS = ("runtime", "properties", "catalog", "relocate")


def native_options(options: ReadOptions, on_worker: bool = False) -> _calve.ReadOptions:
    for name in options:
        if name not in ReadOptions.__annotations__:
            raise TypeError(f"{name} is not an option of a read")
        if name in WORKER_OPTIONS and not on_worker:
            raise TypeError(f"{name} is for tasks and shards; for a scan, give it to calve.open()")
    return filled(
        _calve.ReadOptions(),
        ordered=options.get("ordered"),
        threads=options.get("threads"),
        batch_size=options.get("batch_size"),
        full_batches=options.get("full_batches"),
        collects=options.get("collects"),
        slice_rows=options.get("slice_rows"),
        open_ahead=options.get("open_ahead"),
        spill_directory=os.fspath(options.get("spill_directory") or ""),
        planning=choose(_calve.Planning, "planning", options.get("planning", "lazy")),
    )


def column_names(rows: _calve.Rows) -> list[str]:
    return [name for name, *_ in rows.fields()]


def _is_foreign(thread: threading.Thread) -> bool:
    return isinstance(thread, threading._DummyThread)


class Reader:
    """One execution: an iterator of `pyarrow.RecordBatch`, all of one schema.

    Work starts with the first batch, and stops when the reader is closed or dropped. A failure
    ends the reader, and every later call repeats it. Threads that read at once each get batches
    of their own.
    """

    def __init__(self, execution: _calve.Execution, progress: bool | None = None) -> None:
        self._execution = execution
        self._progress = progress
        self._feed = execution.feed()
        # The C stream interface is for one thread at a time, so each takes a stream of its own.
        self._idle: list[pa.RecordBatchReader] = []

    @cached_property
    def schema(self) -> pa.Schema:
        return import_rows(self._execution.schema()).schema

    @property
    def metrics(self) -> Metrics:
        """What the execution has done so far, which may be two batches more than it has given."""
        metrics: Metrics = json.loads(self._execution.metrics())
        return metrics

    def read_next_batch(self) -> pa.RecordBatch:
        """Raises StopIteration at the end."""
        try:
            stream = self._idle.pop()
        except IndexError:
            stream = import_stream(self._feed.stream(False))
        try:
            return stream.read_next_batch()
        except (load_pyarrow().ArrowException, OSError) as error:
            failure = error
        finally:
            self._idle.append(stream)
        # Only an errno and a text cross the C interface; the feed knows the kind of failure.
        self._feed.raise_failure()
        raise failure

    __next__ = read_next_batch

    def __iter__(self) -> Self:
        return self

    def read_all(self) -> pa.Table:
        """The batches that are left."""
        with self._watched():
            return load_pyarrow().Table.from_batches(self, self.schema)

    def close(self) -> None:
        """Stops the work and returns its memory. Any thread may call it."""
        self._feed.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __arrow_c_schema__(self) -> object:
        return self._execution.schema().__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        stream = self._for_engine()._feed.stream(True)
        # The protocol lets a producer that cannot cast give its own schema.
        if requested_schema is None or not has_pyarrow():
            return stream
        return import_stream(stream).__arrow_c_stream__(requested_schema)

    def _for_engine(self) -> Self:
        """Lets Ctrl-C reach an engine's threads, for which the main thread may be waiting."""
        thread = threading.current_thread()
        is_background = thread is not threading.main_thread() and not _is_foreign(thread)
        if not is_background and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            self._feed.heed_sigint()
        return self

    def _watched(self) -> AbstractContextManager[None]:
        return progress_of(self._execution, self._progress)

    def _native_batches(self) -> Iterator[_calve.Rows]:
        with self._watched():
            yield from iter(self._feed.next, None)

    def __repr__(self) -> str:
        return f"<calve.Reader of {column_names(self._execution.schema())}>"


class Source(Protocol):
    """Rows as Polars and DuckDB take them."""

    @property
    def schema(self) -> pa.Schema: ...

    def __arrow_c_schema__(self) -> object: ...

    def _no_rows(self) -> _calve.Rows:
        """The schema, for callers that must not need pyarrow."""

    def _lend(self, options: ReadOptions) -> _calve.Loan | None:
        """The rows for calve's DuckDB extension, if that can read them by itself."""

    def _applies(self, filter: Expression) -> bool:
        """Whether `_read_at_least` gives no row that fails this."""

    def _read_at_least(
        self, columns: list[str], filter: Expression | None, limit: int | None, options: ReadOptions
    ) -> Reader:
        """Reads for an engine, which itself drops what it gets beyond what it asked for."""
