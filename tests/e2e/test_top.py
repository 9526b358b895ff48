"""ORDER BY with LIMIT fetches little, and gives what a sort of every row does."""

import json
import math
import random
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import types
from pyiceberg.schema import Schema

from tests.e2e.support.plain_table import PlainTable, path_of
from tests.e2e.support.schemas import field, list_of, table_of
from tests.e2e.support.stub import run_stub, serve_file
from tools.tables.crafted import CraftedTable

START = datetime(2025, 1, 1)
HOURS, ROWS_AN_HOUR = 400, 20
EVENTS = HOURS * ROWS_AN_HOUR


def schema_of(**kinds):
    return Schema(*(types.NestedField(n, *kind) for n, kind in enumerate(kinds.items(), 1)))


def ask(calve, table, query, *options):
    """The rows, and the metrics."""
    path = calve.folder / "metrics.json"
    rows = calve.arrow("sql", query, f"--table=t={table}", f"--metrics={path}", *options)
    return rows, json.loads(path.read_text())


def ids(calve, table, query, *options):
    """With how many files were opened. Without pruning, the rows must be the same."""
    rows, metrics = ask(calve, table, query, *options)
    assert rows["id"] == ask(calve, table, query, *options, "--no-prune")[0]["id"]
    return rows["id"].to_pylist(), metrics["files"]


def from_store(calve, table, query, *options):
    """The rows, and the size of each reply with some of a data file, as the store saw them."""
    sizes = []

    def serve(request):
        reply = serve_file(request, table.folder)
        if request.path.endswith(".parquet"):
            sizes.append(len(reply.content))
        return reply

    with run_stub(serve) as store:
        settings = {"endpoint": store.url, "hedge.enabled": "false"}
        settings |= {"access-key-id": "a", "secret-access-key": "b"}
        rows, metrics = ask(
            calve,
            f"s3://lake/metadata/v{len(table.metadata['snapshots'])}.metadata.json",
            query,
            f"--relocate=file://{table.folder}=s3://lake",
            *(f"--set=s3.{key}={value}" for key, value in settings.items()),
            *options,
        )
    assert metrics["requests"] > len(sizes)
    assert metrics["bytes"] > sum(sizes)
    return rows, sizes


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    schema = schema_of(
        id=types.LongType(), ts=types.TimestampType(), day=types.LongType(), note=types.StringType()
    )
    table = CraftedTable(tmp_path_factory.mktemp("events"), schema)
    files = []
    for hour in range(HOURS):
        some = range(hour * ROWS_AN_HOUR, (hour + 1) * ROWS_AN_HOUR)
        columns = {
            "id": some,
            "ts": [START + timedelta(minutes=3 * n) for n in some],
            "day": [hour // 24] * ROWS_AN_HOUR,
            "note": [f"note {n}" for n in some],
        }
        files.append(table.write_data(pa.table(columns)))
    random.Random(1).shuffle(files)
    for first in range(0, HOURS, 100):
        table.commit(files[first : first + 100])
    return table


def test_the_newest_rows_cost_one_request(calve, events):
    query = "FROM t ORDER BY ts DESC LIMIT 10"
    rows, replies = from_store(calve, events, query)
    assert rows["note"].to_pylist() == [f"note {EVENTS - n}" for n in range(1, 11)]
    assert len(replies) == 1
    plain, replies = from_store(calve, events, query, "--no-prune")
    assert (plain, len(replies)) == (rows, HOURS)


@pytest.mark.parametrize(
    ("query", "expected", "files"),
    [
        ("FROM t ORDER BY ts LIMIT 3", [0, 1, 2], 1),
        ("FROM t ORDER BY ts NULLS FIRST LIMIT 2 OFFSET 39", [39, 40], 3),
        ("FROM t ORDER BY day DESC, ts LIMIT 2", [7680, 7681], 1),
        ("SELECT id, ts AS at FROM t WHERE day < 2 ORDER BY 2 DESC LIMIT 1", [959], 1),
        ("FROM t WHERE id < 42 OR note IS NULL ORDER BY ts DESC LIMIT 2", [41, 40], 1),
        # A later wave may or may not reach a file that it turns out not to need, so it has none.
        ("FROM t WHERE id < 41 OR note IS NULL ORDER BY ts DESC LIMIT 22", range(40, 18, -1), 3),
        ("FROM (SELECT id, ts AS k FROM t) ORDER BY k LIMIT 1", [0], 1),
        ("FROM t ORDER BY ts LIMIT 10 OFFSET 5990", range(5990, 6000), 300),
        ("FROM t ORDER BY ts LIMIT 6000", range(6000), 300),
        ("FROM t WHERE id < 0 ORDER BY ts LIMIT 1", [], 0),
    ],
)
def test_only_files_that_could_place_are_opened(calve, events, query, expected, files):
    assert ids(calve, events.folder, query) == (list(expected), files)


def test_files_that_could_only_tie_are_not_opened(calve, events):
    rows, metrics = ask(calve, events.folder, "FROM t ORDER BY day LIMIT 5")
    assert (rows["day"].to_pylist(), metrics["files"]) == ([0] * 5, 1)


@pytest.mark.parametrize(
    ("rest", "expected", "enough"),
    [
        ("WHERE id % 2 = 0 ORDER BY ts DESC", [7998, 7996], 205),
        ("WHERE id + day < 8015 ORDER BY ts DESC", [7998, 7997], 103),
        ("ORDER BY ts DESC, reverse(note)", [7999, 7998], 1),
    ],
)
def test_what_duckdb_evaluates_starts_with_the_best_files(calve, events, rest, expected, enough):
    """After a filter, DuckDB gathers 2,048 rows before its sort sees any."""
    got, files = ids(
        calve, events.folder, f"FROM t {rest} LIMIT 2", "--threads=1", "--open-ahead=0"
    )
    assert got == expected
    assert files <= enough + 2


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("FROM t ORDER BY -id LIMIT 2", [7999, 7998]),
        ("FROM t ORDER BY note DESC LIMIT 2", [999, 998]),
        ("SELECT DISTINCT day AS id FROM t ORDER BY day LIMIT 2", [0, 1]),
        ("SELECT count(*) OVER () AS id FROM t ORDER BY ts LIMIT 1", [EVENTS]),
        ("FROM (FROM t ORDER BY ts LIMIT 5) WHERE id > 2 ORDER BY ts LIMIT 4", [3, 4]),
        ("FROM (FROM t ORDER BY ts LIMIT 5) ORDER BY ts DESC LIMIT 2", [4, 3]),
        ("SELECT count(*) AS id FROM (FROM t ORDER BY ts LIMIT 7)", [7]),
        (
            "(FROM t ORDER BY ts LIMIT 1) UNION ALL (FROM t ORDER BY ts DESC LIMIT 1) ORDER BY id",
            [0, 7999],
        ),
        ("FROM (SELECT id, unnest([]::int[]) FROM t) ORDER BY id LIMIT 1", []),
    ],
)
def test_what_stands_around_the_sort_is_heeded(calve, events, query, expected):
    assert ids(calve, events.folder, query)[0] == expected


