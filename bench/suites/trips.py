"""How many round trips a small question takes, one after another, as the 30 ms store sees them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bench.harness.goals import Goal
from bench.harness.measure import ROUNDS, Bench, median_seconds
from bench.tables.cache import Table
from bench.tables.lineitem import lineitem

# TPC-H has this row at every scale that the suites use.
POINT = "l_orderkey = 300000 AND l_linenumber = 1"
TRIPS = {"round trips": 6}


def _goals(
    bench: Bench, subject: str, table: Table, option: str, bounds: Mapping[str, int]
) -> Iterator[Goal]:
    """The worst round counts."""
    runs, trips = [], []
    for _ in range(1 if bench.quick else ROUNDS):
        runs.append(bench.scan(table, option))
        trips.append(bench.store.trips())
    basis = f"{median_seconds(runs):.3f} s"
    for counted, bound in bounds.items():
        most = max(each[counted] for each in trips)
        yield Goal(f"{subject}: {counted}", most, "at most", bound, basis=basis)


def run(bench: Bench) -> Iterator[Goal]:
    tables = lineitem(bench.quick)
    for size, table in (("small", tables.in_store()), ("large", tables.large_in_store())):
        files = f"{table.data_files} {size} files"
        ten, one = replace(table, rows=10), replace(table, rows=1)
        yield from _goals(
            bench, f"10 rows of {files}", ten, "--limit=10", TRIPS | {"data files": 8}
        )
        yield from _goals(bench, f"a point lookup in {files}", one, f"--filter={POINT}", TRIPS)
