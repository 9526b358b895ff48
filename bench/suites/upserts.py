"""Equality deletes by the hundred million: memory, growth, loads, and the peers.

A peer runs once at its defaults and once tuned. It is timed without its start-up, and calve with
it. One that is stopped counts as right in that time.
"""

import json
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from bench.harness.goals import Goal, speed_up
from bench.harness.measure import Bench, Run, median_seconds
from bench.peers import upsert_sum
from bench.peers.process import FOLDERS, python_with
from bench.peers.timing import check
from bench.tables.cache import Table
from bench.tables.upserts import KEYS, KEYS_A_COMMIT, PARTITIONS, Upserts
from tools.dev.process import Failure, say

MIB = 1 << 20
SMALL_LIMIT_MIB = 512
BEYOND_LIMIT_MIB = 300
STEP = 10


def _answer(table: Table) -> list[int]:
    return [table.rows, table.rows * (table.rows - 1) // 2]


def _sum_in_sql(bench: Bench, table: Table, *options: str) -> Run:
    query = f"{upsert_sum.SELECT} '{table.metadata}'"
    run, output = bench.capture([str(bench.program), "sql", query, "--format=csv", *options])
    check(query, [int(cell) for cell in output.splitlines()[1].split(b",")], _answer(table))
    return run


def _count(bench: Bench, table: Table, *options: str) -> Run:
    run, output = bench.capture([str(bench.program), "count", table.metadata, *options])
    check(f"the count of {table.metadata}", int(output), table.rows)
    return run


def _memory(bench: Bench, subject: str, table: Table) -> Iterator[Goal]:
    limit = f"--memory-limit={SMALL_LIMIT_MIB}MiB"
    ways: dict[str, Callable[[Table, str], Run]] = {
        "count": partial(_count, bench),
        "scan": bench.scan,
        "sql": partial(_sum_in_sql, bench),
    }
    for name, way in ways.items():
        run = way(table, limit)
        bound = SMALL_LIMIT_MIB + BEYOND_LIMIT_MIB
        what = f"peak RSS of {name}, {subject} in one partition"
        yield Goal(what, run.peak_rss / MIB, "at most", bound, " MiB", f"in {run.seconds:.1f} s")


def _growth(bench: Bench, subject: str, small: Table, large: Table) -> Iterator[Goal]:
    cases = {
        name: partial(bench.scan, table, "--memory-limit=1GiB")
        for name, table in (("a tenth", small), ("all", large))
    }
    runs = bench.interleave(cases, rounds=3)
    less, more = (median_seconds(runs[name]) for name in cases)
    what = f"{subject} in {PARTITIONS} partitions"
    basis = f"{more:.2f} s / {less:.2f} s"
    yield Goal(f"time over a tenth's, {what}", more / less, "at most", 13, "x", basis)
    # Those of the first commit reach no data.
    files = large.data_files - PARTITIONS
    loads = max(run.metrics["delete_files_loaded"] for run in runs["all"])
    yield Goal(f"loads a file, {what}", loads / files, "at most", 1.2, "", f"{loads} / {files}")


def _peer_seconds(bench: Bench, peer: str, tuning: str, table: Table) -> float | None:
    """None for a wrong answer or a failure. One that takes too long counts as right in its time."""
    command = [
        *python_with(FOLDERS[peer]),
        "-m",
        upsert_sum.__name__,
        peer,
        tuning,
        table.metadata,
    ]
    done = subprocess.run(command, env=bench.variables, capture_output=True, text=True, check=False)
    if done.returncode == upsert_sum.TIMED_OUT:
        say(f"{peer}, {tuning}: no answer in {upsert_sum.SECONDS} s")
        return upsert_sum.SECONDS
    if done.returncode != 0:
        say(f"{peer}, {tuning}: failed: {done.stderr.strip()[-200:]}")
        return None
    report = json.loads(done.stdout)
    is_right = report["answer"] == _answer(table)
    say(f"{peer}, {tuning}: {'right' if is_right else 'wrong'} in {report['seconds']:.2f} s")
    return float(report["seconds"]) if is_right else None


def _peers(bench: Bench, subject: str, table: Table) -> Iterator[Goal]:
    rivals = {
        f"{peer}, {tuning}": seconds
        for peer in bench.chosen_peers(list(upsert_sum.PEERS))
        for tuning in ("default", "tuned")
        if (seconds := _peer_seconds(bench, peer, tuning, table)) is not None
    }
    if not rivals:
        if bench.choice.peers:
            return
        raise Failure(f"no peer gave the rows of {table.metadata}")
    runs = bench.interleave({"calve": partial(_sum_in_sql, bench, table)}, rounds=5)
    goal = speed_up(f"over the best peer, {subject}", median_seconds(runs["calve"]), rivals, 3)
    if min(rivals.values()) == upsert_sum.SECONDS:
        goal = replace(goal, basis=f"at the least, since no peer had ended: {goal.basis}")
    yield goal


def run(bench: Bench) -> Iterator[Goal]:
    commits = 20 if bench.quick else 250
    for key in KEYS:
        tables = Upserts(key, commits)
        small, large = (tables.table(True, n) for n in (commits // STEP, commits))
        few, many = (
            f"{n * KEYS_A_COMMIT / 1e6:g} million {key} keys" for n in (commits // STEP, commits)
        )
        yield from _growth(bench, many, small, large)
        yield from _memory(bench, many, tables.table(False, commits))
        yield from _peers(bench, few, small)
