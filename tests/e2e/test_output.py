"""Each output format, read back by another implementation, and where output goes."""

import csv
import io
import json
import os
import resource
import stat
import unicodedata
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.rows import assert_same_rows
from tests.e2e.support.terminal import Terminal
from tools.tables.catalog import new_catalog

AN_ID = UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
MOMENT = datetime(2017, 11, 16, 22, 31, 8, 123456)
# Each column's type, a value, and that value in JSON.
TYPES = {
    "boolean": (pa.bool_(), True, True),
    "int": (pa.int32(), -7, -7),
    "long": (pa.int64(), 2**63 - 1, 2**63 - 1),
    "float": (pa.float32(), 0.1, 0.1),
    "double": (pa.float64(), 3.0, 3.0),
    "nan": (pa.float64(), float("nan"), "NaN"),
    "decimal": (pa.decimal128(9, 2), Decimal("-14.20"), "-14.20"),
    "date": (pa.date32(), date(1, 1, 1), "0001-01-01"),
    "time": (pa.time64("us"), time(22, 31), "22:31:00.000000"),
    "timestamp": (pa.timestamp("us"), MOMENT, "2017-11-16T22:31:08.123456"),
    "zoned": (
        pa.timestamp("us", "UTC"),
        MOMENT.replace(tzinfo=UTC),
        "2017-11-16T22:31:08.123456+00:00",
    ),
    "string": (pa.string(), "日本", "日本"),
    "uuid": (pa.uuid(), AN_ID.bytes, str(AN_ID)),
    "fixed": (pa.binary(2), b"\x00\xff", "00ff"),
    "binary": (pa.binary(), b"\x1b", "1b"),
    "list": (pa.list_(pa.int32()), [1, None], [1, None]),
    "struct": (pa.struct([("a", pa.string())]), {"a": '"'}, {"a": '"'}),
    "map": (pa.map_(pa.string(), pa.int32()), [("k", 1)], {"k": 1}),
    "int_map": (pa.map_(pa.int32(), pa.string()), [(1, "v")], [{"key": 1, "value": "v"}]),
}
TYPED = pa.table({name: pa.array([value, None], kind) for name, (kind, value, _) in TYPES.items()})

ODD_NAME = 'te"x,t\x1b[31m'
TEXTS = [None, "", "a,b", 'say "hi"', "two\r\nlines", "\x1b]0;x\x07\x9b", "=1+1", "語" * 60, "\\"]
ODD = pa.table({"id": range(len(TEXTS)), ODD_NAME: TEXTS})
MANY = pa.table({"id": range(50_000), "text": [f"row {i}" for i in range(50_000)]})


@pytest.fixture(scope="module")
def tables(tmp_path_factory) -> dict[str, str]:
    """Metadata files by name. `broken` has lost one of its two data files."""
    contents = {"typed": [TYPED], "odd": [ODD], "many": [MANY], "broken": [MANY, MANY], "empty": []}
    with new_catalog(tmp_path_factory.mktemp("warehouse")) as catalog:
        for name, commits in contents.items():
            table = catalog.create_table(f"db.{name}", (commits or [MANY])[0].schema)
            for rows in commits:
                table.append(rows)
        last = list(catalog.load_table("db.broken").scan().plan_files())[-1]
        Path(last.file.file_path.removeprefix("file://")).unlink()
        return {name: catalog.load_table(f"db.{name}").metadata_location for name in contents}


def read_json_lines(data: bytes) -> list[dict]:
    return [json.loads(line, parse_constant=pytest.fail) for line in data.decode().splitlines()]


def read_csv(data: bytes) -> pa.Table:
    return pyarrow.csv.read_csv(
        pa.BufferReader(data),
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(
            strings_can_be_null=True, quoted_strings_can_be_null=False, null_values=[""]
        ),
    )


def read_parquet(data: bytes) -> pa.Table:
    return pq.read_table(pa.BufferReader(data), page_checksum_verification=True)


READERS = {
    "csv": read_csv,
    "jsonl": lambda data: pa.Table.from_pylist(read_json_lines(data)),
    "arrow": lambda data: pa.ipc.open_stream(data).read_all(),
    "arrow file": lambda data: pa.ipc.open_file(data).read_all(),
    "parquet": read_parquet,
}


def test_json_lines_show_every_type(calve, tables):
    values, nulls = read_json_lines(calve.run("scan", tables["typed"], "--format=jsonl").stdout)
    assert repr(values) == repr({name: shown for name, (_, _, shown) in TYPES.items()})
    assert nulls == dict.fromkeys(TYPES)


def test_csv_shows_every_type(calve, tables):
    values, nulls = csv.DictReader(io.StringIO(calve.text("scan", tables["typed"])), strict=True)
    for name, (_, _, shown) in TYPES.items():
        assert (values[name] if isinstance(shown, str) else json.loads(values[name])) == shown
    assert nulls == dict.fromkeys(TYPES, "")


