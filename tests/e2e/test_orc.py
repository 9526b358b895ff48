"""ORC data and delete files."""

import random
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import orc

from tests.e2e.support.plain_table import PlainTable, as_keys, path_of
from tests.e2e.support.program import Calve
from tests.e2e.support.samples import FIELDS, FILTERS, ROWS, assert_same_files, sample_rows
from tests.e2e.support.schemas import field, stored, table_of

N = field(1, "n", "long")
STRIDES = {"row_index_stride": 96}
LAYOUTS: dict[str, dict[str, Any]] = {
    "direct": {},
    "stripes": {"compression": "snappy", "stripe_size": 1024, "batch_size": 700},
    "dictionary": STRIDES | {"compression": "zstd", "dictionary_key_size_threshold": 1.0},
    "old": STRIDES | {"compression": "zlib", "file_version": "0.11"},
    "lz4": STRIDES | {"compression": "lz4"},
}
GONE = sorted({*range(0, ROWS, 7), *range(1250, 2100)})


@pytest.fixture(scope="module")
def layouts(tmp_path_factory: pytest.TempPathFactory) -> PlainTable:
    """A file for each layout. Snapshot 2 adds deletes."""
    rows = sample_rows()
    # ORC has neither type: Iceberg keeps a time as a long, and a uuid as binary.
    for i, column in enumerate(rows.schema):
        if kind := {pa.time64("us"): pa.int64(), pa.uuid(): pa.binary(16)}.get(column.type):
            rows = rows.set_column(i, column.with_type(kind), rows[i].cast(kind))
    table = PlainTable(tmp_path_factory.mktemp("layouts"), FIELDS)
    files = {name: table.orc(rows, **options) for name, options in LAYOUTS.items()}
    assert orc.ORCFile(path_of(files["stripes"])).nstripes > 3
    table.commit(list(files.values()))
    table.commit([table.positions(file, GONE, vector=True) for file in files.values()])
    return table


@pytest.mark.parametrize("text", [None, *FILTERS])
@pytest.mark.parametrize("deletes", [False, True])
def test_rows_are_those_written(
    calve: Calve, layouts: PlainTable, deletes: bool, text: str | None
) -> None:
    rows = sample_rows()
    options = ["--snapshot", 2, "--batch-size", 331] if deletes else ["--snapshot", 1]
    if deletes:
        rows = rows.filter(pc.invert(pc.is_in(rows["n"], pa.array(GONE))))
    if text:
        options += ["--filter", text]
        wanted = rows.select(["n", "dice", "deep"]).filter(FILTERS[text])["n"]
        rows = rows.filter(pc.is_in(rows["n"], wanted))
    assert_same_files(calve.scan(layouts, "--ordered", *options), dict.fromkeys(LAYOUTS, rows))


def test_splits_give_each_stripe_once(calve: Calve, layouts: PlainTable) -> None:
    tasks = calve.run("plan", layouts, "--columns", "n,_pos", "--split-size", 30_000).stdout
    assert tasks.count(b"\n") > len(LAYOUTS)
    live = sorted(set(range(ROWS)) - set(GONE)) * len(LAYOUTS)
    assert calve.arrow("run", "--ordered", stdin=tasks).to_pydict() == {"n": live, "_pos": live}
    assert calve.count(layouts) == len(live)


def test_times_and_narrow_numbers(calve: Calve, tmp_path: Path) -> None:
    moments = [datetime(1, 1, 3), datetime(1969, 12, 31, 23, 59, 58, 500000), datetime.max]
    zoned = [moment.replace(tzinfo=UTC) for moment in moments]
    cases = [
        ("timestamp", pa.timestamp("us"), moments),
        ("timestamptz", pa.timestamp("us", "UTC"), zoned),
        ("int", pa.int8(), [-128, None, 127]),
        ("long", pa.int16(), [-32768, None, 32767]),
        ("decimal(38,2)", pa.decimal128(4, 2), [Decimal("-5.00"), None, Decimal("0.10")]),
    ]
    fields = [field(i + 1, f"c{i}", case[0]) for i, case in enumerate(cases)]
    schema = pa.schema(stored(i + 1, f"c{i}", case[1]) for i, case in enumerate(cases))
    table = PlainTable(tmp_path, fields)
    table.commit([table.orc(pa.table([case[2] for case in cases], schema))])
    expected = table_of(fields, *(case[2] for case in cases))
    assert calve.with_env(TZ="America/Lima").scan(table).to_pylist() == expected.to_pylist()
    assert calve.scan(table, "--filter", "c0 > '9999-01-01' and c4 = 0.1").equals(expected[2:])


def test_statistics_and_columns_save_reading(calve: Calve, tmp_path: Path) -> None:
    rng = random.Random(1)
    table = PlainTable(tmp_path, [N, field(2, "blob", "binary")])
    rows = table_of(table.fields, range(45_000), [rng.randbytes(100) for _ in range(45_000)])
    file = table.orc(rows, stripe_size=1 << 20, batch_size=15_000, row_index_stride=1000)
    table.commit([file])
    found, metrics = calve.scan_with_metrics(table, "--filter", "n between 20500 and 20502")
    assert found.equals(rows[20_500:20_503])
    assert (metrics["row_groups_total"], metrics["row_groups_pruned_by_statistics"]) == (3, 2)
    assert metrics["rows_pruned_by_page_index"] == 14_000
    assert metrics["rows_scanned"] == 1000
    assert metrics["bytes"] < 0.4 * file["file_size_in_bytes"]
    found, metrics = calve.scan_with_metrics(table, "--columns", "n", "--ordered")
    assert found["n"].equals(rows["n"])
    assert metrics["bytes"] < 0.1 * file["file_size_in_bytes"]


def test_delete_files_and_wrong_sizes(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [N])
    rows = table_of([N], range(5))
    files = [table.orc(rows) | {"file_size_in_bytes": size} for size in (0, 1, 10**9)]
    table.commit([*files, table.orc(rows[:0])])
    columns = [field(2147483546, "file_path", "string"), field(2147483545, "pos", "long")]
    positions = table.orc(table_of(columns, [files[0]["file_path"]] * 2, [0, 4])) | {"content": 1}
    table.commit([positions, as_keys(table.orc(rows[2:3]), 1)])
    assert calve.scan(table, "--ordered")["n"].to_pylist() == [1, 3, *[0, 1, 3, 4] * 2]


@pytest.mark.parametrize(
    ("kind", "damage", "cause"),
    [
        ("int", lambda content: content, "cannot be read as the table's int"),
        ("long", lambda content: content[:-9], "truncated"),
        ("long", lambda content: b"", "empty"),
    ],
)
def test_a_bad_file_is_named(
    calve: Calve, tmp_path: Path, kind: str, damage: Any, cause: str
) -> None:
    table = PlainTable(tmp_path, [field(1, "n", kind)])
    file = table.orc(table_of([N], range(100)))
    path_of(file).write_bytes(damage(path_of(file).read_bytes()))
    table.commit([file])
    message = calve.fails("scan", table)
    assert path_of(file).name in message
    assert cause in message
