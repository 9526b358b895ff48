"""A dashboard's questions over the 30 ms store, which need few of the table's files."""

import json
import statistics
import subprocess
import sys
import time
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
# With every peer stopped on every question, the first round still fits the suite's 3 minutes.
PEER_SECONDS = 2.0
# No later round is begun once the suite has run this long.
REPEAT_SECONDS = 160
HUNG_SECONDS = 60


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


def _seconds(bench: Bench, engine: str, case: Case, limit: float) -> float | None:
    """None where a peer fails or is wrong. One that is stopped counts as right at its limit."""
    python = python_with(FOLDERS[engine]) if engine in FOLDERS else [sys.executable]
    words = [engine, str(bench.store.port), case.question, case.table.metadata, case.file]
    subject = f"{engine}, {case.question}"
    try:
        done = subprocess.run(
            [*python, "-m", ask.__name__, *words, events(1).metadata, str(limit)],
            env=bench.variables,
            capture_output=True,
            text=True,
            check=False,
            timeout=HUNG_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise Failure(f"{subject}: it did not end in {HUNG_SECONDS} s") from error
    if done.returncode == ask.TIMED_OUT and engine in PEERS:
        say(f"{subject}: stopped at {limit:.3f} s")
        return limit
    report = json.loads(done.stdout) if done.returncode == 0 else {"answer": done.stderr[-300:]}
    if engine in PEERS and report["answer"] != case.answer:
        say(f"{subject}: left out, as it gave {str(report['answer'])[:300]}")
        return None
    check(subject, report["answer"], case.answer)
    say(f"{subject}: {report['seconds']:.3f} s")
    return float(report["seconds"])


class Race:
    """The first round finds the best peer, which then takes turns with calve."""

    def __init__(self, bench: Bench, case: Case) -> None:
        self.bench, self.case = bench, case
        rivals: dict[str, float] = {}
        for peer in bench.chosen_peers(PEERS):
            # Once it is behind another, its time is of no use.
            seconds = _seconds(bench, peer, case, min([PEER_SECONDS, *rivals.values()]))
            if seconds is not None:
                rivals[peer] = seconds
        if not rivals:
            raise Failure(f"no peer gave the answer to: {case.question}")
        self.best = min(rivals, key=rivals.__getitem__)
        self.theirs, self.ours = [rivals[self.best]], [self._calve()]

    def _calve(self) -> float:
        return _seconds(self.bench, "calve", self.case, HUNG_SECONDS) or 0

    def repeat(self) -> None:
        seconds = _seconds(self.bench, self.best, self.case, PEER_SECONDS)
        self.theirs.append(seconds or self.theirs[0])
        self.ours.append(self._calve())

    def goal(self) -> Goal:
        subject = f"over the best peer: {self.case.question}"
        theirs = {self.best: statistics.median(self.theirs)}
        return speed_up(subject, statistics.median(self.ours), theirs, 1)


def run(bench: Bench) -> Iterator[Goal]:
    end = time.monotonic() + REPEAT_SECONDS
    races = [Race(bench, case) for case in _cases(bench.quick)]
    for race in [] if bench.quick else races * (ROUNDS - 1):
        if time.monotonic() < end:
            race.repeat()
    goals = [race.goal() for race in races]
    mean = statistics.geometric_mean(goal.measured for goal in goals)
    goals.append(Goal("over the best peer: the geometric mean", mean, "at least", 3, "x"))
    publish(bench, "answers", goals)
    yield from goals
