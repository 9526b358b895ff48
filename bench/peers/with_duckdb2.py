"""DuckDB 2.0 on a table's bare Parquet files, since PyPI has no Iceberg extension for it."""

from pathlib import Path

import duckdb
import pyarrow as pa

from bench.harness.duckdb_peer import QUIET
from bench.harness.store import Store
from bench.peers.question import Question
from bench.tables.iceberg import plain_read


class Peer:
    def __init__(self, store: Store, tuned: bool) -> None:
        self.connection = duckdb.connect()
        self.connection.execute(QUIET)
        self.connection.execute(f"SET preserve_insertion_order = {not tuned}")

    def answer(self, question: Question, metadata: str) -> pa.Table:
        return self.connection.sql(question.text(plain_read(metadata))).to_arrow_table()

    def export(self, metadata: str, output: Path) -> None:
        options = "FORMAT parquet, COMPRESSION zstd"
        self.connection.execute(f"COPY (FROM {plain_read(metadata)}) TO '{output}' ({options})")
