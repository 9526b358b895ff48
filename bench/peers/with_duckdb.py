"""DuckDB with its Iceberg extension."""

import json
from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow as pa

from bench.harness import duckdb_peer
from bench.harness.store import Store
from bench.peers.engine import Planned, Selection
from bench.peers.question import Question


class Peer:
    def __init__(self, store: Store, tuned: bool) -> None:
        self.connection = duckdb.connect()
        self.connection.execute(duckdb_peer.iceberg_set_up(store))
        self.connection.execute("SET enable_progress_bar = false")
        if tuned:
            self.connection.execute(duckdb_peer.TUNED)

    def scan(self, selection: Selection) -> int:
        # This fills DuckDB's own vectors and drops them. Its Arrow stream takes twice as long.
        ((_, profile),) = self._run("EXPLAIN (ANALYZE, FORMAT json) {}", selection).fetchall()
        return int(json.loads(profile)["children"][0]["children"][0]["operator_cardinality"])

    def answer(self, question: Question, metadata: str) -> pa.Table:
        query = question.text(f"iceberg_scan('{metadata}')")
        return self.connection.sql(query).to_arrow_table()

    def export(self, metadata: str, output: Path) -> None:
        self._run(
            f"COPY ({{}}) TO '{output}' (FORMAT parquet, COMPRESSION zstd)", Selection(metadata)
        )

    def plan(self, selection: Selection) -> Planned:
        """DuckDB opens the files that it plans, so the filter must keep none."""
        ((rows,),) = self._run("{}", replace(selection, columns="count(*)")).fetchall()
        return Planned(0, rows)

    def _run(self, statement: str, selection: Selection) -> duckdb.DuckDBPyConnection:
        query = selection.sql(f"iceberg_scan('{selection.metadata}')")
        return self.connection.execute(statement.format(query))
