"""`calve.sql` and `calve.register`."""

import gc
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow as pa
import pytest

import calve
from calve import _extension
from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.rest import TABLE, config, loaded, run_server
from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import run_stub
from tests.e2e.support.trips import LIVE_IDS

COUNT = [(len(LIVE_IDS),)]
NO_DOWNLOADS = {"autoinstall_known_extensions": False}


def stored():
    return [path.name for path in Path(os.environ["HOME"]).rglob("*") if path.is_file()]


def test_a_table_joins_data_frames(trips_file):
    ids = {"id": [1, 2, 599, 10**6]}
    frames = [pandas.DataFrame(ids), polars.DataFrame(ids), pa.table(ids)]
    for table in trips_file, str(trips_file), calve.open(trips_file):
        for frame in frames:
            query = 'SELECT id FROM "It\'s" JOIN f USING (id) WHERE id > ? ORDER BY id'
            relation = calve.sql(query, params=[1], tables={"it's": table, "f": frame})
            assert isinstance(relation, duckdb.DuckDBPyRelation)
            assert relation.fetchall() == [(2,), (599,)]


def test_the_callers_variables_are_tables_unless_a_name_is_given(trips):
    query = pandas.DataFrame({"id": [1, 2]})
    few = trips.scan(filter="id < 3")  # noqa: F841
    assert calve.sql("SELECT count(*) FROM trips JOIN query USING (id), few").fetchall() == [(4,)]
    assert calve.sql("SELECT count(*) FROM trips", tables={"trips": query}).fetchall() == [(2,)]
    assert calve.sql("SELECT count(*) FROM query", tables={"query": trips}).fetchall() == COUNT


def test_a_variable_never_stands_in_for_a_catalogs_table(trips_file, catalog, monkeypatch):
    catalog.register_table("db.trips", str(trips_file))
    monkeypatch.setenv("PYICEBERG_CATALOG__DEFAULT__URI", catalog.properties["uri"])
    trips = files = pandas.DataFrame({"id": [1]})  # noqa: F841
    assert calve.sql("SELECT count(*) FROM db.trips").fetchall() == COUNT
    assert "file_path" in calve.sql("FROM db.trips.files").columns
    assert calve.sql("USE db; SHOW TABLES").fetchall() == [("trips",)]


def test_variables_that_differ_only_in_case_are_refused(trips):
    t, T = trips, trips.scan(filter="id < 3")  # noqa: F841
    df, DF = pandas.DataFrame({"id": [1]}), trips  # noqa: F841
    for query, name in ("FROM t AS T", "'t'"), ("FROM df -- DF", "'df'"):
        with pytest.raises(calve.InvalidError, match=name):
            calve.sql(query)
    assert calve.sql("SELECT count(*) FROM trips AS TRIPS, df").fetchall() == COUNT


def test_a_scan_with_a_limit_leaves_its_name_free(trips):
    x = trips.scan(limit=5)  # noqa: F841
    assert calve.sql("CREATE TABLE x AS SELECT 1; FROM x").fetchall() == [(1,)]
    relations = [
        calve.sql("SELECT count(*) FROM x a JOIN x b ON true"),
        calve.sql("SELECT count(*) * ? FROM x", [5]),
    ]
    gc.collect()
    assert [relation.fetchall() for relation in relations] == [[(25,)]] * 2


def test_a_scan_keeps_its_snapshot_in_every_function(trips):
    tables = {"t": trips, "s": trips.scan(snapshot_id=1)}

    def rows(source):
        return calve.sql(f"FROM {source} ORDER BY ALL", tables=tables).fetchall()

    for call in "calve_inspect('{}', 'files'{})", "calve_check('{}'{})":
        then, now = rows(call.format("t", ", snapshot => 1")), rows(call.format("t", ""))
        assert rows(call.format("s", "")) == then != now
    assert rows("s.files") == rows("t.files AT (VERSION => 1)")
    changes = "calve_changes('{}', from_snapshot => 1)".format
    assert rows(changes("t"))
    for part in {"snapshot_id": 2}, {"filter": "id < 5"}, {"columns": ["id"]}:
        tables["s"] = trips.scan(**part)
        with pytest.raises(duckdb.BinderException, match="whole table"):
            rows(changes("s"))


