"""Tables as Spark, Trino and Flink write them, with 128 MB row groups.

Each module of bench/production has some of the works, and their method. They read all columns of
lineitem from the 30 ms store, unless they say otherwise. With --quick a table is one small row
group, which shows nothing of the goals.
"""

from collections.abc import Callable, Iterator
from functools import partial

from bench.harness.goals import Goal
from bench.harness.measure import Bench
from bench.production import cores, exports, resident, streams, top
from bench.tables.production import production
from tools.dev.process import say


def works(bench: Bench) -> dict[str, Callable[[], Iterator[Goal]]]:
    tables = production(bench.quick)
    return {
        "ordered": partial(streams.ordered, bench, tables.lineitem),
        "limit": partial(streams.limit, bench, tables.lineitem),
        "top": partial(top.unsorted, bench, tables.lineitem),
        "many-threads": partial(resident.many_threads, bench, tables.lineitem),
        "paused-clients": partial(resident.paused_clients, bench, tables.lineitem),
        "to-csv": partial(exports.export, bench, tables.exported, exports.CSV),
        "to-parquet": partial(exports.export, bench, tables.exported, exports.PARQUET),
        "spread": partial(cores.spread, bench, tables),
        "simulate": partial(cores.simulate, bench, tables.lineitem),
    }


def run(bench: Bench) -> Iterator[Goal]:
    named = {name: (name, work) for name, work in works(bench).items()}
    for name, work in bench.chosen_works(named):
        say(name)
        yield from work()
