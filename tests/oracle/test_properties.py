"""How a scan is executed does not change its rows."""

import json
import random

import pyarrow as pa

from tests.oracle.support.checker import Checker
from tests.oracle.support.rows import difference, plain_rows
from tests.oracle.support.tables import Table

CHOICES = {
    "--threads": [1, 2, 3, 8],
    "--open-ahead": [0, 1, 3, "auto"],
    "--memory-limit": ["4MiB", "16MiB", "1GiB"],
    "--planning": ["lazy", "eager"],
    "--batch-size": [1, 7, 50, 100_000],
    "--slice-rows": [1, 5, 100_000],
}


def options(dice: random.Random, *names: str) -> list[str]:
    return [f"{name}={dice.choice(CHOICES[name])}" for name in names]


def test_rows_are_the_same_without_pruning(check: Checker, table: Table) -> None:
    for case in table.cases:
        if case["arguments"] and case["arguments"][-1].startswith("--filter"):
            check.rows(case, "scan", table.folder, *case["arguments"], "--no-prune")


def test_rows_are_the_same_under_any_options(check: Checker, table: Table) -> None:
    dice = table.dice("options")
    for case in table.some_cases(dice, 7):
        check.rows(case, "scan", table.folder, *case["arguments"], *options(dice, *CHOICES))


def test_rows_are_the_same_in_many_slices(check: Checker, table: Table) -> None:
    for case in table.cases:
        check.rows(case, "scan", table.folder, *case["arguments"], "--slice-rows=2", "--threads=4")


def test_every_kind_of_delete_is_met_in_slices(check: Checker, tables: list[Table]) -> None:
    kinds = set()
    for table in tables:
        check.calve.run("scan", table.folder, "--slice-rows=2", "--metrics=metrics.json")
        metrics = json.loads((check.calve.folder / "metrics.json").read_text())
        if metrics["slices"] > 3 * metrics["row_groups"]:
            kinds |= {name for name in metrics if name.startswith("rows_removed") and metrics[name]}
    deletes = ("position_deletes", "deletion_vectors", "equality_deletes")
    assert kinds == {f"rows_removed_by_{kind}" for kind in deletes}


def test_ordered_batches_are_the_same_at_any_thread_count(check: Checker, table: Table) -> None:
    dice = table.dice("ordered")
    for case in table.some_cases(dice, 3)[1:]:
        batch_size, slices = options(dice, "--batch-size", "--slice-rows")
        scan = ("scan", table.folder, *case["arguments"], "--ordered", batch_size, "--format=arrow")
        first = None
        for threads in (1, 2, 8):
            others = options(dice, "--open-ahead", "--planning")
            command = (*scan, slices, f"--threads={threads}", *others)
            with check.about(*command):
                reader = pa.ipc.open_stream(check.calve.run(*command).stdout)
                batches = list(reader)
                sizes = [batch.num_rows for batch in batches]
                rows = plain_rows(pa.Table.from_batches(batches, reader.schema), case["schema"])
                first = first or (sizes, rows)
                assert difference(rows, case["rows"]) is None
                assert max(sizes, default=0) <= int(batch_size.partition("=")[2])
                assert sizes == first[0], "the batches end elsewhere than on one thread"
                assert rows == first[1], "the order is not that of one thread"