@pytest.mark.parametrize("filter", [None, "id >= 0"])
def test_as_of_is_in_the_sessions_time_zone(catalog, filter):
    theirs = catalog.create_table("db.t", pa.schema({"id": pa.int64()}))
    for n in range(2):
        theirs.append(pa.table({"id": [n]}))
    in_tokyo = datetime(1970, 1, 1, 9) + timedelta(milliseconds=theirs.snapshots()[0].timestamp_ms)
    query = f"SET TimeZone = 'Asia/Tokyo'; FROM calve_scan('s', as_of => '{in_tokyo}')"
    scan = calve.open(theirs.metadata_location).scan(filter=filter)
    assert calve.sql(query, tables={"s": scan}).fetchall() == [(0,)]


def test_a_parameter_stays_a_value(trips):
    query = "SELECT count(*) FROM t WHERE city = $city"
    assert calve.sql(query, {"city": "x' OR true --"}, {"t": trips}).fetchall() == [(0,)]


def test_an_open_table_brings_its_credentials_and_is_pruned(gate):
    scan = calve.open(gate.location, **gate.options).scan(["id"], "city = 'Lima'", snapshot_id=3)
    relation = calve.sql("SELECT sum(id) FROM t WHERE id > 450", tables={"t": scan})
    del scan
    gc.collect()
    assert relation.fetchall() == [(54_950,)]
    assert gate.data_files_asked_for() == 1


def test_whatever_can_be_read_is_a_table(trips):
    tables = {"t": trips, "few": trips.scan(limit=150), "task": trips.scan().tasks()[0]}
    for name in "few", "task":
        expected = sum(n > 20 for n in tables[name].to_arrow()["id"].to_pylist())
        query = f"SELECT count(*) FROM {name} WHERE id > 20"
        assert calve.sql(query, tables=tables).fetchall() == [(expected,)]
    then = calve.sql("SELECT count(*) FROM t AT (VERSION => 1)", tables=tables).fetchall()
    assert then == [(trips.scan(snapshot_id=1).count(),)] != COUNT
    assert "snapshot_id" in calve.sql("FROM t.snapshots", tables=tables).columns
    with pytest.raises(calve.InvalidError, match="twice"):
        calve.sql("FROM t", tables={"t": trips, "T": trips})


def test_sql_changes_nothing_outside_its_connection(trips, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(spill := tmp_path / "spill"))
    spill.mkdir()
    relation = calve.sql("CREATE TABLE own AS FROM trips; SELECT count(*) FROM own")
    assert relation.fetchall() == COUNT
    assert [folder.stat().st_mode & 0o777 for folder in spill.iterdir()] == [0o700]
    del relation
    gc.collect()
    assert (stored(), list(spill.iterdir())) == ([], [])
    for query in "FROM own", "FROM calve_scan('t')":
        with pytest.raises(duckdb.CatalogException):
            duckdb.sql(query)


@pytest.mark.parametrize("unsigned", [False, True])
def test_register_stores_a_key_only_where_duckdb_needs_one(trips_file, unsigned):
    for _ in range(2):
        with duckdb.connect(config={**NO_DOWNLOADS, "allow_unsigned_extensions": unsigned}) as own:
            own.execute("BEGIN; CREATE TABLE kept AS SELECT 1; FROM kept")
            calve.register(own)
            calve.register(own)
            assert own.fetchall() == [(1,)]
            own.execute("COMMIT")
            assert (
                own.execute("SELECT count(*) FROM calve_scan(?)", [str(trips_file)]).fetchall()
                == COUNT
            )
            with pytest.raises(duckdb.Error):
                own.sql(f"FROM '{trips_file.parents[1]}'")
    assert len([name for name in stored() if name.endswith(".json")]) == (0 if unsigned else 1)


def test_register_refuses_a_table(trips):
    with pytest.raises(TypeError, match=r"DuckDB connection, not a Table.*to_duckdb"):
        calve.register(trips)


def test_register_respects_a_database_that_forbids_new_keys():
    own = duckdb.connect(config={**NO_DOWNLOADS, "allow_extension_repositories": "forbidden"})
    with own, pytest.raises(duckdb.Error, match="allow_extension_repositories"):
        calve.register(own)
    assert stored() == []


