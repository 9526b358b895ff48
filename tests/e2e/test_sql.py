"""`calve sql`: statements, names, types and output."""

import json
import os
import random
import signal
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import types
from pyiceberg.schema import Schema

from tests.e2e.support.avro_files import local
from tests.e2e.support.caps import capped
from tests.e2e.support.rows import assert_same_rows
from tools.tables import large
from tools.tables.crafted import FIRST_COMMIT_MS, CraftedTable

IDS = Schema(types.NestedField(1, "id", types.LongType()))
ENDLESS = "SELECT t.id, range FROM range(1000000000000), t"


def add_ids(table, ids):
    return table.commit([table.write_data(pa.table({"id": pa.array(ids, pa.int64())}))])


@pytest.fixture
def ids(tmp_path):
    """Snapshot 1 has 1 to 3, and snapshot 2 adds 4 and 5."""
    table = CraftedTable(tmp_path / "ids", IDS)
    add_ids(table, [1, 2, 3])
    path = add_ids(table, [4, 5])
    table.metadata["refs"]["first"] = {"snapshot-id": 1, "type": "tag"}
    path.write_text(json.dumps(table.metadata))
    return table


@pytest.fixture
def sql(calve, ids):
    """The values of each row that the statements give, with the table as `t`."""

    def run(statements, *options):
        text = calve.text("sql", statements, f"--table=t={ids.folder}", "--format=jsonl", *options)
        return [list(json.loads(line).values()) for line in text.splitlines()]

    return run


def test_statements_come_from_the_argument_a_file_or_stdin(calve, tmp_path):
    script = "-- comment\nSET VARIABLE n = 2;\nSELECT 1 AS a;\nSELECT getvariable('n') AS b;"
    path = tmp_path / "script.sql"
    path.write_text(script, encoding="utf-8-sig")
    for arguments in ["--", script], ["--file", path], ["-"], []:
        assert calve.text("sql", *arguments, stdin=script.encode()) == "a\n1\nb\n2\n"


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["SELECT 1; SELEC 2"], 1, "SELEC 2"),
        (["FROM nowhere"], 1, "nowhere"),
        (["FROM nowhere"], 1, "--table NAME=TABLE"),
        (["FROM iceberg_scan('t')"], 1, "calve_scan('TABLE')"),
        (["FROM t", "--table=t=missing/folder"], 1, "missing/folder"),
        (["FROM calve_scan(NULL)"], 1, "NULL"),
        (["--file=missing.sql"], 1, "missing.sql"),
        (["SELECT 1", "--timezone=Mars/Olympus"], 1, "Mars/Olympus"),
        (["SET threads = 1", "--output=x.parquet"], 1, "no statement gave rows"),
        (["SELECT 1; SELECT 2", "--output=x.parquet"], 2, "one result"),
        ([" ; "], 2, "no statement"),
        (["SELECT 1", "--file=x.sql"], 2, "--file"),
        (["SELECT 1", "--table=t"], 2, "--table"),
        (["SELECT 1", "--table=t=a", "--table=T=b"], 2, "twice"),
    ],
)
def test_failures_print_no_rows(calve, arguments, status, words):
    done = calve.run("sql", *arguments, status=status)
    assert words in done.stderr.decode()
    assert done.stdout == b""
    assert not list(calve.folder.iterdir())


def test_a_failure_after_the_first_rows_leaves_no_file(calve):
    query = "SELECT if(range < 3000000, range, error('too far')) FROM range(4000000)"
    assert "too far" in calve.fails("sql", query, "--output=out.arrow")
    assert not list(calve.folder.iterdir())


def test_a_missing_data_file_is_named(calve, ids):
    lost = next((ids.folder / "data").iterdir())
    lost.unlink()
    assert lost.name in calve.fails("sql", f"SELECT sum(id) FROM '{ids.folder}'")


def test_only_named_tables_are_opened(sql):
    assert sql("SELECT count(*) FROM T", "--table=other=missing/folder") == [[5]]


