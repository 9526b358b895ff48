"""A large row group is fetched and decoded in slices, which give the rows that pyarrow wrote."""

import json
import random

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyarrow.fs import copy_files

from tests.e2e.support.plain_table import PlainTable, as_keys, path_of
from tests.e2e.support.schemas import field, list_of, map_of, struct, table_of

ROWS = 3000
FIELDS = [
    field(1, "id", "long", required=True),
    field(2, "word", "string"),
    field(3, "flag", "boolean"),
    field(4, "tags", list_of(10, "int")),
    field(5, "grid", list_of(11, list_of(12, "string"))),
    field(6, "scores", map_of(13, "string", "double")),
    field(7, "point", struct(field(15, "x", "decimal(9, 2)"), field(16, "name", "string"))),
]
LAYOUTS = {
    "headers": {},
    "index": {"write_page_index": True},
    "version 2": {"data_page_version": "2.0"},
    "snappy": {"compression": "snappy", "write_page_checksum": True},
    "plain": {"compression": "none", "use_dictionary": False},
    "dictionary fills up": {"dictionary_pagesize_limit": 300},
    "one page": {"data_page_size": 1 << 20, "write_batch_size": 1 << 20},
    "delta": {"use_dictionary": False, "column_encoding": {"id": "DELTA_BINARY_PACKED"}},
}


def some_rows():
    dice = random.Random(7)

    def maybe(value):
        return None if dice.random() < 0.15 else value

    def several(make):
        # A long list runs over several pages.
        return maybe([make() for _ in range(dice.choice([0, 1, 2, 3] * 20 + [400]))])

    def word():
        return f"w{dice.randrange(500)}"

    makers = [
        lambda: maybe(word()),
        lambda: maybe(dice.random() < 0.5),
        lambda: several(lambda: maybe(dice.randrange(1 << 30))),
        lambda: several(lambda: maybe([word()] * dice.randrange(3))),
        lambda: maybe({word(): dice.random()}),
        lambda: maybe({"x": maybe(dice.randrange(1000)), "name": word()}),
    ]
    return table_of(FIELDS, range(ROWS), *([make() for _ in range(ROWS)] for make in makers))


def write(table, rows, **options):
    small_pages = {"compression": "zstd", "data_page_size": 400, "write_batch_size": 37}
    return table.parquet(rows, **small_pages | options)


def metrics_of(calve):
    return json.loads((calve.folder / "metrics.json").read_text())


def scan(calve, table, *options):
    return calve.scan(table, "--ordered", "--metrics=metrics.json", *options)


