"""Puts a suite's results into docs/performance.md, between the suite's markers."""

import os
import platform
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from bench.harness import chart
from bench.harness.goals import Goal, aligned, report
from bench.harness.measure import Bench
from tools.dev.paths import ROOT
from tools.dev.process import Failure

PAGE = ROOT / "docs/performance.md"


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    cores = f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else platform.machine()})"
    return f"{cores} with {memory:.0f} GiB of memory, on {platform.system()}"


def _times_table(panels: chart.Panels) -> str:
    engines = list(dict.fromkeys(name for times in panels.values() for name in times))
    rows = (
        [title, *(chart.seconds_text(times[name]) if name in times else "" for name in engines)]
        for title, times in panels.items()
    )
    return aligned([["work", *engines], *rows])


def replace_section(page: str, suite: str, text: str) -> str:
    start, end = f"<!-- bench {suite} -->", f"<!-- end of bench {suite} -->"
    before, _, rest = page.partition(start)
    _, found, after = rest.partition(end)
    if not found:
        raise Failure(f"{PAGE.name} lacks the lines {start} and {end}")
    return f"{before}{start}\n{text}\n{end}{after}"


def publish(
    bench: Bench,
    suite: str,
    goals: Sequence[Goal],
    panels: chart.Panels | None = None,
    peers: Sequence[str] = (),
    note: str = "",
) -> None:
    """Prints the times. Only a whole run at full size writes the page."""
    if panels:
        print(_times_table(panels), note, "", sep="\n", flush=True)
    if bench.quick or bench.choice.works or bench.choice.peers:
        return
    jobs = f" --jobs {bench.choice.jobs}" if note else ""
    ours = bench.capture([str(bench.program), "--version"])[1].decode().splitlines()[0]
    method = f"`./dev bench {suite}{jobs}`: {', '.join([ours, *peers])}; {hardware()}. {note}"
    parts = [textwrap.fill(method, 100, break_on_hyphens=False), report(goals)]
    if panels:
        image = f"performance-{suite}.svg"
        PAGE.with_name(image).write_text(chart.draw(panels))
        parts[1:1] = [f"![The times of the table below, as bars]({image})", _times_table(panels)]
    PAGE.write_text(replace_section(PAGE.read_text(), suite, "\n\n".join(parts)))
