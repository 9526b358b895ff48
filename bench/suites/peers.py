"""Jobs on tables shaped like users', beside other readers at their defaults and tuned.

From the 30 ms store over TLS, the peers read Iceberg. From local disk they read the bare Parquet
files, so the table with deletes is left out there. bench/peers has the jobs (jobs.py), the method
(race.py, ask.py) and each peer's tuning. Answers are held against DuckDB's from the data files.
A whole run rewrites the figures of docs/performance.md.
"""

import statistics
from collections.abc import Iterator, Mapping
from dataclasses import replace

import duckdb

from bench.harness import checksums, duckdb_peer
from bench.harness.goals import OURS, Goal, aligned, speed_up
from bench.harness.measure import ROUNDS, Bench
from bench.harness.publish import publish
from bench.harness.store import run_store
from bench.peers.ask import Request
from bench.peers.jobs import JOBS
from bench.peers.question import as_rows
from bench.peers.race import Expected, Race
from bench.tables import iceberg
from bench.tables.cache import Table, tables_root
from bench.tables.lineitem import TINY, lineitem
from bench.tables.production import production
from bench.tables.upserts import Upserts

STORE, DISK = "store", "disk"
PEERS = {STORE: ("DuckDB", "Polars", "ClickHouse", "Daft"), DISK: ("DuckDB 2.0", "DataFusion")}
# For each job, and in the geometric mean.
SPEED_UPS = {STORE: (1.25, 2), DISK: (1, 1.5)}
PEER_SECONDS = 15

Races = Mapping[str, Mapping[str, Race]]
"""By place and job."""


def _table(job: str, place: str, quick: bool) -> Table | None:
    tables, remote = production(quick), place == STORE
    shape = job.partition("-")[0]
    if shape == "upserts":
        return Upserts("long", 3 if quick else 25).in_store() if remote else None
    if shape == "small":
        return lineitem(quick).in_store() if remote else lineitem(quick).small_local()
    recipe = tables.exported if JOBS[job].exports else getattr(tables, shape)
    return recipe.in_store() if remote else recipe.local()


def _expected(job: str, table: Table) -> Expected:
    """Reading the files also brings them into the page cache."""
    if job == "upserts-aggregate":
        return [[table.rows, table.rows * (table.rows - 1) // 2]]
    query = JOBS[job].text(iceberg.plain_read(table.metadata))
    if JOBS[job].columns:
        return dict(checksums.of_query(query))
    with duckdb.connect() as connection:
        return as_rows(connection.execute(duckdb_peer.QUIET).sql(query).to_arrow_table())


def _races(bench: Bench) -> Races:
    races: dict[str, dict[str, Race]] = {place: {} for place in PEERS}
    for job in bench.chosen_works({job: job for job in JOBS}):
        expected = None
        for place, warm_up in (STORE, TINY.in_store()), (DISK, TINY.local()):
            if not (table := _table(job, place, bench.quick)):
                continue
            expected = expected or _expected(job, table)
            ours = Request(
                OURS, False, bench.store, job, table.metadata, warm_up.metadata, PEER_SECONDS
            )
            peers = [
                replace(ours, engine=peer, tuned=tuned)
                for peer in bench.chosen_peers(PEERS[place])
                for tuned in (False, True)
            ]
            race = races[place][job] = Race(bench, ours, peers, expected)
            for _ in range(0 if bench.quick else ROUNDS - 1):
                race.repeat()
    return races


def _costs(races: Races) -> str:
    rows = [["job", "engine", "seconds", "processor seconds", "peak MiB", "MB fetched"]]
    for place, jobs in races.items():
        for job, race in jobs.items():
            for name, replies in race.replies.items():
                cells = [f"over {replies[0].seconds:g}", "", "", ""]
                if replies[0].answer is not None:
                    cells = [
                        f"{race.median(name):.3f}",
                        f"{race.median(name, 'processor_seconds'):.3f}",
                        f"{race.median(name, 'memory') / (1 << 20):.0f}",
                        f"{race.median(name, 'fetched') / 1e6:.1f}",
                    ]
                rows.append([f"{job}, {place}", name, *cells])
            rows += ([f"{job}, {place}", *out, "", "", ""] for out in race.left_out.items())
    return aligned(rows)


def _goals(races: Races) -> Iterator[Goal]:
    for place, jobs in races.items():
        each, overall = SPEED_UPS[place]
        goals = [race.goal(f"{job}, {place}", each) for job, race in jobs.items() if race.rivals()]
        yield from goals
        if goals:
            mean = statistics.geometric_mean(goal.measured for goal in goals)
            yield Goal(f"the geometric mean, {place}", mean, "at least", overall, "x")
    if (small := races[STORE].get("small-aggregate")) and "Polars tuned" in small.replies:
        polars = {"Polars tuned": small.median("Polars tuned")}
        yield speed_up("small-aggregate, store: over Polars", small.median(OURS), polars, 2)


def run(bench: Bench) -> Iterator[Goal]:
    with run_store(tables_root(), tls=True) as store:
        races = _races(replace(bench, store=store))
    print(_costs(races), end="\n\n", flush=True)
    if not (bench.quick or bench.choice.works or bench.choice.peers):
        publish(bench, races, PEERS)
    yield from _goals(races)
