"""Daft's `read_iceberg`, on its native runner."""

from pathlib import Path
from typing import Any

import daft  # type: ignore[import-not-found]
import pyarrow as pa
from pyiceberg.table import StaticTable

from bench.harness.store import Store
from bench.peers.engine import CONCURRENCY
from bench.peers.question import Question


class Peer:
    def __init__(self, store: Store, tuned: bool) -> None:
        self.properties = store.properties
        s3 = daft.io.S3Config(
            endpoint_url=self.properties["s3.endpoint"],
            region_name=self.properties["s3.region"],
            key_id=self.properties["s3.access-key-id"],
            access_key=self.properties["s3.secret-access-key"],
            use_ssl=bool(store.ca_bundle),
            max_connections=CONCURRENCY if tuned else None,
        )
        self.io_config = daft.io.IOConfig(s3=s3)
        if tuned:
            daft.set_execution_config(maintain_order=False, scantask_max_parallel=CONCURRENCY)

    def answer(self, question: Question, metadata: str) -> pa.Table:
        return daft.sql(
            question.daft.format(t="t") or question.text("t"), t=self._read(metadata)
        ).to_arrow()

    def export(self, metadata: str, output: Path) -> None:
        self._read(metadata).write_parquet(output, compression="zstd")

    def _read(self, metadata: str) -> Any:
        table = StaticTable.from_metadata(metadata, self.properties)
        return daft.read_iceberg(table, io_config=self.io_config)