@pytest.mark.parametrize("name", ["arrow", "parquet"])
def test_binary_formats_keep_every_type(calve, tables, name):
    rows = READERS[name](calve.run("scan", tables["typed"], "--format", name).stdout)
    assert_same_rows(rows, TYPED)
    assert rows.schema.types == TYPED.schema.types


def test_parquet_keeps_field_ids_at_every_depth(calve, tables):
    def ids(fields):
        for field in fields:
            yield (field.metadata or {}).get(b"PARQUET:field_id")
            yield from ids(field.type.field(i) for i in range(field.type.num_fields))

    calve.run("scan", tables["typed"], "--output", "rows.parquet")
    (source,) = Path(tables["typed"].removeprefix("file://")).parents[1].glob("data/*.parquet")
    # Parquet's own schema, not the Arrow schema that is stored beside it.
    written, wanted = (
        list(ids(pq.ParquetFile(file).schema.to_arrow_schema()))
        for file in (calve.folder / "rows.parquet", source)
    )
    assert written == wanted
    assert len(set(written)) > len(TYPES)


@pytest.mark.parametrize("name", ["csv", "jsonl", "arrow", "parquet"])
@pytest.mark.parametrize(("table", "rows"), [("odd", ODD), ("many", MANY)])
def test_rows_read_back_exactly(calve, tables, name, table, rows):
    data = calve.run("scan", tables[table], "--format", name).stdout
    assert READERS[name](data).sort_by("id").equals(rows)


def test_a_table_with_no_rows_still_has_its_columns(calve, tables):
    def written(name):
        return calve.run("scan", tables["empty"], "--format", name).stdout

    assert written("csv") == b"id,text\n"
    assert written("jsonl") == b""
    assert written("table").endswith(b"\n(0 rows)\n")
    for name in ("arrow", "parquet"):
        assert READERS[name](written(name)).equals(MANY.slice(0, 0))


def test_null_decodes_every_row_and_prints_nothing(calve, tables):
    metrics = calve.text("scan", tables["many"], "--format=null", "--metrics=/dev/stdout")
    assert json.loads(metrics)["rows"] == MANY.num_rows
    assert ".parquet" in calve.fails("scan", tables["broken"], "--format=null")


def test_formulas_are_guarded_on_request(calve, tables):
    rows = read_csv(calve.run("scan", tables["odd"], "--guard-formulas").stdout)
    assert rows[ODD_NAME].to_pylist() == ["'=1+1" if text == "=1+1" else text for text in TEXTS]


@pytest.mark.parametrize(
    ("file", "options", "codec", "reader"),
    [
        ("rows", [], None, "csv"),
        ("rows.CSV", [], None, "csv"),
        ("rows.csv.gz", [], "gzip", "csv"),
        ("rows.csv.bz2", [], "bz2", "csv"),
        ("rows.csv.lz4", [], "lz4", "csv"),
        ("rows.csv.br", [], "brotli", "csv"),
        ("rows.jsonl.zst", [], "zstd", "jsonl"),
        ("rows.ndjson", ["--compression=gzip"], "gzip", "jsonl"),
        ("rows.csv", ["--format=jsonl"], None, "jsonl"),
        ("rows.arrow", [], None, "arrow file"),
        ("rows.feather", ["--compression=lz4"], None, "arrow file"),
        ("rows.arrows", ["--compression=zstd"], None, "arrow"),
        ("rows.parquet", [], None, "parquet"),
    ],
)
def test_the_ending_chooses_format_and_compression(calve, tables, file, options, codec, reader):
    assert calve.text("scan", tables["odd"], "--output", file, *options) == ""
    assert [path.name for path in calve.folder.iterdir()] == [file]
    with pa.input_stream(calve.folder / file, compression=codec) as stream:
        assert READERS[reader](stream.read()).equals(ODD)


@pytest.mark.parametrize("codec", [None, "none", "snappy", "gzip", "lz4", "brotli"])
def test_parquet_is_compressed_as_asked(calve, tables, codec):
    options = ["--compression", codec] if codec else []
    data = calve.run("scan", tables["odd"], "--format=parquet", *options).stdout
    used = pq.read_metadata(pa.BufferReader(data)).row_group(0).column(0).compression
    assert used.lower() == {None: "zstd", "none": "uncompressed"}.get(codec, codec)
    assert read_parquet(data).equals(ODD)


def test_arrow_is_compressed_as_asked(calve, tables):
    plain, packed = (
        calve.run("scan", tables["many"], "--format=arrow", "--compression", codec).stdout
        for codec in ("none", "zstd")
    )
    assert len(packed) < len(plain) / 2


