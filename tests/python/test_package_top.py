"""A scan with order_by gives its first rows in that order."""

import polars as pl
import pyarrow as pa
import pytest
from pyiceberg.schema import Schema
from pyiceberg.types import ListType, LongType, NestedField

import calve
from tools.tables.crafted import CraftedTable

ODD = 'a, "b" desc'


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Ten files of ten rising ids. The odd column is `id % 3`, but null in the last row."""
    kinds = {"id": LongType(), ODD: LongType(), "tags": ListType(9, LongType(), False)}
    schema = Schema(*(NestedField(n, *kind) for n, kind in enumerate(kinds.items(), 1)))
    made = CraftedTable(tmp_path_factory.mktemp("top"), schema)
    odd = [n % 3 for n in range(99)] + [None]
    rows = pa.table({"id": range(100), ODD: odd, "tags": [[n] for n in range(100)]})
    return calve.open(made.commit([made.write_data(rows[n : n + 10]) for n in range(0, 100, 10)]))


@pytest.mark.parametrize(
    ("order_by", "ids"),
    [
        ("id", [0, 1, 2]),
        (" ID  Desc ", [99, 98, 97]),
        ('"a, ""b"" desc"', [0, 3, 6]),
        ('"a, ""b"" desc" desc nulls first, id desc', [99, 98, 95]),
        (['"a, ""b"" desc" asc nulls last', "id desc"], [96, 93, 90]),
        ("_pos desc, _file", [9, 19, 29]),
    ],
)
@pytest.mark.parametrize("prune", [True, False])
def test_keys_are_spelled_as_in_sql_and_ties_keep_the_tables_order(table, order_by, ids, prune):
    scan = table.scan("tags", order_by=order_by, limit=3, prune=prune)
    assert scan.to_arrow().to_pydict() == {"tags": [[n] for n in ids]}


@pytest.mark.parametrize(("prune", "files"), [(True, 1), (False, 10)])
def test_only_the_best_file_is_opened(table, prune, files):
    scan = table.scan(order_by="id desc", limit=3, prune=prune)
    assert scan.to_arrow()["id"].to_pylist() == [99, 98, 97]
    assert (scan.metrics["files"], scan.metrics["rows"]) == (files, 3)


def test_every_way_of_reading_keeps_the_order(table):
    scan = table.scan(filter="id < 50", order_by="id desc", limit=5)
    ids = [49, 48, 47, 46, 45]
    assert [batch["id"].to_pylist() for batch in scan.to_batches(batch_size=3)] == [
        ids[:3],
        ids[3:],
    ]
    assert scan.select("id").head(2).to_pydict() == {"id": ids[:2]}
    assert scan.to_polars().filter(pl.col("id") < 47).collect()["id"].to_list() == [46, 45]
    assert scan.to_duckdb().filter("id < 47").sum("id").fetchall() == [(91,)]
    assert scan.count() == scan.to_polars().select(pl.len()).collect().item() == 5
    assert "order_by='id desc', limit=5" in repr(scan)


@pytest.mark.parametrize(("limit", "rows"), [(0, 0), (2**63 - 1, 100)])
def test_the_least_and_the_greatest_limit(table, limit, rows):
    got = table.scan(order_by="id desc", limit=limit).to_arrow()
    assert got["id"].to_pylist() == list(reversed(range(rows)))


@pytest.mark.parametrize(
    ("order_by", "limit", "message"),
    [
        ("id", None, "needs a limit"),
        ([], 1, "at least one column"),
        ("id,", 1, "lacks a column"),
        ("id down", 1, "id down"),
        ("tags", 1, "cannot order by .*list"),
        ("tags.element", 1, "inside a list"),
    ],
)
def test_a_bad_order_is_refused_at_once(table, order_by, limit, message):
    with pytest.raises(calve.errors.InvalidError, match=message):
        table.scan(order_by=order_by, limit=limit)


def test_it_has_no_plan_to_share_out(table):
    scan = table.scan(order_by="id", limit=1)
    for call in scan.tasks, scan.explain, lambda: scan.shards(2):
        with pytest.raises(calve.errors.UnsupportedError, match="without order_by"):
            call()
