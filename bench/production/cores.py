"""What a few cores can tell of many: the busiest thread's share, and the simulated schedule.

A thread's share is its user and system time over that of all the process's threads. The simulation
measures no large machine: its costs come from one-thread scans in the same run.
"""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from statistics import median
from typing import IO

import pyarrow as pa

from bench.harness import checksums
from bench.harness.goals import Goal, ratio
from bench.harness.measure import Bench, check_rows
from bench.harness.store import DELAY_MS
from bench.harness.threads import thread_times
from bench.peers.process import python_with
from bench.production.exports import CSV, PARQUET
from bench.production.streams import check_order
from bench.tables import iceberg
from bench.tables.production import JavaTable, Production
from tools.dev.paths import BUILD, ROOT
from tools.dev.process import Failure

THREADS = 16
AGGREGATE = (
    "SELECT l_returnflag, l_linestatus, count(*) AS lines, sum(l_quantity) AS quantity, "
    "sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charge "
    "FROM {} WHERE l_shipdate <= DATE '1998-09-02' GROUP BY ALL"
)
# DuckDB, not the scan, evaluates this filter.
SELECT = (
    "SELECT l_orderkey, l_linenumber, l_extendedprice * (1 - l_discount) AS revenue, "
    "upper(l_comment) AS remark FROM {} WHERE (l_partkey + l_suppkey) % 10 = 0"
)
SIMULATOR = BUILD / "bin/calve_simulate"
GBITS = 25


def busiest(bench: Bench, work: str, command: Sequence[str]) -> tuple[Goal, bytes]:
    times, output = thread_times(bench, command)
    most, total = max(times), sum(thread.seconds for thread in times)
    subject = f"busiest thread's share at --threads {THREADS}, {work}"
    basis = f"{most.name} {most.seconds:.2f} s / {total:.2f} s"
    return Goal(subject, 100 * ratio(most.seconds, total), "at most", 15, "%", basis), output


def spread(bench: Bench, tables: Production) -> Iterator[Goal]:
    table = tables.lineitem.in_store()
    threads = f"--threads={THREADS}"

    metrics = bench.scratch / "spread.json"
    scan = bench.scan_command(table, threads, "--ordered", "--format=null", f"--metrics={metrics}")
    goal, _ = busiest(bench, "scan --ordered", scan)
    check_rows(table, json.loads(metrics.read_text())["rows"])
    yield goal

    script = [*python_with(BUILD / "python"), "-P", str(ROOT / "bench/harness/count_to_arrow.py")]
    goal, output = busiest(bench, "to_arrow", [*script, table.metadata, str(THREADS)])
    check_rows(table, int(output))
    yield goal

    sql = [str(bench.program), "sql", f"--table=t={table.metadata}", threads, "--format=arrow"]
    for work, query, options in (
        ("an aggregate in SQL", AGGREGATE, []),
        ("an ordered select in SQL", SELECT, ["--ordered"]),
    ):
        goal, output = busiest(bench, work, [*sql, *options, query.format("t")])
        rows = pa.ipc.open_stream(output).read_all()
        expected = checksums.of_query(query.format(tables.lineitem.plain_read()))
        checksums.check(work, checksums.of_batches([rows]), expected)
        if options:
            check_order(work, rows.to_batches())
        yield goal

    for form in CSV, PARQUET:
        command = [*form.command(bench, tables.exported), threads]
        goal, _ = busiest(bench, f"to {form.name}", command)
        form.check_and_remove(tables.exported, form.output(bench))
        yield goal


def decoding_costs(bench: Bench, recipe: JavaTable) -> tuple[float, float]:
    """The stored megabytes that a thread decodes in a second, and decoded over stored bytes."""
    table = recipe.local()
    files = iceberg.data_files(iceberg.open_table(table.metadata))
    stored = sum(file.file_size_in_bytes for file in files)
    sizes: list[int] = []

    def weigh(pipe: IO[bytes]) -> None:
        sizes.extend(map(len, iter(partial(pipe.read, 1 << 20), b"")))

    # This also brings the files into the page cache.
    bench.measure(bench.scan_command(table, "--format=arrow"), weigh)
    (runs,) = bench.interleave(
        {"one thread": partial(bench.scan, table, "--threads=1")}, 3
    ).values()
    seconds = median(run.metrics["time_elapsed"] for run in runs)
    return stored / 1e6 / seconds, sum(sizes) / stored


def simulate(bench: Bench, recipe: JavaTable) -> Iterator[Goal]:
    if not SIMULATOR.exists():
        raise Failure(f"{SIMULATOR} is not built")
    rate, inflation = decoding_costs(bench, recipe)
    command = [str(SIMULATOR), "--gbits", str(GBITS), "--latency-ms", str(DELAY_MS)]
    command += ["--decode-mb-per-s", f"{rate:.1f}", "--decoded-ratio", f"{inflation:.2f}"]
    for threads, order in product((16, 64), ("unordered", "ordered")):
        options = ["--threads", str(threads), *(["--ordered"] if order == "ordered" else [])]
        report = json.loads(bench.capture([*command, *options])[1])
        ideal, seconds = report["ideal_seconds"], report["seconds"]
        subject = f"simulated, {threads} threads, {GBITS} Gbit/s, {order}: share of the ideal"
        basis = (
            f"{ideal:.3f} s / {seconds:.3f} s; {rate:.0f} MB/s a thread, {inflation:.1f}x decoded"
        )
        yield Goal(subject, ratio(ideal, seconds), "at least", 0.85, basis=basis)
