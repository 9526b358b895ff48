"""What Python's `to_batches` adds to the same scan in C++.

Both are timed without their start-up.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import median

from bench.harness.goals import Goal, ratio
from bench.harness.measure import Bench, Run, check_rows
from bench.peers.process import python_with
from bench.tables.cache import Table
from bench.tables.lineitem import Q1_COLUMNS, lineitem
from tools.dev.paths import BUILD, ROOT


def _in_python(bench: Bench, table: Table, columns: str) -> Run:
    script = [*python_with(BUILD / "python"), "-P", str(ROOT / "bench/harness/time_batches.py")]
    run, output = bench.capture([*script, table.metadata, *filter(None, columns.split(","))])
    metrics = json.loads(output)
    check_rows(table, metrics["rows"])
    return replace(run, metrics=metrics)


def run(bench: Bench) -> Iterator[Goal]:
    tables = lineitem(bench.quick)
    works = {
        "all columns, local": (tables.local(), ""),
        "Q1's columns, small files in the store": (tables.in_store(), Q1_COLUMNS),
    }
    for name, (table, columns) in works.items():
        cases = {
            "C++": partial(bench.scan, table, *([f"--columns={columns}"] if columns else [])),
            "Python": partial(_in_python, bench, table, columns),
        }
        cases["C++"]()  # Brings the files into the page cache.
        runs = bench.interleave(cases, rounds=9)
        # The scan alone: neither the program's start nor Python's imports.
        native, python = (median(one.metrics["time_elapsed"] for one in runs[c]) for c in cases)
        basis = f"{python:.3f} s / {native:.3f} s"
        yield Goal(f"cost of to_batches, {name}", ratio(python, native), "at most", 1.1, "x", basis)
