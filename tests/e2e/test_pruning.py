"""What a Parquet file's statistics, bloom filters and page index save, and what they must not."""

import math
import random
import struct as binary
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import pyarrow as pa
import pytest

from tests.e2e.support.footer import edit_footer
from tests.e2e.support.plain_table import PlainTable, path_of
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import field, stored, struct, table_of

N = field(1, "n", "long")


def scan(calve: Calve, table: PlainTable, text: str, *more: object) -> tuple[list[int], Any]:
    rows, metrics = calve.scan_with_metrics(table, "--ordered", "--filter", text, *more)
    return rows["n"].to_pylist(), metrics


def days(*numbers: int) -> list[date]:
    return [date(1969, 12, number) for number in numbers]


# The table's type, the stored type, six rising values, and a literal for the fourth.
RISING: list[tuple[str, pa.DataType, list[Any], str]] = [
    ("int", pa.int8(), [-128, -9, -2, -1, 1, 127], "-1"),
    ("long", pa.int32(), [-(2**31), -9, -2, -1, 1, 2**31 - 1], "-1"),
    ("long", pa.uint32(), [0, 1, 2, 2**31, 2**31 + 1, 2**32 - 1], "2147483648"),
    ("double", pa.float32(), [-9, -8, -1, -0.5, 1, 2], "-0.5"),
    ("decimal(20,2)", pa.decimal128(5, 2), [Decimal(n) for n in (-9, -8, -6, -5, 1, 2)], "-5"),
    ("decimal(38,0)", pa.decimal128(38), [Decimal(n) for n in (-(10**30), -8, -1, 0, 1, 9)], "0"),
    ("date", pa.date32(), days(1, 2, 3, 4, 5, 6), "'1969-12-04'"),
    ("timestamp", pa.date32(), days(1, 2, 3, 4, 5, 6), "'1969-12-04 00:00:00'"),
    ("timestamp", pa.timestamp("ms"), [datetime(1969, 1, n) for n in range(1, 7)], "'1969-01-04'"),
    ("timestamp", pa.timestamp("ns"), [-9000, -8000, -1, 999, 1000, 9000], "'1970-01-01'"),
    ("time", pa.time32("ms"), [0, 1, 2, 1000, 1001, 1002], "'00:00:01'"),
    ("string", pa.string(), ["", "a", "z", "é", "éa", "🦭"], "'é'"),
    ("binary", pa.binary(), [b"", b"\0", b"\x7f", b"\x80", b"\x81", b"\xff"], "X'80'"),
    (
        "uuid",
        pa.binary(16),
        [bytes([n]) + bytes(15) for n in (0, 1, 0x7F, 0x80, 0x81, 0xFF)],
        f"UUID '{UUID(int=1 << 127)}'",
    ),
]


def test_statistics_of_every_type(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [N, *(field(i + 2, f"c{i}", c[0]) for i, c in enumerate(RISING))])
    rows = table_of([N], range(6))
    for i, (_, kind, values, _) in enumerate(RISING):
        rows = rows.append_column(stored(i + 2, f"c{i}", kind), pa.array(values, kind))
    table.commit(
        [
            table.parquet(rows, row_group_size=2, store_decimal_as_integer=True),
            table.parquet(rows, max_rows_per_page=2, write_page_index=True),
            table.parquet(rows, row_group_size=2, write_statistics=False, use_dictionary=False),
        ]
    )
    for i, (*case, literal) in enumerate(RISING):
        found, metrics = scan(calve, table, f"c{i} = {literal}")
        assert found == [3, 3, 3], case
        assert metrics["row_groups_pruned_by_statistics"] == 2, case
        assert metrics["rows_pruned_by_page_index"] == 4, case
        assert metrics["rows_scanned"] == 2 + 2 + 6, case
    found, metrics = scan(calve, table, "c0 = -1", "--no-prune")
    assert (found, metrics["rows_scanned"], metrics["rows_removed_by_filter"]) == ([3] * 3, 18, 15)


@pytest.mark.parametrize(
    "layout", [{"row_group_size": 2}, {"max_rows_per_page": 2, "write_page_index": True}]
)
def test_limits_say_nothing_of_nan_null_or_the_sign_of_zero(
    calve: Calve, tmp_path: Path, layout: dict[str, Any]
) -> None:
    inside = field(3, "s", struct(field(4, "must", "int", True)))
    table = PlainTable(tmp_path, [N, field(2, "x", "double"), inside, field(5, "text", "string")])
    x = [3.0, math.nan, None, 5.0, None, None, -0.0, -0.0, 0.0, 0.0]
    nested = [{"must": 1}] * 3 + [None] * 3 + [{"must": 2}] * 4
    text = ["a"] * 8 + ["x" * 5000 + "a", "x" * 5000 + "b"]
    table.commit([table.data(range(10), x, nested, text, **layout)])
    for condition, expected in {
        "x is nan": [1],
        "x <> 3": [1, 3, 6, 7, 8, 9],
        "x >= 3": [0, 3],
        "x = 0": [6, 7, 8, 9],
        "x is null": [2, 4, 5],
        "s.must is null": [3, 4, 5],
        "s.must = 1": [0, 1, 2],
        "text like 'xx%'": [8, 9],
    }.items():
        assert scan(calve, table, condition)[0] == expected, condition
    assert scan(calve, table, "x is not null")[1]["rows_scanned"] == 8


