"""calve, timed just as the peers are.

A load is `to_arrow`, and a query runs on a DuckDB connection that is open already, as theirs is. An
export is the whole run of the program.
"""

import os
from pathlib import Path

import duckdb
import pyarrow as pa

import calve
from bench.harness.duckdb_peer import QUIET
from bench.harness.measure import Bench
from bench.harness.store import Store
from bench.peers.question import Question


class Peer:
    def __init__(self, store: Store, tuned: bool) -> None:
        self.bench = Bench(Path(os.environ["CALVE"]), store, Path.home(), quick=False)
        self.child_peak = 0
        self.connection = duckdb.connect().execute(QUIET)
        calve.register(self.connection)

    def answer(self, question: Question, metadata: str) -> pa.Table:
        if question.columns:
            columns = None if question.columns == "*" else question.columns.split(",")
            return calve.open(metadata).scan(columns).to_arrow()
        return self.connection.sql(
            question.sql.format(t=f"calve_scan('{metadata}')")
        ).to_arrow_table()

    def export(self, metadata: str, output: Path) -> None:
        command = [str(self.bench.program), "scan", metadata, f"--output={output}"]
        self.child_peak = self.bench.measure(command).peak_rss
