"""A dashboard's questions over the 30 ms store, which need few of the table's files.

Thirteen counts, extremes, top-N queries and filters on 400 hourly files of events, and a count of
100,000 files, beside tuned peers. See bench/peers/race.py for the method. Peers get a range of time
in place of `_partition` and `_file`.
"""

import statistics
from collections.abc import Iterator
from dataclasses import replace

import duckdb

from bench.harness.goals import OURS, Goal
from bench.harness.measure import Bench
from bench.peers.ask import Request
from bench.peers.question import Rows, as_rows
from bench.peers.questions import COUNT, HOUR, QUESTIONS
from bench.peers.race import Race
from bench.tables import iceberg
from bench.tables.events import events
from bench.tables.lineitem import TINY
from bench.tables.manifests import ManifestsOnly

PEERS = ("DuckDB", "Polars", "ClickHouse")
ROUNDS = 3
PEER_SECONDS = 2.0


def _cases(bench: Bench) -> Iterator[tuple[Request, Rows]]:
    """The answers are DuckDB's, from the data files alone."""
    table = events(40 if bench.quick else 400)
    files = iceberg.plain_read(table.metadata)
    warm_up = TINY.in_store().metadata
    request = Request(OURS, False, bench.store, COUNT, table.metadata, warm_up, PEER_SECONDS)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'UTC'")
        first = f"SELECT arg_min(filename, ts) FROM {files} WHERE ts >= '{HOUR}'"
        file = iceberg.store_uri(iceberg.local_path(connection.sql(first).fetchall()[0][0]))
        for name, question in QUESTIONS.items():
            if name != COUNT:
                rows = connection.sql(question.text(files)).to_arrow_table()
                yield replace(request, question=name, file=file), as_rows(rows)
    many = ManifestsOnly(10_000 if bench.quick else 100_000, "java").in_store()
    yield replace(request, metadata=many.metadata), [[many.rows]]


def run(bench: Bench) -> Iterator[Goal]:
    goals = []
    for ours, rows in list(_cases(bench)):
        peers = [replace(ours, engine=peer, tuned=True) for peer in bench.chosen_peers(PEERS)]
        race = Race(bench, ours, peers, rows)
        for _ in range(0 if bench.quick else ROUNDS - 1):
            race.repeat()
        if race.rivals():
            goals.append(race.goal(f"over the best peer: {ours.question}", 1))
    yield from goals
    if goals:
        mean = statistics.geometric_mean(goal.measured for goal in goals)
        yield Goal("over the best peer: the geometric mean", mean, "at least", 3, "x")
