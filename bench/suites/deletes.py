"""What each kind of delete adds to a local scan of all columns."""

from collections.abc import Iterator
from functools import partial

from bench.harness.goals import Goal
from bench.harness.measure import Bench, median_seconds
from bench.tables.lineitem import EQUALITY_FILES, lineitem


def run(bench: Bench) -> Iterator[Goal]:
    tables = lineitem(bench.quick)
    equality = f"{tables.equality_keys:,} equality keys in {EQUALITY_FILES} files"
    kinds = {
        "5% deleted by vectors": (tables.with_deletion_vectors(), 1.2),
        "5% deleted by position": (tables.with_position_deletes(), 1.2),
        equality: (tables.with_equality_deletes(), 1.3),
    }
    cases = {"no deletes": partial(bench.scan, tables.local())}
    cases |= {name: partial(bench.scan, table) for name, (table, _) in kinds.items()}
    cases["no deletes"]()  # Brings the data files, which all cases share, into the page cache.
    runs = bench.interleave(cases, rounds=7)

    plain = median_seconds(runs["no deletes"])
    for name, (_, bound) in kinds.items():
        seconds = median_seconds(runs[name])
        basis = f"{seconds:.3f} s / {plain:.3f} s"
        yield Goal(f"cost of {name}", seconds / plain, "at most", bound, "x", basis)