def test_an_unsigned_value_that_does_not_fit_is_never_pruned(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [N])
    table.commit([table.parquet(pa.table([[1, 2**63]], pa.schema([stored(1, "n", pa.uint64())])))])
    assert "does not fit" in calve.fails("scan", table, "--filter", "n > 0")


@pytest.mark.parametrize("with_length", [True, False])
def test_bloom_filters(calve: Calve, tmp_path: Path, with_length: bool) -> None:
    # The stored type, the table's, a number as a value, as its plain bytes and as a literal.
    cases: list[tuple[str, str, Any, Any, Any]] = [
        ("long", "long", int, binary.Struct("<q").pack, str),
        ("int", "long", int, binary.Struct("<i").pack, str),
        ("float", "double", float, binary.Struct("<f").pack, str),
        ("double", "double", float, binary.Struct("<d").pack, str),
        ("string", "string", str, lambda n: str(n).encode(), "'{}'".format),
        ("decimal(9,0)", "decimal(30,0)", Decimal, lambda n: n.to_bytes(4, signed=True), str),
    ]
    numbers = [n for group in range(4) for n in range(group - 40, 40, 5)]
    size = len(numbers) // 4
    old, new = ([field(i + 2, f"c{i}", c[age]) for i, c in enumerate(cases)] for age in (0, 1))
    table = PlainTable(tmp_path, [N, *old])
    columns = [[c[2](n) for n in numbers] for c in cases]
    columns[3][numbers.index(0)] = -0.0
    file = table.data(numbers, *columns, row_group_size=size, write_statistics=False)
    with edit_footer(file) as footer:
        for group in range(4):
            for i, case in enumerate(cases):
                part = slice(group * size, (group + 1) * size)
                plain = map(case[3], (columns[i] if i == 3 else numbers)[part])
                footer.add_bloom_filter(group, i + 1, plain, with_length)
    table.evolve([N, *new])
    table.commit([file])
    for text, expected, pruned in [
        *((f"c{i} = {case[4](-13)}", [-13], 3) for i, case in enumerate(cases)),
        ("c0 in (4, 5, 6)", [5, 6], 2),
        ("c0 = 4 or c1 = 9", [], 4),
        ("c0 = 5 and c4 = '6'", [], 4),
        ("c0 = 4 or n = 7", [7], 0),
        ("c3 = 0", [0], 0),
    ]:
        found, metrics = scan(calve, table, text)
        assert (found, metrics["row_groups_pruned_by_bloom_filter"]) == (expected, pruned), text
    assert calve.count(table, "--filter", "c0 <> 4") == len(numbers)


def test_bytes_fetched(calve: Calve, tmp_path: Path) -> None:
    rng = random.Random(1)
    rows = 40_000
    table = PlainTable(tmp_path, [N, field(2, "key", "long"), field(3, "blob", "binary")])
    # Only the second row group holds key 501, but both span it.
    keys = [501 if n == 39_000 else 2 * (n % 500) for n in range(rows)]
    blobs = [rng.randbytes(100) for _ in range(rows)]
    layout = {"row_group_size": rows // 2, "max_rows_per_page": 500, "use_dictionary": ["key"]}
    plain = table.data(range(rows), keys, blobs, **layout)
    table.commit([plain])
    size = plain["file_size_in_bytes"]

    def share_fetched(text: str, expected: list[int], *more: object) -> float:
        found, metrics = calve.scan_with_metrics(table, "--ordered", "--filter", text, *more)
        assert found["n"].to_pylist() == expected
        if "blob" in found.column_names:
            assert found["blob"].to_pylist() == [blobs[n] for n in expected]
        return float(metrics["bytes"] / size)

    assert 1 <= share_fetched("n >= 0", list(range(rows))) < 1.05
    assert share_fetched("n >= 0", list(range(rows)), "--columns", "n") < 0.1
    assert share_fetched("n between 700 and 702", [700, 701, 702]) < 0.55
    assert share_fetched("key = 503", []) < 0.1
    assert share_fetched("key = 501", [39_000], "--batch-size", 777) < 0.6
    assert share_fetched("key = 998", list(range(499, rows, 500)), "--batch-size", 300) < 1.1

    table.manifests.clear()
    table.commit([table.data(range(rows), keys, blobs, write_page_index=True, **layout)])
    assert share_fetched("n between 700 and 702 or n = 39999", [700, 701, 702, 39_999]) < 0.1


def test_count_opens_only_what_it_must(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [N, field(2, "p", "int")], ["p"])
    files = [table.data(range(10), [p] * 10, partition={"p": p}) for p in range(3)]
    table.commit([*files, table.positions(files[2], [0, 1], vector=True)])
    path_of(files[0]).unlink()
    assert calve.count(table) == 28
    assert calve.count(table, "--filter", "p < 2") == 20
    assert calve.count(table, "--filter", "p = 0 or n > 6") == 16
    assert calve.count(table, "--limit", 13) == 13
    assert path_of(files[0]).name in calve.fails("count", table, "--filter", "n > 6")


def test_wrong_record_counts(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [N])
    table.commit([table.data(range(rows)) | {"record_count": 5} for rows in (2, 3)])
    assert calve.scan(table).num_rows == 5
    by_footer = ("--set", "read.record-counts=footer")
    assert calve.count(table, *by_footer) == calve.scan(table, *by_footer).num_rows == 5
