"""A folder of files as output: partitions, file sizes, and what is never lost or left behind."""

import resource
import signal
import stat
import time
from datetime import date
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.rows import assert_same_rows
from tests.e2e.test_output import READERS, TYPED
from tools.tables.catalog import new_catalog

COUNT = 30_000
ROWS = pa.table(
    {
        "id": range(COUNT),
        "kind": [("a", "b", None)[i % 3] for i in range(COUNT)],
        "day": [date(2025, 1, 1 + i % 2) for i in range(COUNT)],
        "text": [f"row {i * 7919 % 100_003}" for i in range(COUNT)],
    }
)
ODD_VALUES = [
    *(None, "", " ", ".", "..", "../../up", "/", "a/b=c", "\\", "%", "%2F", "a+b c", "*?[{#'\""),
    *("\0", "\n", "\r\n", "\x1b[2J", "\u202e", "NULL", "null", "_x", "Tromsø 語", "x" * 253),
]


@pytest.fixture(scope="module")
def table(tmp_path_factory) -> str:
    with new_catalog(tmp_path_factory.mktemp("warehouse")) as catalog:
        made = catalog.create_table("db.t", ROWS.schema)
        made.append(ROWS)
        return made.metadata_location


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def by_pyarrow(folder: Path, keys: list[pa.Field], name: str = "parquet") -> pa.Table:
    partitioning = ds.partitioning(pa.schema(keys), flavor="hive")
    return ds.dataset(folder, format=name, partitioning=partitioning).to_table().sort_by("id")


def by_duckdb(folder: Path, columns: str, ending: str = "parquet") -> list[tuple]:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        return connection.sql(
            f"select {columns} from '{folder}/**/*.{ending}' order by id"
        ).fetchall()


def test_a_folder_is_parquet_by_default(calve, table):
    assert calve.text("scan", table, "--output=out/") == ""
    assert files_in(calve.folder) == [calve.folder / "out/part-00000000.parquet"]
    assert by_pyarrow(calve.folder / "out", []).equals(ROWS)


@pytest.mark.parametrize("name", ["parquet", "csv", "arrow"])
def test_partitions_are_read_back(calve, table, name):
    options = ["--partition-by=kind,day", "--format", name, "--threads=4", "--batch-size=500"]
    calve.run("scan", table, "--output=out/", "--ordered", *options)
    out = calve.folder / "out"
    assert {str(file.parent.relative_to(out)) for file in files_in(out)} == {
        f"kind={kind}/day=2025-01-0{day}"
        for kind in ("a", "b", "__HIVE_DEFAULT_PARTITION__")
        for day in (1, 2)
    }
    for file in files_in(out):
        rows = READERS["arrow file" if name == "arrow" else name](file.read_bytes())
        assert rows.column_names == ["id", "text"]
        assert rows.equals(rows.sort_by("id"))
    keys = [ROWS.field("kind"), ROWS.field("day")]
    assert by_pyarrow(out, keys, name).select(ROWS.column_names).equals(ROWS)
    if name != "arrow":
        wanted = [tuple(row.values()) for row in ROWS.to_pylist()]
        assert by_duckdb(out, "id, kind, day, text", name) == wanted


def test_every_type_survives_being_sorted_into_partitions(calve, catalog):
    rows = pa.concat_tables([TYPED] * 6).append_column("k", pa.array([0, 1, 2] * 4))
    made = catalog.create_table("db.typed", rows.schema)
    made.append(rows)
    calve.run("scan", made.metadata_location, "--output=out/", "--partition-by=k", "--batch-size=5")
    files = files_in(calve.folder)
    assert len(files) == 3
    for file in files:
        assert_same_rows(READERS["parquet"](file.read_bytes()), pa.concat_tables([TYPED] * 2))


def test_values_stay_text(calve, catalog):
    rows = pa.table({"id": range(len(ODD_VALUES)), "v": ODD_VALUES})
    made = catalog.create_table("db.odd", rows.schema)
    made.append(rows)
    calve.run("scan", made.metadata_location, "--output=out/", "--partition-by=v")
    out = calve.folder / "out"
    assert [file.parents[1] for file in files_in(calve.folder)] == [out] * len(ODD_VALUES)
    assert all(folder.name.isprintable() for folder in out.iterdir())
    assert by_pyarrow(out, [rows.field("v")]).equals(rows)
    assert by_duckdb(out, "v") == [(value,) for value in ODD_VALUES]


@pytest.mark.parametrize("name", ["../a", "a=b,c", "_change_type", "a b"])
def test_names_stay_text(calve, name):
    calve.run("sql", f"""select 1 id, 'v' "{name}" """, "--output=out/", f'--partition-by="{name}"')
    out = calve.folder / "out"
    assert [file.parents[1] for file in files_in(calve.folder)] == [out]
    assert by_pyarrow(out, [pa.field(name, pa.string())]).to_pylist() == [{"id": 1, name: "v"}]


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ("1 id, '__HIVE_DEFAULT_PARTITION__' v", "v", "stands for null"),
        ("1 id, repeat('x', 254) v", "v", "too long"),
        ("1 id, repeat('/', 100) v", "v", "too long"),
        ("1 id, [1] v", "v", "by v: it is a nested column"),
        ("1 id, {'a': 1} v", "v.a", "by v.a: the result has no top-level column"),
        ("1 id, 2 v", "v,v", "by v twice"),
        ("1 id, 2 v", "v,id", "every column"),
    ],
)
def test_what_cannot_be_a_folder_is_refused(calve, columns, keys, message):
    assert message in calve.fails("sql", f"select {columns}", "--output=o/", "--partition-by", keys)
    assert list(calve.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("folder", "codec", "reader"),
    [
        ("out.parquet", None, "parquet"),
        ("out.arrow", None, "arrow file"),
        ("out.csv", None, "csv"),
        ("out.csv.gz", "gzip", "csv"),
        ("out.jsonl.zst", "zstd", "jsonl"),
    ],
)
def test_files_keep_to_their_size_and_sort_in_row_order(calve, table, folder, codec, reader):
    options = ["--max-file-size=20kB", "--columns=id,text", "--ordered", "--threads=4"]
    calve.run("scan", table, f"--output={folder}/", *options)
    files = files_in(calve.folder / folder)
    assert {file.name.partition(".")[2] for file in files} == {folder.partition(".")[2]}
    sizes = [file.stat().st_size for file in files]
    assert max(sizes) <= 20_000
    assert sum(sizes) / len(sizes) > 10_000
    parts = [READERS[reader](pa.input_stream(file, compression=codec).read()) for file in files]
    assert pa.concat_tables(parts).equals(ROWS.select(["id", "text"]))


