"""Parquet files with variants that DuckDB has shredded."""

import duckdb
import pyarrow as pa

from tests.e2e.support.plain_table import PlainTable, path_of
from tools.tables.avro import Record

GROUP = 2048


def write_shredded(
    table: PlainTable, query: str, shredding: str | None, ids: str = "n: 1, v: 2"
) -> Record:
    """The rows of a query. `shredding` is the type for its column `v`."""
    file = table.parquet(pa.table({"n": [0]}))
    path = path_of(file)
    shredded = f", SHREDDING {{v: '{shredding}'}}" if shredding else ""
    options = f"FIELD_IDS {{{ids}}}, ROW_GROUP_SIZE {GROUP}{shredded}"
    [(count,)] = duckdb.connect().execute(f"COPY ({query}) TO '{path}' ({options})").fetchall()
    return file | {"record_count": count, "file_size_in_bytes": path.stat().st_size}
