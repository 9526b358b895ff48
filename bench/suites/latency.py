"""How well open-ahead hides the 30 ms store, on a table of small files."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from bench.harness.goals import Goal, ratio
from bench.harness.measure import Bench, median_seconds
from bench.tables.lineitem import Q1_COLUMNS, lineitem

# Without open-ahead the time is inversely proportional to the threads, so the ratios compare
# across machines only at a fixed number.
OPTIONS = (f"--columns={Q1_COLUMNS}", "--threads=2")
DEPTHS = {
    "depth 0": ["--open-ahead=0"],
    "depth 1": ["--open-ahead=1"],
    "depth 8": ["--open-ahead=8"],
    "default": [],
}


def run(bench: Bench) -> Iterator[Goal]:
    table = lineitem(bench.quick).in_store()
    cases = {name: partial(bench.scan, table, *OPTIONS, *depth) for name, depth in DEPTHS.items()}
    runs = bench.interleave(cases, rounds=3)

    for name, scans in runs.items():
        heads = max(scan.requests["HEAD data"] for scan in scans)
        yield Goal(f"HEAD requests for data files, {name}", heads, "at most", 0)
        gets = max(scan.requests["GET data"] for scan in scans)
        basis = f"{gets} for {table.data_files} files"
        yield Goal(f"GETs a file, {name}", gets / table.data_files, "at most", 1.1, basis=basis)

    pair = (runs["depth 0"], runs["default"])
    seconds = [median_seconds(scans) for scans in pair]
    opening = [median(scan.metrics["time_elapsed_opening"] for scan in scans) for scans in pair]
    for subject, (before, after), bound in (
        ("speed-up of the default over depth 0", seconds, 15),
        ("fall in exposed opening time", opening, 46),
    ):
        basis = f"{before:.3f} s / {after:.3f} s"
        yield Goal(subject, ratio(before, after), "at least", bound, "x", basis)
