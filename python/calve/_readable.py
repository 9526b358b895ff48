"""All that can start a read."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Unpack

from calve import _calve
from calve._expression import Expression
from calve._pyarrow import import_rows, load_pyarrow
from calve._reader import Metrics, Reader, ReadOptions, column_names
from calve.errors import InvalidError

if TYPE_CHECKING:
    import duckdb
    import pandas
    import polars
    import pyarrow as pa


class Readable(ABC):
    """Rows that are read when they are asked for, and anew each time. Thread-safe."""

    _latest: _calve.Execution | _calve.Loan | str | None = None

    @abstractmethod
    def _no_rows(self) -> _calve.Rows:
        """See `Source`."""

    @abstractmethod
    def _execute(self, options: ReadOptions) -> _calve.Execution: ...

    @cached_property
    def schema(self) -> pa.Schema:
        return import_rows(self._no_rows()).schema

    @property
    def metrics(self) -> Metrics | None:
        """Those of the read that started last, during it or after; None before the first."""
        latest = self._latest
        if latest is None:
            return None
        metrics: Metrics | None = json.loads(
            latest if isinstance(latest, str) else latest.metrics()
        )
        return metrics

    def to_batches(self, **options: Unpack[ReadOptions]) -> Reader:
        """Streams the rows in bounded memory; unless `ordered`, as they become ready."""
        self._latest = execution = self._execute(options)
        return Reader(execution, options.get("progress"))

    def to_arrow(self, **options: Unpack[ReadOptions]) -> pa.Table:
        """All the rows, by default in order."""
        options.setdefault("ordered", True)
        options.setdefault("collects", True)
        with self.to_batches(**options) as reader:
            return reader.read_all()

    def head(self, n: int = 5, **options: Unpack[ReadOptions]) -> pa.Table:
        """The first `n` rows. A scan reads no more than those."""
        if n < 0:
            raise InvalidError(f"n is {n}, but must not be negative")
        names = column_names(self._no_rows())
        batches: list[pa.RecordBatch] = []
        reader = self._read_at_least(names, None, n, {"ordered": True, **options})
        with reader, reader._watched():
            while n > 0 and (batch := next(reader, None)) is not None:
                batches.append(batch[:n])
                n -= len(batch)
        return load_pyarrow().Table.from_batches(batches, reader.schema)

    def to_pandas(
        self,
        types_mapper: Callable[[pa.DataType], object] | None = None,
        **options: Unpack[ReadOptions],
    ) -> pandas.DataFrame:
        """`to_arrow`, converted by pyarrow. `types_mapper=pandas.ArrowDtype` keeps Arrow's types.

        Integers with nulls become floats, but `Int64` where a float would change one; inside a
        struct, list or map, they then become Python's integers.
        """
        load_pyarrow()
        from calve._pandas import data_frame

        return data_frame(self.to_arrow(**options), types_mapper)

    def to_polars(self, **options: Unpack[ReadOptions]) -> polars.LazyFrame:
        """A LazyFrame. A scan reads only the columns, files and rows that each query needs.

        Pushed down are top-level columns, `select(pl.len())`, a `head` before any filter, and these
        tests of a column, a struct's field or its `dt.date()` or `dt.year()`: comparisons with a
        constant, `is_between`, `is_in`, `is_null`, `is_nan`, `str.starts_with`, `str.ends_with`, a
        literal `str.contains`, and `&`, `|` and `~` of them.

        Not pushed down are a choice of a struct's fields, a filter after a limit, `slice`, `tail`,
        `sort().head()`, `top_k`, other functions and casts, and NaN or an infinity as the constant.
        The rest of an `&` still is. A `head` after a filter stops the scan once it has its rows,
        but not with `engine="in-memory"`.

        A uuid arrives as `Binary`, and a variant as its two buffers. For a filter that calls a
        Python function, Polars needs cloudpickle.
        """
        from calve._polars import lazy_frame

        return lazy_frame(self, options)

    def to_duckdb(
        self, connection: duckdb.DuckDBPyConnection | None = None, **options: Unpack[ReadOptions]
    ) -> duckdb.DuckDBPyRelation:
        """A relation. A scan reads only the columns that each query needs and, on a connection
        that `calve.register` has seen, only the files and rows.

        Registering does nothing for a scan with a limit, of a `grpc://` table, or with a column
        whose type in calve's SQL is not the one that DuckDB gives its Arrow type, such as a variant
        or `timestamptz_ns`. Where it does not apply and pyarrow is missing, every column is read.
        """
        from calve._duckdb import relation

        return relation(self, connection, options)

    def _lend(self, options: ReadOptions) -> _calve.Loan | None:
        """See `Source`."""
        return None

    def _applies(self, filter: Expression) -> bool:
        """See `Source`."""
        return False

    def _read_at_least(
        self, columns: list[str], filter: Expression | None, limit: int | None, options: ReadOptions
    ) -> Reader:
        """See `Source`."""
        return self.to_batches(**options)._for_engine()

    def __arrow_c_schema__(self) -> object:
        return self._no_rows().__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Each call starts a read of its own, in order, cast to any `requested_schema`."""
        return self.to_batches(ordered=True).__arrow_c_stream__(requested_schema)
