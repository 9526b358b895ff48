"""Scans beside DuckDB, Polars and PyIceberg, from the 30 ms store and from local disk."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import IO

import pyarrow as pa

from bench.harness import checksums
from bench.harness.chart import OURS
from bench.harness.goals import Goal, speed_up
from bench.harness.measure import ROUNDS, Bench, Run, median_seconds
from bench.harness.publish import publish
from bench.harness.store import DELAY_MS, run_store
from bench.peers.engine import Between, Selection
from bench.peers.process import Job
from bench.peers.timing import PEERS, check, time_peer, versions
from bench.tables import iceberg
from bench.tables.cache import Table, tables_root
from bench.tables.lineitem import Q1_COLUMNS, TINY, lineitem
from tools.dev.process import say

NO_DELAY = "calve, no delay"
TRIPS_IN_LIMIT = 5
DEFAULTS, TUNED = PEERS, tuple(f"{peer} tuned" for peer in PEERS)
RIVALS = {
    "the best default": DEFAULTS,
    "the best tuned peer": TUNED,
    "the best peer": DEFAULTS + TUNED,
    "Polars and DuckDB": ("Polars", "DuckDB"),
}


@dataclass(frozen=True)
class Work:
    title: str
    table: Callable[[], Table]
    speed_ups: Mapping[str, float]
    """The goal against each group of `RIVALS`."""
    columns: str = "*"
    between: Between | None = None
    has_limit: bool = False
    waiting: str = ""
    """The case that does little but wait for the store, and is far from the best."""


def _works(quick: bool) -> dict[str, Work]:
    tables = lineitem(quick)
    large, local = tables.large_in_store, tables.local
    # Every file and every page has keys from the whole range.
    rare = Between("l_partkey", 1001, 1000 + tables.parts // 1000)
    remote = {"the best tuned peer": 1.5}
    disk = {"Polars and DuckDB": 1.25}
    best = {"the best peer": 1.5}
    return {
        "small": Work(
            f"{tables.small_files} small files, 30 ms store, Q1's columns",
            tables.in_store,
            {"the best default": 10, "the best tuned peer": 2},
            Q1_COLUMNS,
            has_limit=True,
            waiting="DuckDB",
        ),
        "large-q1": Work(
            "large files, 30 ms store, Q1's columns", large, remote, Q1_COLUMNS, has_limit=True
        ),
        "large-all": Work("large files, 30 ms store, all columns", large, remote, has_limit=True),
        "large-filter": Work("large files, 30 ms store, 0.1% of rows", large, best, between=rare),
        "local-q1": Work("large files, local disk, Q1's columns", local, disk, Q1_COLUMNS),
        "local-all": Work("large files, local disk, all columns", local, disk),
        "local-filter": Work("large files, local disk, 0.1% of rows", local, best, between=rare),
    }


def _check_values(bench: Bench, engine: str, command: list[str], expected: Counter[str]) -> None:
    sums: Counter[str] = Counter()

    def add_up(pipe: IO[bytes]) -> None:
        with suppress(pa.ArrowInvalid):  # The engine has failed, which `measure` reports.
            sums.update(checksums.of_batches(pa.ipc.open_stream(pipe)))

    bench.measure(command, add_up)
    checksums.check(engine, sums, expected)


def _checked_cases(bench: Bench, undelayed: Bench, work: Work) -> dict[str, Callable[[], Run]]:
    """Holds each engine's values against a plain read of the data files, once and untimed."""
    table = work.table()
    remote = table.metadata.startswith("s3://")
    selection = Selection(table.metadata, work.columns, work.between)
    expected = checksums.of_query(selection.sql(iceberg.plain_read(table.metadata)))
    rows = expected[checksums.ROWS]
    if not work.between:
        check(f"a plain read of {table.metadata}", rows, table.rows)

    ours = [str(bench.program), "scan", table.metadata, *selection.arguments, "--format=arrow"]
    _check_values(bench, OURS, ours, expected)
    kept = replace(table, rows=rows)
    cases: dict[str, Callable[[], Run]] = {OURS: partial(bench.scan, kept, *selection.arguments)}
    if work.has_limit:
        cases[NO_DELAY] = partial(undelayed.scan, kept, *selection.arguments)

    warm_up = (TINY.in_store() if remote else TINY.local()).metadata
    for peer in bench.chosen_peers(PEERS):
        job = Job(peer, False, bench.store, "scan", selection, warm_up)
        _check_values(bench, peer, replace(job, tuned=remote, action="batches").command, expected)
        cases[peer] = partial(time_peer, bench, job, rows)
        if remote:
            cases[f"{peer} tuned"] = partial(time_peer, bench, replace(job, tuned=True), rows)
    return cases


def _medians(bench: Bench, work: Work, cases: dict[str, Callable[[], Run]]) -> dict[str, float]:
    apart = work.waiting if bench.choice.jobs > 1 else ""
    runs = bench.interleave({name: case for name, case in cases.items() if name != apart}, ROUNDS)
    if apart in cases:
        with ThreadPoolExecutor(bench.choice.jobs) as pool:
            started = [pool.submit(cases[apart]) for _ in runs[OURS]]
            runs[apart] = [each.result() for each in started]
    return {name: median_seconds(runs[name]) for name in cases}


def _goals(work: Work, times: Mapping[str, float]) -> Iterator[Goal]:
    for group, bound in work.speed_ups.items():
        if rivals := {name: times[name] for name in RIVALS[group] if name in times}:
            yield speed_up(f"{work.title}: against {group}", times[OURS], rivals, bound)
    if work.has_limit:
        trips = TRIPS_IN_LIMIT * DELAY_MS / 1000
        basis = f"{times[OURS]:.3f} s / ({times[NO_DELAY]:.3f} s + {trips:.3f} s)"
        over = times[OURS] / (times[NO_DELAY] + trips)
        yield Goal(f"{work.title}: over the limit", over, "at most", 1.3, "x", basis)


def run(bench: Bench) -> Iterator[Goal]:
    goals: list[Goal] = []
    panels = {}
    note = ""
    with run_store(tables_root(), delay_ms=0) as store:
        for work in bench.chosen_works(_works(bench.quick)):
            say(work.title)
            cases = _checked_cases(bench, replace(bench, store=store), work)
            times = _medians(bench, work, cases)
            goals += _goals(work, times)
            panels[work.title] = {name: times[name] for name in times if name != NO_DELAY}
            if work.waiting in cases and bench.choice.jobs > 1:
                note = (
                    f"On the small files, the rounds of {work.waiting} at its defaults, which "
                    f"mostly wait, ran after the others and {bench.choice.jobs} at a time."
                )
    publish(bench, "peers", goals, panels, versions(), note)
    yield from goals