@pytest.mark.parametrize("name", ["table", "csv", "jsonl"])
def test_no_control_character_reaches_a_terminal(calve, tables, name):
    terminal = Terminal(calve, "scan", tables["odd"], "--format", name, "--no-progress")
    assert len(terminal.finish()) == len(TEXTS) + {"table": 3, "csv": 1, "jsonl": 0}[name]
    assert terminal.received.decode().replace("\r\n", "").isprintable()


def test_a_table_is_the_default_on_a_terminal_and_fits_it(calve, tables):
    def width(line):
        return sum(2 if unicodedata.east_asian_width(c) == "W" else 1 for c in line)

    lines = Terminal(calve, "scan", tables["odd"], columns=41).finish()
    assert lines[2:4] == [" 0  NULL", " 1"]
    assert lines[9] == " 7  " + "語" * 18 + "…"
    assert lines[-1] == "(9 rows)"
    assert max(map(width, lines)) == 41

    lines = Terminal(calve, "scan", tables["typed"], columns=50).finish()
    assert lines[2].split() == ["true", "-7", str(2**63 - 1), "0.1", "3.0"]
    assert lines[-1].startswith(f"(2 rows; 5 of {len(TYPES)} columns fit")


@pytest.mark.parametrize("option", ["--format=arrow", "--format=parquet", "--compression=gzip"])
def test_binary_output_is_refused_on_a_terminal(calve, tables, option):
    (line,) = Terminal(calve, "scan", tables["odd"], option).finish(status=2)
    assert "not written to a terminal" in line


def test_a_failed_scan_leaves_the_folder_as_it_was(calve, tables):
    (calve.folder / "older.csv").write_text("older")
    for file in ("older.csv", "new.parquet"):
        calve.fails("scan", tables["broken"], "--ordered", "--output", file, "--metrics", "m.json")
    assert {file.name: file.read_text() for file in calve.folder.iterdir()} == {
        "older.csv": "older"
    }


def test_a_failed_scan_does_not_finish_its_parquet(calve, tables):
    options = "--ordered --threads=1 --open-ahead=0 --format=parquet"
    data = calve.run("scan", tables["broken"], *options.split(), status=1).stdout
    with pytest.raises(pa.ArrowInvalid):
        read_parquet(data)


def test_replacing_a_file_keeps_its_mode_and_the_link_to_it(calve, tables):
    target, link = calve.folder / "target", calve.folder / "link.csv"
    target.write_text("older")
    target.chmod(0o660)
    link.symlink_to("target")
    calve.run("scan", tables["odd"], "--output", link)
    assert link.is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o660
    assert read_csv(target.read_bytes()).equals(ODD)


def test_a_fifo_and_a_device_are_written_in_place(calve, tables):
    assert calve.text("scan", tables["many"], "--output", os.devnull) == ""
    fifo = calve.folder / "rows.arrow"
    os.mkfifo(fifo)
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    calve.run("scan", tables["odd"], "--output", fifo)
    with os.fdopen(reader, "rb") as stream:
        assert READERS["arrow"](stream.read()).equals(ODD)
    assert fifo.is_fifo()


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_stdout_by_name_appends_where_the_shell_would(calve, tables, name):
    log = calve.folder / "log"
    log.write_text("before\n")
    with log.open("a") as stream:
        run = calve.start("scan", tables["empty"], "--output", name, stdout=stream)
        assert run.communicate(timeout=HANG_SECONDS)[1] == b""
    assert log.read_text() == "before\nid,text\n"


def test_a_non_blocking_pipe_gets_every_row(calve, tables):
    with calve.start("scan", tables["many"], preexec_fn=lambda: os.set_blocking(1, False)) as run:
        assert read_csv(run.communicate(timeout=HANG_SECONDS)[0]).num_rows == MANY.num_rows
    assert run.returncode == 0


@pytest.mark.parametrize("name", ["table", "csv", "jsonl", "arrow", "parquet"])
def test_a_full_disk_is_an_error(calve, tables, name):
    message = calve.fails("scan", tables["odd"], "--format", name, "--output", "/dev/full")
    assert "cannot write to /dev/full: No space left on device" in message


def test_a_file_that_cannot_grow_is_removed(calve, tables):
    with calve.start(
        *("scan", tables["many"], "--output", "rows.csv"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    ) as run:
        assert b"cannot write to rows.csv" in run.communicate(timeout=HANG_SECONDS)[1]
    assert run.returncode == 1
    assert list(calve.folder.iterdir()) == []


@pytest.mark.parametrize("path", ["missing/rows.csv", "."])
def test_a_bad_path_fails_before_the_table_is_opened(calve, path):
    assert f"cannot write to {path}: " in calve.fails("scan", "no-such-table", "--output", path)
