"""Output that several threads encode: its order, its joins, and what a failure leaves."""

import csv
import io
import random
import subprocess
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.e2e.support.terminal import Terminal
from tests.e2e.test_output import READERS, read_parquet
from tools.tables.catalog import new_catalog

COUNT = 300_000
IDS = pa.array(range(COUNT))
TEXTS = pc.binary_join_element_wise(pc.cast(IDS, pa.string()), "x" * 100, ",")
ROWS = pa.table({"id": IDS, "text": TEXTS})
# The memory limit makes row groups small, so that there are several.
MANY_THREADS = ["--ordered", "--threads=8", "--batch-size=1000", "--memory-limit=64MiB"]


@pytest.fixture(scope="module")
def tables(tmp_path_factory) -> dict[str, str]:
    """`broken` has lost the data file that comes last."""
    with new_catalog(tmp_path_factory.mktemp("warehouse")) as catalog:
        catalog.create_table("db.rows", ROWS.schema).append(ROWS)
        broken = catalog.create_table("db.broken", ROWS.schema)
        broken.append(ROWS.slice(0, 1))
        (lost,) = broken.scan().plan_files()
        broken.append(ROWS)
        Path(lost.file.file_path.removeprefix("file://")).unlink()
        return {n: catalog.load_table(f"db.{n}").metadata_location for n in ("rows", "broken")}


def query(sql: str, *parameters: object) -> list[tuple]:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        return connection.execute(sql, parameters).fetchall()


@pytest.mark.parametrize(
    ("name", "codec"),
    [("csv", "none"), ("jsonl", "none"), ("arrow", "none"), ("arrow", "zstd"), ("parquet", "zstd")],
)
def test_many_threads_keep_the_order(calve, tables, name, codec):
    options = [*MANY_THREADS, "--format", name, "--compression", codec]
    assert READERS[name](calve.run("scan", tables["rows"], *options).stdout).equals(ROWS)


@pytest.mark.parametrize("name", ["csv", "arrow", "parquet"])
def test_a_query_keeps_its_order(calve, name):
    sql = "select range as id from range(500000) order by id desc"
    rows = READERS[name](calve.run("sql", sql, "--threads=8", "--format", name).stdout)
    assert rows["id"].to_pylist() == list(reversed(range(500_000)))


@pytest.mark.parametrize("file", ["rows.arrow", "rows.arrows"])
def test_a_dictionary_serves_every_batch(calve, file):
    sql = "select ['a', 'b'][range % 2 + 1]::enum('a', 'b') as e from range(10000)"
    calve.run("sql", sql, "--threads=4", "--output", file, "--compression=lz4")
    read = READERS["arrow" if file.endswith("s") else "arrow file"]
    assert read((calve.folder / file).read_bytes())["e"].to_pylist() == ["a", "b"] * 5000


@pytest.mark.parametrize("codec", ["gzip", "zstd", "lz4", "bz2", "brotli"])
def test_compressed_text_is_the_plain_text(calve, tables, codec):
    scan = ["scan", tables["rows"], "--limit=50000", *MANY_THREADS]
    packed = calve.run(*scan, "--compression", codec).stdout
    with pa.input_stream(pa.BufferReader(packed), compression=codec) as stream:
        assert stream.read() == calve.run(*scan).stdout


@pytest.mark.parametrize("file", ["r.csv.gz", "r.csv.zst", "r.jsonl.gz", "r.parquet"])
def test_duckdb_reads_every_piece(calve, tables, file):
    calve.run("scan", tables["rows"], *MANY_THREADS, "--output", file)
    assert query(f"select count(*), sum(id) from '{calve.folder / file}'") == [
        (COUNT, sum(range(COUNT)))
    ]


@pytest.mark.parametrize(("name", "text"), [("csv", b"id,text\n"), ("jsonl", b"")])
def test_no_rows_are_still_compressed(calve, tables, name, text):
    options = ["--limit=0", "--format", name, "--compression=gzip"]
    packed = calve.run("scan", tables["rows"], *options).stdout
    assert subprocess.check_output(["gzip", "-d"], input=packed) == text


