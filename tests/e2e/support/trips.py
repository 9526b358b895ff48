"""A table whose every kind of task is hard to ship: split files, and all kinds of deletes."""

from pathlib import Path

import pyarrow as pa
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import DoubleType, LongType, NestedField, StringType

from tools.tables.crafted import CraftedTable

SCHEMA = Schema(
    NestedField(1, "id", LongType(), required=True),
    NestedField(2, "city", StringType()),
    NestedField(3, "fare", DoubleType()),
)
FARES = [1.5, None, float("nan"), -0.0, 0.0, float("inf"), -2.0]
LIVE_IDS = [i for i in range(600) if i not in {0, 55, 99, 130, 131, 250, 410}]


def rows(ids: range, city: str) -> pa.Table:
    fares = pa.array([FARES[i % len(FARES)] for i in ids], pa.float64())
    return pa.table({"id": ids, "city": [city] * len(ids), "fare": fares})


def write_trips(folder: Path) -> Path:
    """Six files of ten row groups, in three appends, then one commit of deletes."""
    spec = PartitionSpec(PartitionField(2, 1000, IdentityTransform(), "city"))
    table = CraftedTable(folder, SCHEMA, spec, version=3)
    files = [
        table.write_data(
            rows(range(100 * i, 100 * i + 100), city), {"city": city}, row_group_size=10
        )
        for i, city in enumerate(["Oslo", "Lima"] * 3)
    ]
    for i in (0, 2, 4):
        table.commit(files[i : i + 2])
    table.commit(
        [
            *table.write_deletion_vectors([(files[0], [0, 55, 99])]),
            table.write_position_deletes([(files[1], [30, 31])]),
            table.write_equality_deletes(pa.table({"id": [250, 410, 510]}), {"city": "Oslo"}),
        ]
    )
    return folder


def ids_of(table: pa.Table) -> list[int]:
    return sorted(table["id"].to_pylist())