def one_column(folder, kind, *files):
    """The table, with `id` counting the values of `k`, and its files, not yet committed."""
    table = CraftedTable(folder, schema_of(id=types.LongType(), k=kind))
    made, first = [], 0
    for values in files:
        rows = {"id": range(first, first := first + len(values)), "k": values}
        made.append(table.write_data(pa.table(rows, table.schema.as_arrow())))
    return table, made


@pytest.mark.parametrize(
    "query",
    [
        "FROM t ORDER BY k COLLATE nocase LIMIT 1",
        "FROM (SELECT id, k COLLATE nocase AS k FROM t) ORDER BY k LIMIT 1",
        "SET default_collation = nocase; FROM t ORDER BY k LIMIT 1",
        "SET default_order = 'DESC'; FROM t ORDER BY k LIMIT 1",
    ],
)
def test_collations_and_settings(calve, tmp_path, query):
    table, files = one_column(tmp_path, types.StringType(), ["B", "C"], ["a"])
    assert ids(calve, table.commit(files), query)[0] == [2]


def test_truncated_bounds(calve, tmp_path):
    table, files = one_column(tmp_path, types.StringType(), ["abc"], ["abz"], ["aba"], ["A"])
    for file in files[:3]:
        file["lower_bounds"][2], file["upper_bounds"][2] = b"ab", b"ac"
    assert ids(calve, table.commit(files), "FROM t ORDER BY k DESC LIMIT 1") == ([1], 3)


@pytest.mark.parametrize("counts_nans", [False, True])
def test_nan_and_null(calve, tmp_path, counts_nans):
    values = [9.0, math.inf], [1.0, math.nan], [2.0, None], [-0.0, 0.0], [0.0, -0.0]
    table, files = one_column(tmp_path, types.DoubleType(), *values)
    for n, file in enumerate(files if counts_nans else []):
        file["nan_value_counts"] = {2: int(n == 1)}
    metadata = table.commit(files)
    for order, expected in {
        "DESC, id LIMIT 2": [3, 1],
        "DESC NULLS FIRST, id LIMIT 2": [5, 3],
        "ASC NULLS FIRST, id DESC LIMIT 3": [5, 9, 8],
        "ASC, id LIMIT 5 OFFSET 7": [1, 3, 5],
    }.items():
        assert ids(calve, metadata, f"FROM t ORDER BY k {order}")[0] == expected, order


