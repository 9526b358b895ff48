"""Whether time and memory grow faster than the input: each command at a size, and at a tenth."""

import json
from collections.abc import Callable, Iterator
from functools import partial

from bench.harness.goals import Goal
from bench.harness.measure import Bench, Run, median_seconds
from bench.tables.growth import FAMILIES, Family
from tools.dev.process import Failure

STEP = 10
# Sorting adds a logarithm, and the larger input outgrows the processor's caches.
MOST_GROWTH = 13
# For what is decoded batch by batch: only the number of batches waiting may differ.
MOST_STREAMED_GROWTH = 2
FORMATS = ("null", "csv", "jsonl", "table", "arrow", "parquet")


def _cases(bench: Bench, family: Family, size: int) -> dict[str, Callable[[], Run]]:
    table = family.table(size)
    tasks, metrics, text, query = (
        bench.scratch / f"{name}-{size}" for name in ("tasks", "metrics", "filter", "query")
    )
    condition = family.filter(size) if family.filter else "TRUE"
    text.write_text(condition)
    query.write_text(f"FROM '{table.metadata}' WHERE {condition}")
    selection = (table.metadata, f"--filter=@{text}")

    def command(*words: str) -> Run:
        return bench.measure([str(bench.program), *words])

    def reading(*words: str) -> Run:
        done = command(*words, *family.options, f"--metrics={metrics}")
        if (rows := json.loads(metrics.read_text())["rows"]) != table.rows:
            raise Failure(f"{table.metadata}: {words[0]} gave {rows} rows, not {table.rows}")
        return done

    by_tasks = {
        "plan": partial(command, "plan", *selection, f"--output={tasks}"),
        "run": partial(reading, "run", str(tasks), "--format=null"),
    }
    return {
        **{
            f"scan to {to}": partial(reading, "scan", *selection, f"--format={to}")
            for to in FORMATS
        },
        "count": partial(reading, "count", *selection),
        **(by_tasks if family.has_short_tasks else {}),
        "sql": partial(command, "sql", f"--file={query}", "--format=null", *family.options),
        "explain": partial(command, "explain", *selection),
        **{
            f"inspect {what}": partial(command, "inspect", table.metadata, what)
            for what in ("schema", "snapshots", "history", "manifests", "files", "partitions")
        },
    }


def run(bench: Bench) -> Iterator[Goal]:
    for family in FAMILIES:
        size = family.size // STEP if bench.quick else family.size
        small, big = (
            bench.interleave(_cases(bench, family, n), rounds=3) for n in (size // STEP, size)
        )
        subject = f"{size:,} {family.name} over a tenth"
        bound = MOST_GROWTH if family.held_whole else MOST_STREAMED_GROWTH
        costs: list[tuple[str, Callable[[list[Run]], float], str, int]] = [
            ("time", median_seconds, "s", MOST_GROWTH),
            ("peak RSS", lambda runs: max(one.peak_rss for one in runs) / 2**20, "MiB", bound),
        ]
        for name, cost, unit, most in costs:
            growth, worst = max((cost(big[case]) / cost(small[case]), case) for case in big)
            basis = (
                f"the worst is {worst}: {cost(big[worst]):.3g} / {cost(small[worst]):.3g} {unit}"
            )
            yield Goal(f"{name}, {subject}", growth, "at most", most, "x", basis)
