"""What a check costs beside a scan of one column, in the 30 ms store."""

from collections.abc import Iterator
from functools import partial

from bench.harness.goals import Goal
from bench.harness.measure import Bench, median_seconds
from bench.tables.lineitem import lineitem


def run(bench: Bench) -> Iterator[Goal]:
    tables = lineitem(bench.quick)
    for name, table in (
        ("small files", tables.in_store()),
        ("large files", tables.large_in_store()),
    ):
        command = [str(bench.program), "check", table.metadata, "--format=null"]
        cases = {
            "scan": partial(bench.scan, table, "--columns=l_orderkey"),
            "check": partial(bench.measure, command),
        }
        runs = bench.interleave(cases, rounds=5)

        check, scan = median_seconds(runs["check"]), median_seconds(runs["scan"])
        basis = f"{check:.3f} s / {scan:.3f} s"
        yield Goal(
            f"check over a one-column scan, {name}", check / scan, "at most", 1.2, "x", basis
        )
        heads = max(one.requests["HEAD data"] for one in runs["check"])
        yield Goal(f"HEAD requests for data files, {name}", heads, "at most", 0)
        # Counted from below too, since a check that opens nothing would be fast.
        gets = [one.requests["GET data"] / table.data_files for one in runs["check"]]
        yield Goal(f"most GETs a file, {name}", max(gets), "at most", 1.1)
        yield Goal(f"fewest GETs a file, {name}", min(gets), "at least", 1)
