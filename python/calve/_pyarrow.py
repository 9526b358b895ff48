"""The way to pyarrow, which is optional and slow to import. Rows cross by the C interface."""

from __future__ import annotations

from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING

from calve import _calve

if TYPE_CHECKING:
    import pyarrow as pa


def has_pyarrow() -> bool:
    return find_spec("pyarrow") is not None


def load_pyarrow() -> ModuleType:
    if not has_pyarrow():
        raise ModuleNotFoundError(
            "this part of calve needs pyarrow 18 or later: pip install pyarrow. Counting, and "
            "reading with Polars or DuckDB, work without it",
            name="pyarrow",
        )
    import pyarrow

    module: ModuleType = pyarrow
    return module


class _Capsule:
    def __init__(self, stream: object) -> None:
        self._stream = stream

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._stream


def import_stream(stream: object) -> pa.RecordBatchReader:
    return load_pyarrow().RecordBatchReader.from_stream(_Capsule(stream))


def import_rows(rows: _calve.Rows) -> pa.Table:
    return import_stream(rows.__arrow_c_stream__()).read_all()
