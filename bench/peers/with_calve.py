"""calve's Python package, timed just as the peers are. An export is the whole program's run."""

import os
from pathlib import Path

import pyarrow as pa

import calve
from bench.harness.measure import Bench
from bench.harness.store import Store
from bench.peers.question import Question


class Peer:
    def __init__(self, store: Store, tuned: bool) -> None:
        self.bench = Bench(Path(os.environ["CALVE"]), store, Path.home(), quick=False)
        self.child_peak = 0

    def answer(self, question: Question, metadata: str) -> pa.Table:
        table = calve.open(metadata, properties=self.bench.store.properties)
        if question.columns:
            columns = None if question.columns == "*" else question.columns.split(",")
            return table.scan(columns).to_arrow()
        return calve.sql(question.sql.format(t="t"), tables={"t": table}).to_arrow_table()

    def export(self, metadata: str, output: Path) -> None:
        command = [str(self.bench.program), "scan", metadata, f"--output={output}"]
        self.child_peak = self.bench.measure(command).peak_rss
