"""SQL catalogs that PyIceberg wrote into PostgreSQL."""

from collections import defaultdict
from contextlib import closing
from urllib.parse import quote, quote_plus

import psycopg2
import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from tests.e2e.support.following import following, wait_for
from tests.e2e.support.postgres import PASSWORD
from tests.e2e.support.servers import make_certificate

AWKWARD = "it's; -- $1 %_\\é"
TABLES = [f"db.{AWKWARD}", "db.in.ner.t", "db.t", "db_x.t"]


@pytest.fixture(scope="module")
def server(postgres, tmp_path_factory):
    warehouse = f"file://{tmp_path_factory.mktemp('warehouse')}"
    postgres.execute('CREATE SCHEMA "Other one"')
    in_schema = postgres.uri() + "?options=" + quote('-csearch_path="Other\\ one"')
    for uri, names in ((postgres.uri(), TABLES), (in_schema, ["other.t"])):
        with SqlCatalog("default", uri=uri, warehouse=warehouse) as catalog:
            for number, name in enumerate(names):
                catalog.create_namespace_if_not_exists(name.rpartition(".")[0])
                rows = pa.table({"n": [number]})
                catalog.create_table(name, rows.schema).append(rows)
            catalog.create_namespace("empty")
    return postgres


def test_names_are_only_names(calve, server):
    uri = f"--set=uri={server.uri()}"
    listed = calve.text("tables", uri).splitlines()
    assert len(listed) == len(TABLES)
    found = {name.replace('"', ""): calve.scan(name, uri)["n"].to_pylist() for name in listed}
    assert found == {name: [number] for number, name in enumerate(TABLES)}
    assert calve.text("tables", "db.in", uri) == "db.in.ner.t\n"
    assert calve.text("tables", "empty", uri) == ""
    for name in ("db.x' OR '1'='1", "db.%", "db.T"):
        assert "has no table" in calve.fails("count", name, uri)
    assert "has no namespace" in calve.fails("tables", "d_", uri)
    assert "catalogs: default" in calve.fails("count", "db.t", uri, "--catalog=other")


@pytest.mark.parametrize(
    "settings",
    [
        "uri=postgresql://admin:{escaped}@{place}/postgres",
        "uri=postgres://admin:{escaped}@{closed},{place}/postgres",
        "uri=postgresql+psycopg://admin:{raw}@{place}/postgres?sslmode=require",
        "uri=postgresql://admin:{escaped}@{place}/postgres?ssl=true",
        "uri=postgresql:///postgres?host={folder}&port={port}&user=admin&password={form}",
        "uri=postgresql://admin:{escaped}@/postgres?host={closed}&host={place}",
        "uri=postgresql://admin:{escaped}@{place}/postgres|ssl.cabundle={public}",
        "uri=jdbc:postgresql://{place}/postgres?user=admin&password={form}&tcpKeepAlive=true",
        "uri=jdbc:postgresql://{place}/postgres|jdbc.user=admin|jdbc.password={password}"
        "|jdbc.ssl=true|jdbc.sslrootcert={public}|jdbc.schema-version=V1"
        "|catalog-impl=org.apache.iceberg.jdbc.JdbcCatalog",
    ],
)
def test_each_form_of_uri(calve, server, closed_endpoint, certificate, settings):
    filled = settings.format(
        place=f"127.0.0.1:{server.port}",
        port=server.port,
        folder=server.socket_folder,
        closed=closed_endpoint.removeprefix("http://"),
        password=PASSWORD,
        raw=PASSWORD.replace("%", "%25"),
        escaped=quote(PASSWORD, safe=""),
        form=quote_plus(PASSWORD),
        public=certificate.public,
    )
    assert calve.count("db.t", *(f"--set={setting}" for setting in filled.split("|"))) == 1


def test_the_systems_roots_are_those_that_https_uses(calve, server, certificate, tmp_path):
    uri = f"--set=uri={server.uri()}?sslrootcert=system"
    trusting = calve.with_env(CURL_CA_BUNDLE=str(certificate.public))
    assert trusting.count("db.t", uri) == 1
    assert "weak sslmode" in trusting.fails("count", "db.t", f"{uri}&sslmode=require")
    assert "weak sslmode" in trusting.with_env(PGSSLMODE="require").fails("count", "db.t", uri)
    other_name = uri.replace("127.0.0.1", "localhost")
    assert "does not match host name" in trusting.fails("count", "db.t", other_name)
    strangers = calve.with_env(CURL_CA_BUNDLE=str(make_certificate(tmp_path).public))
    assert "verify failed" in strangers.fails("count", "db.t", uri)


def test_variables_and_a_schema(calve, server):
    uri = f"jdbc:postgresql://127.0.0.1:{server.port}/postgres?currentSchema=%22Other+one%22"
    logged_in = calve.with_env(PGUSER="admin", PGPASSWORD=PASSWORD)
    assert logged_in.text("tables", f"--set=uri={uri}") == "other.t\n"


@pytest.mark.parametrize(
    ("uri", "words"),
    [
        ("postgresql://admin:hunter2@{place}/postgres", "password authentication failed"),
        ("postgresql://admin:hunter2/postgres", "port"),
        ("{good}?sslmode=verify-full&sslrootcert={stranger}", "certificate verify failed"),
        ("{good}?sslmodee=require", "sslmodee"),
        ("{good}?options=-csearch_path%3Dnope", "no Iceberg catalog"),
        ("{good}x", '"postgresx" does not exist'),
        ("jdbc:postgresql://{place}/postgres?ssl=true&sslrootcert={stranger}", "verify failed"),
        ("jdbc:postgresql://{place}/postgres?sslfactory=my.Factory", "sslfactory"),
    ],
)
def test_a_failure_names_its_cause_and_no_password(calve, server, tmp_path, uri, words):
    stranger = make_certificate(tmp_path).public if "stranger" in uri else None
    uri = uri.format(place=f"127.0.0.1:{server.port}", good=server.uri(), stranger=stranger)
    message = calve.fails("count", "db.t", f"--set=uri={uri}")
    assert words in message
    assert "hunter2" not in message


def test_a_followers_looks_share_a_login(calve, server):
    uri = server.uri().replace("+psycopg2", "")
    looks = defaultdict(set)
    with closing(psycopg2.connect(uri)) as watcher:
        watcher.autocommit = True

        def has_looked_often():
            cursor = watcher.cursor()
            cursor.execute(
                "SELECT pid, query_start FROM pg_stat_activity WHERE application_name = 'follower'"
            )
            for session, start in cursor:
                looks[session].add(start)
            return any(len(starts) > 5 for starts in looks.values())

        with following(calve, "db.t", f"--set=uri={uri}?application_name=follower") as follower:
            wait_for(has_looked_often, follower)


def test_a_reader_needs_only_to_select(calve, server):
    server.execute("CREATE USER reader PASSWORD 'word'")
    uri = f"--set=uri=postgresql://reader:word@127.0.0.1:{server.port}/postgres"
    assert "permission denied" in calve.fails("count", "db.t", uri)
    server.execute("GRANT SELECT ON iceberg_tables, iceberg_namespace_properties TO reader")
    assert len(calve.text("tables", uri).splitlines()) == len(TABLES)
