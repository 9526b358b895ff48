"""What `calve serve` refuses: tickets, tokens, tables, addresses and secrets."""

import stat

import pyarrow as pa
import pytest
from pyarrow import flight

from tests.e2e.support.caps import capped
from tests.e2e.support.flight import (
    SECRET,
    Server,
    Servers,
    command,
    connect,
    eventually,
    open_ticket,
    renew,
    seal_ticket,
)
from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import run_stub
from tests.e2e.support.trips import LIVE_IDS, ids_of, write_trips


@pytest.fixture(scope="module")
def trips(tmp_path_factory):
    return write_trips(tmp_path_factory.mktemp("trips"))


def ticket_of(server: Server) -> flight.Ticket:
    return server.plan().endpoints[0].ticket


def denied(message):
    return pytest.raises(flight.FlightUnauthorizedError, match=message)


def test_an_altered_ticket_is_refused(servers, trips):
    server = servers.start(trips, CALVE_SECRET=SECRET)
    header, shard = open_ticket(ticket_of(server))
    good = seal_ticket(header, shard, SECRET)
    assert ids_of(server.fetch(good)) == LIVE_IDS
    places = [*range(0, len(good), 37), len(good) - 1]
    altered = [good[:i] + bytes([good[i] ^ 1]) + good[i + 1 :] for i in places]
    other = seal_ticket(header, shard, SECRET + "!")
    for ticket in [*altered, other, b"", good[:64], good[:-1], good + b" ", b"skip 1\n" + other]:
        with denied("signature is wrong"):
            server.fetch(ticket)
    with pytest.raises(pa.ArrowInvalid, match="number of rows"):
        server.fetch(b"skip -1\n" + good)


def test_an_outsized_ticket_is_refused_under_a_cap(calve, trips):
    with Servers(capped(calve, 1536)) as servers:
        server = servers.start(trips)
        with pytest.raises(pa.ArrowInvalid, match="larger than 16 MiB"):
            server.fetch(bytes(17 << 20))
        assert ids_of(server.fetch(ticket_of(server))) == LIVE_IDS


def test_a_newer_format_is_refused_by_both_versions(servers, trips):
    server = servers.start(trips, "--secret", SECRET)
    header, shard = open_ticket(ticket_of(server))
    with pytest.raises(pa.ArrowNotImplementedError, match=r"shard has format version 7.*version 2"):
        server.fetch(seal_ticket(header, shard | {"calve-shard": 7}, SECRET))
    with pytest.raises(
        pa.ArrowNotImplementedError, match=r"ticket has format version 2.*version 1"
    ):
        server.fetch(seal_ticket(header | {"version": 2}, shard, SECRET))


def test_a_ticket_expires(servers, trips):
    server = servers.start(trips, "--ticket-lifetime=1")
    ticket = ticket_of(server)
    with denied("has expired"):
        eventually(lambda: server.fetch(ticket) is None)


def test_only_a_ticket_that_is_still_good_is_renewed(servers, trips):
    server = servers.start(trips, "--secret", SECRET)
    header, shard = open_ticket(ticket_of(server))

    def renew_until(expires, secret=SECRET):
        ticket = seal_ticket(header | {"expires": expires}, shard, secret)
        return renew(server, flight.FlightEndpoint(ticket, []))

    renewed = renew_until(header["expires"] - 1000)
    assert open_ticket(renewed.ticket)[0]["expires"] >= header["expires"]
    assert ids_of(server.fetch(renewed.ticket)) == LIVE_IDS
    with denied("has expired"):
        renew_until(header["expires"] - 3601)
    with denied("signature is wrong"):
        renew_until(header["expires"], SECRET + "!")


def test_a_server_reads_only_its_own_tables(calve, servers, trips, tmp_path):
    other = write_trips(tmp_path)
    server = servers.start(trips, "--secret", SECRET)
    for name in ("u", str(other), str(trips)):
        with pytest.raises(pa.ArrowKeyError, match="has no table named"):
            server.plan(table=name)
    assert "has no table named 'u'" in calve.fails("scan", f"{server.uri}/u")
    neighbour = servers.start(other, "--secret", SECRET, f"--table=u={other}")
    with denied("'u', which this server was not started with"):
        server.fetch(neighbour.plan(table="u").endpoints[0].ticket)
    with denied("another table than this server's 't'"):
        server.fetch(ticket_of(neighbour))


def test_a_lone_servers_secret_is_its_own(calve, servers, trips):
    one, other = servers.start(trips), servers.start(trips)
    with denied("signature is wrong"):
        other.fetch(ticket_of(one))
    assert list(calve.folder.iterdir()) == []


def test_one_users_servers_share_a_secret_through_a_private_file(calve, servers, trips, tmp_path):
    worker = servers.start(trips)
    ticket = ticket_of(servers.coordinate(trips, [worker]))
    assert ids_of(worker.fetch(ticket)) == LIVE_IDS
    (path,) = (calve.folder / ".local/state/calve").iterdir()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    for stranger in (
        servers.start(trips, HOME=str(tmp_path)),
        servers.start(trips, "--secret", SECRET),
    ):
        with denied("signature is wrong"):
            stranger.fetch(ticket)
    path.chmod(0o644)
    with denied("signature is wrong"):
        worker.fetch(ticket)
    assert "open to other users" in calve.fails("serve", "--worker", worker.uri)


