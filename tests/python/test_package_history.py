"""Changes and checks, against two full scans and against the program."""

import shutil
from collections import Counter

import polars as pl
import pyarrow as pa
import pytest
from pyiceberg.expressions import EqualTo

import calve
from tests.e2e.support.rest import newest_metadata
from tests.e2e.support.rows import assert_same_rows
from tests.e2e.support.trips import SCHEMA, rows
from tests.python.support.tables import write_numbers
from tools.tables.crafted import CraftedTable


def marked(changes):
    return Counter((row["_change_type"], row["id"]) for row in changes.to_pylist())


@pytest.mark.parametrize(("start", "end"), [(1, None), (1, 3), (4, 2), (2, "main"), (4, 4)])
def test_changes_are_the_difference_of_two_scans(trips, start, end):
    changes = trips.changes(start, end, columns="id")
    ends = changes.from_snapshot_id, changes.to_snapshot_id
    assert ends == (start, end if isinstance(end, int) else 4)
    old, new = (set(trips.scan(snapshot_id=n).to_arrow()["id"].to_pylist()) for n in ends)
    expected = Counter([("insert", n) for n in new - old] + [("delete", n) for n in old - new])
    assert changes.schema.names == ["id", "_change_type"]
    assert marked(changes.to_arrow()) == marked(pa.table(changes)) == expected
    assert changes.count() == changes.metrics["rows"] == expected.total()


def test_changes_by_key(tmp_path):
    crafted = CraftedTable(tmp_path / "t", SCHEMA)
    first = crafted.write_data(rows(range(3), "Oslo"))
    crafted.commit([first])
    moved = [crafted.write_position_deletes([(first, [1])]), crafted.write_data(rows([1], "Lima"))]
    changes = calve.open(crafted.commit(moved)).changes(
        1, key="id", columns=["city"], change_column="how", spill_directory=tmp_path
    )
    assert changes.to_arrow().to_pydict() == {
        "city": ["Oslo", "Lima"],
        "how": ["update_before", "update_after"],
    }


def test_changes_are_lazy_and_go_to_engines(gate):
    changes = calve.open(gate.location, **gate.options).changes(3, filter=EqualTo("city", "Lima"))
    assert len(gate.targets) == 1
    query = changes.to_polars().filter(pl.col("id") > 130).select("_change_type")
    assert query.collect().rows() == [("delete",)]
    assert sorted(changes.to_duckdb().select("id").fetchall()) == [(130,), (131,)]


def test_changes_from_a_snapshot_that_is_gone(trips):
    with pytest.raises(calve.InvalidError, match="99"):
        trips.changes(99)


def test_check_gives_the_programs_findings(trips, program):
    report = trips.check(threads=1)
    assert_same_rows(report.findings, program.arrow("check", trips.metadata_location))
    assert (bool(report), report.verdict, report.faults) == (True, "healthy", [])
    assert report.metrics["requests"] > 6


def test_advice_leaves_a_table_whole(tmp_path):
    report = calve.open(write_numbers(tmp_path, 30, 1)).check()
    assert (bool(report), report.verdict, report.faults) == (True, "whole", [])
    assert "small_files" in {one["kind"] for one in report.advice}


@pytest.mark.filterwarnings("ignore::calve.CalveWarning")
def test_check_lists_every_fault_and_does_not_raise(trips_file, tmp_path):
    copy = shutil.copytree(trips_file.parents[1], tmp_path / "copy")
    table = calve.open(newest_metadata(copy))
    lost = {task.uri for task in table.scan(filter="id >= 400").tasks()}
    for uri in lost:
        (copy / "data" / uri.rpartition("/")[2]).unlink()
    report = table.check()
    assert (bool(report), report.verdict) == (False, "damaged")
    assert {one["file"]: one["kind"] for one in report.faults} == dict.fromkeys(lost, "missing")
    assert table.check(snapshot_id=2)
