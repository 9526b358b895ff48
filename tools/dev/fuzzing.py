"""./dev fuzz."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from tools.dev import environment
from tools.dev.build import build
from tools.dev.paths import PYTHON, ROOT
from tools.dev.process import Failure, run, say, succeeds
from tools.dev.sanitizing import ASAN_BUILD, sanitizer_variables

# Each target, and the most bytes in one of its inputs.
TARGETS = {
    "avro": 16384,
    "encrypted": 16384,
    "filter": 512,
    "keys": 4096,
    "metadata": 16384,
    "parquet": 16384,
    "rest": 16384,
    "tasks": 16384,
    "vector": 20000,
}
WORK = ASAN_BUILD / "fuzz"
REGRESSIONS = ROOT / "tests/fuzz/regressions"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets", nargs="*", metavar="TARGET", help=f"{', '.join(TARGETS)} (default: all)"
    )
    parser.add_argument(
        "--seconds", type=int, default=60, metavar="N", help="for each target (default: 60)"
    )


def _fuzz_one(target: str, seconds: int) -> bool:
    corpus = WORK / "corpus" / target
    faults = WORK / "faults" / target
    for folder in corpus, faults:
        folder.mkdir(parents=True, exist_ok=True)
    given = [path for path in (WORK / "seeds" / target, REGRESSIONS / target) if path.is_dir()]
    return succeeds(
        ASAN_BUILD / "bin/calve_fuzz",
        f"-max_total_time={seconds}",
        f"-max_len={TARGETS[target]}",
        f"-dict={WORK}/seeds/{target}.dict",
        f"-artifact_prefix={faults}/",
        "-timeout=20",
        "-malloc_limit_mb=512",
        "-print_funcs=0",
        "-print_final_stats=1",
        corpus,
        *given,
        variables={**sanitizer_variables(), "CALVE_FUZZ_TARGET": target},
    )


def fuzz(targets: Sequence[str], seconds: int) -> bool:
    """Runs the targets one after another. Each stops at its first fault."""
    if unknown := [target for target in targets if target not in TARGETS]:
        raise Failure(f"there is no target {unknown[0]}; there are {', '.join(TARGETS)}")
    if seconds < 1:
        raise Failure("--seconds must be at least 1")
    environment.require("sanitize", "tables", "test")
    build("calve_fuzz", preset="asan")
    run(PYTHON, "-m", "tests.fuzz.seeds.main", WORK / "seeds")
    failed = []
    for target in targets or TARGETS:
        say(f"Fuzzing {target} for {seconds} s")
        if not _fuzz_one(target, seconds):
            failed.append(target)
    for target in failed:
        print(f"FAILED {target}: the input is in {(WORK / 'faults' / target).relative_to(ROOT)}")
    return not failed
