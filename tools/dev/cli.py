"""The commands of ./dev. This package runs on Python 3.9 with the standard library alone."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from tools.dev import bench_options, environment, fuzzing
from tools.dev.build import build
from tools.dev.demo import demo
from tools.dev.lint import lint, reformat
from tools.dev.package import package
from tools.dev.paths import PYTHON, ROOT
from tools.dev.process import Failure, succeeds
from tools.dev.release import release
from tools.dev.sanitizing import sanitize
from tools.dev.testing import test

INTERRUPTED = 130
SUITES = sorted(path.stem for path in ROOT.glob("bench/suites/*.py"))
# The groups of packages that a suite needs, where that is not just the one of its name.
SUITE_GROUPS = {
    "tpch": ["tpch", "duckdb1"],
    "peers": ["peers", "duckdb1", "duckdb2", "java", "daft", "chdb", "datafusion"],
    "workers": ["ray"],
    "planning": ["peers", "tpch", "duckdb1", "java"],
    "tls": ["peers", "tpch", "duckdb1"],
    "production": ["duckdb2", "java"],
    "answers": ["peers", "tpch", "duckdb1", "chdb"],
    "upserts": ["tpch", "duckdb1", "chdb"],
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev", description="Each command first installs what it needs into .env."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    add("demo", "build the program and scan a sample table")
    add("build", "build the program, build/bin/calve")
    add("package", "leave a wheel and a relocatable archive in dist")
    add("test", "run the tests").add_argument(
        "--quick", action="store_true", help="leave out the tests that need Java or a server"
    )
    add("sanitize", "run the unit tests under ASan and UBSan, and those with threads under TSan")
    add("release", "build the release preset against conda-forge's Arrow, and test it")
    fuzzing.add_options(add("fuzz", "fuzz the parsers with libFuzzer"))
    for command in add("lint", "check C++ and Python"), add("format", "format C++ and Python"):
        command.add_argument(
            "files", nargs="*", type=Path, metavar="PATH", help="files or folders (default: all)"
        )
    bench = add("bench", "measure the program against its goals")
    bench.add_argument("name", nargs="?", choices=SUITES, help="one suite (default: all)")
    bench_options.add_options(bench)
    return parser


def _bench(arguments: argparse.Namespace) -> bool:
    suites = [arguments.name] if arguments.name else SUITES
    groups = (group for suite in suites for group in SUITE_GROUPS.get(suite, [suite]))
    environment.require("tables", "frames", "bench", *groups)
    build("calve_cli", "calve_python", "calve_store", "calve_inflate", "calve_simulate")
    return succeeds(PYTHON, "-m", "bench.harness.main", *suites, *bench_options.as_words(arguments))


def _dispatch(arguments: argparse.Namespace) -> bool:
    if arguments.command == "test":
        return test(arguments.quick)
    if arguments.command == "sanitize":
        return sanitize()
    if arguments.command == "release":
        return release()
    if arguments.command == "fuzz":
        return fuzzing.fuzz(arguments.targets, arguments.seconds)
    if arguments.command == "bench":
        return _bench(arguments)
    if arguments.command == "demo":
        demo()
    elif arguments.command == "build":
        environment.require()
        build("calve_cli")
    elif arguments.command == "package":
        package()
    elif arguments.command == "lint":
        lint(arguments.files)
    else:
        reformat(arguments.files)
    return True


def main() -> int:
    arguments = _parser().parse_args()
    try:
        return 0 if _dispatch(arguments) else 1
    except Failure as failure:
        print(f"./dev: {failure}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
