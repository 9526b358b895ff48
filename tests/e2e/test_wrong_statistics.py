"""Manifests whose bounds and null counts are not those of their files."""

from datetime import datetime, time, timedelta
from pathlib import Path

import pyarrow as pa
import pytest

from tests.e2e.support.avro_files import rewriting
from tests.e2e.support.findings import check, kinds_in, only
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import field, stored, struct, table_of
from tools.tables.avro import Record

N = field(1, "n", "long")
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def bounded(file: Record, field_id: int, lower: int, upper: int) -> Record:
    low, high = (value.to_bytes(8, "little", signed=True) for value in (lower, upper))
    return file | {
        "lower_bounds": {field_id: low},
        "upper_bounds": {field_id: high},
        "null_value_counts": {field_id: 0},
    }


def since_1970(moment: datetime, unit: str) -> int:
    return (moment - datetime(1970, 1, 1)) // timedelta(seconds=1) * PER_SECOND[unit]


def matching(calve: Calve, table: PlainTable, where: str) -> list[int]:
    """The rows by a scan, by tasks, by a shard and in SQL, which must agree, as must a count."""
    found = sorted(calve.scan(table, "--filter", where, "--columns=n")["n"].to_pylist())
    options = (table, "--filter", where, "--columns=n")
    for plan in (calve.run("plan", *options).stdout, calve.shard(*options, "--planning=lazy")):
        assert sorted(calve.arrow("run", "-", stdin=plan)["n"].to_pylist()) == found
    query = f"select n from t where {where} order by n"
    assert calve.arrow("sql", query, f"--table=t={table}")["n"].to_pylist() == found
    return found


@pytest.mark.parametrize(
    ("kind", "unit", "year"),
    [
        *(("timestamp", "ms", year) for year in (2024, 1955, 9999, 1)),
        *(("timestamp", "ns", year) for year in (2024, 1955, 1975)),
        ("timestamp", "s", 2024),
        ("timestamptz", "ms", 2024),
        ("timestamp_ns", "us", 2024),
        ("timestamp_ns", "ms", 1955),
    ],
)
def test_bounds_in_another_unit(calve: Calve, tmp_path: Path, kind: str, unit: str, year: int):
    table = PlainTable(tmp_path, [N, field(2, "ts", kind)])
    days = [datetime(year, 1, day) for day in (2, 3, 4)]
    limits = (since_1970(day, unit) for day in (days[0], days[-1]))
    table.commit([bounded(table.data(range(3), days), 2, *limits)])
    for where, expected in {
        f"ts >= '{days[1]}'": [1, 2],
        f"ts < '{days[1]}'": [0],
        f"ts = '{days[2]}'": [2],
        "ts < '2000-01-01'": [0, 1, 2] if year < 2000 else [],
        "ts > '1960-01-01'": [0, 1, 2] if year > 1960 else [],
    }.items():
        assert matching(calve, table, where) == expected, where
        assert calve.count(table, "--filter", where) == len(expected), where
    assert only(check(calve, table), "wrong_bounds")["severity"] == "advice"


def test_time_of_day_bounds_in_milliseconds(calve: Calve, tmp_path: Path):
    table = PlainTable(tmp_path, [N, field(2, "t", "time")])
    rows = pa.table(
        [[0, 1], [time(9), time(17)]],
        pa.schema([stored(1, "n", pa.int64()), stored(2, "t", pa.time32("ms"))]),
    )
    table.commit([bounded(table.parquet(rows), 2, 9 * 3600_000, 17 * 3600_000)])
    assert matching(calve, table, "t > '12:00:00'") == [1]
    assert calve.count(table, "--filter", "t < '12:00:00'") == 1


def test_orc_nanoseconds_bounded_in_microseconds(calve: Calve, tmp_path: Path):
    fields = [N, field(2, "ts", "timestamp_ns")]
    table = PlainTable(tmp_path, fields)
    days = [datetime(1985, 1, 1), datetime(2021, 1, 1)]
    file = table.orc(table_of(fields, [0, 1], days))
    table.commit([bounded(file, 2, *(since_1970(day, "us") for day in days))])
    assert matching(calve, table, "ts > '2000-01-01'") == [1]
    assert "ts" in only(check(calve, table), "wrong_bounds")["message"]


def test_equality_deletes_reach_past_bounds_in_another_unit(calve: Calve, tmp_path: Path):
    key = field(2, "ts", "timestamp")
    table = PlainTable(tmp_path, [N, key])
    days = [datetime(2024, 1, 1), datetime(2024, 1, 2)]
    table.commit([bounded(table.data([0, 1], days), 2, *(since_1970(day, "ms") for day in days))])
    keys = bounded(table.parquet(table_of([key], days[:1])), 2, *[since_1970(days[0], "us")] * 2)
    table.commit([keys | {"content": 2, "equality_ids": [2]}])
    assert matching(calve, table, "n >= 0") == [1]


