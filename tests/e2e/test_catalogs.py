"""Choosing and configuring a catalog; the SQL catalog; Glue."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import boto3
import pyarrow as pa
import pytest
from moto.server import ThreadedMotoServer
from pyiceberg.catalog.glue import GlueCatalog
from pyiceberg.catalog.sql import SqlCatalog

from tests.e2e.support.program import Calve
from tests.e2e.support.rest import in_turn, newest_metadata, run_server, signer
from tests.e2e.support.servers import Reply
from tests.e2e.support.trips import LIVE_IDS, ids_of, write_trips
from tools.tables.catalog import new_catalog

SECRET = "hunter2-hunter2"


def add_table(catalog: SqlCatalog | GlueCatalog, name: str | tuple[str, ...], rows: int) -> None:
    data = pa.table({"id": range(rows)})
    catalog.create_table(name, data.schema).append(data)


def option(catalog: SqlCatalog) -> str:
    return f"--set=uri={catalog.properties['uri']}"


@pytest.fixture(scope="module")
def uris(tmp_path_factory: pytest.TempPathFactory) -> dict[int, str]:
    """Catalogs named default, each by the number of rows in its db.t."""
    found = {}
    for rows in (1, 2, 3):
        with new_catalog(tmp_path_factory.mktemp("catalog")) as catalog:
            add_table(catalog, "db.t", rows)
            found[rows] = catalog.properties["uri"]
    return found


def configure(folder: Path, text: str) -> None:
    folder.mkdir(exist_ok=True)
    (folder / ".pyiceberg.yaml").write_text(text)


def test_set_wins_over_variables_which_win_over_the_file(
    calve: Calve, uris: dict[int, str]
) -> None:
    configure(calve.folder, f"catalog:\n  Default:\n    URI: {uris[1]}\n")
    assert calve.count("db.t") == 1
    calve = calve.with_env(PYICEBERG_CATALOG__DEFAULT__URI=uris[2])
    assert calve.count("db.t") == 2
    assert calve.count("db.t", f"--set=uri={uris[3]}") == 3


def test_the_first_file_counts(calve: Calve, uris: dict[int, str], tmp_path: Path) -> None:
    calve = calve.with_env(HOME=str(tmp_path / "home"), PYICEBERG_HOME=str(tmp_path / "own"))
    for rows, folder in enumerate([calve.folder, tmp_path / "home", tmp_path / "own"], 1):
        configure(folder, f"catalog: {{default: {{uri: '{uris[rows]}'}}}}")
        assert calve.count("db.t") == rows


def test_choosing_a_catalog(calve: Calve, tmp_path: Path) -> None:
    uri = f"sqlite:///{tmp_path}/both.db"
    for rows, name in enumerate(["dev", "my-prod"], 1):
        with SqlCatalog(name, uri=uri, warehouse=f"file://{tmp_path}/{name}") as catalog:
            catalog.create_namespace("db")
            add_table(catalog, "db.t", rows)
    assert "dev, my-prod" in calve.fails("count", "db.t", f"--set=uri={uri}")
    configure(calve.folder, f"default-catalog: dev\ncatalog:\n  dev:\n    uri: {uri}\n")
    calve = calve.with_env(PYICEBERG_CATALOG__MY_PROD__URI=uri)
    assert calve.count("db.t") == 1
    assert calve.count("db.t", "--catalog=my-prod") == 2
    assert calve.with_env(PYICEBERG_DEFAULT_CATALOG="my-prod").count("db.t") == 2
    message = calve.fails("count", "db.t", "--catalog=typo")
    assert "'typo' is not configured" in message
    assert "catalog option: dev, my-prod" in message


def test_a_path_that_exists_wins(calve: Calve, uris: dict[int, str]) -> None:
    message = calve.fails("count", "db.t")
    assert "no Iceberg table is there" in message
    assert ".pyiceberg.yaml" in message
    write_trips(calve.folder / "db.t")
    assert calve.count("db.t", f"--set=uri={uris[1]}") == len(LIVE_IDS)
    configure(calve.folder, "{ broken")
    assert calve.count("db.t") == len(LIVE_IDS)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f'catalog:\n  default:\n    token: "{SECRET}\\q"', "line 3 is not valid YAML"),
        (f"catalog: {SECRET}", "must map names"),
        (f"catalog:\n  default: {SECRET}", "line 2"),
        ("catalog:\n  default: &a\n    again: *a", "too deeply nested"),
    ],
)
def test_a_bad_file_is_named(calve: Calve, text: str, words: str) -> None:
    configure(calve.folder, text)
    message = calve.fails("tables")
    assert ".pyiceberg.yaml" in message
    assert words in message
    assert SECRET not in message


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("uri=thrift://127.0.0.1:1", "Hive Metastore"),
        ("type=hive", "Hive Metastore"),
        ("catalog-impl=org.apache.iceberg.hive.HiveCatalog", "Hive Metastore"),
        ("type=dynamodb", "'dynamodb'"),
        (f"uri=postgresql+psycopg2://me:{SECRET}@127.0.0.1:1/db", "PostgreSQL"),
        (f"uri=jdbc:mysql://127.0.0.1:1/db?password={SECRET}", "MySQL"),
        (f"uri=http://me:{SECRET}@127.0.0.1:1", "no user or password"),
        (f"uri=ftp://me:{SECRET}@127.0.0.1:1", "must start with"),
        ("uri=sqlite:///missing.db", "missing.db"),
    ],
)
def test_refusals(calve: Calve, setting: str, words: str) -> None:
    message = calve.fails("count", "db.t", "--set", setting)
    assert words in message
    assert SECRET not in message
    assert not list(calve.folder.iterdir())


@pytest.mark.parametrize("name", ["db..t", "db.", '"db.t', "t"])
def test_a_bad_name(calve: Calve, uris: dict[int, str], name: str) -> None:
    message = calve.fails("count", name, "--catalog=default", f"--set=uri={uris[1]}")
    assert any(words in message for words in ("empty part", "not closed", "namespace.table"))


def test_sql_lists_names_that_open(calve: Calve, catalog: SqlCatalog) -> None:
    for namespace in ("db.in ner", "db_2", "empty"):
        catalog.create_namespace(namespace)
    tables = [("db", 'a.b"/c'), ("db", "in ner", "t"), ("db", "json"), ("db_2", "it's")]
    for rows, name in enumerate(tables, 1):
        add_table(catalog, name, rows)
    names = calve.text("tables", option(catalog)).splitlines()
    assert names == ['db."a.b""/c"', "db.in ner.t", "db.json", "db_2.it's"]
    assert [calve.count(name, option(catalog)) for name in names] == [1, 2, 3, 4]
    assert calve.text("tables", "db", option(catalog)).splitlines() == names[:3]
    assert calve.text("tables", "empty", option(catalog)) == ""
    assert "no namespace d;" in calve.fails("tables", "d", option(catalog))
    assert "no table db.nope" in calve.fails("count", "db.nope", option(catalog))


def test_the_pointer_is_the_truth(calve: Calve, catalog: SqlCatalog, tmp_path: Path) -> None:
    add_table(catalog, "db.t", 3)
    committed = catalog.load_table("db.t").metadata_location
    catalog.load_table("db.t").append(pa.table({"id": [7]}))

    def point_at(location: str) -> None:
        with closing(sqlite3.connect(tmp_path / "warehouse/catalog.db")) as database, database:
            database.execute("UPDATE iceberg_tables SET metadata_location = ?", [location])

    point_at(committed)
    assert calve.count("db.t", option(catalog)) == 3
    point_at("hdfs://127.0.0.1:1/t/metadata/v1.metadata.json")
    assert "not supported" in calve.fails("count", "db.t", option(catalog))


def test_a_worker_takes_storage_settings_from_its_own_catalog(
    calve: Calve, s3_catalog: SqlCatalog
) -> None:
    add_table(s3_catalog, "db.t", 5)
    configure(calve.folder, json.dumps({"catalog": {"default": s3_catalog.properties}}))
    tasks = calve.run("plan", "db.t").stdout
    assert s3_catalog.properties["s3.secret-access-key"].encode() not in tasks
    assert ids_of(calve.arrow("run", stdin=tasks)) == list(range(5))
    assert calve.count(s3_catalog.load_table("db.t").metadata_location, "--catalog=default") == 5


def test_a_worker_needs_no_catalog(calve: Calve, uris: dict[int, str]) -> None:
    tasks = calve.run("plan", "db.t", f"--set=uri={uris[3]}").stdout
    assert json.loads(tasks)["calve"]["context"]["catalog"] == {"name": "default", "table": "db.t"}
    assert ids_of(calve.arrow("run", stdin=tasks)) == [0, 1, 2]


@pytest.fixture
def glue() -> Iterator[dict[str, str]]:
    """The properties of a moto server."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield {
        "type": "glue",
        "glue.endpoint": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "glue.region": "eu-west-1",
        "glue.access-key-id": "key",
        "glue.secret-access-key": SECRET,
    }
    server.stop()


