"""New processes over the 30 ms store with a disk cache: warm beside local, cold beside none."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from bench.harness.goals import Goal, ratio
from bench.harness.measure import ROUNDS, Bench, Run, median_seconds
from bench.harness.store import DELAY_MS
from bench.tables.cache import Table, tables_root
from bench.tables.lineitem import Q1_COLUMNS, lineitem


def _goals(bench: Bench, title: str, table: Table) -> Iterator[Goal]:
    scan = partial(bench.scan, table, f"--columns={Q1_COLUMNS}")
    folder = bench.scratch / "cache"
    bucket = table.metadata.split("/")[2]
    on_disk = replace(table, metadata=table.metadata.replace("s3:/", str(tables_root()), 1))
    moved = f"--relocate=s3://{bucket}={tables_root() / bucket}"

    def cold() -> Run:
        shutil.rmtree(folder, ignore_errors=True)
        return scan(f"--cache-dir={folder}")

    cases: dict[str, Callable[[], Run]] = {
        "no cache": scan,
        "cold": cold,
        "warm": partial(scan, f"--cache-dir={folder}"),
        "local": partial(bench.scan, on_disk, f"--columns={Q1_COLUMNS}", moved),
    }
    runs = bench.interleave(cases, ROUNDS)
    none, first, warm, local = (median_seconds(runs[name]) for name in cases)
    requests = max(run.requests.total() for run in runs["warm"])
    yield Goal(f"{title}: requests with a warm cache", requests, "at most", 2)
    waited = requests * DELAY_MS / 1000
    basis = f"({warm:.3f} s - {waited:.3f} s) / {local:.3f} s"
    cost = ratio(warm - waited, local)
    yield Goal(f"{title}: warm, less its requests, against local", cost, "at most", 1.2, "x", basis)
    basis = f"{first:.3f} s / {none:.3f} s"
    yield Goal(f"{title}: cold against no cache", ratio(first, none), "at most", 1.1, "x", basis)


def run(bench: Bench) -> Iterator[Goal]:
    tables = lineitem(bench.quick)
    yield from _goals(bench, f"{tables.small_files} small files", tables.in_store())
    yield from _goals(bench, "large files", tables.large_in_store())
