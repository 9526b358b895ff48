"""A dashboard's questions over the 30 ms store, which need few of the table's files."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import duckdb

from bench.harness.goals import Goal, speed_up
from bench.harness.measure import Bench
from bench.harness.publish import publish
from bench.peers import ask
from bench.peers.process import FOLDERS, python_with
from bench.peers.questions import COUNT, HOUR, QUESTIONS
from bench.peers.timing import check
from bench.tables import iceberg
from bench.tables.cache import Table
from bench.tables.events import events
from bench.tables.manifests import ManifestsOnly
from tools.dev.process import Failure, say

PEERS = ("DuckDB", "Polars", "ClickHouse")
ROUNDS = 3


@dataclass(frozen=True)
class Case:
    question: str
    table: Table
    answer: list[list[str]]
    file: str = ""


def _cases(quick: bool) -> Iterator[Case]:
    """The answers are DuckDB's, from the data files alone."""
    table = events(40 if quick else 400)
    folder = iceberg.local_path(table.metadata).parents[1]
    files = f"read_parquet('{folder}/data/*/*.parquet', hive_partitioning = false)"
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        first = f"SELECT arg_min(filename, ts) FROM {files} WHERE ts >= '{HOUR}'"
        file = iceberg.store_uri(iceberg.local_path(connection.sql(first).fetchall()[0][0]))
        for name, question in QUESTIONS.items():
            if name != COUNT:
                rows = connection.sql((question.plain or question.sql).format(t=files))
                yield Case(name, table, ask.as_text(rows.to_arrow_table()), file)
    many = ManifestsOnly(10_000 if quick else 100_000, "java").in_store()
    yield Case(COUNT, many, [[str(many.rows)]])


def _seconds(bench: Bench, engine: str, case: Case) -> float | None:
    """None where a peer fails or is wrong. One that takes too long counts as right in its time."""
    python = python_with(FOLDERS[engine]) if engine in FOLDERS else [sys.executable]
    words = [engine, str(bench.store.port), case.question, case.table.metadata, case.file]
    done = subprocess.run(
        [*python, "-m", ask.__name__, *words, events(1).metadata],
        env=bench.variables,
        capture_output=True,
        text=True,
        check=False,
    )
    subject = f"{engine}, {case.question}"
    if done.returncode == ask.TIMED_OUT and engine in PEERS:
        say(f"{subject}: no answer in {ask.SECONDS} s")
        return ask.SECONDS
    report = json.loads(done.stdout) if done.returncode == 0 else {"answer": done.stderr[-300:]}
    if engine in PEERS and report["answer"] != case.answer:
        say(f"{subject}: left out, as it gave {str(report['answer'])[:300]}")
        return None
    check(subject, report["answer"], case.answer)
    say(f"{subject}: {report['seconds']:.3f} s")
    return float(report["seconds"])


def _race(bench: Bench, case: Case) -> Goal:
    """The first round finds the best peer, which then takes turns with calve."""
    first = {peer: _seconds(bench, peer, case) for peer in bench.chosen_peers(PEERS)}
    rivals = {peer: seconds for peer, seconds in first.items() if seconds is not None}
    if not rivals:
        raise Failure(f"no peer gave the answer to: {case.question}")
    best = min(rivals, key=rivals.__getitem__)
    theirs, ours = [rivals[best]], [_seconds(bench, "calve", case) or 0]
    for _ in range(0 if bench.quick else ROUNDS - 1):
        theirs.append(_seconds(bench, best, case) or theirs[0])
        ours.append(_seconds(bench, "calve", case) or 0)
    subject = f"over the best peer: {case.question}"
    return speed_up(subject, statistics.median(ours), {best: statistics.median(theirs)}, 1)


def run(bench: Bench) -> Iterator[Goal]:
    goals = [_race(bench, case) for case in _cases(bench.quick)]
    mean = statistics.geometric_mean(goal.measured for goal in goals)
    goals.append(Goal("over the best peer: the geometric mean", mean, "at least", 3, "x"))
    publish(bench, "answers", goals)
    yield from goals
