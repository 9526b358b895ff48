"""The eight tables of TPC-H, under s3://."""

import math
import sys
import tempfile
import uuid
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.io.pyarrow import write_file
from pyiceberg.manifest import DataFile
from pyiceberg.table import WriteTask

from bench.tables import iceberg
from bench.tables.cache import Table, cached
from bench.tables.lineitem import lineitem
from tools.dev.process import run

FILE_MB = 25
# What each table takes at scale factor 1, as PyIceberg writes it.
MEGABYTES = {
    "lineitem": 165,
    "orders": 40,
    "partsupp": 31,
    "customer": 9.5,
    "part": 5,
    "supplier": 0.6,
    "nation": 0,
    "region": 0,
}


def _parts(name: str, scale: int, count: int) -> Iterator[pa.Table]:
    """One at a time, so that memory does not grow with the scale."""
    for part in range(1, count + 1):
        with tempfile.TemporaryDirectory() as scratch:
            run(
                Path(sys.prefix, "bin/tpchgen-cli"),
                "parquet",
                f"--tables={name}",
                f"--scale-factor={scale}",
                f"--parts={count}",
                f"--part={part}",
                "--compression=UNCOMPRESSED",
                f"--output-dir={scratch}",
                "--quiet",
            )
            (path,) = Path(scratch).rglob("*.parquet")
            yield pq.read_table(path).combine_chunks()


def _write(name: str, scale: int, folder: Path) -> Table:
    parts = _parts(name, scale, max(1, math.ceil(MEGABYTES[name] * scale / FILE_MB)))
    first = next(parts)
    with iceberg.new_table(iceberg.store_uri(folder), first.schema) as table:
        files: list[DataFile] = []
        for number, rows in enumerate(chain([first], parts)):
            task = WriteTask(uuid.uuid4(), number, table.schema(), rows.to_batches())
            files += write_file(table.io, table.metadata, iter([task]))
        iceberg.append_files(table, files)
    return Table(table.metadata_location, sum(file.record_count for file in files), len(files))


def tpch_tables(scale: int) -> dict[str, Table]:
    """In files of about 25 MB, except that lineitem at scale factor 1 is in 929 small ones."""
    return {
        name: lineitem(quick=False).in_store()
        if (name, scale) == ("lineitem", 1)
        else cached(f"tpch-sf{scale}-{name}", partial(_write, name, scale))
        for name in MEGABYTES
    }
