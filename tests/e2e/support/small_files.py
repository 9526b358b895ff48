"""A table of many small files, in a folder that a store can serve as its bucket `lake`."""

import itertools
import random
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.schema import Schema
from pyiceberg.types import BinaryType, LongType, NestedField

from tools.tables.crafted import CraftedTable, data_entry

ROWS_PER_FILE = 3


@dataclass(frozen=True)
class SmallFiles:
    root: Path
    """The folder of buckets."""
    uri: str
    ids: list[int]

    @property
    def folder(self) -> Path:
        return self.root / "lake"

    @property
    def arguments(self) -> list[str]:
        return [self.uri, f"--relocate={self.folder}=s3://lake"]


def write_small_files(
    root: Path, files: int, size: int = 0, files_per_manifest: int = 100
) -> SmallFiles:
    """The column `id` counts the rows, and `padding` adds about `size` bytes to each file."""
    schema = Schema(NestedField(1, "id", LongType()), NestedField(2, "padding", BinaryType()))
    table = CraftedTable(root / "lake", schema)
    columns = schema.as_arrow()
    padding = [random.randbytes(size // ROWS_PER_FILE) for _ in range(ROWS_PER_FILE)]
    entries = []
    for number in range(files):
        path = table.folder / f"data/{number}.parquet"
        ids = range(number * ROWS_PER_FILE, (number + 1) * ROWS_PER_FILE)
        pq.write_table(pa.table([ids, padding], schema=columns), path, write_statistics=["id"])
        entries.append(data_entry(path, ROWS_PER_FILE) | {"file_path": str(path)})
    metadata = [table.commit(group) for group in itertools.batched(entries, files_per_manifest)][-1]
    ids = range(files * ROWS_PER_FILE)
    return SmallFiles(root, f"s3://lake/metadata/{metadata.name}", list(ids))
