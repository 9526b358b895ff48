"""What a REST catalog lets a reader see: restrictions, and the columns that Glue grants."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table

from tests.e2e.support.program import Calve
from tests.e2e.support.rest import TABLE, Server, config, in_turn, loaded, run_server
from tests.e2e.support.servers import Reply
from tests.e2e.support.trips import write_trips

GLUE = ("--set=rest.sigv4-enabled=true", "--set=rest.signing-name=glue")
ROW = {"id": 1, "ssn": "123", "Addr": {"city": "Bonn", "zip": 53111}, "old": "gone"}
CURRENT = {name: value for name, value in ROW.items() if name != "old"}


@pytest.fixture
def table(catalog: SqlCatalog) -> Table:
    """One row, partitioned by ssn, from which the column `old` has since been dropped."""
    rows = pa.Table.from_pylist([ROW])
    table = catalog.create_table("db.trips", rows.schema)
    with table.update_spec() as update:
        update.add_identity("ssn")
    table.append(rows)
    with table.update_schema() as update:
        update.delete_column("old")
    return table


@pytest.fixture
def rest(table: Table) -> Iterator[Server]:
    metadata = json.loads(table.metadata.model_dump_json())
    reply = {"metadata-location": table.metadata_location, "metadata": metadata}
    with run_server() as server:
        server.routes = {"/v1/config": config(), TABLE: reply}
        yield server


def rebuild_as_glue(rest: Server, *hidden: str) -> None:
    """One schema, in lower case, with nested ids of its own."""
    metadata = rest.routes[TABLE]["metadata"]
    schema = metadata["schemas"][-1]
    schema["fields"] = [field for field in schema["fields"] if field["name"] not in hidden]
    address = schema["fields"][-1]
    address["name"] = "addr"
    nested = [field for field in address["type"]["fields"] if field["name"] not in hidden]
    address["type"]["fields"] = [field | {"id": field["id"] + 10} for field in nested]
    metadata["schemas"] = [schema]


@pytest.mark.parametrize(
    "restrictions",
    [
        {"required-row-filter": {"type": "eq", "term": "id", "value": 2}},
        {"required-row-filter": False},
        {"required-column-projections": [{"field-id": 2, "action": "show-last-4"}]},
        {"a-later-kind": {}},
    ],
)
def test_restrictions_are_refused(calve: Calve, rest: Server, restrictions: object) -> None:
    tasks = calve.run("plan", "db.trips", rest.option).stdout
    rest.routes[TABLE]["read-restrictions"] = restrictions
    for command in (["scan", "db.trips"], ["run"], ["sql", "SELECT count(*) FROM db.trips"]):
        assert "read-restrictions" in calve.fails(*command, rest.option, stdin=tasks)


@pytest.mark.parametrize("nothing", [None, {}, {"required-column-projections": []}])
def test_empty_restrictions_are_none(calve: Calve, rest: Server, nothing: object) -> None:
    rest.routes[TABLE]["read-restrictions"] = nothing
    assert calve.scan("db.trips", rest.option).to_pylist() == [CURRENT]


def test_a_renewal_that_brings_restrictions_fails(
    calve: Calve, rest: Server, tmp_path: Path
) -> None:
    keys = {"s3.access-key-id": "a", "s3.secret-access-key": "b", "s3.session-token": "c"}
    reply = loaded(write_trips(tmp_path / "t"), config=keys | {"s3.endpoint": rest.url})
    rest.routes |= {
        TABLE: in_turn(reply, reply | {"read-restrictions": {"required-row-filter": False}}),
        "*": Reply(400, b"<Error><Code>ExpiredToken</Code></Error>"),
    }
    moved = f"--relocate={tmp_path}=s3://lake"
    assert "read-restrictions" in calve.fails("scan", "db.trips", rest.option, moved)


def test_glue_gives_nested_fields(calve: Calve, rest: Server) -> None:
    rebuild_as_glue(rest)
    assert calve.scan("db.trips", rest.option, *GLUE).to_pylist() == [CURRENT]
    assert calve.count("db.trips", rest.option, *GLUE, "--filter=Addr.city = 'Bonn'") == 1
    tasks = calve.run("plan", "db.trips", rest.option, *GLUE).stdout
    assert calve.arrow("run", rest.option, *GLUE, stdin=tasks).to_pylist() == [CURRENT]


def test_glue_shows_only_granted_columns(calve: Calve, rest: Server, table: Table) -> None:
    rebuild_as_glue(rest, "ssn", "zip")
    granted = [{"id": 1, "Addr": {"city": "Bonn"}}]
    for when in ([], [f"--snapshot={table.metadata.current_snapshot_id}"]):
        arguments = ["db.trips", rest.option, *GLUE, *when]
        assert calve.scan(*arguments).to_pylist() == granted
        for column in ("ssn", "old", "Addr.zip"):
            assert column in calve.fails("count", *arguments, f"--filter={column} IS NULL")
        partition = calve.scan(*arguments, "--columns=_partition").to_pylist()
        assert partition == [{"_partition": {"ssn": None}}]
        tasks = calve.run("plan", *arguments).stdout
        assert calve.arrow("run", rest.option, *GLUE, stdin=tasks).to_pylist() == granted


@pytest.mark.parametrize("metadata", [None, {"format-version": 2}, {"schemas": []}])
@pytest.mark.parametrize("signing", [(), GLUE])
def test_a_reply_with_no_schema_leads_to_the_file(
    calve: Calve, rest: Server, metadata: Any, signing: tuple[str, ...]
) -> None:
    rest.routes[TABLE]["metadata"] = metadata
    tasks = calve.run("plan", "db.trips", rest.option, *signing).stdout
    assert calve.arrow("run", rest.option, *signing, stdin=tasks).to_pylist() == [CURRENT]