@pytest.fixture(scope="module")
def rows():
    return some_rows()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_slices_give_the_rows_in_any_layout(calve, tmp_path, rows, layout):
    table = PlainTable(tmp_path, FIELDS)
    table.commit([write(table, rows, **LAYOUTS[layout])])
    expected = rows.to_pylist()
    for size in (7, 100, 1024):
        options = (f"--slice-rows={size}", "--threads=4")
        assert scan(calve, table, *options).to_pylist() == expected
        slices = metrics_of(calve)["slices"]
        assert slices == -(-ROWS // size) or (layout in ("delta", "version 2") and slices > 1)
        assert metrics_of(calve)["row_groups"] == 1
        for text, wanted in {
            "word < 'w11'": lambda row: (row["word"] or "x") < "w11",
            "id between 50 and 900 or id > 2950": lambda row: (
                50 <= row["id"] <= 900 or row["id"] > 2950
            ),
        }.items():
            found = scan(calve, table, *options, "--filter", text)
            assert found.to_pylist() == list(filter(wanted, expected))
        assert scan(calve, table, *options, "--limit=333").to_pylist() == expected[:333]


def test_every_kind_of_delete_reaches_every_slice(calve, tmp_path, rows):
    table = PlainTable(tmp_path, FIELDS)
    files = [write(table, rows), write(table, rows, write_page_index=True)]
    table.commit(files)
    keys = table.parquet(table_of(FIELDS[:1], range(0, ROWS, 5)))
    gone = [range(100, 900), range(0, ROWS, 3)]
    table.commit(
        [as_keys(keys, 1), *map(table.positions, files, gone, (True, False))],
    )
    expected = [n for deleted in gone for n in range(ROWS) if n % 5 and n not in deleted]
    found = scan(calve, table, "--slice-rows=64", "--threads=3", "--columns=id,_pos")
    assert found["id"].to_pylist() == found["_pos"].to_pylist() == expected
    assert calve.count(table, "--slice-rows=64") == len(expected)
    assert calve.run("check", table, "--slice-rows=64").returncode == 0
    changes = calve.arrow("changes", table, "--from=1", "--slice-rows=64", "--columns=id")
    assert changes.num_rows == 2 * ROWS - len(expected)


def test_a_damaged_page_header_is_an_error_that_names_its_column(calve, tmp_path, rows):
    table = PlainTable(tmp_path, FIELDS)
    file = write(table, rows)
    table.commit([file])
    chunk = pq.read_metadata(path_of(file)).row_group(0).column(1)
    with path_of(file).open("r+b") as opened:
        opened.seek(chunk.data_page_offset)
        opened.write(b"\xff" * 8)
    message = calve.fails("scan", table, "--slice-rows=100")
    assert 'column "word"' in message and "damaged" in message


WIDE = [
    field(1, "id", "long"),
    field(2, "kind", "string"),
    field(3, "text", "binary"),
    field(4, "vector", list_of(10, "float")),
]
WIDE_ROWS = 400_000


@pytest.fixture(scope="module", params=[False, True], ids=["headers", "index"])
def wide(request, tmp_path_factory):
    """One file with one row group of about 50 MB, and its rows."""
    dice = random.Random(1)
    ids = pa.array(range(WIDE_ROWS))
    text = [dice.randbytes(dice.randrange(40, 120)) for _ in range(WIDE_ROWS)]
    floats = pc.cast(pc.random(8 * WIDE_ROWS, initializer=1), pa.float32())
    vectors = pa.ListArray.from_arrays(range(0, len(floats) + 1, 8), floats)
    rows = table_of(WIDE, ids, [f"k{n // 1000 % 97}" for n in range(WIDE_ROWS)], text, vectors)
    table = PlainTable(tmp_path_factory.mktemp("wide"), WIDE)
    file = table.parquet(
        rows, compression="zstd", row_group_size=WIDE_ROWS, write_page_index=request.param
    )
    table.commit([file])
    return table, rows, file["file_size_in_bytes"]


def same(found, rows):
    return all(found[name].equals(rows[name].cast(found[name].type)) for name in rows.column_names)


@pytest.fixture
def remote(wide, minio):
    """The options that read `wide` from a store, where no page can be read in place."""
    table = wide[0]
    bucket = minio.new_bucket()
    copy_files(str(table.folder), bucket, destination_filesystem=minio.filesystem())
    return (f"--relocate=file://{table.folder}=s3://{bucket}", *minio.options)


def test_rounds_fetch_each_byte_about_once_within_a_small_limit(calve, wide, remote):
    table, rows, size = wide
    assert same(scan(calve, table, *remote, "--memory-limit=24MiB", "--threads=4"), rows)
    metrics = metrics_of(calve)
    assert size <= metrics["bytes"] < 1.1 * size
    assert metrics["peak_memory"] <= 28 << 20 < size / 1.5
    assert metrics["slices"] > 20


def test_a_limit_fetches_little(calve, wide, remote):
    table, rows, size = wide
    assert same(scan(calve, table, *remote, "--limit=10"), rows.slice(0, 10))
    assert metrics_of(calve)["bytes"] < 8e6
    found = scan(calve, table, *remote, "--limit=10", "--filter=kind != 'k0'")
    assert same(found, rows.slice(1000, 10))
    assert metrics_of(calve)["bytes"] < size / 2


def test_a_lookup_slices_the_rows_from_its_first_match_on(calve, wide, remote):
    table, rows, _ = wide
    found = scan(calve, table, *remote, "--filter=kind = 'k90'")
    assert same(found, rows.filter(pc.field("kind") == "k90"))


def test_batches_end_at_the_same_rows_at_any_thread_count(calve, wide, remote):
    table, rows, _ = wide
    sizes = []
    for options in (["--threads=1"], ["--threads=16"], [*remote, "--threads=3", "--open-ahead=0"]):
        found = scan(calve, table, *options, "--filter=kind < 'k3'")
        assert same(found, rows.filter(pc.field("kind") < "k3"))
        sizes.append([batch.num_rows for batch in found.to_batches()])
    assert sizes[0] == sizes[1] == sizes[2]


def test_sql_keeps_the_order_on_all_its_threads(calve, wide):
    table, rows, _ = wide
    options = ("--ordered", "--threads=8", "--slice-rows=5000")
    found = calve.arrow("sql", f"SELECT id FROM '{table}' WHERE id % 3 > 0", *options)
    assert found["id"].to_pylist() == [n for n in range(rows.num_rows) if n % 3]
    found = calve.arrow("sql", f"SELECT id FROM '{table}' LIMIT 3 OFFSET 123456", *options)
    assert found["id"].to_pylist() == [123456, 123457, 123458]
    joined = f"SELECT id FROM '{table}' WHERE id IN (SELECT range * 10000 FROM range(40))"
    assert calve.arrow("sql", joined, *options)["id"].to_pylist() == list(range(0, 400_000, 10_000))
    found = calve.arrow("sql", f"SELECT list(id) AS ids FROM '{table}'", *options)
    assert found["ids"].to_pylist() == [list(range(rows.num_rows))]


def test_a_page_that_cannot_be_skipped_through_is_in_few_slices(calve, tmp_path):
    table = PlainTable(tmp_path, FIELDS[:1])
    delta = {"use_dictionary": False, "column_encoding": "DELTA_BINARY_PACKED"}
    table.commit([table.data(range(10_000), **delta)])
    assert scan(calve, table, "--slice-rows=100")["id"].to_pylist() == list(range(10_000))
    assert metrics_of(calve)["slices"] == 2
