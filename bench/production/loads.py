"""`to_arrow()` of a whole table from the 30 ms store, beside the peers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from bench.harness import checksums
from bench.harness.chart import OURS
from bench.harness.goals import Goal, speed_up
from bench.harness.measure import ROUNDS, Bench, median_seconds
from bench.peers.engine import Selection
from bench.peers.process import Job
from bench.peers.timing import PEERS, check, time_peer
from bench.tables.lineitem import TINY
from bench.tables.production import JavaTable


def finalists(jobs: Mapping[str, Job], seconds: Mapping[str, float]) -> list[str]:
    """The cases that are worth more rounds: calve, the fastest default, and two tuned peers."""
    peers = sorted(jobs.keys() - {OURS}, key=seconds.__getitem__)
    defaults = [name for name in peers if not jobs[name].tuned]
    tuned = [name for name in peers if jobs[name].tuned]
    return [OURS, *defaults[:1], *tuned[:2]]


def to_arrow(
    bench: Bench, recipe: JavaTable, panels: dict[str, Mapping[str, float]]
) -> Iterator[Goal]:
    table = recipe.in_store()
    # This also brings the files into the page cache.
    expected = checksums.of_query(f"FROM {recipe.plain_read()}")
    check(f"a plain read of {table.metadata}", expected[checksums.ROWS], table.rows)

    ours = Job(
        OURS, False, bench.store, "load", Selection(table.metadata), TINY.in_store().metadata
    )
    jobs = {OURS: ours}
    for peer in bench.chosen_peers([*PEERS, "Daft"]):
        jobs[peer] = replace(ours, peer=peer)
        jobs[f"{peer} tuned"] = replace(ours, peer=peer, tuned=True)

    hashed = {
        name: partial(time_peer, bench, replace(job, hashed=True), dict(expected))
        for name, job in jobs.items()
    }
    runs = bench.interleave(hashed, rounds=1)
    repeated = finalists(jobs, {name: median_seconds(runs[name]) for name in jobs})
    if not bench.quick:
        cases = {name: partial(time_peer, bench, jobs[name], table.rows) for name in repeated}
        for name, more in bench.interleave(cases, ROUNDS - 1).items():
            runs[name] += more

    title = f"to_arrow of {recipe.shape}, 30 ms store"
    times = panels[title] = {name: median_seconds(each) for name, each in runs.items()}
    if rivals := {name: times[name] for name in repeated if name != OURS}:
        yield speed_up(f"{title}: against the best peer, tuned or not", times[OURS], rivals, 1.25)
