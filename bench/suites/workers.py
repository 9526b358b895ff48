"""Whether more Flight workers or Ray nodes read faster, where each one's link is the limit.

Each reads as much as one alone does, so every run is equally long. A run's time starts with its
first request for a data file, which leaves out planning and the start of processes.
"""

import os
import random
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa

from bench.harness.goals import Goal, ratio
from bench.harness.measure import Bench, check_rows
from bench.harness.store import run_store
from bench.suites.flight import serve
from bench.tables import iceberg
from bench.tables.cache import Table, cached, tables_root
from tools.dev.paths import BUILD
from tools.ray_cluster import add_node, run_cluster

LINK_MB_PER_SECOND = 1
COUNTS = (1, 2, 4, 8)
# Of 2 MB, which is too large to be kept whole in a worker's cache.
FILE_ROWS = 250_000


def noise(files_each: int) -> Table:
    """Bytes that do not compress and cost little to decode, in a `part` for each worker."""

    def make(folder: Path) -> Table:
        each, parts = files_each * FILE_ROWS, range(max(COUNTS))
        values = pa.py_buffer(random.Random(1).randbytes(8 * each * len(parts)))
        rows = pa.table(
            {
                "part": pa.chunked_array(pa.repeat(part, each) for part in parts),
                "noise": pa.Array.from_buffers(pa.int64(), each * len(parts), [None, values]),
            }
        )
        with iceberg.new_table(iceberg.store_uri(folder), rows.schema) as table:
            iceberg.append_rows(table, rows, files_each * len(parts))
        return Table(table.metadata_location, rows.num_rows, files_each * len(parts))

    return cached(f"noise-{files_each}", make)


def share_of(table: Table, workers: int) -> Table:
    """What the filter `part < workers` leaves."""
    return replace(table, rows=table.rows * workers // max(COUNTS))


def on_link(bench: Bench, number: int) -> Bench:
    return replace(bench, store=replace(bench.store, client=f"worker{number}"))


def rate_of(bench: Bench, table: Table, read: Callable[[], object]) -> float:
    """In rows a second."""
    bench.store.counts(reset=True)
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        while not (reading.done() or bench.store.counts()["GET data"]):
            time.sleep(0.01)
        start = time.perf_counter()
        reading.result()
        return table.rows / (time.perf_counter() - start)


def flight_rates(bench: Bench, table: Table, counts: tuple[int, ...]) -> Iterator[float]:
    for count in counts:
        with ExitStack() as stack:
            workers = [stack.enter_context(serve(on_link(bench, i), table)) for i in range(count)]
            options = (f"--worker={worker.uri}" for worker in workers)
            coordinator = stack.enter_context(serve(bench, table, *options))
            served = replace(share_of(table, count), metadata=f"{coordinator.uri}/t")
            yield rate_of(bench, served, partial(bench.scan, served, f"--filter=part < {count}"))


def ray_rates(bench: Bench, table: Table, counts: tuple[int, ...]) -> Iterator[float]:
    sys.path.insert(0, str(BUILD / "python"))
    import calve.ray

    def warm_up(count: int) -> None:
        """Starts a worker on each node. Under another setting, it caches nothing for the run."""
        calve.ray.read(
            opened.scan(["part"], f"part < {count}"),
            shards=count,
            route=lambda shard, nodes: nodes[shard.index],
            properties={"s3.connect-timeout": 60},
        ).materialize()

    def measure(count: int) -> float:
        # Planning samples no file for columns of fixed width.
        dataset = calve.ray.read(opened.scan(filter=f"part < {count}"))
        share = share_of(table, count)
        return rate_of(bench, share, lambda: check_rows(share, dataset.materialize().count()))

    with run_cluster(on_link(bench, 0).store.variables, nodes=1) as cluster:
        opened = calve.open(table.metadata)
        for count in counts:
            for number in range(len(cluster.list_all_nodes()), count):
                with patch.dict(os.environ, on_link(bench, number).store.variables):
                    add_node(cluster)
            warm_up(count)
            yield measure(count)


def run(bench: Bench) -> Iterator[Goal]:
    table = noise(1 if bench.quick else 10)
    counts = COUNTS[:2] if bench.quick else COUNTS
    with run_store(tables_root(), client_mb_per_second=LINK_MB_PER_SECOND) as store:
        for name, rates_of in (("Flight workers", flight_rates), ("Ray nodes", ray_rates)):
            one, *more = rates_of(replace(bench, store=store), table, counts)
            for count, rate in zip(counts[1:], more, strict=True):
                subject = f"{count} {name} over one, at {LINK_MB_PER_SECOND} MB/s each"
                basis = f"{rate / 1e6:.2f} and {one / 1e6:.2f} million rows a second"
                yield Goal(subject, ratio(rate, one), "at least", count * 7 / 8, "x", basis)
