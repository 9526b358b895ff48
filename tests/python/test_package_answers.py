"""Counts, extremes and Polars' dates read only the files that they need."""

import operator
from datetime import date

import polars as pl
import pytest
from polars import col

import calve
from tests.e2e.support.hours import FILES, ROWS_A_FILE, Hours, time_of

ROWS = FILES * ROWS_A_FILE
DAY = date(2024, 12, 31)


@pytest.fixture(scope="module")
def hours(tmp_path_factory):
    return calve.open(Hours(tmp_path_factory.mktemp("hours")).latest)


def test_an_extreme_opens_one_file(hours):
    scan = hours.scan(["id"], "ts::date = '2024-12-31'")
    assert (scan.min("ts"), scan.metrics["files"]) == (time_of(96), 1)
    assert (scan.max("id"), scan.metrics["files"]) == (191, 1)
    assert (hours.min("id"), hours.max("ts")) == (0, time_of(ROWS - 1))
    assert hours.scan(filter="id < 0").max("id") is None
    assert hours.scan(limit=10).max("id") == 9
    unpruned = hours.scan(prune=False)
    assert (unpruned.max("id"), unpruned.metrics["files"]) == (ROWS - 1, FILES)


def test_the_extremes_of_a_sorted_scan_are_of_its_rows(hours, edges):
    newest = hours.scan(["ts"], order_by="ts desc", limit=10)
    assert (newest.min("id"), newest.max("ts")) == (ROWS - 10, time_of(ROWS - 1))
    assert hours.scan(filter="id < 0", order_by="ts", limit=10).max("id") is None
    whole = edges.scan(order_by="n", limit=10_000)
    for name in ("at.x", '"at"."x"', "s", "d", "u"):
        assert str((whole.min(name), whole.max(name))) == str((edges.min(name), edges.max(name)))
    with pytest.raises(calve.InvalidError, match="cannot be compared"):
        whole.max("at")


def test_extremes_are_polars_own(edges):
    whole = pl.DataFrame(edges.scan().to_arrow())
    for name in ("i", "l", "m", "s", "bytes", "b", "time"):
        assert (edges.min(name), edges.max(name)) == (whole[name].min(), whole[name].max())
    assert edges.max("at.x") == whole["at.x"].max()
    with pytest.raises(calve.InvalidError, match="cannot be compared"):
        edges.max("at")
    with pytest.raises(calve.InvalidError, match="nowhere"):
        edges.min("nowhere")


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_the_length_of_a_frame_opens_only_files_at_a_boundary(hours, engine):
    scan = hours.scan()
    frame = scan.to_polars()
    assert frame.select(pl.len()).collect(engine=engine).item() == ROWS
    assert scan.metrics["manifests_read"] == 0
    for test, rows, files in (
        (col("ts").dt.date() == DAY, 96, 0),
        (col("ts") >= time_of(118), ROWS - 118, 1),
        ((col("ts").dt.year() == 2024) & (col("id") % 2 == 0), 96, 48),
    ):
        assert frame.filter(test).select(pl.len()).collect(engine=engine).item() == rows
        assert scan.metrics["files"] == files
    both = frame.filter(col("id") < 6).select(pl.len(), col("id").sum())
    assert both.collect(engine=engine).row(0) == (6, 15)
    few = frame.filter(col("id") < 6)
    shared = [few.select(pl.len()), few.select(col("id").sum())]
    for order in (1, -1):
        frames = pl.collect_all(shared[::order], engine=engine)
        assert [one.item() for one in frames[::order]] == [6, 15]
    limited = hours.scan(limit=10).to_polars().filter(col("id") > 5).select(pl.len())
    assert limited.collect(engine=engine).item() == 4


def test_dates_and_years_keep_the_rows_that_polars_keeps(edges):
    whole = pl.DataFrame(edges.scan().to_arrow())
    epoch, eve = date(1970, 1, 1), date(1969, 12, 31)
    for name in ("ts", "tz", "ns"):
        day, year = col(name).dt.date(), col(name).dt.year()
        tests = [day.is_in([eve, epoch]), year.is_in([1969, 1971]), col(name).cast(pl.Date) == eve]
        tests += [day.is_between(eve, epoch, closed) for closed in ("both", "left", "none")]
        for compare in (getattr(operator, op) for op in ("eq", "ne", "lt", "le", "gt", "ge")):
            tests += [compare(day, epoch), ~compare(pl.lit(1969), year)]
        for test in tests:
            kept = edges.scan(["n"], test, timezone="Asia/Tokyo").to_arrow()["n"].to_pylist()
            assert kept == whole.filter(test)["n"].to_list(), str(test)
