"""The options of ./dev bench, which it hands on to bench/harness."""

from __future__ import annotations

import argparse


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(_positive, text.split(",")))


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--quick", action="store_true", help="small tables and one round")
    tpch = parser.add_argument_group("tpch")
    tpch.add_argument(
        "--scales", type=_numbers, default=(), metavar="N,N", help="default: 1,10; with --quick, 1"
    )
    tpch.add_argument("--queries", type=_numbers, default=(), metavar="N,N", help="default: all")
    tpch.add_argument(
        "--jobs",
        type=_positive,
        default=1,
        metavar="N",
        help="at scale 1, run N at a time of the cases that mostly wait for the store",
    )


def as_words(arguments: argparse.Namespace) -> list[str]:
    lists = {"scales": arguments.scales, "queries": arguments.queries, "jobs": [arguments.jobs]}
    words = [f"--{name}={','.join(map(str, values))}" for name, values in lists.items() if values]
    return words + (["--quick"] if arguments.quick else [])