@pytest.mark.parametrize(
    ("choice", "zone"),
    [
        ("snapshot => 1", "UTC"),
        ("ref => 'first'", "UTC"),
        (f"as_of => {FIRST_COMMIT_MS}", "UTC"),
        ("as_of => '2023-11-14T22:13:20.5Z'", "Asia/Tokyo"),
        ("as_of => TIMESTAMPTZ '2023-11-14 23:13:20.5+01'", "Asia/Tokyo"),
        ("as_of => TIMESTAMP '2023-11-15 07:13:20.5'", "Asia/Tokyo"),
        ("as_of => '2023-11-15 03:43:20.5'", "+05:30"),
    ],
)
def test_time_travel(sql, choice, zone):
    query = f"FROM t EXCEPT FROM calve_scan('t', {choice}) ORDER BY id"
    assert sql(query, f"--timezone={zone}") == [[4], [5]]


@pytest.mark.parametrize(
    ("zone", "hour"), [("Asia/Tokyo", 9), ("+05:30", 5), ("-03:00", 21), ("UTC", 0)]
)
def test_the_time_zone_is_duckdbs_too(sql, zone, hour):
    assert sql("SELECT hour(to_timestamp(0))", f"--timezone={zone}") == [[hour]]


def test_a_results_time_zone_is_one_that_arrow_knows(calve):
    [time] = calve.arrow("sql", "SELECT to_timestamp(0) AS t", "--timezone=+05:30")["t"]
    assert time.as_py().isoformat() == "1970-01-01T05:30:00+05:30"


@pytest.mark.parametrize("name", ["t", "a.b.c"])
def test_an_at_clause_is_never_dropped(calve, ids, name):
    query = f"SELECT count(*) AS n FROM {name} AT (VERSION => 1), {name} now"
    assert calve.text("sql", query, f"--table={name}={ids.folder}") == "n\n15\n"


def test_a_function_whose_name_starts_with_at_is_no_clause(calve, ids):
    script = f"""ATTACH ':memory:' AS other; USE other; CREATE MACRO at_1(x) AS x;
        CREATE MACRO at2(x) AS x; SELECT at_1(at2(count(*) > 0)) AS n FROM '{ids.folder}'"""
    assert calve.text("sql", script) == "n\ntrue\n"


def test_names_resolve_through_the_catalog(calve, catalog):
    for name, values in ("a", [1, 2]), ("b", [2, 3]):
        catalog.create_table(f"db.{name}", IDS).append(pa.table({"id": values}))
    setting = f"--set=uri={catalog.properties['uri']}"
    script = """
        FROM db.a JOIN db.b USING (id);
        SELECT operation FROM db.a.snapshots;
        CREATE SCHEMA own; CREATE TABLE own.a AS SELECT 9 AS id; FROM own.a"""
    assert calve.text("sql", script, setting) == "id\n2\noperation\nappend\nid\n9\n"
    assert "db.missing" in calve.fails("sql", "FROM db.missing", setting)


@pytest.mark.parametrize(
    "name",
    ["schema", "snapshots", "history", "refs", "manifests", "files", "partitions", "properties"],
)
def test_metadata_tables_are_those_of_inspect(calve, ids, name):
    expected = calve.text("inspect", ids.folder, name, "--format=jsonl")
    for source in f"t.{name}", f"calve_inspect('{ids.folder}', '{name}')":
        query = ["sql", f"FROM {source}", f"--table=t={ids.folder}", "--format=jsonl"]
        assert calve.text(*query) == expected


def test_metadata_tables_travel_in_time(sql):
    assert sql("SELECT record_count FROM calve_inspect('t', 'files', snapshot => 1)") == [[3]]


@pytest.mark.parametrize("name", ["files", "partitions"])
def test_binding_a_metadata_table_reads_no_manifest(calve, ids, name):
    for manifest in calve.arrow("inspect", ids.folder, "manifests")["path"].to_pylist():
        local(manifest).unlink()
    given = f"--table=t={ids.folder}"
    assert "record_count" in calve.text("sql", f"DESCRIBE FROM t.{name}", given)
    assert ".avro" in calve.fails("sql", f"FROM t.{name}", given)


