"""Whether --memory-limit bounds the process, whatever the table's size and the consumer's pace."""

from collections.abc import Iterator
from functools import partial

from bench.harness.goals import Goal
from bench.harness.measure import Bench
from bench.tables.lineitem import Q1_COLUMNS, lineitem

OPTIONS = (f"--columns={Q1_COLUMNS}", "--memory-limit=64MiB")
MIB = 1 << 20


def run(bench: Bench) -> Iterator[Goal]:
    tables = lineitem(bench.quick)
    cases = {
        f"{table.data_files} files{consumer}": partial(scan, table, *OPTIONS)
        for table in (tables.in_store(), tables.tenfold_in_store())
        for consumer, scan in (("", bench.scan), (", stalled consumer", bench.stalled_scan))
    }
    for name, runs in bench.interleave(cases, rounds=2).items():
        peak = max(scan.peak_rss for scan in runs) / MIB
        basis = f"the highest of {len(runs)}"
        yield Goal(f"peak RSS at a 64 MiB limit, {name}", peak, "under", 264, " MiB", basis)