@pytest.mark.parametrize("unit", ["ms", "ns"])
def test_a_partition_summary_in_another_unit(calve: Calve, tmp_path: Path, unit: str):
    table = PlainTable(tmp_path, [N, field(2, "ts", "timestamp")], ["ts"])
    day = datetime(2024, 1, 2)
    table.commit([table.data([0], [day], partition={"ts": since_1970(day, "us")})])
    bound = since_1970(day, unit).to_bytes(8, "little")
    with rewriting(table.metadata["snapshots"][-1]["manifest-list"]) as listed:
        summary = {"contains_null": False, "lower_bound": bound, "upper_bound": bound}
        listed.records[0]["partitions"] = [summary]
    assert matching(calve, table, f"ts = '{day}'") == [0]
    assert calve.count(table, "--filter", f"ts != '{day}'") == 0


def test_an_upper_bound_cut_to_the_millisecond(calve: Calve, tmp_path: Path):
    table = PlainTable(tmp_path, [N, field(2, "ts", "timestamp")])
    start = datetime(2021, 8, 9)
    file = table.data([0, 1], [start, start + timedelta(microseconds=999)])
    table.commit([bounded(file, 2, *[since_1970(start, "us")] * 2)])
    for where, expected in {f"ts > '{start}'": [1], f"ts <= '{start}'": [0]}.items():
        assert matching(calve, table, where) == expected
        assert calve.count(table, "--filter", where) == 1
    metrics = calve.scan_with_metrics(table, "--filter", "ts >= '2021-08-09 00:00:00.001'")[1]
    assert metrics["files_planned"] == 0


@pytest.mark.parametrize("years", [(1985, 1990), (2024, 9999), (1, 2024), (1950, 1990)])
def test_sensible_bounds_still_prune_and_prove(calve: Calve, tmp_path: Path, years):
    table = PlainTable(tmp_path, [N, field(2, "ts", "timestamp")])
    days = [datetime(year, 1, 2) for year in years]
    table.commit([bounded(table.data([0, 1], days), 2, *(since_1970(day, "us") for day in days))])
    assert "wrong_bounds" not in kinds_in(check(calve, table))
    for path in (tmp_path / "data").iterdir():
        path.unlink()
    assert calve.scan(table, "--filter", f"ts < '{days[0]}'").num_rows == 0
    assert calve.count(table, "--filter", f"ts >= '{days[0]}'") == 2


@pytest.mark.parametrize("kind", ["parquet", "orc", "without statistics"])
def test_an_open_file_overrules_its_manifest(calve: Calve, tmp_path: Path, kind: str):
    fields = [N, field(2, "s", struct(field(3, "x", "long")))]
    table = PlainTable(tmp_path, fields)
    rows = table_of(fields, range(4), [{"x": x} for x in (1, 5, 100, None)])
    write = table.orc if kind == "orc" else table.parquet
    options = {"write_statistics": False} if kind == "without statistics" else {}
    table.commit([bounded(write(rows, **options), 3, 1, 5)])
    assert matching(calve, table, "s.x < 10") == [0, 1]
    assert matching(calve, table, "s.x is not null") == [0, 1, 2]
    assert matching(calve, table, "s.x in (5, 100)") == [1, 2]
    assert matching(calve, table, "s.x = 1 or s.x > 50") == [0, 2]
    assert calve.scan(table, "--filter", "s.x < 10", "--limit=3").num_rows == 2
    if kind != "without statistics":
        message = only(check(calve, table, status=1), "wrong_bounds")["message"]
        assert message == "its manifest bounds s.x by 1 and 5, but its footer by 1 and 100"


def test_a_column_that_the_footer_settles_is_not_fetched(calve: Calve, tmp_path: Path):
    table = PlainTable(tmp_path, [N, field(2, "x", "long")])
    file = table.data([7] * 200_000, range(200_000), compression="none")
    table.commit([bounded(file, 2, 0, 199_999)])
    rows, metrics = calve.scan_with_metrics(table, "--columns=n", "--filter", "x >= 0")
    assert rows.num_rows == 200_000
    assert metrics["bytes"] < file["file_size_in_bytes"] / 10


def test_cut_strings_are_no_wrong_bounds(calve: Calve, tmp_path: Path):
    table = PlainTable(tmp_path, [field(1, "s", "string")])
    file = table.data(["a" * 40, "b" * 40])
    table.commit([file | {"lower_bounds": {1: b"a" * 16}, "upper_bounds": {1: b"b" * 15 + b"c"}}])
    assert "wrong_bounds" not in kinds_in(check(calve, table))
    table.commit([table.data(["a", "z"]) | {"lower_bounds": {1: b"a"}, "upper_bounds": {1: b"yy"}}])
    only(check(calve, table, status=1), "wrong_bounds")


def test_null_counts_of_a_writer_that_counted_nothing(calve: Calve, tmp_path: Path):
    table = PlainTable(tmp_path, [N, field(2, "x", "double")])
    zeros = {name: {2: 0} for name in ("value_counts", "null_value_counts", "nan_value_counts")}
    table.commit([table.data([0, 1], [None, float("nan")]) | zeros | {"record_count": 0}])
    assert matching(calve, table, "x is null") == [0]
    assert calve.count(table, "--filter", "x is nan") == 1