def test_a_file_that_belies_its_bounds_discredits_the_others(calve, tmp_path):
    table, files = one_column(tmp_path, types.LongType(), [50], [90], [70])
    for file, bound in zip(files, (3, 1, 2), strict=True):
        file["lower_bounds"][2] = file["upper_bounds"][2] = bound.to_bytes(8, "little")
    assert ids(calve, table.commit(files), "FROM t ORDER BY k DESC LIMIT 1") == ([1], 3)


def test_crossed_and_missing_bounds(calve, tmp_path):
    table, files = one_column(tmp_path, types.LongType(), [50], [1, 90], [70], [5])
    files[1] |= {"lower_bounds": files[1]["upper_bounds"], "upper_bounds": files[1]["lower_bounds"]}
    files[2] |= {"lower_bounds": {}, "upper_bounds": {}}
    assert ids(calve, table.commit(files), "FROM t ORDER BY k DESC LIMIT 2")[0] == [2, 3]


def test_deleted_rows_do_not_place(calve, tmp_path):
    table, files = one_column(tmp_path, types.LongType(), *([n, n + 1] for n in range(0, 40, 2)))
    table.commit(files)
    keys = table.write_equality_deletes(pa.table({"id": [37]}))
    metadata = table.commit([table.write_position_deletes([(files[-1], [0, 1])]), keys])
    assert ids(calve, metadata, "FROM t ORDER BY k DESC LIMIT 2") == ([36, 35], 3)


def test_defaults_partitions_and_orc(calve, tmp_path):
    fields = [field(1, "id", "long"), field(2, "part", "long")]
    table = PlainTable(tmp_path, fields, ["part"])
    old = [table.parquet(table_of(fields[:1], [n]), {"part": n}) for n in range(5)]
    table.evolve([*fields, field(3, "k", "long", default=7)])
    new = table.orc(table_of(table.fields, [5, 6], [0, 0], [8, 6]), {"part": 0})
    table.commit([*old, new])
    assert ids(calve, table, "FROM t ORDER BY k DESC, id DESC LIMIT 2")[0] == [5, 4]
    assert ids(calve, table, "FROM t ORDER BY part DESC LIMIT 2") == ([4, 3], 2)


GROUP_ROWS, PAGE_ROWS = 40_000, 200


@pytest.fixture(scope="module")
def sales_rows():
    chance = random.Random(2)
    count = 2 * GROUP_ROWS
    fields = [
        field(1, "id", "long"),
        field(2, "price", "long"),
        field(3, "photo", "binary"),
        field(4, "tags", list_of(5, "long")),
    ]
    prices = [chance.randrange(20_000) for _ in range(count)]
    photos = [chance.randbytes(300) for _ in range(count)]
    return fields, table_of(fields, range(count), prices, photos, [[n] * (n % 4) for n in prices])


def sales(folder, sales_rows, **options):
    """One file, whose row groups are large enough to be sliced, and its columns' sizes."""
    table = PlainTable(folder, sales_rows[0])
    file = table.parquet(
        sales_rows[1],
        **{"row_group_size": GROUP_ROWS, "max_rows_per_page": PAGE_ROWS, "use_dictionary": False}
        | options,
    )
    table.commit([file])
    footer = pq.read_metadata(path_of(file))
    groups = map(footer.row_group, range(footer.num_row_groups))
    return table, [[group.column(i).total_compressed_size for i in range(4)] for group in groups]


def by_price(rows, limit):
    return rows.sort_by([("price", "descending"), ("id", "ascending")])[:limit].to_pylist()


def test_other_columns_are_fetched_for_the_winners_alone(calve, tmp_path, sales_rows):
    table, sizes = sales(tmp_path, sales_rows, write_page_index=True)
    rows, replies = from_store(calve, table, "FROM t ORDER BY price DESC, id LIMIT 10")
    assert rows.to_pylist() == by_price(sales_rows[1], 10)
    keys = sum(group[0] + group[1] for group in sizes)
    pages = 10 * sum(sizes[0]) * PAGE_ROWS / GROUP_ROWS
    # One request may take in the gap between two pages, which in narrow columns is most of them.
    assert sum(replies) < 2 * keys + 2 * pages < sum(map(sum, sizes)) / 6
    assert len(replies) <= 1 + 2 + 4 * 10


