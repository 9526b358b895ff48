"""Puts the results of the suite `peers` into docs/performance.md, between its markers."""

import os
import platform
import re
import statistics
import textwrap
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from bench.harness import chart
from bench.harness.goals import OURS, aligned
from bench.harness.measure import Bench
from bench.peers.race import Race
from tools.dev.environment import apart_pins
from tools.dev.paths import ROOT
from tools.dev.process import Failure

PAGE = ROOT / "docs/performance.md"
START, END = "<!-- bench peers -->", "<!-- end of bench peers -->"
CHART = "performance-peers.svg"


def _hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    cores = f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else platform.machine()})"
    return f"{cores} with {memory:.0f} GiB of memory, on {platform.system()}"


def _versions() -> str:
    pins = apart_pins()
    return (
        f"DuckDB {pins['duckdb1']['duckdb']} with its Iceberg extension, Polars "
        f"{version('polars')}, ClickHouse in chdb {pins['chdb']['chdb']} and Daft "
        f"{pins['daft']['daft']} from the store; DuckDB {pins['duckdb2']['duckdb']} and "
        f"DataFusion {pins['datafusion']['datafusion']} from disk"
    )


def _seconds(race: Race, name: str) -> str:
    if name not in race.replies:
        return race.left_out[name]
    seconds = race.median(name)
    if race.replies[name][0].answer is None:
        return f">{seconds:g}"
    return f"{seconds:.{1 if seconds >= 10 else 2 if seconds >= 0.1 else 3}f}"


def _cells(race: Race | None, peers: Sequence[str]) -> list[str]:
    if not race:
        return [""] * (1 + len(peers))
    pairs = (f"{_seconds(race, peer)}/{_seconds(race, f'{peer} tuned')}" for peer in peers)
    return [f"**{_seconds(race, OURS)}**", *pairs]


def replace_section(page: str, text: str) -> str:
    before, _, rest = page.partition(START)
    _, found, after = rest.partition(END)
    if not found:
        raise Failure(f"{PAGE.name} lacks the lines {START} and {END}")
    return f"{before}{START}\n{text}\n{END}{after}"


def publish(
    bench: Bench, races: Mapping[str, Mapping[str, Race]], peers: Mapping[str, Sequence[str]]
) -> None:
    """Both mappings are by the place that the tables are read from."""
    rows = [["job", *(name for at in peers for name in (f"{OURS}, {at}", *peers[at]))]]
    for job in dict.fromkeys(job for jobs in races.values() for job in jobs):
        rows.append(
            [job, *(cell for at in peers for cell in _cells(races[at].get(job), peers[at]))]
        )
    panels = {}
    for place, jobs in races.items():
        ratios = {job: race.goal(job, 1).measured for job, race in jobs.items() if race.rivals()}
        ratios["geometric mean"] = statistics.geometric_mean(ratios.values())
        panels[f"Speed over the fastest peer, from the {place}"] = ratios
    ours = bench.capture([str(bench.program), "--version"])[1].decode().splitlines()[0]
    method = f"Seconds, a peer's as default/tuned, on {_hardware()}: {ours} beside {_versions()}."
    parts = f"![Speed over the fastest peer]({CHART})", textwrap.fill(method, 100), aligned(rows)
    PAGE.write_text(replace_section(PAGE.read_text(), "\n\n".join(parts)))
    PAGE.with_name(CHART).write_text(chart.draw(panels))
