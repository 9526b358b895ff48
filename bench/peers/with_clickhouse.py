"""ClickHouse's `icebergS3`, in chdb."""

from pathlib import Path

import chdb  # type: ignore[import-not-found]
import pyarrow as pa

from bench.harness.store import Store
from bench.peers.engine import CONCURRENCY
from bench.peers.question import Question


class Peer:
    def __init__(self, store: Store, tuned: bool) -> None:
        self.store = store
        self.connection = chdb.connect(":memory:")
        if tuned:
            self.connection.query(
                f"SET max_threads = {CONCURRENCY}, max_download_threads = {CONCURRENCY},"
                " use_iceberg_partition_pruning = 1"
            )

    def answer(self, question: Question, metadata: str) -> pa.Table:
        source = self._source(metadata)
        query = question.clickhouse.format(t=source) or question.text(source)
        return self.connection.query(query, "ArrowTable")

    def export(self, metadata: str, output: Path) -> None:
        self.connection.query(
            f"INSERT INTO FUNCTION file('{output}', Parquet) SELECT * FROM {self._source(metadata)}"
            " SETTINGS output_format_parquet_compression_method = 'zstd'"
        )

    def _source(self, metadata: str) -> str:
        folder, _, name = metadata.removeprefix("s3://").rpartition("/metadata/")
        return (
            f"icebergS3('{self.store.properties['s3.endpoint']}/{folder}', '{self.store.client}', "
            f"'unchecked', SETTINGS iceberg_metadata_file_path = 'metadata/{name}')"
        )
