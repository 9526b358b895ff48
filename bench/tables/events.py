"""A log of clicks in time order, as dashboards query it: a file an hour, and a commit a day."""

import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyiceberg.io.pyarrow import write_file
from pyiceberg.partitioning import PartitionFieldValue, PartitionKey
from pyiceberg.table import WriteTask
from pyiceberg.transforms import DayTransform

from bench.tables import iceberg
from bench.tables.cache import Table, cached

START = datetime(2024, 12, 31, tzinfo=UTC)
ROWS_A_FILE = 8000
KINDS = ("view", "click", "search", "cart", "purchase")
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "ts": pa.timestamp("us", "UTC"),
        "user_id": pa.int64(),
        "kind": pa.string(),
        "page": pa.string(),
        "price": pa.float64(),
        "session": pa.int64(),
    }
)
_MICROS_AN_HOUR = 3_600_000_000
_PAGES = pa.array(f"/shop/{number % 17}/item-{number}" for number in range(500))


def _rows(hour: int) -> pa.Table:
    chance = np.random.default_rng(hour)
    first = int((START + timedelta(hours=hour)).timestamp()) * 1_000_000
    columns = [
        np.arange(ROWS_A_FILE) + hour * ROWS_A_FILE,
        np.sort(chance.choice(_MICROS_AN_HOUR, ROWS_A_FILE, replace=False)) + first,
        chance.integers(1_000_000, size=ROWS_A_FILE),
        pa.array(KINDS).take(chance.integers(len(KINDS), size=ROWS_A_FILE)),
        _PAGES.take(chance.integers(len(_PAGES), size=ROWS_A_FILE)),
        chance.integers(100_000, size=ROWS_A_FILE) / 100,
        chance.integers(1 << 40, size=ROWS_A_FILE),
    ]
    return pa.table(columns, schema=SCHEMA)


def events(hours: int) -> Table:
    """Partitioned by `ts_day`, in the store."""

    def make(folder: Path) -> Table:
        with iceberg.new_table(iceberg.store_uri(folder), SCHEMA) as table:
            with table.update_spec() as update:
                update.add_field("ts", DayTransform(), "ts_day")
            spec, schema = table.spec(), table.schema()
            for first in range(0, hours, 24):
                day = (int(START.timestamp()) // 3600 + first) // 24
                key = PartitionKey([PartitionFieldValue(spec.fields[0], day)], spec, schema)
                tasks = (
                    WriteTask(uuid.uuid4(), 0, schema, _rows(hour).to_batches(), partition_key=key)
                    for hour in range(first, min(first + 24, hours))
                )
                iceberg.append_files(table, list(write_file(table.io, table.metadata, tasks)))
            return Table(table.metadata_location, hours * ROWS_A_FILE, hours)

    return cached(f"events-{hours}-store", make)
