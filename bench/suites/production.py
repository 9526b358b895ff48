"""Tables as Spark, Trino and Flink write them, with 128 MB row groups. See bench/production."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from bench.harness.goals import Goal
from bench.harness.measure import Bench
from bench.harness.publish import publish
from bench.peers.timing import versions
from bench.production import cores, exports, loads, resident, streams, top
from bench.tables.production import production
from tools.dev.environment import apart_pins
from tools.dev.process import say


def works(
    bench: Bench, panels: dict[str, Mapping[str, float]]
) -> dict[str, Callable[[], Iterator[Goal]]]:
    """Those that time a peer leave their times in `panels`."""
    tables = production(bench.quick)
    return {
        "load-lineitem": partial(loads.to_arrow, bench, tables.lineitem, panels),
        "load-embeddings": partial(loads.to_arrow, bench, tables.embeddings, panels),
        "load-events": partial(loads.to_arrow, bench, tables.events, panels),
        "ordered": partial(streams.ordered, bench, tables.lineitem),
        "limit": partial(streams.limit, bench, tables.lineitem),
        "top": partial(top.unsorted, bench, tables.lineitem),
        "many-threads": partial(resident.many_threads, bench, tables.lineitem),
        "paused-clients": partial(resident.paused_clients, bench, tables.lineitem),
        "to-csv": partial(exports.export, bench, tables.exported, exports.CSV, panels),
        "to-parquet": partial(exports.export, bench, tables.exported, exports.PARQUET, panels),
        "spread": partial(cores.spread, bench, tables),
        "simulate": partial(cores.simulate, bench, tables.lineitem),
    }


def run(bench: Bench) -> Iterator[Goal]:
    goals: list[Goal] = []
    panels: dict[str, Mapping[str, float]] = {}
    named = {name: (name, work) for name, work in works(bench, panels).items()}
    for name, work in bench.chosen_works(named):
        say(name)
        # Each goal is handed on at once, so that it is reported even if a later work fails.
        for goal in work():
            goals.append(goal)
            yield goal
    pins = apart_pins()
    apart = f"Daft {pins['daft']['daft']}", f"DuckDB {pins['duckdb2']['duckdb']} for the exports"
    publish(bench, "production", goals, panels, [*versions(), *apart])
