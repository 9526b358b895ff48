"""calve.Catalog, on catalogs that PyIceberg wrote and on a scripted REST one."""

import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

import calve
from tests.e2e.support.rest import TABLE, Server, config, error, loaded, run_server
from tests.e2e.support.servers import Reply
from tests.e2e.support.trips import LIVE_IDS

TOKENS = "/v1/oauth/tokens"


def add_table(catalog: SqlCatalog, name: tuple[str, ...], rows: int) -> None:
    data = pa.table({"id": range(rows)})
    catalog.create_table(name, data.schema).append(data)


@pytest.fixture
def rest(trips_file: Path) -> Iterator[Server]:
    with run_server() as server:
        server.routes = {
            "/v1/config": config(),
            TOKENS: {"access_token": "granted"},
            TABLE: loaded(trips_file.parents[1]),
        }
        yield server


def test_a_sql_catalog_is_listed_level_by_level(catalog: SqlCatalog) -> None:
    for namespace in ("db.in.most", "db-2", "db_3"):
        catalog.create_namespace(namespace)
    for rows, name in enumerate([("db", "a.b"), ("db", "in", "most", "t"), ("db-2", "t")], 1):
        add_table(catalog, name, rows)
    ours = calve.Catalog(uri=catalog.properties["uri"])
    assert ours.name == "default"
    assert ours.namespaces() == ["db", "db-2", "db_3"]
    assert ours.namespaces("db") == ["db.in"]
    assert ours.namespaces(("db", "in")) == ["db.in.most"]
    assert ours.namespaces("db_3") == ours.tables("db_3") == []
    assert ours.tables() == ["db-2.t", 'db."a.b"', "db.in.most.t"]
    assert ours.tables("db", recursive=False) == ['db."a.b"']
    assert ours.tables("db.in", recursive=False) == ours.tables(recursive=False) == []
    assert [ours.open(name).scan().count() for name in ours.tables()] == [3, 1, 2]
    assert ours.open(["db", "a.b"]).scan().count() == 1
    for absent in (ours.namespaces, ours.tables, ours.open):
        with pytest.raises(calve.NotFoundError, match="has no"):
            absent("db.i")
    with pytest.raises(TypeError, match="a name is a string"):
        ours.open(7)  # type: ignore[arg-type]


def test_a_catalog_sees_later_commits_and_takes_no_name_for_a_path(
    catalog: SqlCatalog, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("PYICEBERG_CATALOG__DEFAULT__URI", catalog.properties["uri"])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "db.t").mkdir()
    ours = calve.Catalog("default")
    assert ours.tables() == []
    add_table(catalog, ("db", "t"), 2)
    assert ours.open("db.t").scan().count() == 2
    catalog.load_table("db.t").append(pa.table({"id": [5]}))
    assert pickle.loads(pickle.dumps(ours)).open("db.t").scan().count() == 3
    with pytest.raises(calve.InvalidError, match="'typo' is not configured"):
        calve.Catalog("typo")


def test_a_rest_catalog_logs_in_once_and_lists_only_what_is_asked(rest: Server) -> None:
    below = {None: [["db"], ["db", "in", "most"]], "db": [["db", "in", "most"]]}
    rest.routes |= {
        "/v1/namespaces": lambda request: {"namespaces": below[request.query.get("parent")]},
        "/v1/namespaces/db/tables": {"identifiers": [{"name": "trips"}]},
    }
    ours = calve.Catalog(uri=rest.url, credential="me:hunter2")
    assert "hunter2" not in repr(ours)
    assert ours.namespaces() == ["db"]
    assert ours.namespaces("db") == ["db.in"]
    assert ours.tables("db", recursive=False) == ["db.trips"]
    assert ours.open("db.trips").scan().count() == len(LIVE_IDS)
    assert [request.path.rpartition("/")[2] for request in rest.requests] == [
        *("tokens", "config", "namespaces", "namespaces", "tables", "trips")
    ]
    with pytest.raises(calve.NotFoundError):
        ours.tables("nope")
    rest.routes[TABLE] = error(403)
    with pytest.raises(calve.AccessDeniedError):
        ours.open("db.trips")


def test_what_glue_lacks_is_not_found(rest: Server) -> None:
    ours = calve.Catalog(type="glue", glue_endpoint=rest.url)
    rest.routes["/"] = {"DatabaseList": [{"Name": "db"}]}
    assert (ours.namespaces(), ours.namespaces("db")) == (["db"], [])
    rest.routes["/"] = Reply(400, {"__type": "EntityNotFoundException"})
    for absent in ("db.t", "db.in.t"):
        with pytest.raises(calve.NotFoundError):
            ours.open(absent)
    rest.routes["/"] = Reply(400, {"__type": "InvalidInputException"})
    with pytest.raises(calve.StorageError) as caught:
        ours.open("db.t")
    assert not isinstance(caught.value, calve.NotFoundError)


def test_a_file_that_is_no_sql_catalog_is_explained(tmp_path: Path) -> None:
    (tmp_path / "text").write_text("These are the minutes of a meeting.")
    with closing(sqlite3.connect(tmp_path / "other")) as database, database:
        database.execute("CREATE TABLE notes AS SELECT zeroblob(100000)")
    (tmp_path / "cut").write_bytes((tmp_path / "other").read_bytes()[:5000])
    for name, words in {
        "absent": r"cannot be opened \(No such file",
        "text": "is no SQLite file",
        "other": "is no Iceberg catalog",
        "cut": "is damaged",
    }.items():
        with pytest.raises(calve.StorageError, match=f"{name}: .*{words}"):
            calve.Catalog(uri=f"sqlite:///{tmp_path / name}").tables()


def test_a_forbidden_namespace_is_a_warning(rest: Server) -> None:
    rest.routes |= {
        "/v1/namespaces": {"namespaces": [["db"], ["hr"]]},
        "/v1/namespaces/db/tables": {"identifiers": [{"name": "trips"}]},
        "/v1/namespaces/hr/tables": error(403),
    }
    with pytest.warns(calve.CalveWarning, match="leaves out hr"):
        assert calve.tables(uri=rest.url) == ["db.trips"]
    with pytest.warns(calve.CalveWarning, match="leaves out hr"):
        assert calve.Catalog(uri=rest.url).tables() == ["db.trips"]
