"""What order costs a scan, and what a limit fetches."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from bench.harness.goals import Goal, ratio
from bench.harness.measure import ROUNDS, Bench, check_rows, median_seconds
from bench.tables.lineitem import KEY_COLUMNS
from bench.tables.production import JavaTable
from tools.dev.process import Failure


def check_order(subject: str, batches: Iterable[pa.RecordBatch]) -> None:
    """lineitem is written in the order of its key, and an order has at most seven lines."""
    orders, lines = pa.Table.from_batches(batches).select(KEY_COLUMNS).columns
    keys = pc.add(pc.multiply(orders, 8), lines)
    if pc.any(pc.less_equal(keys[1:], keys[:-1])).as_py():
        raise Failure(f"{subject} gave its rows out of order")


def ordered(bench: Bench, recipe: JavaTable) -> Iterator[Goal]:
    table = recipe.in_store()
    keys = ["--ordered", f"--columns={','.join(KEY_COLUMNS)}", "--format=arrow"]
    rows = pa.ipc.open_stream(bench.capture(bench.scan_command(table, *keys))[1]).read_all()
    check_rows(table, rows.num_rows)
    check_order("scan --ordered", rows.to_batches())

    cases = {
        "unordered": partial(bench.scan, table),
        "ordered": partial(bench.scan, table, "--ordered"),
    }
    free, kept = map(median_seconds, bench.interleave(cases, ROUNDS).values())
    basis = f"{kept:.3f} s / {free:.3f} s"
    yield Goal("scan --ordered: over unordered", ratio(kept, free), "at most", 1.15, "x", basis)


def limit(bench: Bench, recipe: JavaTable) -> Iterator[Goal]:
    """The worst round counts."""
    ten = replace(recipe.in_store(), rows=10)
    runs, fetched = [], []
    for _ in range(1 if bench.quick else ROUNDS):
        before = bench.store.bytes_sent()
        runs.append(bench.scan(ten, "--limit=10"))
        fetched.append(bench.store.bytes_sent() - before)
    basis = f"{median_seconds(runs):.3f} s"
    yield Goal("scan --limit 10: fetched", max(fetched) / 1e6, "at most", 8, " MB", basis)
