"""Loading and applying position deletes, deletion vectors and equality deletes."""

import math
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

from tests.e2e.support.plain_table import PlainTable, as_keys, path_of
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import field, name_mapping, struct, table_of

N = field(1, "n", "long")
POSITIONS = [field(2147483546, "file_path", "string"), field(2147483545, "pos", "long")]


def live(calve: Calve, table: object, *options: object) -> list[int]:
    return calve.scan(table, "--ordered", "--columns", "n", *options)["n"].to_pylist()


@pytest.mark.parametrize("vector", [False, True])
def test_positions_are_physical(calve: Calve, tmp_path: Path, vector: bool) -> None:
    table = PlainTable(tmp_path, [N])
    file = table.data(range(200_000), row_group_size=70_000, write_page_index=True)
    # Sparse, dense and unbroken stretches are three kinds of bitmap container.
    gone = {0, 69_999, *range(70_000, 140_000), *range(140_001, 190_000, 2), 199_999}
    table.commit([file, table.positions(file, [*gone, 2**40], vector)])
    expected = [n for n in range(200_000) if n not in gone]
    rows, metrics = calve.scan_with_metrics(table, "--ordered", "--batch-size", 999)
    assert rows["n"].to_pylist() == expected
    kind = "deletion_vectors" if vector else "position_deletes"
    assert metrics[f"rows_removed_by_{kind}"] == len(gone)
    assert (metrics["row_groups_total"], metrics["row_groups"]) == (3, 2)
    assert live(calve, table, "--filter", "n > 189990") == [n for n in expected if n > 189_990]
    assert live(calve, table, "--filter", "n >= 69998", "--limit", 3) == [69_998, 140_000, 140_002]
    assert calve.count(table) == len(expected)


def test_position_files_overlap_and_are_loaded_once(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path / "t", [N], version=2)
    files = [table.data(range(10 * i, 10 * i + 10)) for i in range(30)]
    first = table.write_position_deletes([(file, [0, 1, 1]) for file in files])
    # This one is unsorted, has rows' contents and no ids, and names a file that is gone.
    paths = [file["file_path"] for file in files[::2]] * 2 + ["file:///compacted.parquet"]
    rows = pa.table({"file_path": paths, "pos": [9] * 15 + [1] * 15 + [5], "row": [{"n": 0}] * 31})
    table.commit([*files, first, table.parquet(rows) | {"content": first["content"]}])
    expected = [n for n in range(300) if n % 10 > 1 and n % 20 != 9]
    actual, metrics = calve.scan_with_metrics(table, "--ordered", "--threads", 3)
    assert actual["n"].to_pylist() == expected
    assert metrics["delete_files_loaded"] == 2
    assert metrics["rows_removed_by_position_deletes"] == 300 - len(expected)

    moved = table.folder.rename(tmp_path / "moved")
    assert live(calve, moved) == expected


def test_vectors_share_a_file_and_replace_positions(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [N])
    a, b, c, d = (table.data(range(i, i + 3)) for i in (0, 10, 20, 30))
    table.commit([a, b, c, d, table.write_position_deletes([(a, [0]), (c, [0])])])
    bare = table.positions(d, [0], vector=True)
    blob = path_of(bare).read_bytes()[4 : 4 + bare["content_size_in_bytes"]]
    bare |= {"content_offset": 0, "file_size_in_bytes": path_of(bare).write_bytes(blob)}
    table.commit([*table.write_deletion_vectors([(a, [1]), (b, [2])]), bare])
    assert live(calve, table) == [0, 2, 10, 11, 21, 22, 31, 32]


@pytest.mark.parametrize("vector", [True, False])
@pytest.mark.parametrize("recorded", [-1, 0, 2])
def test_a_delete_file_decides_its_own_count(
    calve: Calve, tmp_path: Path, vector: bool, recorded: int
) -> None:
    table = PlainTable(tmp_path, [N])
    file = table.data([1, 2, 3])
    table.commit([file, table.positions(file, [0], vector) | {"record_count": recorded}])
    assert live(calve, table) == [2, 3]
    assert calve.count(table) == 2