def test_glue_in_moto(calve: Calve, glue: dict[str, str], tmp_path: Path) -> None:
    client = boto3.client(
        "glue",
        endpoint_url=glue["glue.endpoint"],
        region_name=glue["glue.region"],
        aws_access_key_id="key",
        aws_secret_access_key=SECRET,
    )
    catalog = GlueCatalog("default", client, warehouse=f"file://{tmp_path}")
    for namespace in ("db", "other"):
        catalog.create_namespace(namespace)
        add_table(catalog, f"{namespace}.t", 3)
    with catalog.load_table("db.t").update_schema() as update:
        update.add_column("dropped", catalog.load_table("db.t").schema().find_type("id"))
    with catalog.load_table("db.t").update_schema() as update:
        update.delete_column("dropped")
    for name, kind in [("csv", "EXTERNAL_TABLE"), ("v", "VIRTUAL_VIEW")]:
        client.create_table(DatabaseName="db", TableInput={"Name": name, "TableType": kind})
    configure(calve.folder, json.dumps({"catalog": {"default": glue}}))

    assert "dropped" in str(client.get_table(DatabaseName="db", Name="t")["Table"])
    assert calve.scan("db.t").to_pydict() == {"id": [0, 1, 2]}
    assert calve.text("tables") == "db.t\nother.t\n"
    assert calve.text("tables", "other") == "other.t\n"
    assert "is a view" in calve.fails("count", "db.v")
    assert "no Iceberg table" in calve.fails("count", "db.csv")
    assert "nested" in calve.fails("count", "db.x.t")
    assert "EntityNotFoundException" in calve.fails("count", "db.nope")
    assert "now us-west-2" in calve.fails("count", "db.t", "--set=glue.region=us-west-2")