def album(folder, sizes, winners, **options):
    """One row group with no page index. The winners' photos, and the size of them all."""
    fields = [field(1, "price", "long"), field(2, "photo", "binary")]
    chance = random.Random(3)
    photos = [chance.randbytes(size) if size else None for size in sizes]
    prices = [row * (row in winners) for row in range(len(photos))]
    table = PlainTable(folder, fields)
    table.commit([table.parquet(table_of(fields, prices, photos), **options)])
    return table, [photos[row] for row in sorted(winners, reverse=True)], sum(sizes)


def best_photos(calve, table, count):
    rows, replies = from_store(calve, table, f"FROM t ORDER BY price DESC LIMIT {count}")
    return rows["photo"].to_pylist(), replies


@pytest.mark.parametrize(
    ("options", "winners"),
    [
        ({}, [20_999, 21_000, 59_999]),
        ({"use_dictionary": False, "data_page_version": "2.0"}, [1, 30_500, 58_000]),
        ({"compression": "zstd", "write_page_checksum": True}, [5, 44_444]),
    ],
)
def test_pages_are_found_with_no_page_index(calve, tmp_path, options, winners):
    sizes = random.Random(4).choices([0, *range(200, 400, 10)], k=60_000)
    table, photos, size = album(tmp_path, sizes, winners, max_rows_per_page=1000, **options)
    found, replies = best_photos(calve, table, len(winners))
    assert found == photos
    assert sum(replies) < size / 4
    assert len(replies) < 2 * 60


@pytest.mark.parametrize(("page_rows", "growth"), [(100, 0), (1000, 1.07)])
def test_small_or_uneven_pages_are_read_through(calve, tmp_path, page_rows, growth):
    sizes = [int(200 * (growth or 1) ** (row // 1000 % 10)) for row in range(60_000)]
    options = {"max_rows_per_page": page_rows, "use_dictionary": False}
    table, photos, size = album(tmp_path, sizes, [40_000], **options)
    found, replies = best_photos(calve, table, 1)
    assert found == photos
    assert sum(replies) < size
    assert len(replies) < 50


def test_a_damaged_header_on_the_way_to_a_winner(calve, tmp_path):
    options = {"max_rows_per_page": 1000, "use_dictionary": False}
    table, _, _ = album(tmp_path, [300] * 20_000, [19_000], **options)
    (path,) = tmp_path.glob("data/*.parquet")
    start = pq.read_metadata(path).row_group(0).column(1).data_page_offset
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 8)
    with pytest.raises(AssertionError, match="page header is damaged"):
        best_photos(calve, table, 1)


@pytest.mark.parametrize("has_index", [False, True])
@pytest.mark.parametrize("limit", [7, 3000])
def test_winners_among_sliced_pages(calve, tmp_path, sales_rows, has_index, limit):
    table, _ = sales(tmp_path, sales_rows, write_page_index=has_index)
    query = f"FROM t ORDER BY price DESC, id LIMIT {limit}"
    expected = by_price(sales_rows[1], limit)
    assert from_store(calve, table, query, "--memory-limit=128MiB")[0].to_pylist() == expected
    assert ask(calve, table, query)[0].to_pylist() == expected


@pytest.mark.parametrize(
    "condition", ["id % 7 = 3", "id::VARCHAR LIKE '%77%'", "price % 2 = 1 AND id + price > 50000"]
)
def test_conditions_that_duckdb_evaluates(calve, tmp_path, sales_rows, condition):
    table, _ = sales(tmp_path, sales_rows, use_dictionary=["price"], row_group_size=10_000)
    query = f"SELECT id FROM t WHERE {condition} ORDER BY price DESC, id LIMIT 5"
    assert len(ids(calve, table, query)[0]) == 5


def test_the_best_row_group_of_a_sorted_file_comes_first(calve, tmp_path, sales_rows):
    table, sizes = sales(tmp_path, sales_rows, row_group_size=10_000)
    query = "SELECT id FROM t ORDER BY id DESC LIMIT 2"
    rows, replies = from_store(calve, table, query)
    assert rows["id"].to_pylist() == [79_999, 79_998]
    assert replies[1:] == [sizes[-1][0]]

    file = {"file_path": f"file://{next(tmp_path.glob('data/*.parquet'))}", "partition": {}}
    table.commit([table.positions(file, range(69_999, 79_999), vector=True)])
    assert ids(calve, table, query) == ([79_999, 69_998], 1)
