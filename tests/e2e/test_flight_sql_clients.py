"""Whichever call a Flight SQL client starts with, it is told that this is no Flight SQL server."""

import pyarrow as pa
import pytest
from pyarrow import flight

from tests.e2e.support.flight import Servers, connect
from tests.e2e.support.trips import write_trips


def packed(name: str, body: bytes = b"\n\x08select 1") -> bytes:
    """A protobuf Any that holds one of Flight SQL's messages."""
    kind = f"type.googleapis.com/arrow.flight.protocol.sql.{name}".encode()
    return bytes([0x0A, len(kind)]) + kind + (bytes([0x12, len(body)]) + body if body else b"")


def command(name: str, *body: bytes) -> flight.FlightDescriptor:
    return flight.FlightDescriptor.for_command(packed(name, *body))


def update(client: flight.FlightClient) -> None:
    writer, _ = client.do_put(command("CommandStatementUpdate"), pa.schema([]))
    writer.close()


def act(client: flight.FlightClient, name: str) -> None:
    list(client.do_action(flight.Action(name, packed(f"Action{name}Request"))))


CALLS = {
    "query": lambda client: client.get_flight_info(command("CommandStatementQuery")),
    "info": lambda client: client.get_flight_info(command("CommandGetSqlInfo", b"")),
    "tables": lambda client: client.get_flight_info(command("CommandGetTables", b"")),
    "schema": lambda client: client.get_schema(command("CommandStatementQuery")),
    "ticket": lambda client: client.do_get(flight.Ticket(packed("TicketStatementQuery"))),
    "prepare": lambda client: act(client, "CreatePreparedStatement"),
    "transaction": lambda client: act(client, "BeginTransaction"),
    "login": lambda client: client.authenticate_basic_token("user", "password"),
    "update": update,
}


@pytest.fixture(scope="module")
def server(module_calve, tmp_path_factory):
    with Servers(module_calve) as servers:
        yield servers.start(write_trips(tmp_path_factory.mktemp("trips")))


@pytest.mark.parametrize("call", CALLS)
def test_the_refusal_names_flight_sql(server, call):
    with pytest.raises(pa.ArrowNotImplementedError, match="plain Arrow Flight, not Flight SQL"):
        CALLS[call](connect(server.uri))