def test_metadata_columns_come_only_when_named(sql):
    assert sql("SELECT *, _pos, _spec_id FROM t WHERE _pos = 1 ORDER BY id") == [
        [2, 1, 0],
        [5, 1, 0],
    ]
    assert sql("SELECT count(DISTINCT _file), min(_partition) FROM t") == [[2, "{}"]]


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("FROM t UNION ALL FROM t UNION ALL FROM t WHERE id > 3", 12),
        ("FROM t a JOIN t b ON a.id < b.id", 10),
        ("WITH c AS NOT MATERIALIZED (FROM t) FROM c WHERE id = 1 UNION ALL FROM c LIMIT 9", 6),
        ("(FROM t LIMIT 1) UNION ALL FROM t", 6),
        ("WITH RECURSIVE r(n) AS (SELECT 0 UNION SELECT id FROM r, t WHERE id = n + 1) FROM r", 6),
    ],
)
@pytest.mark.parametrize("option", ["--threads=1", "--threads=4", "--ordered", "--open-ahead=0"])
def test_each_mention_is_a_scan_of_its_own(sql, query, count, option):
    assert len(sql(query, option)) == count


def test_a_statement_that_stands_for_several(sql):
    assert sql("PIVOT (SELECT id % 2 AS odd FROM t) ON odd USING count(*)") == [[2, 3]]
    assert sql("CREATE TABLE own AS FROM t; PRAGMA show_tables") == [["own"]]


def test_a_prepared_statement_runs_again(sql):
    script = "PREPARE q AS SELECT count(*) FROM t WHERE id > $1; EXECUTE q(0); EXECUTE q(3)"
    assert sql(script) == [[5], [2]]


def test_a_statement_sees_one_snapshot_and_the_next_a_newer_one(calve, ids, tmp_path):
    """Reading a FIFO holds the binder between two mentions of the table while a commit lands."""
    gate = tmp_path / "gate.csv"
    os.mkfifo(gate)
    script = f"""
        CREATE VIEW v AS FROM t;
        PREPARE q AS SELECT count(*) AS n FROM v;
        SELECT count(*) AS n FROM v a, read_csv('{gate}') g, v b;
        EXECUTE q"""
    with calve.start("sql", script, f"--table=t={ids.folder}", "--format=jsonl") as process:
        with gate.open("w") as writer:
            add_ids(ids, [6])
            writer.write("header\n1\n")
        output, errors = process.communicate()
    assert [json.loads(line)["n"] for line in output.splitlines()] == [25, 6], errors


def test_a_second_query_fetches_no_manifest_or_delete_file_again(calve, tmp_path):
    table = CraftedTable(tmp_path, IDS)
    file = table.write_data(pa.table({"id": [1, 2, 3]}))
    table.commit([file])
    metadata = table.commit([table.write_position_deletes([(file, [0])])])
    gate = tmp_path / "gate.csv"
    os.mkfifo(gate)
    query = "SELECT max(id) AS m, min(id) AS n FROM t;"
    script = f"{query} CREATE TABLE g AS FROM '{gate}'; {query}"
    with calve.start("sql", script, f"--table=t={metadata}") as process:
        with gate.open("w") as writer:
            for path in [*(tmp_path / "metadata").iterdir(), *(tmp_path / "data").iterdir()]:
                if path.suffix != ".json" and not file["file_path"].endswith(path.name):
                    path.unlink()
            writer.write("header\n1\n")
        output, errors = process.communicate()
    assert output == b"m,n\n3,2\n" * 2, errors


def random_value(chance, kind):
    if chance.random() < 0.2:
        return None
    if pa.types.is_struct(kind):
        return {field.name: random_value(chance, field.type) for field in kind}
    if pa.types.is_map(kind):
        return [(f"k{n}", random_value(chance, kind.item_type)) for n in range(chance.randrange(3))]
    if pa.types.is_large_list(kind) or pa.types.is_list(kind):
        return [random_value(chance, kind.value_type) for _ in range(chance.randrange(5))]
    if pa.types.is_decimal(kind):
        digits = chance.randrange(1 - 10**kind.precision, 10**kind.precision)
        return Decimal(f"{digits}e-{kind.scale}")
    number = chance.randrange(-30_000, 30_000)
    return {
        pa.bool_(): number > 0,
        pa.date32(): date.fromordinal(720_000 + number),
        pa.time64("us"): time(1, 2, 3, abs(number)),
        pa.timestamp("us"): datetime(1970, 1, 1, microsecond=abs(number)),
        pa.timestamp("us", "UTC"): datetime(1969, 1, 1, microsecond=abs(number), tzinfo=UTC),
        pa.string(): "aé"[number % 7 == 0] * (number % 20),
        pa.binary(): chance.randbytes(number % 30),
        pa.binary(13): chance.randbytes(13),
    }.get(kind, number)


