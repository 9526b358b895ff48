"""Runs the suites of bench/suites for ./dev bench.

A suite is a module with `def run(bench: Bench) -> Iterator[Goal]`. Its cases run in turn for
several rounds, and need an idle machine. Times are medians of whole runs of the program, unless the
suite says otherwise. The store counts requests and the kernel peak RSS; for both the worst round
counts. --quick runs one round on small tables, to show that the suites work.
"""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

from bench.harness.goals import Goal, report
from bench.harness.measure import Bench, Choice
from bench.harness.store import run_store
from bench.tables.cache import tables_root
from tools.dev.bench_options import add_options
from tools.dev.paths import PROGRAM
from tools.dev.process import Failure, say


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+")
    add_options(parser)
    arguments = parser.parse_args()
    program = Path(os.environ.get("CALVE", PROGRAM)).absolute()

    goals: list[Goal] = []
    failures = []
    with tempfile.TemporaryDirectory() as scratch, run_store(tables_root()) as store:
        choice = Choice(
            arguments.scales, arguments.queries, arguments.jobs, arguments.works, arguments.peers
        )
        bench = Bench(program, store, Path(scratch), arguments.quick, choice)
        for name in arguments.suites:
            say(f"Suite {name}")
            try:
                goals.extend(importlib.import_module(f"bench.suites.{name}").run(bench))
            except Failure as failure:
                failures.append(f"{name} did not finish: {failure}")

    print(report(goals))
    met = sum(goal.met for goal in goals)
    print(f"\n{met} met, {len(goals) - met} missed, on {len(os.sched_getaffinity(0))} cores")
    if arguments.quick:
        print("The goals are set for the full tables, so a miss does not fail a --quick run.")
    for line in failures:
        print(line)
    return 1 if failures or (met < len(goals) and not arguments.quick) else 0


if __name__ == "__main__":
    sys.exit(main())
