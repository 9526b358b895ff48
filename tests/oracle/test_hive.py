"""Hive Metastores 2.3 and 4.0, with tables that Java's HiveCatalog wrote."""

import pytest

from tests.oracle.support.hive import run_metastore


@pytest.fixture(scope="module")
def hive2(tmp_path_factory, certificate):
    with run_metastore("hive2", tmp_path_factory.mktemp("hive"), certificate) as ports:
        yield ports


@pytest.fixture(scope="module")
def hive4(tmp_path_factory, certificate, hive2):
    folder = tmp_path_factory.mktemp("hive")
    with run_metastore("hive4", folder, certificate, hive2["plain"]) as ports:
        yield ports


def at(*ports):
    return "--set=uri=" + ", ".join(f"thrift://127.0.0.1:{port}" for port in ports)


@pytest.fixture(params=["hive2 plain", "hive2 old", "hive4 plain"])
def uri(request):
    server, port = request.param.split()
    return at(request.getfixturevalue(server)[port])


def test_a_table_is_read_at_its_last_commit(calve, uri):
    assert sorted(calve.scan("db.t", uri)["id"].to_pylist()) == [1, 2]
    assert calve.count("DB.T", uri, "--set=type=hive", "--set=ugi=me:readers") == 2


def test_only_iceberg_tables_are_listed(calve, uri):
    assert calve.text("tables", "db", uri) == "db.t\n"
    assert calve.text("tables", "empty", uri) == ""
    assert "no namespace nope" in calve.fails("tables", "nope", uri)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("db.v", "db.v is a view"),
        ("db.ordinary", "no Iceberg table"),
        ("db.nope", "has no table db.nope"),
        ("nope.t", "has no table nope.t"),
        ("db.t.u", "no nested namespaces"),
        ("db.*", "has no table"),
    ],
)
def test_what_is_no_table(calve, uri, name, words):
    assert words in calve.fails("count", name, uri)


def test_more_tables_than_one_request_takes(calve, hive2):
    many = [f"many.t{i:03}" for i in range(101)]
    assert calve.text("tables", at(hive2["plain"])).split() == ["db.t", *many]


def test_hive_4_lacks_the_old_calls(calve, hive4):
    assert "Invalid method name: 'get_table'" in calve.fails("count", "db.t", at(hive4["old"]))


def test_the_first_server_that_answers_is_used(calve, hive2, closed_endpoint):
    closed = closed_endpoint.rsplit(":", 1)[1]
    assert calve.count("db.t", at(closed, hive2["tls"], hive2["plain"])) == 2
    message = calve.fails("count", "db.t", at(closed, hive2["tls"]))
    assert f"127.0.0.1:{closed}: " in message
    assert f"127.0.0.1:{hive2['tls']}: " in message
    assert "hive.metastore.use.SSL=true" in message


def test_tls(calve, hive2, certificate):
    tls, trust = "--set=hive.metastore.use.SSL=true", f"--set=ssl.cabundle={certificate.public}"
    assert calve.count("db.t", at(hive2["tls"]), tls, trust) == 2
    assert calve.count("db.t", at(hive2["tls"]), trust) == 2
    assert "self-signed certificate" in calve.fails("count", "db.t", at(hive2["tls"]), tls)
    other_name = f"--set=uri=thrift://localhost:{hive2['tls']}"
    assert "subject name" in calve.fails("count", "db.t", other_name, trust)
    quick = "--set=hive.connect-timeout=1"
    assert "speaks TLS" in calve.fails("count", "db.t", at(hive2["plain"]), trust, quick)


def test_a_client_certificate(calve, hive2, certificate):
    options = [at(hive2["mutual"]), f"--set=ssl.cabundle={certificate.public}"]
    assert "no Hive Metastore answered" in calve.fails("count", "db.t", *options)
    options += [f"--set=ssl.client.cert={certificate.public}"]
    assert calve.count("db.t", *options, f"--set=ssl.client.key={certificate.private}") == 2


def test_a_server_that_wants_kerberos(calve, hive2):
    assert "Kerberos" in calve.fails("count", "db.t", at(hive2["kerberos"]))