def flip_last_bitmap_byte(vector: dict[str, Any]) -> None:
    content = bytearray(path_of(vector).read_bytes())
    content[vector["content_offset"] + vector["content_size_in_bytes"] - 5] ^= 1
    path_of(vector).write_bytes(content)


@pytest.mark.parametrize(
    ("vector", "damage", "cause"),
    [
        (True, flip_last_bitmap_byte, "checksum"),
        (True, lambda file: file.update(content_offset=5), "no deletion vector"),
        (True, lambda file: file.update(content_offset=10**6), "truncated"),
        (True, lambda file: path_of(file).unlink(), "no such file"),
        (False, lambda file: path_of(file).unlink(), "no such file"),
        (False, lambda file: path_of(file).write_bytes(b"not Parquet at all"), "another format"),
    ],
)
def test_an_unreadable_delete_fails_the_scan(
    calve: Calve, tmp_path: Path, vector: bool, damage: Any, cause: str
) -> None:
    table = PlainTable(tmp_path, [N])
    files = [table.data([1, 2]) for _ in range(3)]
    deletes = table.positions(files[1], [0], vector)
    damage(deletes)
    table.commit([*files, deletes])
    for command in ("scan", "count"):
        message = calve.fails(command, table, "--threads", 2)
        assert path_of(deletes).name in message
        assert cause in message


@pytest.mark.parametrize("position", [-1, None])
def test_an_impossible_position(calve: Calve, tmp_path: Path, position: int | None) -> None:
    table = PlainTable(tmp_path, [N])
    file = table.data([1])
    deletes = table.parquet(table_of(POSITIONS, [file["file_path"]], [position]))
    table.commit([file, deletes | {"content": 1}])
    assert "null or negative" in calve.fails("scan", table)


# For each type, a value that stays and one that is deleted.
KEYS: dict[str, tuple[object, object]] = {
    "boolean": (True, False),
    "int": (-1, 0),
    "long": (1 << 32, 0),
    "float": (0.0, math.nan),
    "double": (-0.0, 0.0),
    "decimal(30,2)": (Decimal(2**64), Decimal(0)),
    "date": (date(1969, 12, 31), date(1970, 1, 1)),
    "time": (1, 0),
    "timestamptz": (1, 0),
    "timestamp_ns": (1, 0),
    "string": ("\0", ""),
    "binary": (b"\0", b""),
    "uuid": (bytes(15) + b"\1", bytes(16)),
    "fixed[4]": (b"\0\0\0\1", bytes(4)),
}


def test_keys_of_every_type_and_null(calve: Calve, tmp_path: Path) -> None:
    columns = [field(i + 3, f"k{i}", kind) for i, kind in enumerate(KEYS)]
    part = field(2, "part", "int")
    table = PlainTable(tmp_path, [N, part, *columns], ["part"])
    data, deletes = [], []
    for i, (column, (stays, goes)) in enumerate(zip(columns, KEYS.values(), strict=True)):
        for number, key in ((2 * i, goes), (2 * i + 1, None)):
            partition = {"part": number}
            rows = table_of([N, column], range(3 * number, 3 * number + 3), [stays, goes, None])
            data.append(table.parquet(rows, partition))
            deletes.append(
                as_keys(table.parquet(table_of([column], [key]), partition), column["id"])
            )
    table.commit(data)
    table.commit(deletes)
    assert live(calve, table) == [n for n in range(6 * len(KEYS)) if n % 6 not in (1, 5)]


def test_upserts(calve: Calve, tmp_path: Path) -> None:
    key, value = field(2, "key", "string"), field(3, "value", "int")
    table = PlainTable(tmp_path, [N, key, value], version=2)
    table.commit([table.data([0, 1, 2], ["a", "b", "c"], [5, 5, 5])])
    for n, name in ((3, "a"), (4, "b"), (5, "a")):
        # The delete file holds whole rows, and declares its key required.
        whole = table_of([N, key | {"required": True}, value], [n], [name], [n])
        table.commit([table.parquet(whole), as_keys(table.parquet(whole), 2)])
    actual, metrics = calve.scan_with_metrics(table, "--ordered", "--columns", "n")
    assert actual["n"].to_pylist() == [2, 4, 5]
    assert (metrics["delete_files_loaded"], metrics["rows_removed_by_equality_deletes"]) == (3, 3)
    assert live(calve, table, "--filter", "value = 5") == [2, 5]
    assert live(calve, table, "--snapshot", 2) == [1, 2, 3]
    assert live(calve, table, "--limit", 1) == [2]
    assert calve.count(table) == 3


