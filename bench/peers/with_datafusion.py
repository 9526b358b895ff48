"""DataFusion on a table's bare Parquet files, from local disk."""

from pathlib import Path
from typing import Any

import datafusion  # type: ignore[import-not-found]
import pyarrow as pa

from bench.harness.store import Store
from bench.peers.question import Question, load


class Peer:
    def __init__(self, store: Store, tuned: bool) -> None:
        self.context = datafusion.SessionContext()
        # A folder for each partition is no column.
        self.context.sql("SET datafusion.execution.listing_table_ignore_subdirectory = false")
        for name in ("pushdown_filters", "reorder_filters") if tuned else ():
            self.context.sql(f"SET datafusion.execution.parquet.{name} = true")

    def answer(self, question: Question, metadata: str) -> pa.Table:
        return self._frame(question, metadata).to_arrow_table()

    def export(self, metadata: str, output: Path) -> None:
        self._frame(load(), metadata).write_parquet(str(output), "zstd", 3)

    def _frame(self, question: Question, metadata: str) -> Any:
        folder = Path(metadata.removeprefix("file://")).parents[1] / "data"
        self.context.deregister_table("t")
        self.context.register_parquet("t", f"{folder}/")
        return self.context.sql(question.text("t"))
