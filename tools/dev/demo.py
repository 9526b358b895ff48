"""./dev demo."""

import shlex

from tools.dev import environment
from tools.dev.build import build
from tools.dev.paths import PROGRAM, PYTHON, ROOT
from tools.dev.process import run, say

SAMPLE = "build/sample/trips"
COMMANDS = (
    f"scan {SAMPLE} --limit 5 --format table",
    f"count {SAMPLE}",
    f"scan {SAMPLE} --columns city,fare,pickup.zone --limit 3 --format jsonl",
    f"scan {SAMPLE} --output build/sample/trips.parquet",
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