@pytest.mark.parametrize("dictionaries", [True, False])
def test_every_type_comes_back_as_it_went_in(calve, catalog, tmp_path, dictionaries):
    flat = [pa.bool_(), pa.int32(), pa.int64(), pa.float32(), pa.float64(), pa.date32()]
    flat += [pa.time64("us"), pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.string()]
    flat += [pa.binary(), pa.binary(13), *(pa.decimal128(p, 2) for p in (4, 9, 18, 19, 38))]
    record = pa.struct([(f"f{n}", kind) for n, kind in enumerate(flat)])
    deep = pa.struct(
        [("a", pa.struct([("b", pa.int32())])), ("c", pa.list_(pa.list_(pa.string())))]
    )
    kinds = [*flat, record, pa.list_(record), pa.map_(pa.string(), deep), deep]
    chance = random.Random(1)
    rows = pa.table(
        {
            f"c{n}": pa.array([random_value(chance, kind) for _ in range(2500)], kind)
            for n, kind in enumerate(kinds)
        }
    )
    table = CraftedTable(tmp_path / "t", catalog.create_table("db.t", rows.schema).schema())
    file = table.write_data(
        rows, use_dictionary=dictionaries, store_decimal_as_integer=dictionaries
    )
    given = f"--table=t={table.commit([file])}"
    assert calve.arrow("sql", "FROM t", given, "--ordered").to_pylist() == rows.to_pylist()

    # Grouping works on the dictionaries themselves, and a field is null where its struct is.
    counts = rows.group_by("c9").aggregate([([], "count_all")])
    assert_same_rows(
        calve.arrow("sql", "SELECT c9, count(*) AS count_all FROM t GROUP BY c9", given), counts
    )
    fields = calve.arrow("sql", "SELECT c20.a.b FROM t", given, "--ordered")
    assert fields["b"].to_pylist() == rows.flatten().flatten()["c20.a.b"].to_pylist()


def test_uuids_and_names_that_differ_only_in_case(calve, tmp_path):
    schema = Schema(
        types.NestedField(1, "k", types.UUIDType()), types.NestedField(2, "K", types.LongType())
    )
    table = CraftedTable(tmp_path, schema)
    key = uuid.UUID("f0112233-4455-6677-8899-aabbccddeeff")
    rows = pa.table({"k": [key.bytes, None], "K": [1, 2]}, schema.as_arrow())
    query = f"FROM '{table.commit([table.write_data(rows)])}' WHERE K_1 = 1"
    assert calve.text("sql", query) == f"k,K_1\n{key},1\n"