def test_every_call_needs_the_token(calve, servers, trips, tmp_path):
    (tmp_path / "token").write_text("sesame\n")
    (tmp_path / "secret").write_text(SECRET + "\n")
    worker = servers.start(trips, CALVE_TOKEN="sesame", CALVE_SECRET=SECRET)
    files = [f"--{name}-file={tmp_path / name}" for name in ("token", "secret")]
    coordinator = servers.coordinate(trips, [worker], *files)
    client = connect(coordinator.uri)

    def presenting(*values):
        return flight.FlightCallOptions(headers=[(b"authorization", value) for value in values])

    ticket = client.get_flight_info(command(), presenting(b"Bearer sesame")).endpoints[0].ticket
    calls = [
        lambda options: client.get_flight_info(command(), options),
        lambda options: client.get_schema(command(), options),
        lambda options: list(client.list_flights(options=options)),
        client.list_actions,
        lambda options: connect(worker.uri).do_get(ticket, options).read_all(),
    ]
    for call in calls:
        assert call(presenting(b"bearer sesame"))
        for wrong in ([], [b"sesame"], [b"Bearer"], [b"Bearer sesam"], [b"Bearer sesame2"]):
            # pyarrow's get_schema raises no error of Flight's.
            with pytest.raises((flight.FlightUnauthenticatedError, OSError), match="token"):
                call(presenting(*wrong))

    assert ids_of(calve.scan(coordinator.table, files[0])) == LIVE_IDS
    assert calve.with_env(CALVE_TOKEN="sesame").count(coordinator.table) == len(LIVE_IDS)
    assert "requires a token" in calve.fails("scan", coordinator.table)
    message = calve.fails("scan", coordinator.table, "--token=barley")
    assert message == f"calve: {coordinator.table}: the token is wrong\n"


def test_tls(calve, servers, trips, certificate):
    tls = ["--tls-cert", certificate.public, "--tls-key", certificate.private, "--token=sesame"]
    trusting = ["--tls-ca", certificate.public, "--token=sesame"]
    worker = servers.start(trips, *tls)
    assert worker.uri.startswith("grpc+tls://")
    client = connect(worker.uri, tls_root_certs=certificate.public.read_bytes())
    options = flight.FlightCallOptions(headers=[(b"authorization", b"Bearer sesame")])
    ticket = client.get_flight_info(command(), options).endpoints[0].ticket
    assert ids_of(client.do_get(ticket, options).read_all()) == LIVE_IDS
    assert "certificate" in calve.fails("scan", worker.table, "--token=sesame").lower()

    in_clear = servers.start(trips, "--token=sesame", "--metrics=clear.json")
    mixed = servers.coordinate(trips, [in_clear, worker], *tls)
    assert ids_of(calve.scan(mixed.table, *trusting)) == LIVE_IDS
    assert "in clear" in calve.fails(
        "scan", servers.coordinate(trips, [in_clear], *tls).table, *trusting
    )
    in_clear.process.terminate()
    assert in_clear.process.wait() == 0
    assert '"rows": 0,' in (calve.folder / "clear.json").read_text()

    swapped = ["--tls-cert", certificate.private, "--tls-key", certificate.public]
    assert "must be a pair" in calve.fails("serve", "--listen=127.0.0.1:0", *swapped)


def test_loopback_is_not_reached_through_a_proxy(calve, servers, trips):
    server = servers.start(trips)
    with run_stub(lambda _: Reply(502)) as proxy:
        proxied = calve.with_env(http_proxy=proxy.url, https_proxy=proxy.url, grpc_proxy=proxy.url)
        assert proxied.count(server.table) == len(LIVE_IDS)
    assert proxy.requests == []


def test_a_taken_port_is_an_error(calve, servers, trips):
    address = servers.start(trips).uri.removeprefix("grpc://")
    message = calve.fails("serve", "--listen", address)
    assert message == f"calve: cannot listen on grpc://{address}: Address already in use\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        # Each of the first three would fail on its table too, before it listened or connected.
        ("--listen=0.0.0.0:0 --table=t=nowhere", 1, "requires a token"),
        ("--listen=[::]:0 --table=t=nowhere", 1, "requires a token"),
        ("--worker=grpc://worker.invalid:1 --table=t=nowhere", 1, "need a secret"),
        ("--listen=127.0.0.1", 1, "not HOST:PORT"),
        ("--listen=127.0.0.1:70000", 1, "not HOST:PORT"),
        ("--table=t=nowhere", 1, "nowhere"),
        ("--table=t=a --table=t=b", 2, "given twice"),
        ("--worker=127.0.0.1:1", 2, "neither grpc://HOST:PORT"),
        ("--worker=grpc://127.0.0.1", 1, "not of the form"),
        ("--secret=short", 1, "at least 16 bytes"),
        ("--token=é", 1, "printable ASCII"),
        ("--token-file=/dev/null", 1, "is empty"),
        ("--token-file=missing", 1, "missing"),
        ("--token=a --token-file=b", 2, "only one of"),
        ("--tls-key=k", 2, "both --tls-cert and --tls-key"),
    ],
)
def test_a_bad_start_is_named(calve, words, status, message):
    assert message in calve.fails("serve", *words.split(), status=status)


def test_an_empty_token_variable_does_not_leave_a_server_open(calve):
    assert "CALVE_TOKEN is set, but empty" in calve.with_env(CALVE_TOKEN="").fails("serve")