def test_keys_of_several_columns(calve: Calve, tmp_path: Path) -> None:
    a, b = field(2, "a", "string"), field(3, "b", "string")
    table = PlainTable(tmp_path, [N, a, b])
    pairs = [
        ("ab", "c"),
        ("a", "bc"),
        ("x", None),
        (None, "x"),
        (None, None),
        ("q", "r"),
        ("q", ""),
    ]
    table.commit([table.data(range(len(pairs)), *zip(*pairs, strict=True))])
    table.commit(
        [
            as_keys(table.parquet(table_of([a, b], ["ab", "x"], ["c", None])), 2, 3),
            as_keys(table.parquet(table_of([b, a], [None], [None])), 3, 2),
            as_keys(table.parquet(table_of([b], ["r"])), 3),
        ]
    )
    assert live(calve, table) == [1, 3, 6]


def test_nested_keys(calve: Calve, tmp_path: Path) -> None:
    inner, other = field(4, "k", "int", True), field(5, "other", "int")
    whole = field(3, "w", struct(field(6, "x", "int")))
    table = PlainTable(tmp_path, [N, field(2, "s", struct(other, inner)), whole])
    nested = [{"k": 1, "other": 7}, {"k": 0, "other": 1}, None, {"k": 2}, {"k": 3}]
    table.commit([table.data(range(5), nested, [{"x": 1}] * 3 + [{"x": None}, None])])
    cut = field(2, "s", struct(inner))
    table.commit([as_keys(table.parquet(table_of([cut], [{"k": 1}, None])), 4)])
    kept = calve.scan(table, "--columns", "s.other")["s"].to_pylist()
    assert kept == [{"other": 1}, {"other": None}, {"other": None}]
    table.commit([as_keys(table.parquet(table_of([whole], [{"x": None}])), 3)])
    assert live(calve, table) == [1, 4]
    table.evolve([N, field(2, "s", struct(other))])
    table.commit([])
    assert live(calve, table) == [1, 4]


@pytest.mark.parametrize(
    ("old", "new", "values", "last"),
    [
        ("int", "long", [-1, 2, 3, 4], 3),
        ("float", "double", [0.1, 2.5, 3.5, 4.5], 3.5),
        ("decimal(5,1)", "decimal(30,1)", [Decimal(n) for n in (-1, 2, 3, 4)], Decimal(3)),
        ("date", "timestamp", [date(2000, 1, n) for n in (1, 2, 3, 4)], datetime(2000, 1, 3)),
    ],
)
def test_a_key_is_promoted_renamed_and_dropped(
    calve: Calve, tmp_path: Path, old: str, new: str, values: list[object], last: object
) -> None:
    before, after = field(2, "key", old), field(2, "renamed", new)
    table = PlainTable(tmp_path, [N, before])
    table.commit([table.data(range(4), values)])
    table.commit([as_keys(table.parquet(table_of([before], values[:1])), 2)])
    table.evolve([N, after])
    table.commit([as_keys(table.parquet(table_of([after], [last])), 2)])
    assert live(calve, table) == [1, 3]
    table.evolve([N, field(3, "renamed", new)])
    table.commit([])
    assert calve.scan(table).to_pydict() == {"n": [1, 3], "renamed": [None, None]}


def test_a_key_that_the_data_file_lacks(calve: Calve, tmp_path: Path) -> None:
    part, nothing, usual = (
        field(2, "p", "int"),
        field(3, "a", "int"),
        field(4, "b", "int", default=7),
    )
    table = PlainTable(tmp_path, [N, part, nothing, usual], ["p"])
    table.map_names(name_mapping(table.fields))
    table.commit([table.parquet(table_of([N], [p], ids=False), {"p": p}) for p in range(5)])
    cases = [(part, 0), (nothing, None), (usual, 7), (usual, None), (part, 0)]
    table.commit(
        [
            as_keys(table.parquet(table_of([key], [value], ids=False), {"p": p}), key["id"])
            for p, (key, value) in enumerate(cases)
        ]
    )
    assert live(calve, table) == [3, 4]


