"""--verbose: a line for each request, and no secret in any."""

import re

import pytest

from tests.e2e.support.rest import TABLE, config, loaded, run_server
from tests.e2e.support.small_files import write_small_files
from tests.e2e.support.stub import run_stub, serve_file

SECRET = "hush"
LINE = re.compile(r"calve: (GET|POST) (\S+)( bytes=\S+)?: HTTP \d+, \d+ bytes, \d+ ms")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_small_files(tmp_path_factory.mktemp("store"), 3)


def logged(done):
    assert SECRET not in done.stderr.decode()
    lines = done.stderr.decode().splitlines()
    assert all(map(LINE.fullmatch, lines)), lines
    return sorted(LINE.fullmatch(line).group(1, 2) for line in lines)


def asked(*servers):
    return sorted((one.method, at.url + one.path) for at in servers for one in at.requests)


@pytest.mark.parametrize(
    "command",
    [
        ["scan", "db.trips"],
        ["count", "db.trips"],
        ["plan", "db.trips"],
        ["explain", "db.trips"],
        ["check", "db.trips"],
        ["inspect", "db.trips", "files"],
        ["sql", "--table=t=db.trips", "SELECT sum(id) FROM t"],
        ["tables", "db"],
    ],
    ids=lambda command: command[0],
)
def test_each_request_to_a_catalog_and_its_store_is_logged(calve, table, command):
    with run_server() as catalog, run_stub(lambda one: serve_file(one, table.folder)) as store:
        vended = {f"s3.{key}": SECRET for key in ("secret-access-key", "session-token")}
        vended |= {"s3.access-key-id": "id", "s3.endpoint": store.url}
        catalog.routes = {
            "/v1/oauth/tokens": {"access_token": SECRET, "token_type": "bearer"},
            "/v1/config": config(),
            TABLE: loaded(table.folder, config=vended),
            "*": {},
        }
        settings = [catalog.option, f"--set=credential=me:{SECRET}", f"--set=warehouse={SECRET}"]
        done = calve.run(*command, *settings, table.arguments[1], "--verbose")
        assert logged(done) == asked(catalog, store)
        assert calve.run(*command, *settings, table.arguments[1]).stderr == b""
    assert bool(store.requests) == (command[0] != "tables")


def test_a_shared_access_signature_is_left_out(calve, table):
    with run_stub(lambda one: serve_file(one, table.folder)) as store:
        done = calve.run(
            "scan",
            table.folder,
            f"--relocate={table.folder}/data=abfss://lake@account.dfs.core.windows.net/data",
            f"--set=adls.connection-string.account={store.url}?sv=1&sig={SECRET}",
            "--verbose",
        )
    assert all(SECRET in request.target for request in store.requests)
    assert [line for line in done.stderr.decode().splitlines() if SECRET in line] == []
    assert done.stderr.count(b"parquet bytes=") == 3