def test_variant_geometry_and_unknown(calve, tmp_path):
    parts = [
        types.NestedField(n, name, types.BinaryType(), required=True)
        for n, name in ((4, "metadata"), (5, "value"))
    ]
    schema = Schema(
        types.NestedField(1, "v", types.StructType(*parts)),
        types.NestedField(2, "g", types.BinaryType()),
        types.NestedField(3, "u", types.UnknownType()),
    )
    table = CraftedTable(tmp_path, schema, version=3)
    a_is_7 = {"metadata": b"\x01\x01\x00\x01a", "value": b"\x02\x01\x00\x00\x02\x0c\x07"}
    a_is_a_decimal = a_is_7 | {"value": b"\x02\x01\x00\x00\x06\x20\x02\x7d\x00\x00\x00"}
    rows = {"v": [a_is_7, None, a_is_a_decimal], "g": [b"\x01\x02", None, None]}
    file = table.write_data(pa.table(rows))
    fields = table.metadata["schemas"][0]["fields"]
    fields[0]["type"], fields[1]["type"] = "variant", "geometry"
    query = f"SELECT v->>'$.a' AS a, v::VARCHAR AS v, g, u FROM '{table.commit([file])}'"
    assert calve.arrow("sql", query).to_pylist() == [
        {"a": "7", "v": '{"a":7}', "g": b"\x01\x02", "u": None},
        {"a": None, "v": None, "g": None, "u": None},
        {"a": "1.25", "v": '{"a":1.25}', "g": None, "u": None},
    ]


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        ("TIMETZ '12:00:00+05'", "12:00:00+05"),
        (f"{2**128 - 1}::UHUGEINT", str(2**128 - 1)),
        (f"'{10**50}'::BIGNUM", str(10**50)),
        ("'101'::BIT", "101"),
        ("row(1, '1'::BIT)", {"v1": 1, "v2": "1"}),
    ],
)
def test_types_that_arrow_lacks_keep_their_values(calve, value, wanted):
    query = f"""
        SELECT v, [v, NULL] AS list, {{'f': v}} AS struct
        FROM (SELECT if(range % 3 = 0, NULL, {value}) AS v FROM range(3000))"""
    values = [wanted if n % 3 else None for n in range(3000)]
    rows = [{"v": v, "list": [v, None], "struct": {"f": v}} for v in values]
    assert calve.arrow("sql", query).to_pylist() == rows


def test_a_result_of_long_strings_is_not_held(calve, tmp_path):
    """Two gibibytes, in fewer rows than DuckDB buffers by default."""
    table = large.repeated_text(tmp_path, 1 << 13, 1 << 18, "delta")
    query = ("sql", f"FROM '{table}'", "--format=null", "--metrics=metrics.json")
    capped(calve, 1024).run(*query)
    assert json.loads((calve.folder / "metrics.json").read_text())["rows"] == 1 << 13


def test_a_string_that_is_not_utf8_is_an_error(calve, tmp_path):
    table = CraftedTable(tmp_path, Schema(types.NestedField(1, "s", types.StringType())))
    strings = pa.array([b"a", b"b\xc3", b"\xa9", b"c"]).view(pa.string())
    metadata = table.commit([table.write_data(pa.table({"s": strings}), write_statistics=False)])
    assert "UTF-8" in calve.fails("sql", f"SELECT upper(s) FROM '{metadata}'")


def test_a_table_that_was_never_written_to(calve, catalog):
    table = catalog.create_table("db.empty", IDS)
    assert calve.text("sql", f"FROM calve_scan('{table.metadata_location}')") == "id\n"


def test_output_formats(calve, ids):
    query = ["sql", "SELECT id, id FROM t WHERE id < 3 ORDER BY id", f"--table=t={ids.folder}"]
    expected = pa.table({"id": [1, 2], "id_1": [1, 2]})
    assert calve.text(*query) == "id,id_1\n1,1\n2,2\n"
    assert calve.text(*query, "--format=null") == ""
    assert "id_1" in calve.text(*query, "--format=table")
    assert calve.arrow(*query) == expected
    calve.run(*query, "--output=out.parquet")
    assert_same_rows(pq.read_table(calve.folder / "out.parquet"), expected)


def test_explain_analyze_shows_the_scans_metrics(calve, ids):
    plan = calve.text("sql", "EXPLAIN ANALYZE FROM t WHERE id > 3", f"--table=t={ids.folder}")
    for line in "Snapshot: 2", "Files Opened: 1 of 2", "Rows Scanned: 2", "Idle Opening:":
        assert line in plan


def test_metrics_sum_the_scans_of_the_last_statement(calve, sql):
    sql("FROM t; SELECT sum(id) FROM (FROM t UNION ALL FROM t)", "--metrics=metrics.json")
    metrics = json.loads((calve.folder / "metrics.json").read_text())
    assert [metrics[key] for key in ("snapshot_id", "rows", "rows_scanned")] == [2, 1, 10]


