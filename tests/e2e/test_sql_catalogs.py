"""An attached or configured catalog is a real one of DuckDB's, and is asked only what is needed."""

import json

import pyarrow as pa
import pytest

from tests.e2e.support.rest import TABLE, config, error, loaded, run_server
from tests.e2e.support.trips import LIVE_IDS, write_trips
from tests.e2e.test_sql_refusals import WRITES

ATTACH = "ATTACH '' AS lake (TYPE calve);"


@pytest.fixture
def sql(calve, catalog):
    """Runs statements on a catalog where db.t has 1 and 2 under the tag `first`, and then 3."""
    table = catalog.create_table("db.t", pa.schema({"n": pa.int64()}))
    table.append(pa.table({"n": [1, 2]}))
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "first").commit()
    table.append(pa.table({"n": [3]}))
    catalog.create_namespace("db.inner")
    catalog.create_table("db.inner.Deep", pa.schema({"s": pa.string()})).append(
        pa.table({"s": ["x"]})
    )
    options = [f"--set=uri={catalog.properties['uri']}", f"--table=given={table.location()}"]

    def run(statements):
        text = calve.text("sql", statements, "--format=jsonl", *options)
        return [list(json.loads(line).values()) for line in text.splitlines()]

    run.fails = lambda statements: calve.fails("sql", statements, *options)
    return run


@pytest.mark.parametrize(
    ("start", "lake"), [(ATTACH + 'DETACH "default";', "lake"), ("", '"default"')]
)
def test_listings(sql, start, lake):
    script = f"""{start}
        SHOW TABLES FROM {lake}.db;
        SELECT table_schema, table_name FROM information_schema.tables ORDER BY 1;
        SELECT table_name, column_name, data_type FROM information_schema.columns ORDER BY 2;
        SELECT name, column_names FROM (SHOW ALL TABLES);
        SELECT column_name, column_type FROM (DESCRIBE {lake}.db.t);
        USE {lake}.db; SHOW TABLES; SELECT sum(n)::INT FROM t;
        USE {lake}; SELECT count(*) FROM db.t"""
    assert sql(script) == [
        *(["t"], ["db", "t"], ["db.inner", "Deep"], ["t", "n", "BIGINT"], ["Deep", "s", "VARCHAR"]),
        *(["t", ["n"]], ["Deep", ["s"]], ["n", "BIGINT"], ["t"], [6], [3]),
    ]


def test_a_namespace_of_the_configured_catalog_needs_no_database(sql):
    script = "SHOW TABLES FROM db; USE db; SHOW TABLES; SELECT count(*) FROM t, given; USE memory;"
    own = "CREATE SCHEMA db; CREATE TABLE db.u AS SELECT 9; USE db; SHOW TABLES"
    assert sql(script + own) == [["t"], ["t"], [9], ["u"]]
    assert "nowhere" in sql.fails("USE nowhere")


def test_names_ignore_case_and_nest(sql):
    names = ["LAKE.DB.INNER.DEEP", 'lake."db.inner".deep', "db.inner.Deep"]
    script = "".join(f"FROM {name};" for name in names)
    assert sql(f'{ATTACH} {script} USE lake."db.inner"; FROM deep') == [["x"]] * 4


def test_a_name_that_could_be_two_tables_is_refused(sql, catalog):
    catalog.create_table("db.inner.DEEP", pa.schema({"s": pa.string()}))
    assert sql(f"{ATTACH} FROM lake.db.inner.Deep; FROM lake.db.inner.DEEP") == [["x"]]
    assert "could be DEEP or Deep" in sql.fails(f"{ATTACH} FROM lake.db.inner.deep")


@pytest.mark.parametrize("use", ["", "USE lake.db;"])
def test_at_chooses_a_snapshot_however_the_table_is_named(sql, catalog, use):
    table = catalog.load_table("db.t")
    first = table.snapshots()[0]
    clauses = [
        *(f"VERSION => {first.snapshot_id}", "VERSION => 'first'"),
        f"TIMESTAMP => make_timestamp_ms({first.timestamp_ms})",
    ]
    names = ["lake.db.t", "db.t", "given", f"'{table.location()}'"]
    script = "".join(
        f"FROM {name} EXCEPT FROM {name} AT ({clause});" for name in names for clause in clauses
    )
    files = "SELECT record_count FROM lake.db.t.files AT (VERSION => 'first')"
    assert sql(ATTACH + use + script + files) == [[3]] * 12 + [[2]]


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        ("FROM db.t AT (VERSION => 5)", "snapshot"),
        ("FROM db.t AT (VERSION => NULL)", "NULL"),
        ("FROM db.t AT (VERSION => 1.5)", "VERSION takes"),
        ("CREATE TABLE own AS SELECT 1; FROM own AT (VERSION => 1)", "DuckDB's own"),
        ("COPY (SELECT 1) TO 'a.csv'; FROM 'a.csv' AT (VERSION => 1)", "no Iceberg table"),
        ("ATTACH ':memory:' AS other; USE other; FROM given AT (VERSION => 1)", "time travel"),
        ("ATTACH 'x' AS lake (TYPE calve, uri 'sqlite:///absent.db')", "absent.db"),
        (f"{ATTACH} FROM lake.db.absent", "absent does not exist"),
        ("SET enable_external_access = false; FROM calve_scan('./t')", "enable_external_access"),
    ],
)
def test_what_cannot_be_done_is_refused(sql, statements, words):
    assert words in sql.fails(statements)