def test_glue_is_signed_paged_and_retried(calve: Calve) -> None:
    def table(name: str) -> dict[str, object]:
        return {"Name": name, "Parameters": {"table_type": "iceberg"}}

    with run_server() as server:
        server.routes["/"] = in_turn(
            {"DatabaseList": [], "NextToken": "d2"},
            {"DatabaseList": [{"Name": "db"}]},
            Reply(400, {"__type": "ThrottlingException"}),
            {"TableList": [table("a")], "NextToken": "t2"},
            {"TableList": [table("b")]},
        )
        calve = calve.with_env(AWS_ENDPOINT_URL_GLUE=server.url, AWS_SESSION_TOKEN="session")
        assert calve.text("tables", "--set=type=glue", "--set=glue.id=42") == "db.a\ndb.b\n"
    bodies = [json.loads(request.body) for request in server.requests]
    assert [body.get("NextToken") for body in bodies] == [None, "d2", None, None, "t2"]
    assert {body["CatalogId"] for body in bodies} == {"42"}
    for request in server.requests:
        assert signer(request, "unused") == ["unused", "us-east-1", "glue"]
        assert request.headers["x-amz-security-token"] == "session"


def test_glue_v1_metadata_without_singular_fields(calve: Calve, catalog: SqlCatalog) -> None:
    data = pa.table({"id": [4, 5]})
    table = catalog.create_table("db.t", data.schema, properties={"format-version": "1"})
    table.append(data)
    path = newest_metadata(Path(table.location().removeprefix("file://")))
    metadata = json.loads(path.read_text())
    del metadata["schema"], metadata["partition-spec"]
    path.write_text(json.dumps(metadata))
    parameters = {"table_type": "ICEBERG", "metadata_location": str(path)}
    with run_server() as server:
        server.routes["/"] = {"Table": {"Parameters": parameters}}
        assert calve.scan("db.t", "--set=type=glue", f"--set=glue.endpoint={server.url}") == data
