"""PyIceberg, on pyarrow."""

import os

import pyarrow as pa
from pyiceberg.table import DataScan, StaticTable

from bench.harness.store import Store
from bench.peers.engine import CONCURRENCY, Planned, Selection


class Peer:
    def __init__(self, store: Store, tuned: bool) -> None:
        self.properties = store.properties
        if tuned:
            # A worker reads one file, and its ranges go through Arrow's I/O pool.
            os.environ["PYICEBERG_MAX_WORKERS"] = str(CONCURRENCY)
            pa.set_io_thread_count(CONCURRENCY)

    def scan(self, selection: Selection) -> int:
        return sum(batch.num_rows for batch in self._scan(selection).to_arrow_batch_reader())

    def plan(self, selection: Selection) -> Planned:
        counts = [task.file.record_count for task in self._scan(selection).plan_files()]
        return Planned(len(counts), sum(counts))

    def _scan(self, selection: Selection) -> DataScan:
        table = StaticTable.from_metadata(selection.metadata, self.properties)
        row_filter = selection.between.sql if selection.between else "true"
        return table.scan(row_filter, tuple(selection.columns.split(",")))
