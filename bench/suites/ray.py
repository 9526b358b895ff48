"""calve.ray against ray.data.read_iceberg on one cluster, over the 30 ms store."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import ray.data

from bench.harness.goals import Goal, ratio
from bench.harness.measure import Bench, Run, median_seconds
from bench.tables import iceberg
from bench.tables.cache import Table
from bench.tables.lineitem import Q1_COLUMNS, lineitem
from tools.dev.paths import BUILD
from tools.dev.process import Failure
from tools.ray_cluster import run_cluster
from tools.tables.catalog import NAMESPACE, new_catalog

COLUMNS = Q1_COLUMNS.split(",")
NAME = f"{NAMESPACE}.lineitem"
OWN = "calve.ray.read"
PEER = "ray.data.read_iceberg"
NODES = 2

Summary = dict[str, int]


def _summariser() -> Callable[[pa.Table], pa.Table]:
    """A local function, which Ray sends by value: the workers cannot import this module."""

    def summarise(rows: pa.Table) -> pa.Table:
        sums = {"rows": rows.num_rows}
        for name, column in zip(rows.column_names, rows.columns, strict=True):
            if pa.types.is_decimal(column.type):
                sums[name] = int(pc.sum(column).as_py().scaleb(column.type.scale))
            elif pa.types.is_date(column.type):
                sums[name] = pc.sum(column.cast(pa.int32())).as_py()
            else:
                counts = pc.value_counts(column).to_pylist()
                sums[name] = sum(ord(one["values"]) * one["counts"] for one in counts)
        return pa.Table.from_pylist([sums])

    return summarise


def _expected(table: Table) -> Summary:
    """From the files on disk, read by pyarrow alone."""
    files = iceberg.data_files(iceberg.open_table(table.metadata))
    rows = pq.read_table([iceberg.local_path(file.file_path) for file in files], columns=COLUMNS)
    summary: Summary = _summariser()(rows).to_pylist()[0]
    return summary | {"rows": table.rows}


def _measure(bench: Bench, read: Callable[[], ray.data.Dataset], expected: Summary) -> Run:
    """From opening the table to the sums of its columns."""
    bench.store.counts(reset=True)
    start = time.perf_counter()
    parts = read().map_batches(_summariser(), batch_format="pyarrow", batch_size=None).take_all()
    seconds = time.perf_counter() - start
    summary = {name: sum(part[name] for part in parts) for name in expected}
    if summary != expected:
        raise Failure(f"the sums are {summary}, not {expected}")
    return Run(seconds, peak_rss=0, requests=bench.store.counts())


def _register(table: Table, folder: Path, endpoint: str) -> dict[str, str]:
    """The settings of a new catalog that holds the table, for both readers."""
    # Without a region, PyIceberg would ask AWS for the bucket's.
    storage = {"s3.endpoint": endpoint, "s3.region": "us-east-1"}
    with new_catalog(folder, None, **storage) as catalog:
        catalog.register_table(NAME, table.metadata)
        return {"uri": catalog.properties["uri"], **storage}


def run(bench: Bench) -> Iterator[Goal]:
    sys.path.insert(0, str(BUILD / "python"))
    import calve.ray

    table = lineitem(bench.quick).in_store()
    expected = _expected(table)
    cpus = max(1, len(os.sched_getaffinity(0)) // NODES)
    with run_cluster(bench.store.variables, NODES, cpus):
        settings = _register(table, bench.scratch / "ray", os.environ["AWS_ENDPOINT_URL"])

        def ours() -> ray.data.Dataset:
            return calve.ray.read(calve.open(NAME, properties=settings).scan(COLUMNS))

        def theirs() -> ray.data.Dataset:
            whole = ray.data.read_iceberg(table_identifier=NAME, catalog_kwargs=settings)
            return whole.select_columns(COLUMNS)

        reads = {OWN: ours, PEER: theirs}
        # The first use of each reader starts workers and imports its modules there.
        for read in reads.values():
            read().take(1)
        cases = {name: partial(_measure, bench, read, expected) for name, read in reads.items()}
        runs = bench.interleave(cases, rounds=3)

    peer, own = (median_seconds(runs[name]) for name in (PEER, OWN))
    basis = f"{peer:.2f} s / {own:.2f} s"
    yield Goal(f"speed-up over {PEER}", ratio(peer, own), "at least", 3, "x", basis)
