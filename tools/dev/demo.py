"""./dev demo."""

import shlex

from tools.dev import environment
from tools.dev.build import build
from tools.dev.paths import PROGRAM, PYTHON, ROOT
from tools.dev.process import run, say

SAMPLE = "build/sample/trips"
QUERY = "select city, count(*) as trips, sum(fare) as fares from trips group by city order by city"
COMMANDS = (
    f"scan {SAMPLE} --limit 5 --format table",
    f"count {SAMPLE}",
    f"scan {SAMPLE} --columns city,fare,pickup.zone --limit 3 --format jsonl",
    f"scan {SAMPLE} --output build/sample/trips.parquet",
    f'sql "{QUERY}" --table trips={SAMPLE} --format table',
)


def demo() -> None:
    environment.require("tables")
    build("calve_cli")
    say(f"Writing a sample table to {SAMPLE} with PyIceberg")
    run(PYTHON, "-m", "tools.tables.sample", SAMPLE)
    for command in COMMANDS:
        print(f"\n$ {PROGRAM.relative_to(ROOT)} {command}", flush=True)
        run(PROGRAM, *shlex.split(command))
    print(f"\nFor more, run {PROGRAM.relative_to(ROOT)} --help")
