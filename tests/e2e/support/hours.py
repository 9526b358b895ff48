"""A table of hourly files, partitioned by day, with a manifest for each day."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyiceberg import types
from pyiceberg.manifest import DataFileContent
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import DayTransform

from tools.tables.avro import Record
from tools.tables.crafted import CraftedTable

START = datetime(2024, 12, 30, tzinfo=UTC)
DAYS, ROWS_A_FILE = 5, 4
FILES = 24 * DAYS
SCHEMA = Schema(
    types.NestedField(1, "id", types.LongType()),
    types.NestedField(2, "ts", types.TimestamptzType()),
)


def time_of(row: int) -> datetime:
    return START + timedelta(minutes=15 * row + 5)


class Hours(CraftedTable):
    """Its manifest list has partition summaries, and its snapshots totals, as most writers' do."""

    def __init__(self, folder: Path) -> None:
        super().__init__(
            folder, SCHEMA, PartitionSpec(PartitionField(2, 1000, DayTransform(), "d"))
        )
        self.files: list[Record] = []
        for day in range(DAYS):
            self.commit([self.hour(number) for number in range(24 * day, 24 * day + 24)])

    def __str__(self) -> str:
        return str(self.folder)

    def hour(self, number: int) -> Record:
        ids = range(ROWS_A_FILE * number, ROWS_A_FILE * (number + 1))
        rows = pa.table({"id": ids, "ts": list(map(time_of, ids))})
        return self.write_data(rows, {"d": int(START.timestamp()) // 86_400 + number // 24})

    def commit(self, files: Sequence[Record]) -> Path:
        self.files += [file for file in files if file["content"] == DataFileContent.DATA]
        self.latest = super().commit(files)
        rows = sum(file["record_count"] for file in self.files)
        self.summarise({"total-records": rows, "total-data-files": len(self.files)})
        return self.latest

    def summarise(self, totals: dict[str, int]) -> None:
        self.metadata["snapshots"][-1]["summary"] |= {k: str(v) for k, v in totals.items()}
        self.latest.write_text(json.dumps(self.metadata))

    def _write_manifest(self, number: int, content: Any, files: list[Record]) -> Record:
        days = sorted(file["partition"]["d"] for file in files)
        lower, upper = (days[end].to_bytes(4, "little") for end in (0, -1))
        summary = {"contains_null": False, "lower_bound": lower, "upper_bound": upper}
        return super()._write_manifest(number, content, files) | {"partitions": [summary]}