def test_a_delete_file_that_lacks_its_key(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [N, field(2, "key", "int")])
    table.commit([table.data([1], [None])])
    deletes = as_keys(table.parquet(table_of([N], [1])), 2)
    table.commit([deletes])
    message = calve.fails("scan", table)
    assert path_of(deletes).name in message
    assert "lacks its key" in message


def test_keys_reach_their_partition_or_all(calve: Calve, tmp_path: Path) -> None:
    key = field(3, "key", "int")
    table = PlainTable(tmp_path, [N, field(2, "p", "string"), key], ["p"])
    parts = ["a", "b", None]
    table.commit(
        [
            table.data([2 * i, 2 * i + 1], [p] * 2, [1, 2], partition={"p": p})
            for i, p in enumerate(parts)
        ]
    )
    table.commit([as_keys(table.parquet(table_of([key], [1]), {"p": p}), 3) for p in ("a", None)])
    assert live(calve, table) == [1, 2, 3, 5]
    table.spec = table.spec.model_copy(update={"spec_id": 1, "fields": ()})
    table.metadata["partition-specs"].append({"spec-id": 1, "fields": []})
    table.commit([as_keys(table.parquet(table_of([key], [2])), 3)])
    assert live(calve, table) == [2]


def test_fifty_thousand_keys_and_a_thousand_files(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [N])
    table.commit([table.data(range(first, first + 15_000)) for first in range(0, 150_000, 15_000)])
    many = [as_keys(table.data([3 * i + 1]), 1) for i in range(1000)]
    table.commit([as_keys(table.data(range(0, 150_000, 3), row_group_size=9000), 1), *many])
    rows, metrics = calve.scan_with_metrics(table, "--ordered", "--memory-limit", "16MiB")
    assert rows["n"].to_pylist() == [n for n in range(150_000) if n % 3 > (n < 3000)]
    assert metrics["delete_files_loaded"] == 1001
    assert metrics["rows_removed_by_equality_deletes"] == 51_000
    assert metrics["peak_memory"] <= 16 << 20


def test_keys_that_fit_for_each_file_but_not_together(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [N])
    firsts = range(0, 400_000, 10_000)

    def bounded(values: Any) -> dict[str, Any]:
        low, high = (value.to_bytes(8, "little") for value in (values[0], values[-1]))
        metrics = {"lower_bounds": {1: low}, "upper_bounds": {1: high}, "null_value_counts": {1: 0}}
        return table.parquet(table_of([N], values)) | metrics

    table.commit([bounded([first, first + 9_999]) for first in firsts])
    table.commit([as_keys(bounded(range(first, first + 9_999)), 1) for first in firsts])
    rows = calve.scan(table, "--ordered", "--threads", 2, "--memory-limit", "8MiB")
    assert rows["n"].to_pylist() == [first + 9_999 for first in firsts]


def test_deletes_under_a_memory_limit(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [N, field(2, "p", "int")], ["p"])
    parts = range(8)
    numbers = [-1, 0, 29_999, 30_000]
    table.commit([table.parquet(table_of([N], numbers), {"p": p}) for _ in range(3) for p in parts])
    keys = table_of([N], range(30_000))
    table.commit([as_keys(table.parquet(keys, {"p": p}), 1) for p in parts])

    def scan(limit: str) -> dict[str, Any]:
        options = ("--ordered", "--threads", 4, "--memory-limit", limit)
        rows, metrics = calve.scan_with_metrics(table, *options)
        assert rows["n"].to_pylist() == [-1, 30_000] * 24
        return metrics

    assert scan("256MiB")["delete_files_loaded"] == 8
    tight = scan("4MiB")
    assert tight["delete_files_loaded"] <= 16
    assert tight["peak_memory"] <= 4 << 20
    assert scan("1MiB")["delete_bytes_spilled"] > 0
