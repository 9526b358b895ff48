"""SQL waits for nothing that its statement does not need."""

import socket

import pytest

from tests.e2e.support.rest import config, error, run_server
from tests.e2e.support.sql_shell import CTRL_C, PROMPT, enter, leave, open_shell


@pytest.fixture
def silent():
    """The option for a catalog that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"--set=uri=http://127.0.0.1:{server.getsockname()[1]}"


def test_duckdbs_own_tables_are_not_asked_of_a_catalog(calve):
    script = """ATTACH ':memory:' AS m; CREATE TABLE m.x AS SELECT 1 AS n; FROM m.x;
        CREATE SCHEMA s; CREATE TABLE s.y AS SELECT 2 AS n; FROM s.y; SELECT 3 AS n"""
    with run_server() as catalog:
        catalog.routes = {"*": error(403)}
        assert calve.text("sql", script, catalog.option).split()[1::2] == ["1", "2", "3"]
        assert catalog.requests == []


def test_no_statement_waits_for_a_table_that_the_last_did_not_reach(calve, silent):
    shell = open_shell(calve, silent)
    assert "no_such" in enter(shell, "from no_such(), db.trips;")
    assert "42" in enter(shell, "select 6 * 7;")
    leave(shell)


def test_listings_leave_out_a_default_catalog_that_is_down(calve, silent):
    with run_server() as catalog:
        catalog.routes = {"*": error(403)}
        for option in catalog.option, silent:
            done = calve.run("sql", "CREATE TABLE x AS SELECT 1; SHOW TABLES", option)
            assert done.stdout == b"name\nx\n"
            assert done.stderr.count(b"listings leave out the catalog default") == 1
        assert "403" in calve.fails("sql", 'USE "default"; SHOW TABLES', catalog.option)


def test_tab_lists_a_catalog_only_where_a_table_can_stand_and_only_once(calve):
    tables = "/v1/namespaces/db/tables"
    with run_server() as catalog:
        catalog.routes = {
            "/v1/config": config(),
            "/v1/namespaces": lambda r: {"namespaces": [] if "parent" in r.target else [["db"]]},
            tables: {"identifiers": [{"namespace": ["db"], "name": "journeys"}]},
            "*": error(404),
        }
        shell = open_shell(calve, catalog.option)
        shell.type("selec\t", then="t")
        assert catalog.requests == []
        shell.type(" * from db.jour\t", then="neys")
        shell.type(" join db.journe\t", then="ys")
        assert len(catalog.seen(tables)) == 1
        shell.type(CTRL_C, then="^C\r\n" + PROMPT)
        leave(shell)


def test_tab_gives_up_on_a_silent_catalog(calve, silent):
    shell = open_shell(calve, silent)
    shell.type("from db.trips join calve_insp\t", then="ect")
    shell.type(CTRL_C, then="^C\r\n" + PROMPT)
    assert "42" in enter(shell, "select 6 * 7;")
    leave(shell)


def test_a_result_that_is_not_read_is_interrupted(calve):
    endless = "SELECT sum(range) FROM range(9_000_000_000_000_000)"
    done = calve.run("sql", f"SELECT 1; {endless}", "--format=arrow", status=2)
    assert b"hold one result" in done.stderr