def test_functions_and_metadata_take_an_attached_name(sql):
    script = """
        SELECT count(*) FROM lake.db.t.snapshots;
        SELECT n FROM calve_changes('lake.db.t', from_snapshot => 'first');
        USE lake.db; SELECT count(*) FROM t.files; SELECT max(_pos) FROM t"""
    assert sql(ATTACH + script) == [[2], [3], [2], [1]]


def test_two_tables_are_never_taken_for_one(sql, catalog):
    """The optimiser merges parts of a plan that look the same, and copies others."""
    catalog.create_table("db.u", pa.schema({"n": pa.int64()})).append(pa.table({"n": [7, 8, 9]}))
    total = "(SELECT sum(n)::INT FROM (SELECT DISTINCT n FROM lake.db.{}))".format
    sums = ", ".join(map(total, ["t", "u", "t AT (VERSION => 'first')", "t"]))
    twice = "WITH c AS NOT MATERIALIZED (FROM lake.db.u) SELECT count(*) FROM c a, c b"
    assert sql(f"{ATTACH} SELECT {sums}; {twice}") == [[6, 24, 3, 6], [9]]


@pytest.mark.parametrize("write", [*WRITES, "CREATE VIEW {}2 AS SELECT 1"])
def test_a_write_is_refused(calve, sql, write):
    (calve.folder / "rows.csv").write_text("1\n")
    assert "calve only reads Iceberg tables" in sql.fails(ATTACH + write.format("lake.db.t"))


def test_a_broken_table_hides_no_other(sql, catalog, tmp_path):
    for path in tmp_path.glob("**/Deep/metadata/*.json"):
        path.unlink()
    assert sql("SELECT table_name FROM information_schema.columns") == [["t"]]
    assert "metadata.json" in sql.fails("DESCRIBE db.inner.Deep")


@pytest.fixture(scope="module")
def trips(tmp_path_factory):
    return write_trips(tmp_path_factory.mktemp("lake") / "trips")


@pytest.fixture
def rest(trips):
    def namespaces(request):
        return {"namespaces": [] if "parent" in request.target else [["db"]]}

    with run_server() as server:
        server.routes = {
            "/v1/config": config(),
            "/v1/namespaces": namespaces,
            "/v1/namespaces/db/tables": {"identifiers": [{"namespace": ["db"], "name": "trips"}]},
            TABLE: loaded(trips),
            "*": error(403),
        }
        yield server


def test_a_catalog_is_asked_only_what_is_needed(calve, rest):
    def asked(statements, status=0):
        rest.requests.clear()
        calve.run("sql", statements, rest.option, status=status)
        return [request.path for request in rest.requests if request.path != "/v1/config"]

    assert asked("SELECT 1; CREATE TABLE own AS SELECT 1; FROM own") == rest.requests == []
    assert asked("SELECT no_such_function()", status=1) == []
    assert asked(f"{ATTACH} FROM lake.db.trips a JOIN lake.db.trips b USING (id)") == [TABLE]
    assert asked("USE db; FROM trips") == ["/v1/namespaces", TABLE]
    assert TABLE not in asked("USE db; SHOW TABLES; FROM information_schema.tables")
    assert asked("FROM information_schema.columns").count(TABLE) == 1


def test_attach_takes_settings_and_shows_none(calve, rest):
    script = f"""
        ATTACH 'other' AS lake (TYPE calve, uri '{rest.url}', token 'hush', "header.x-own" 1);
        SELECT count(*) AS n FROM lake.db.trips; FROM duckdb_databases()"""
    printed = calve.text("sql", script)
    assert printed.startswith(f"n\n{len(LIVE_IDS)}\n")
    assert "hush" not in printed
    headers = rest.seen(TABLE)[0].headers
    assert (headers["authorization"], headers["x-own"]) == ("Bearer hush", "1")


@pytest.mark.parametrize(
    "attach", ["'other' AS lake (TYPE calve)", "'' AS lake (TYPE calve, uri '{}')"]
)
def test_one_catalogs_address_and_login_are_not_anothers(calve, rest, attach):
    other = calve.with_env(PYICEBERG_CATALOG__OTHER__URI=rest.url)
    script = f"ATTACH {attach.format(rest.url)}; FROM lake.db.trips"
    other.run("sql", script, "--set=uri=sqlite:///first.db", "--set=token=hush")
    assert "authorization" not in rest.seen(TABLE)[0].headers
