"""Rows as a pyarrow dataset, the one source that DuckDB tells which columns it needs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.dataset as ds

from calve._reader import Reader


class Dataset(ds.FileSystemDataset):  # type: ignore[misc]
    """It has one more column, at the front, which is never read: to count rows, DuckDB asks for
    the first."""

    def __init__(self, schema: pa.Schema, read: Callable[[list[str]], Reader]) -> None:
        self.filler = "calve's row count"
        while self.filler in map(str.lower, schema.names):
            self.filler += "_"
        self.read = read
        # Its one file is empty, so that any way in but `scanner` fails rather than finds no rows.
        format = ds.IpcFileFormat()
        files = [format.make_fragment(pa.py_buffer(b""))]
        super().__init__(files, schema.insert(0, pa.field(self.filler, pa.null())), format)

    def scanner(
        self, columns: list[str] | None = None, filter: ds.Expression | None = None
    ) -> _Scanner:
        return _Scanner(self, self.schema.names if columns is None else columns, filter)


@dataclass(frozen=True)
class _Scanner:
    dataset: Dataset
    columns: list[str]
    filter: ds.Expression | None

    def to_reader(self) -> pa.RecordBatchReader:
        schema = pa.schema(map(self.dataset.schema.field, self.columns))
        return pa.RecordBatchReader.from_batches(schema, self._batches())

    def _batches(self) -> Iterator[pa.RecordBatch]:
        filler = self.dataset.filler
        # An expression does not say which columns it has.
        needed = self.columns if self.filter is None else self.dataset.schema.names
        with self.dataset.read([name for name in needed if name != filler]) as reader:
            for batch in reader:
                rows = pa.table(batch.append_column(filler, pa.nulls(len(batch))))
                kept = rows if self.filter is None else rows.filter(self.filter)
                yield from kept.select(self.columns).to_batches()
