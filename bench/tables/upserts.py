"""Tables of a streaming writer: each commit gives each partition rows, and deletes their keys."""

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pyarrow as pa
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import IcebergType, IntegerType, LongType, NestedField, StringType

from bench.tables import iceberg
from bench.tables.cache import Table, cached
from tools.tables.avro import Record
from tools.tables.crafted import CraftedTable

PARTITIONS = 16
KEYS_A_FILE = 25_000
# The rest of a file's keys come again in the next commit, which so deletes their rows.
FINAL_KEYS = 22_500
KEYS_A_COMMIT = PARTITIONS * KEYS_A_FILE

Numbers = npt.NDArray[np.uint64]
_HEX = np.array([f"{byte:02x}".encode() for byte in range(256)])


def _scattered(numbers: Numbers) -> Numbers:
    """One to one, and so that no file's bounds rule out another's keys."""
    product: Numbers = numbers * np.uint64(0x9E3779B97F4A7C15)
    return product ^ (product >> np.uint64(29))


def _longs(numbers: Numbers) -> pa.Array:
    return pa.array(_scattered(numbers).view(np.int64))


def _texts(numbers: Numbers) -> pa.Array:
    words = np.stack([_scattered(numbers), _scattered(~numbers)], axis=1)
    digits = pa.py_buffer(_HEX[words.view(np.uint8)].tobytes())
    offsets = pa.py_buffer(np.arange(len(numbers) + 1, dtype=np.int32) * 32)
    return pa.Array.from_buffers(pa.string(), len(numbers), [None, offsets, digits])


def _tenants(numbers: Numbers) -> pa.Array:
    return pa.array((numbers % np.uint64(1000)).astype(np.int32))


KEYS: Mapping[str, Mapping[str, tuple[IcebergType, Callable[[Numbers], pa.Array]]]] = {
    "long": {"id": (LongType(), _longs)},
    "string": {"id": (StringType(), _texts)},
    "composite": {"tenant": (IntegerType(), _tenants), "id": (LongType(), _longs)},
}


class _InStore(CraftedTable):
    uri = staticmethod(iceberg.store_uri)


@dataclass(frozen=True)
class Upserts:
    """One recipe. The column `n` numbers the distinct keys from 0, so its sum checks the rows."""

    key: str
    commits: int

    def table(self, partitioned: bool, commits: int) -> Table:
        """As it stood after so many commits. Without partitions, it has the same files."""
        name = f"upserts-{self.key}-{self.commits}"
        whole = cached(name, self._write)
        folder = Path(whole.metadata).parents[1]
        if not partitioned:
            source = folder / "commits.pickle"
            folder = Path(cached(f"{name}-flat", lambda to: self._flatten(source, to)).metadata)
            folder = folder.parents[1]
        return self._after(folder, commits)

    def in_store(self) -> Table:
        def make(folder: Path) -> Table:
            table = self._write(folder, _InStore)
            return replace(table, metadata=iceberg.store_uri(Path(table.metadata)))

        return cached(f"upserts-{self.key}-{self.commits}-store", make)

    def _after(self, folder: Path, commits: int) -> Table:
        rows = PARTITIONS * ((commits - 1) * FINAL_KEYS + KEYS_A_FILE)
        return Table(str(folder / f"metadata/v{commits}.metadata.json"), rows, commits * PARTITIONS)

    def _schema(self) -> Schema:
        kinds: dict[str, IcebergType] = {"p": IntegerType(), "n": LongType()}
        kinds |= {name: kind for name, (kind, _) in KEYS[self.key].items()}
        fields = (NestedField(n, name, kind) for n, (name, kind) in enumerate(kinds.items(), 1))
        return Schema(*fields)

    def _write(self, folder: Path, kind: type[CraftedTable] = CraftedTable) -> Table:
        spec = PartitionSpec(PartitionField(1, 1000, IdentityTransform(), "p"))
        table = kind(folder, self._schema(), spec)
        commits = []
        for commit in range(self.commits):
            files = []
            for part in range(PARTITIONS):
                numbers = (np.arange(KEYS_A_FILE) + commit * FINAL_KEYS) * PARTITIONS + part
                keys = {
                    name: make(numbers.view(np.uint64))
                    for name, (_, make) in KEYS[self.key].items()
                }
                rows = pa.table({"p": np.full(KEYS_A_FILE, part), "n": numbers, **keys})
                # Java's writer too gives up a dictionary of values that do not repeat.
                plain = {"use_dictionary": ["p", "tenant"]}
                files.append(table.write_data(rows, {"p": part}, **plain))
                files.append(table.write_equality_deletes(pa.table(keys), {"p": part}, **plain))
            table.commit(files)
            commits.append(files)
        (folder / "commits.pickle").write_bytes(pickle.dumps(commits))
        return self._after(folder, self.commits)

    def _flatten(self, source: Path, folder: Path) -> Table:
        table = CraftedTable(folder, self._schema())
        commits: list[list[Record]] = pickle.loads(source.read_bytes())
        for files in commits:
            table.commit([file | {"partition": {}} for file in files])
        return self._after(folder, self.commits)
