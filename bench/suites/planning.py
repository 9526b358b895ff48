"""Planning from local disk, beside every peer and beside libdeflate alone.

The manifests have metrics for 16 columns and are partitioned by day. A filter on another column
keeps 1% of the files, so all are read. calve is timed as a whole process, and a peer from the
metadata file on. Every plan must give the right number of files, and of rows in them.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import IO

from bench.harness.goals import OURS, Goal, speed_up
from bench.harness.measure import ROUNDS, Bench, Run, median_seconds
from bench.peers.engine import Between, Planned, Selection
from bench.peers.process import Job
from bench.peers.timing import PEERS, check, time_peer
from bench.peers.with_java import JavaPlanner
from bench.tables import iceberg
from bench.tables.lineitem import TINY
from bench.tables.manifests import KEY, Layout, ManifestsOnly
from tools.dev.paths import BUILD
from tools.dev.process import say

INFLATE, TENFOLD = "libdeflate alone", "calve, tenfold"
LAYOUTS: dict[Layout, str] = {"pyiceberg": "a block an entry", "java": "blocks of 64 kB"}
Cases = dict[str, Callable[[], Run]]


def _ours(bench: Bench, recipe: ManifestsOnly) -> Callable[[], Run]:
    metadata = recipe.table().metadata
    expected = Planned(recipe.kept_files, recipe.kept_rows())
    keep = Between(KEY, 0, recipe.last_key)

    def plan() -> Run:
        run, output = bench.capture([str(bench.program), "plan", metadata, f"--filter={keep.sql}"])
        counts = [json.loads(line)["data-file"]["record-count"] for line in output.splitlines()]
        check(f"calve's plan of {metadata}", Planned(len(counts), sum(counts)), expected)
        return run

    return plan


def _plan_everything(bench: Bench, recipe: ManifestsOnly) -> Run:
    def count_lines(pipe: IO[bytes]) -> None:
        lines = sum(chunk.count(b"\n") for chunk in iter(partial(pipe.read, 1 << 20), b""))
        check("calve's plan of every file", lines, recipe.files)

    return bench.measure([str(bench.program), "plan", recipe.table().metadata], count_lines)


def _inflate(bench: Bench, recipe: ManifestsOnly) -> Run:
    manifests = iceberg.local_path(recipe.table().metadata).parent.glob("m*.avro")
    run, output = bench.capture([str(BUILD / "bin/calve_inflate"), *map(str, manifests)])
    seconds, entries = output.split()
    check(INFLATE, int(entries), recipe.files)
    return replace(run, seconds=float(seconds))


def _peers(bench: Bench, recipe: ManifestsOnly, java: JavaPlanner | None) -> Cases:
    metadata = recipe.table().metadata
    keep = Between(KEY, 0, recipe.last_key)
    expected = Planned(recipe.kept_files, recipe.kept_rows())
    cases: Cases = {}
    for peer in bench.chosen_peers(PEERS):
        between, answer = (Between(KEY, -2, -1), (0, 0)) if peer == "DuckDB" else (keep, expected)
        selection = Selection(metadata, between=between)
        job = Job(peer, False, bench.store, "plan", selection, TINY.local().metadata)
        cases[peer] = partial(time_peer, bench, job, list(answer))
    if java:
        cases |= {"Java cold": partial(java.cold, metadata, keep, expected), "Java warm": java.warm}
    return cases


def _goals(title: str, times: Mapping[str, float]) -> Iterator[Goal]:
    if peers := {name: times[name] for name in times if name not in (OURS, INFLATE)}:
        yield speed_up(f"{title}: against the best peer", times[OURS], peers, 3)
    basis = f"{times[OURS]:.3f} s / {times[INFLATE]:.3f} s"
    yield Goal(f"{title}: over {INFLATE}", times[OURS] / times[INFLATE], "at most", 2, "x", basis)


def _tenfold_goals(bench: Bench, recipe: ManifestsOnly) -> Iterator[Goal]:
    tenfold = replace(recipe, files=10 * recipe.files)
    title = f"{tenfold.files:,} files"
    say(title)
    runs = bench.interleave({OURS: _ours(bench, recipe), TENFOLD: _ours(bench, tenfold)}, ROUNDS)
    large, small = median_seconds(runs[TENFOLD]), median_seconds(runs[OURS])
    basis = f"{large:.3f} s / {small:.3f} s"
    yield Goal(f"{title}: over {recipe.files:,}", large / small, "at most", 11, "x", basis)
    for kept, plans in (("1%", runs[TENFOLD]), ("all", [_plan_everything(bench, tenfold)])):
        peak = max(plan.peak_rss for plan in plans) / 1e6
        basis = f"{median_seconds(plans):.2f} s"
        yield Goal(f"{title}: peak RSS, keeping {kept}", peak, "under", 300, " MB", basis)


def run(bench: Bench) -> Iterator[Goal]:
    files = 10_000 if bench.quick else 100_000
    recipes = {f"plan-{layout}": ManifestsOnly(files, layout) for layout in LAYOUTS}
    chosen = bench.chosen_works(recipes)
    java = JavaPlanner(bench) if chosen and bench.chosen_peers(["Java"]) else None
    for recipe in chosen:
        title = f"{files:,} files, {LAYOUTS[recipe.layout]}"
        say(title)
        cases: Cases = {OURS: _ours(bench, recipe), INFLATE: partial(_inflate, bench, recipe)}
        cases[INFLATE]()  # Brings the manifests into the page cache.
        runs = bench.interleave(cases | _peers(bench, recipe, java), ROUNDS)
        yield from _goals(title, {name: median_seconds(each) for name, each in runs.items()})
    for recipe in bench.chosen_works({"plan-tenfold": recipes["plan-pyiceberg"]}):
        yield from _tenfold_goals(bench, recipe)