def test_an_unknown_release_is_told_the_known_ones(tmp_path, monkeypatch):
    (tmp_path / "v1.9.9/linux_amd64").mkdir(parents=True)
    (tmp_path / "v1.9.9/linux_amd64/calve.duckdb_extension").touch()
    monkeypatch.setattr(_extension, "REPOSITORY", tmp_path)
    with pytest.raises(
        calve.UnsupportedError, match=f"1.9.9, and this is DuckDB {duckdb.__version__}"
    ):
        _extension.prepare.__wrapped__()


@pytest.fixture
def registered():
    with duckdb.connect(config={**NO_DOWNLOADS, "allow_unsigned_extensions": True}) as connection:
        calve.register(connection)
        yield connection


def test_a_metadata_file_that_was_replaced_is_read_again(registered, catalog, tmp_path):
    table = catalog.create_table("db.t", pa.schema({"n": pa.int64()}))
    file = tmp_path / "v1.metadata.json"
    for count in 1, 2:
        table.append(pa.table({"n": [count]}))
        file.write_bytes(Path(table.metadata_location.removeprefix("file://")).read_bytes())
        query = "SELECT count(*) FROM calve_scan(?)"
        assert registered.execute(query, [str(file)]).fetchall() == [(count,)]


def test_many_connections_query_at_once_and_each_statement_sees_new_commits(registered, catalog):
    table = catalog.create_table("db.t", pa.schema({"n": pa.int64()}))
    registered.execute(f"ATTACH '' AS lake (TYPE calve, uri '{catalog.properties['uri']}')")
    cursors = [registered.cursor() for _ in range(6)]
    query = "SELECT count(*) FROM lake.db.t a, lake.db.t b WHERE a.n >= ?"

    def ask(cursor):
        return {cursor.execute(query, [0]).fetchall()[0][0] for _ in range(5)}

    cursors[0].execute("BEGIN")
    with ThreadPoolExecutor(len(cursors)) as pool:
        for n in range(1, 4):
            table.append(pa.table({"n": [n]}))
            assert list(pool.map(ask, cursors)) == [{n * n}] * len(cursors)


def test_a_statement_loads_each_table_once(registered, trips_file):
    with run_server() as server:
        server.routes = {"/v1/config": config(), TABLE: loaded(trips_file.parents[1])}
        registered.execute(f"ATTACH '' AS lake (TYPE calve, uri '{server.url}')")
        query = "SELECT count(*) FROM lake.db.trips a JOIN lake.db.trips b USING (id)"
        assert registered.execute(query).fetchall() == COUNT
        assert [request.path for request in server.requests] == ["/v1/config", TABLE]


def test_a_connections_first_statement_loads_its_tables_at_once(registered, trips_file):
    both = threading.Barrier(2, timeout=HANG_SECONDS)

    def together(request):
        if request.path == "/v1/config":
            return Reply(200, config())
        both.wait()
        return Reply(200, loaded(trips_file.parents[1]))

    with run_stub(together) as server:
        registered.execute(f"ATTACH '' AS lake (TYPE calve, uri '{server.url}')")
        query = "SELECT count(*) FROM lake.db.a JOIN lake.db.b USING (id)"
        assert registered.cursor().execute(query).fetchall() == COUNT


def test_order_is_a_setting(registered, trips, trips_file):
    registered.execute("SET calve_ordered = true; SET threads = 4")
    ids = registered.execute("SELECT id FROM calve_scan(?)", [str(trips_file)]).fetchall()
    assert [n for (n,) in ids] == trips.scan().to_arrow()["id"].to_pylist()


@pytest.mark.parametrize("held", ["parquet", "avro"])
def test_ctrl_c_ends_a_query_that_the_store_holds_up(gate, python, held):
    gate.hold = held
    script = "calve.sql('FROM t', tables={'t': calve.open(location, **options)}).fetchall()"
    child = python(script, location=gate.location, options=gate.options)
    gate.wait_until_holding()
    child.process.send_signal(signal.SIGINT)
    _, complaint = child.process.communicate(timeout=HANG_SECONDS)
    assert "interrupt" in complaint.lower()
