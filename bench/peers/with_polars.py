"""Polars' `scan_iceberg`, with its native planner."""

import os
import re
from pathlib import Path

import polars as pl
import pyarrow as pa

from bench.harness.store import Store
from bench.peers.engine import CONCURRENCY, Planned, Selection
from bench.peers.question import Question

# By default it opens three files more than it has cores.
TUNED = {
    "POLARS_CONCURRENCY_BUDGET": CONCURRENCY,
    "POLARS_MAX_CONCURRENT_SCANS": CONCURRENCY,
    "POLARS_NUM_READERS_PRE_INIT": CONCURRENCY,
    # These would otherwise have it start slowly, and find the store's pace.
    "POLARS_DISABLE_HTTP_RATE_LIMIT": 1,
    "POLARS_INFLIGHT_INIT_BYTE_BUDGET": 512 << 20,
    "POLARS_ROW_GROUP_PREFETCH_KBYTES_BUDGET": 512 << 10,
}


class Peer:
    def __init__(self, store: Store, tuned: bool) -> None:
        self.properties = store.properties
        self.tuned = tuned
        # Without this it would fall back on PyIceberg's planner, and only warn.
        os.environ["POLARS_ICEBERG_PLANNER"] = "plugin"
        if tuned:
            os.environ.update({name: str(value) for name, value in TUNED.items()})
            pl.Config.reload_env_vars()

    def scan(self, selection: Selection) -> int:
        frames = self.query(selection).collect_batches(maintain_order=False, engine="streaming")
        return sum(frame.height for frame in frames)

    def answer(self, question: Question, metadata: str) -> pa.Table:
        query = question.frame(self.query(Selection(metadata)))
        if not self.tuned:
            return query.collect().to_arrow()
        # At the newest level its strings stay views, and are not copied.
        return query.collect(engine="streaming").to_arrow(compat_level=pl.CompatLevel.newest())

    def export(self, metadata: str, output: Path) -> None:
        self.query(Selection(metadata)).sink_parquet(output, maintain_order=not self.tuned)

    def plan(self, selection: Selection) -> Planned:
        text = self.query(selection).explain()
        others = re.search(r"(\d+) other sources", text)
        rows = re.search(r"ESTIMATED ROWS: (\d+)", text)
        return Planned(int(others[1]) + 1 if others else 0, int(rows[1]) if rows else 0)

    def query(self, selection: Selection) -> pl.LazyFrame:
        query = pl.scan_iceberg(selection.metadata, storage_options=self.properties)
        if between := selection.between:
            query = query.filter(pl.col(between.column).is_between(between.low, between.high))
        return query if selection.columns == "*" else query.select(selection.columns.split(","))
