"""Order, batches, limits and memory."""

import random
from itertools import product
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

from tests.e2e.support.plain_table import PlainTable, as_keys
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import field, list_of, table_of

N = field(1, "n", "long")
FILES, FILE_ROWS = 24, 5000
LIVE = [n for n in range(FILES * FILE_ROWS) if n % 11 and n % 13]


@pytest.fixture(scope="module")
def table(tmp_path_factory: pytest.TempPathFactory) -> PlainTable:
    """12 MB in uneven row groups and three manifests, with deletes by position and by key."""
    rng = random.Random(1)
    made = PlainTable(tmp_path_factory.mktemp("table"), [N, field(2, "blob", "binary")])
    blobs = [rng.randbytes(100) for _ in range(FILE_ROWS)]
    files, vectors = [], []
    for first in range(0, FILES * FILE_ROWS, FILE_ROWS):
        numbers = range(first, first + FILE_ROWS)
        files.append(made.data(numbers, blobs, row_group_size=rng.choice([300, 1700, 5000])))
        vectors.append((files[-1], [n - first for n in numbers if n % 11 == 0]))
    for start in range(0, FILES, 8):
        made.commit(files[start : start + 8])
    keys = made.parquet(table_of([N], range(0, FILES * FILE_ROWS, 13)))
    made.commit([*made.write_deletion_vectors(vectors), as_keys(keys, 1)])
    return made


def test_ordered_batches_are_the_same_however_they_are_made(
    calve: Calve, table: PlainTable
) -> None:
    boundaries = set()
    for (threads, planning), ahead in product(
        [(1, "eager"), (2, "lazy"), (7, "lazy")], [0, "auto"]
    ):
        rows = calve.scan(
            *(table, "--ordered", "--batch-size", 1000, "--filter", "n <> 1"),
            *("--threads", threads, "--open-ahead", ahead, "--planning", planning),
        )
        assert rows["n"].to_pylist() == LIVE[1:]
        boundaries.add(tuple(batch.num_rows for batch in rows.to_batches()))
    [sizes] = boundaries
    assert 0 < min(sizes) <= max(sizes) <= 1000


@pytest.mark.parametrize("order", [[], ["--ordered"], ["--planning", "eager"]])
def test_memory_stays_within_the_limit(calve: Calve, table: PlainTable, order: list[str]) -> None:
    rows, metrics = calve.scan_with_metrics(table, "--memory-limit", "4MiB", "--threads", 4, *order)
    assert sorted(rows["n"].to_pylist()) == LIVE
    # In order, later row groups may have filled the room before the earliest is let in regardless.
    largest = max(path.stat().st_size for path in table.folder.glob("data/*.parquet"))
    assert 0 < metrics["peak_memory"] <= (4 << 20) + (largest if "--ordered" in order else 0)
    assert metrics["files"] == metrics["files_finished"] == FILES
    removed = sum(value for name, value in metrics.items() if name.startswith("rows_removed"))
    assert metrics["rows_scanned"] - removed == metrics["rows"] == len(LIVE)
    assert 0 < metrics["time_to_first_batch"] <= metrics["time_elapsed"]
    assert 0 < metrics["delete_apply_time"] <= metrics["time_elapsed_decoding"]


def test_a_limit_counts_surviving_rows_and_ends_the_scan(calve: Calve, table: PlainTable) -> None:
    rows, metrics = calve.scan_with_metrics(table, "--ordered", "--limit", 20)
    assert rows["n"].to_pylist() == LIVE[:20]
    assert metrics["files"] < FILES / 2
    late = calve.scan(table, "--limit", 5000, "--filter", "n > 100000", "--threads", 3)["n"]
    assert len(late) == len(set(late.to_pylist()) & {n for n in LIVE if n > 100_000}) == 5000
    assert calve.scan(table, "--limit", 0).num_rows == 0
    assert calve.count(table, "--limit", 10**9) == len(LIVE)


WIDE = 20_000
TEXTS = [f"{'x' * (WIDE - 4)}{n:04}" for n in range(600)]
PREFIXED = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}


@pytest.mark.parametrize(
    ("kind", "values", "layout"),
    [
        pytest.param("string", TEXTS, {"use_dictionary": False}, id="plain"),
        pytest.param("string", TEXTS[:1] * 600, {}, id="dictionary"),
        pytest.param("string", TEXTS, PREFIXED, id="prefixed"),
        pytest.param(list_of(2, "long"), [[7] * (WIDE // 8)] * 600, {}, id="list"),
        pytest.param("string", TEXTS, "orc", id="orc"),
        pytest.param("string", TEXTS[:1] * 600, "default", id="default"),
    ],
)
def test_batches_are_cut_by_bytes(
    calve: Calve, tmp_path: Path, kind: Any, values: list[Any], layout: Any
) -> None:
    wide = field(1, "wide", kind, default=values[0] if layout == "default" else None)
    made = PlainTable(tmp_path, [wide])
    rows = table_of([wide], values)
    if layout == "orc":
        made.commit([made.orc(rows, compression="zstd")])
    elif layout == "default":
        made.commit([made.parquet(table_of([field(9, "dropped", "int")], range(600)))])
    else:
        made.commit([made.parquet(rows, **layout)])
    actual: pa.Table = calve.scan(made, "--ordered", "--memory-limit", "16MiB")
    assert actual.equals(rows)
    assert 10 < max(batch.num_rows for batch in actual.to_batches()) <= (2.1 * 2**20) // WIDE


def test_a_limit_opens_no_more_than_is_certain_to_meet_it(calve: Calve, tmp_path: Path) -> None:
    made = PlainTable(tmp_path, [field(1, "n", "long")])
    made.commit([made.data(range(100), row_group_size=10) for _ in range(6)])
    for limit, files, row_groups in (1, 1, 1), (11, 1, 2), (100, 1, 10), (101, 2, 20):
        rows, metrics = calve.scan_with_metrics(made, "--limit", limit)
        assert (rows.num_rows, metrics["files"]) == (limit, files)
        assert metrics["row_groups"] <= row_groups