def test_compressed_text_that_failed_does_not_look_whole(calve, tables):
    options = ["--ordered", "--threads=1", "--open-ahead=0", "--compression=gzip"]
    packed = calve.run("scan", tables["broken"], *options, status=1).stdout
    unpacked = subprocess.run(["gzip", "-d"], input=packed, capture_output=True, check=False)
    assert unpacked.stdout.startswith(b"id,text\n0,")
    assert unpacked.returncode != 0


@pytest.mark.parametrize("name", ["csv", "arrow", "parquet"])
def test_a_failure_ends_every_thread(calve, tables, name):
    options = [*MANY_THREADS, "--format", name]
    assert ".parquet" in calve.fails("scan", tables["broken"], *options)
    assert "No space left" in calve.fails("scan", tables["rows"], *options, "--output=/dev/full")


def test_joined_row_groups_keep_statistics_and_page_indexes(calve, tables, catalog):
    file = calve.folder / "rows.parquet"
    calve.run("scan", tables["rows"], *MANY_THREADS, "--output", file)
    assert read_parquet(file.read_bytes()).equals(ROWS)
    footer = pq.read_metadata(file)
    assert footer.num_row_groups > 2
    first = 0
    for group in map(footer.row_group, range(footer.num_row_groups)):
        ids = group.column(0)
        assert (ids.statistics.min, ids.statistics.max) == (first, first + group.num_rows - 1)
        assert ids.has_column_index
        assert ids.has_offset_index
        first += group.num_rows
    assert first == footer.num_rows == COUNT

    # calve finds a row's pages by the index alone.
    table = catalog.create_table("db.again", ROWS.schema)
    table.append(ROWS)
    (task,) = table.scan().plan_files()
    Path(task.file.file_path.removeprefix("file://")).write_bytes(file.read_bytes())
    wanted = [0, COUNT // 2, COUNT - 1]
    found = calve.scan(table.metadata_location, "--ordered", f"--filter=id in {tuple(wanted)}")
    assert found.equals(ROWS.take(wanted))


def test_only_values_that_repeat_get_a_dictionary(calve):
    sql = "select range as id, range % 1000 as scattered, range // 50 as runs from range(100000)"
    calve.run("sql", sql, "--output=rows.parquet")
    group = pq.read_metadata(calve.folder / "rows.parquet").row_group(0)
    assert [group.column(i).has_dictionary_page for i in range(3)] == [False, True, True]


def test_numbers_dates_and_strings_of_every_length_read_back(calve, catalog):
    edges = [0, *(sign * (10**n + by) for n in range(19) for by in (-1, 0) for sign in (1, -1))]
    numbers = [*edges, 2**63 - 1, -(2**63)]
    texts = ["a" * n + mark + "b" * m for n in range(35) for m in (0, 1, 20) for mark in ',"\n\rc']
    chance = random.Random(1)
    days = [date.min, date.max, *(date.min + timedelta(chance.randrange(3_652_000)) for _ in texts)]
    rows = [
        {"n": n, "text": text, "day": day}
        | {f"s{scale}": Decimal(n).scaleb(-scale) for scale in (0, 1, 2, 9, 18, 19, 20)}
        for n, text, day in zip(numbers * 10, texts, days, strict=False)
    ]
    written = pa.Table.from_pylist(rows)
    table = catalog.create_table("db.t", written.schema)
    table.append(written)
    lines = csv.DictReader(io.StringIO(calve.text("scan", table.metadata_location), newline=""))
    assert list(lines) == [
        {name: f"{v:f}" if isinstance(v, Decimal) else str(v) for name, v in row.items()}
        for row in rows
    ]


def test_a_scan_on_a_terminal_stops_after_a_screenful(calve, tables):
    lines = Terminal(calve, "scan", tables["rows"], "--columns=id", "--ordered").finish()
    assert [line.strip() for line in lines[2:-1]] == [*map(str, range(20)), "(20 rows)"]
    assert "--limit N" in lines[-1]
    assert len(lines) <= 24


@pytest.mark.parametrize(
    ("count", "options"),
    [(20, []), (99, ["--limit=200"]), (99, ["--format=table"]), (99, ["--output=-"])],
)
def test_a_terminal_gets_all_that_fits_or_was_asked_for(calve, tables, count, options):
    lines = Terminal(calve, "scan", tables["rows"], f"--filter=id < {count}", *options).finish()
    assert lines[-1] == f"({count} rows)"
