"""Reading: one execution, and all that can start one."""

from __future__ import annotations

import json
import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack

import pyarrow as pa

from calve import _calve
from calve._arguments import choose, filled
from calve._runtime import Runtime
from calve._storage import Properties, Relocations

if TYPE_CHECKING:
    import duckdb
    import pandas
    import polars

Metrics = dict[str, Any]


class ReadOptions(TypedDict, total=False):
    """How one read runs. None of these changes which rows it gives, short of a limit."""

    ordered: bool
    """Keep the order of manifest, file and row, and the same batches at any number of threads."""
    threads: int | None
    """Threads that decode. By default, as many as the runtime has."""
    batch_size: int | None
    """The most rows in a batch; 32,768 by default."""
    open_ahead: int | None
    """Files for each thread that are opened ahead. By default, as many as memory allows."""
    planning: Literal["lazy", "eager"]
    """`eager` reads every manifest before the first file."""

    # As in `calve.open`, and for tasks and shards alone: a scan has its table's.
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
        open_ahead=options.get("open_ahead"),
        planning=choose(_calve.Planning, "planning", options.get("planning", "lazy")),
    )


class _Capsule:
    def __init__(self, stream: object) -> None:
        self._stream = stream

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._stream


def _import_stream(stream: object) -> pa.RecordBatchReader:
    return pa.RecordBatchReader.from_stream(_Capsule(stream))


def import_rows(rows: _calve.Rows) -> pa.Table:
    return _import_stream(rows.stream()).read_all()


def _is_foreign(thread: threading.Thread) -> bool:
    return isinstance(thread, threading._DummyThread)


class Reader:
    """One execution: an iterator of `pyarrow.RecordBatch`, all of one schema.

    Work starts with the first batch, and stops when the reader is closed or dropped. A failure
    ends the reader, and every later call repeats it. Threads that read at once each get batches
    of their own.
    """

    def __init__(self, execution: _calve.Execution) -> None:
        self._execution = execution
        self._feed = execution.feed()
        self._schema = self._import().schema
        # The C stream interface is for one thread at a time, so each takes a stream of its own.
        self._idle: list[pa.RecordBatchReader] = []

    @property
    def schema(self) -> pa.Schema:
        return self._schema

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
            stream = self._import()
        try:
            return stream.read_next_batch()
        except (pa.ArrowException, OSError) as error:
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
        return pa.Table.from_batches(self, self.schema)

    def close(self) -> None:
        """Stops the work and returns its memory. Any thread may call it."""
        self._feed.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        stream = self._for_engine()._feed.stream(True)
        if requested_schema is None:
            return stream
        return _import_stream(stream).__arrow_c_stream__(requested_schema)

    def _for_engine(self) -> Self:
        """Lets Ctrl-C reach an engine's threads, for which the main thread may be waiting."""
        thread = threading.current_thread()
        is_background = thread is not threading.main_thread() and not _is_foreign(thread)
        if not is_background and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            self._feed.heed_sigint()
        return self

    def _import(self) -> pa.RecordBatchReader:
        return _import_stream(self._feed.stream(False))

    def __repr__(self) -> str:
        return f"<calve.Reader of {self.schema.names}>"


class Readable(ABC):
    """Rows that are read when they are asked for, and anew each time. Thread-safe."""

    _latest: _calve.Execution | str | None = None

    @property
    @abstractmethod
    def schema(self) -> pa.Schema: ...

    @abstractmethod
    def _execute(self, options: ReadOptions) -> _calve.Execution: ...

    @property
    def metrics(self) -> Metrics | None:
        """Those of the read that started last, during it or after; None before the first."""
        latest = self._latest
        if latest is None:
            return None
        metrics: Metrics = json.loads(latest if isinstance(latest, str) else latest.metrics())
        return metrics

    def to_batches(self, **options: Unpack[ReadOptions]) -> Reader:
        """Streams the rows in bounded memory; unless `ordered`, as they become ready."""
        self._latest = execution = self._execute(options)
        return Reader(execution)

    def to_arrow(self, **options: Unpack[ReadOptions]) -> pa.Table:
        """All the rows, by default in order."""
        options.setdefault("ordered", True)
        with self.to_batches(**options) as reader:
            return reader.read_all()

    def to_pandas(
        self,
        types_mapper: Callable[[pa.DataType], object] | None = None,
        **options: Unpack[ReadOptions],
    ) -> pandas.DataFrame:
        """`to_arrow`, converted by pyarrow. `types_mapper=pandas.ArrowDtype` keeps Arrow's types.

        Integers with nulls become floats, but `Int64` where a float would change one.
        """
        from calve._pandas import data_frame

        return data_frame(self.to_arrow(**options), types_mapper)

    def to_polars(self, **options: Unpack[ReadOptions]) -> polars.LazyFrame:
        """A LazyFrame. A scan reads only the columns, files and rows that each query needs."""
        from calve._polars import lazy_frame

        return lazy_frame(self, options)

    def to_duckdb(
        self, connection: duckdb.DuckDBPyConnection | None = None, **options: Unpack[ReadOptions]
    ) -> duckdb.DuckDBPyRelation:
        """A relation. A scan reads only the columns, files and rows that each query needs."""
        from calve._duckdb import relation

        return relation(self, connection, options)

    def _read_at_least(
        self, columns: list[str], filter: str, limit: int | None, options: ReadOptions
    ) -> Reader:
        """Reads for an engine, which itself drops what it gets beyond what it asked for."""
        return self.to_batches(**options)._for_engine()

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Each call starts a read of its own, in order."""
        return self.to_batches(ordered=True).__arrow_c_stream__(requested_schema)
