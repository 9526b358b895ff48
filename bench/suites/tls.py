"""Scans from the 30 ms store over TLS: what it costs, beside peers, and how it spreads.

The store encrypts on the same cores. calve is timed as a whole process, and a peer from the
metadata file on.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import median

from bench.harness.goals import Goal, ratio, speed_up
from bench.harness.measure import ROUNDS, Bench, Run, check_rows, median_seconds
from bench.harness.store import run_store
from bench.peers.engine import Selection
from bench.peers.process import Job
from bench.peers.timing import PEERS, time_peer
from bench.production.cores import THREADS, busiest
from bench.tables.cache import tables_root
from bench.tables.lineitem import Q1_COLUMNS, TINY, lineitem


def _processor(runs: Sequence[Run]) -> float:
    return median(run.processor_seconds for run in runs)


def _small_files(plain: Bench, secure: Bench) -> Iterator[Goal]:
    tables = lineitem(plain.quick)
    table = tables.in_store()
    selection = Selection(table.metadata, Q1_COLUMNS)
    cases: dict[str, Callable[[], Run]] = {
        "HTTP": partial(plain.scan, table, *selection.arguments),
        "TLS": partial(secure.scan, table, *selection.arguments),
    }
    peers = plain.chosen_peers(PEERS)
    for peer in peers:
        job = Job(peer, True, secure.store, "scan", selection, TINY.in_store().metadata)
        cases[peer] = partial(time_peer, secure, job, table.rows)
    runs = plain.interleave(cases, ROUNDS)

    title = f"{tables.small_files} small files over TLS"
    over_tls, over_http = _processor(runs["TLS"]), _processor(runs["HTTP"])
    cost, basis = ratio(over_tls, over_http), f"{over_tls:.3f} s / {over_http:.3f} s"
    yield Goal(f"{title}: processor time against HTTP", cost, "at most", 1.4, "x", basis)
    if rivals := {f"{peer} tuned": median_seconds(runs[peer]) for peer in peers}:
        ours = median_seconds(runs["TLS"])
        yield speed_up(f"{title}: against the best tuned peer", ours, rivals, 1.5)


def _large_files(secure: Bench) -> Iterator[Goal]:
    # Ten times over, since a thread's time is counted in hundredths of a second.
    table = lineitem(secure.quick).large_tenfold_in_store()
    metrics = secure.scratch / "tls.json"
    options = f"--threads={THREADS}", "--format=null", f"--metrics={metrics}"
    goal, _ = busiest(secure, "large files over TLS", secure.scan_command(table, *options))
    check_rows(table, json.loads(metrics.read_text())["rows"])
    yield goal


def run(bench: Bench) -> Iterator[Goal]:
    with run_store(tables_root(), tls=True) as store:
        secure = replace(bench, store=store)
        yield from _small_files(bench, secure)
        yield from _large_files(secure)
