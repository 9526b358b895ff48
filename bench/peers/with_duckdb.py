"""DuckDB with its Iceberg extension."""

import json
from collections.abc import Iterable
from dataclasses import replace

import duckdb
import pyarrow as pa

from bench.harness import duckdb_peer
from bench.harness.store import Store
from bench.peers.engine import CONCURRENCY, Planned, Selection


class Peer:
    def __init__(self, store: Store, tuned: bool) -> None:
        self.connection = duckdb.connect()
        self.connection.execute(duckdb_peer.iceberg_set_up(store))
        self.connection.execute("SET enable_progress_bar = false")
        if tuned:
            # A thread has one request under way, and by default connects anew for each file.
            self.connection.execute(
                f"SET threads = {CONCURRENCY}; SET httpfs_connection_caching = true;"
                "SET preserve_insertion_order = false; SET enable_external_file_cache = false"
            )

    def scan(self, selection: Selection) -> int:
        # This fills DuckDB's own vectors and drops them. Its Arrow stream takes twice as long.
        ((_, profile),) = self._run("EXPLAIN (ANALYZE, FORMAT json) {}", selection).fetchall()
        return int(json.loads(profile)["children"][0]["children"][0]["operator_cardinality"])

    def batches(self, selection: Selection) -> Iterable[pa.RecordBatch]:
        return self._run("{}", selection).to_arrow_reader() or ()

    def load(self, metadata: str) -> pa.Table:
        return self._run("{}", Selection(metadata)).to_arrow_table()

    def plan(self, selection: Selection) -> Planned:
        """DuckDB opens the files that it plans, so the filter must keep none."""
        ((rows,),) = self._run("{}", replace(selection, columns="count(*)")).fetchall()
        return Planned(0, rows)

    def _run(self, statement: str, selection: Selection) -> duckdb.DuckDBPyConnection:
        query = selection.sql(f"iceberg_scan('{selection.metadata}')")
        return self.connection.execute(statement.format(query))
