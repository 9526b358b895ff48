"""The options of ./dev bench, which it hands on to bench/harness."""

from __future__ import annotations

import argparse
from collections.abc import Callable

WORKS = (
    *("small", "large-q1", "large-all", "large-filter", "local-q1", "local-all", "local-filter"),
    *("plan-pyiceberg", "plan-java", "plan-tenfold"),
    *("load-lineitem", "load-embeddings", "load-events", "ordered", "limit", "many-threads"),
    *("paused-clients", "to-csv", "to-parquet", "spread", "simulate", "top"),
)
PEERS = ("duckdb", "polars", "pyiceberg", "daft", "clickhouse", "java", "none")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(_positive, text.split(",")))


def _names_from(known: tuple[str, ...]) -> Callable[[str], tuple[str, ...]]:
    def parse(text: str) -> tuple[str, ...]:
        names = tuple(text.split(","))
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is none of {', '.join(known)}")
        return names

    return parse


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--quick", action="store_true", help="small tables and one round")
    parser.add_argument(
        "--jobs",
        type=_positive,
        default=1,
        metavar="N",
        help="in peers and tpch, run N at a time of the cases that mostly wait for the store",
    )
    tpch = parser.add_argument_group("tpch")
    tpch.add_argument(
        "--scales", type=_numbers, default=(), metavar="N,N", help="default: 1,10; with --quick, 1"
    )
    tpch.add_argument("--queries", type=_numbers, default=(), metavar="N,N", help="default: all")
    peers = parser.add_argument_group(
        "peers, planning and production; a part of them writes no docs"
    )
    for option, names in (("--works", WORKS), ("--peers", PEERS)):
        peers.add_argument(
            option, type=_names_from(names), default=(), metavar="A,B", help=", ".join(names)
        )


def as_words(arguments: argparse.Namespace) -> list[str]:
    lists = {"scales": arguments.scales, "queries": arguments.queries, "jobs": [arguments.jobs]}
    lists.update(works=arguments.works, peers=arguments.peers)
    words = [f"--{name}={','.join(map(str, values))}" for name, values in lists.items() if values]
    return words + (["--quick"] if arguments.quick else [])
