"""The options of ./dev bench, which it hands on to bench/harness."""

from __future__ import annotations

import argparse
from collections.abc import Callable

WORKS = (
    *(f"lineitem-{job}" for job in ("load", "aggregate", "lookup", "substring", "top", "export")),
    *(f"events-{job}" for job in ("load", "aggregate", "lookup", "substring")),
    *("embeddings-load", "wide-columns", "small-aggregate", "upserts-aggregate"),
    *("plan-pyiceberg", "plan-java", "plan-tenfold"),
    *("ordered", "limit", "many-threads", "paused-clients", "to-csv", "to-parquet", "spread"),
    *("simulate", "top"),
    *("tpch-depths", "tpch-default", "tpch-tuned", "tpch-extension", "tpch-local"),
)
PEERS = ("duckdb", "polars", "pyiceberg", "daft", "clickhouse", "datafusion", "java", "none")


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
        help="in tpch, run N at a time of the cases that mostly wait for the store",
    )
    tpch = parser.add_argument_group("tpch")
    tpch.add_argument(
        "--scales", type=_numbers, default=(), metavar="N,N", help="default: 1,10; with --quick, 1"
    )
    tpch.add_argument("--queries", type=_numbers, default=(), metavar="N,N", help="default: all")
    peers = parser.add_argument_group("a part of peers, planning, production or tpch")
    for option, names in (("--works", WORKS), ("--peers", PEERS)):
        peers.add_argument(
            option, type=_names_from(names), default=(), metavar="A,B", help=", ".join(names)
        )


def as_words(arguments: argparse.Namespace) -> list[str]:
    lists = {"scales": arguments.scales, "queries": arguments.queries, "jobs": [arguments.jobs]}
    lists.update(works=arguments.works, peers=arguments.peers)
    words = [f"--{name}={','.join(map(str, values))}" for name, values in lists.items() if values]
    return words + (["--quick"] if arguments.quick else [])