def test_the_memory_limit_is_shared(calve, sql, tmp_path):
    assert sql("SELECT current_setting('memory_limit')", "--memory-limit=256MiB") == [["192.0 MiB"]]
    assert sql("SELECT current_setting('memory_limit')", "--memory-limit=16GiB") == [["12.0 GiB"]]
    spill = tmp_path / "spill"
    spill.mkdir()
    query = """
        CREATE TABLE big AS SELECT hash(range) AS h FROM range(10000000);
        SELECT count(*) > 0 AS spilled FROM duckdb_temporary_files()"""
    small = calve.with_env(TMPDIR=str(spill))
    assert small.text("sql", query, "--memory-limit=48MiB", "--threads=1") == "spilled\ntrue\n"
    assert not [*spill.iterdir(), *calve.folder.iterdir()]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGPIPE])
def test_what_is_spilled_is_private_and_goes_however_the_run_ends(calve, tmp_path, ending):
    spill = tmp_path / "spill"
    spill.mkdir()
    query = "SELECT hash(range) AS h FROM range(10000000) ORDER BY h"
    options = ("--memory-limit=64MiB", "--threads=1")
    if ending == signal.SIGPIPE:
        options += (f"--spill-dir={spill}",)
    else:
        calve = calve.with_env(TMPDIR=str(spill))
    with calve.start("sql", query, *options) as process:
        assert process.stdout.readline() == b"h\n"
        [folder] = spill.iterdir()
        assert folder.stat().st_mode & 0o777 == 0o700
        assert list(folder.iterdir())
        if ending == signal.SIGPIPE:
            process.stdout.close()
        else:
            process.send_signal(ending)
        assert process.wait() == -ending
    assert not list(spill.iterdir())


def test_an_attached_database_is_closed(calve):
    calve.run("sql", "ATTACH 'own.db'; CREATE TABLE own.t AS SELECT 1 AS n; FROM own.t")
    assert [path.name for path in calve.folder.iterdir()] == ["own.db"]
    assert calve.text("sql", "ATTACH 'own.db'; FROM own.t") == "n\n1\n"


def test_a_scan_keeps_to_its_share_of_the_memory_limit(calve, catalog, tmp_path):
    table = catalog.create_table("db.wide", pa.schema([("text", pa.string())]))
    chance = random.Random(2)
    for _ in range(24):
        table.append(pa.table({"text": [chance.randbytes(1000).hex() for _ in range(1000)]}))
    metrics = tmp_path / "metrics.json"
    query = "SELECT sum(strlen(text)) AS n FROM t"
    options = (f"--table=t={table.metadata_location}", f"--metrics={metrics}", "--threads=2")
    assert calve.text("sql", query, *options, "--memory-limit=48MiB") == "n\n48000000\n"
    assert 0 < json.loads(metrics.read_text())["peak_memory"] <= 12 << 20


def test_no_extension_is_downloaded_unasked(sql):
    assert sql("SELECT current_setting('autoinstall_known_extensions')") == [[False]]


def test_rows_stream_and_a_closed_pipe_ends_the_query(calve, ids):
    with calve.start("sql", ENDLESS, f"--table=t={ids.folder}") as process:
        assert process.stdout.readline() == b"id,range\n"
        process.stdout.close()
        assert process.wait() in (0, -signal.SIGPIPE)


def test_large_libraries_are_loaded_only_when_needed(calve):
    def loaded(*arguments):
        return calve.with_env(LD_DEBUG="files").run(*arguments, stdin=b"").stderr

    assert b"libduckdb" in loaded("sql", "SELECT 1")
    at_start = loaded("--version")
    assert b"libcalve.so" in at_start
    assert not [name for name in (b"libduckdb", b"libcurl", b"libsqlite") if name in at_start]


def test_a_table_in_s3(calve, minio, s3_catalog):
    table = s3_catalog.create_table("db.t", IDS)
    table.append(pa.table({"id": [1, 2, 4]}))
    settings = [f"--set={key}={value}" for key, value in minio.properties.items()]
    query = ["sql", "SELECT sum(id) AS n FROM t", f"--table=t={table.metadata_location}"]
    assert calve.text(*query, *settings) == "n\n7\n"