def test_only_a_file_of_one_row_passes_its_size(calve):
    sql = "select range id, repeat('x', if(range = 50, 5000, 5)) v from range(200)"
    calve.run("sql", sql, "--output=out.csv/", "--max-file-size=1000")
    files = files_in(calve.folder)
    (large,) = (file for file in files if file.stat().st_size > 1000)
    assert large.read_text() == f"id,v\n50,{'x' * 5000}\n"
    assert [i for f in files for i in READERS["csv"](f.read_bytes())["id"].to_pylist()] == [
        *range(200)
    ]


def test_thousands_of_partitions_need_few_descriptors(calve):
    sql = "select range id, range % 3000 k from range(30000)"
    with calve.start(
        *("sql", sql, "--output=out/", "--partition-by=k", "--threads=4"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    ) as run:
        assert run.communicate(timeout=HANG_SECONDS) == (b"", b"")
    assert len(files_in(calve.folder)) == 3000
    assert by_duckdb(calve.folder / "out", "id, k") == [(i, i % 3000) for i in range(30_000)]


@pytest.mark.parametrize("options", [[], ["--partition-by=kind"]])
def test_no_rows_give_a_folder_with_every_column(calve, table, options):
    calve.run("scan", table, "--filter=id < 0", "--output=out/", *options)
    assert by_pyarrow(calve.folder / "out", []).equals(ROWS.slice(0, 0))
    assert by_duckdb(calve.folder / "out", "id, kind") == []


def test_what_is_there_is_refused_before_the_table_is_opened(calve):
    (calve.folder / "full").mkdir()
    (calve.folder / "full/.older").write_text("older")
    (calve.folder / "file").write_text("older")
    assert "not empty" in calve.fails("scan", "no-such-table", "--output=full/")
    assert "Not a directory" in calve.fails("scan", "no-such-table", "--output=file/")
    assert "cannot write to a/b/" in calve.fails("scan", "no-such-table", "--output=a/b/")
    assert sorted(path.name for path in calve.folder.rglob("*")) == [".older", "file", "full"]


def test_the_working_folder_is_not_replaced(calve):
    assert "the working folder" in calve.fails("scan", "no-such-table", "--output=./")


def test_an_empty_folder_keeps_its_mode_and_the_link_to_it(calve, table):
    target, link = calve.folder / "target", calve.folder / "link"
    target.mkdir()
    target.chmod(0o770)
    link.symlink_to("target")
    calve.run("scan", table, "--output=link/")
    assert link.is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o770
    assert by_pyarrow(target, []).equals(ROWS)


def wait_for(folder: Path, pattern: str) -> None:
    deadline = time.monotonic() + HANG_SECONDS
    while not any(folder.glob(pattern)):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_file_that_appears_meanwhile_is_not_lost(calve):
    with calve.start("sql", "--output=out/") as run:
        wait_for(calve.folder, ".calve-*")
        assert not (calve.folder / "out").exists()
        (calve.folder / "out").mkdir()
        (calve.folder / "out/newer").write_text("newer")
        assert b"not empty" in run.communicate(b"select 1", timeout=HANG_SECONDS)[1]
    assert run.returncode == 1
    assert sorted(path.name for path in calve.folder.rglob("*")) == ["newer", "out"]


def test_a_signal_leaves_nothing(calve):
    endless = "from range(1000000000000)"
    with calve.start("sql", endless, "--output=out.csv/", "--max-file-size=1MB") as run:
        try:
            wait_for(calve.folder, ".calve-*/part-00000002.csv")
        finally:
            run.terminate()
        assert run.communicate(timeout=HANG_SECONDS) == (b"", b"")
    assert run.returncode == -signal.SIGTERM
    assert list(calve.folder.iterdir()) == []


def test_a_failure_after_some_files_leaves_nothing(calve):
    sql = "select if(range < 500000, range, error('too far')) from range(600000)"
    assert "too far" in calve.fails(
        "sql", sql, "--threads=1", "--output=out.csv/", "--max-file-size=100kB"
    )
    assert list(calve.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--partition-by=a", "--partition-by needs --output DIR/"),
        ("--output=out --max-file-size=1MB", "--max-file-size needs --output DIR/"),
        ("--output=out/ --format=table", "a folder holds"),
        ("--output=out.csv.br/", "brotli"),
        ("--output=out/ --metrics=out/m.json", "outside the folder"),
    ],
)
def test_options_that_do_not_go_together_are_misuse(calve, words, message):
    assert message in calve.fails("scan", "no-such-table", *words.split(), status=2)
    assert list(calve.folder.iterdir()) == []
