"""What a remote signer costs, 30 ms away as the store is, on a table of small files.

The signer allows no caching, and gives dummy signatures to spare the cores.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from bench.harness.goals import Goal, ratio
from bench.harness.measure import ROUNDS, Bench, median_seconds
from bench.harness.signer import run_catalog
from bench.suites.latency import OPTIONS
from bench.tables.iceberg import local_path
from bench.tables.lineitem import lineitem


def run(bench: Bench) -> Iterator[Goal]:
    table = lineitem(bench.quick).in_store()
    metadata = json.loads(local_path(table.metadata).read_text())
    with run_catalog(bench.store, metadata) as catalog:
        options = *OPTIONS, f"--set=uri={catalog.url}"
        cases = {
            name: partial(bench.scan, replace(table, metadata=f"db.{name}"), *options)
            for name in ("vended", "signed")
        }
        runs = bench.interleave(cases, ROUNDS)

    title = f"{table.data_files} files by a signer that allows no caching"
    signed, vended = median_seconds(runs["signed"]), median_seconds(runs["vended"])
    basis = f"{signed:.3f} s / {vended:.3f} s"
    yield Goal(f"{title}: time against keys", ratio(signed, vended), "at most", 1.5, "x", basis)
    each = catalog.signatures / len(runs["signed"]) / table.data_files
    yield Goal(f"{title}: signatures a file", each, "at least", 1)
