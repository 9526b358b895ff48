"""Tables and filters that are large in one way give the right rows under caps on memory and time.

The caps catch only gross faults. The `growth` benchmark holds costs to the size of the input.
"""

import csv
import io
import json
import math

import pyarrow.parquet as pq
import pytest

from tests.e2e.support.caps import capped
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.schemas import field
from tools.tables import large
from tools.tables.large import ROWS_A_FILE

# Each of these is a file to write, so the benchmark has ten times as many.
FILES = 1000


@pytest.fixture
def calve(calve):
    # DuckDB sets aside several vectors for each column, most of which it never touches.
    return capped(calve, 3072)


def ids_by_every_way(calve, table, *selection):
    scanned = sorted(calve.scan(table, *selection)["id"].to_pylist())
    assert calve.count(table, *selection) == len(scanned)
    calve.run("plan", table, *selection, "--shards=1", "--output=shards")
    assert sorted(calve.arrow("run", "shards/shard-00000.json")["id"].to_pylist()) == scanned
    assert "planned" in calve.text("explain", table, *selection)
    return scanned


def test_ten_thousand_columns(calve, tmp_path):
    columns = 10_000
    table = large.many_columns(tmp_path, columns)
    names = [f"c{n}" for n in range(columns)]
    texts = [[str(n + row) for n in range(columns)] for row in range(ROWS_A_FILE)]
    tasks = calve.run("plan", table).stdout
    for command in (["scan", table], ["run"], ["sql", f"FROM '{table}'"]):
        assert list(csv.reader(io.StringIO(calve.text(*command, stdin=tasks)))) == [names, *texts]

    chosen = calve.scan(table, "--columns", ",".join(reversed(names)))
    assert chosen.column_names == names[::-1]
    first = json.loads(calve.text("scan", table, "--format=jsonl").splitlines()[0])
    assert [str(value) for value in first.values()] == texts[0]
    assert calve.text("scan", table, "--format=table").split()[:columns] == names
    calve.run("scan", table, "--output=rows.parquet")
    assert pq.read_metadata(calve.folder / "rows.parquet").num_columns == columns
    assert calve.arrow("inspect", table, "schema").num_rows == columns

    every_column = " AND ".join(f"c{n} != '{n}'" for n in range(columns)).encode()
    assert calve.text("count", table, "--filter=@-", stdin=every_column) == f"{ROWS_A_FILE - 1}\n"


def test_many_snapshots(calve, tmp_path):
    table = large.many_snapshots(tmp_path, FILES)
    assert ids_by_every_way(calve, table) == list(range(FILES))
    assert ids_by_every_way(calve, table, "--since-snapshot=1") == list(range(1, FILES))
    for name in ("snapshots", "history", "manifests", "files"):
        assert calve.arrow("inspect", table, name).num_rows == FILES


@pytest.mark.parametrize(
    ("kind", "data_files"),
    [("position", 1), ("position", FILES), ("vector", FILES), ("equality", 1), ("equality", FILES)],
)
def test_many_delete_files(calve, tmp_path, kind, data_files):
    table = large.many_deletes(tmp_path, FILES, kind, data_files)
    kept = [n for n in range(FILES * ROWS_A_FILE) if n % ROWS_A_FILE]
    assert ids_by_every_way(calve, table) == kept


def test_many_upserts(calve, tmp_path):
    table = large.many_upserts(tmp_path, FILES)
    assert ids_by_every_way(calve, table) == list(range(ROWS_A_FILE))


def test_a_list_of_a_hundred_thousand(calve, tmp_path):
    table = large.many_ids(tmp_path, 200_000, 10)
    members = list(range(0, 300_000, 3))
    condition = f"id IN ({', '.join(map(str, reversed(members)))})"
    (calve.folder / "filter.txt").write_text(condition + "\n")
    wanted = [n for n in members if n < 200_000]

    assert ids_by_every_way(calve, table, "--filter=@filter.txt") == wanted
    tasks = calve.run("plan", table, "--filter=@filter.txt").stdout
    assert sorted(calve.arrow("run", stdin=tasks)["id"].to_pylist()) == wanted
    query = f"FROM '{table}' WHERE {condition} ORDER BY id".encode()
    assert calve.arrow("sql", stdin=query)["id"].to_pylist() == wanted


def test_a_long_chain_of_comparisons_costs_what_a_list_does(calve, tmp_path):
    table = large.many_ids(tmp_path, 200_000, FILES)
    members = range(0, 200_000, 2)
    either = " OR ".join(f"id = {n}" for n in members)
    neither = " AND ".join(f"id != {n}" for n in members)
    for text, ids in (
        (f"{either} OR id > 199996", sorted([*members, 199_997, 199_999])),
        (f"NOT ({either})", list(range(1, 200_000, 2))),
        (f"{neither} AND id < 6", [1, 3, 5]),
    ):
        rows = calve.arrow("scan", table, "--ordered", "--filter=@-", stdin=text.encode())
        assert rows["id"].to_pylist() == ids


@pytest.mark.parametrize("column", ["long", "double"])
def test_a_long_chain_keeps_the_meaning_of_null_and_nan(calve, tmp_path, column):
    table = PlainTable(tmp_path, [field(1, "x", column)])
    odd = [math.nan] if column == "double" else []
    table.commit([table.data([1, 99, None, *odd])])
    either = " OR ".join(f"x = {n}" for n in range(40))
    assert calve.count(table, "--filter", either) == 1
    assert calve.count(table, "--filter", f"NOT ({either})") == 1 + len(odd)
    assert calve.count(table, "--filter", f"NOT ({either} OR x = NULL)") == 0
    assert calve.count(table, "--filter", f"({either}) IS NOT TRUE") == 2 + len(odd)


@pytest.mark.parametrize(("content", "words"), [(None, "filter.txt"), ("", "empty")])
def test_a_filter_file_must_hold_a_filter(calve, content, words):
    if content is not None:
        (calve.folder / "filter.txt").write_text(content)
    assert words in calve.fails("count", "table", "--filter=@filter.txt", status=2)


def test_a_row_group_larger_than_the_memory_limit(calve, tmp_path):
    table = large.large_row_group(tmp_path, 128)
    options = ("--memory-limit=16MiB", "--filter=text LIKE 'x%'")
    assert calve.count(table, *options) == 128 * 1024
