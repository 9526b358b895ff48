"""calve's Flight client, and servers and clients that stall, hang, leave or die."""

import json
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from pyarrow import flight

from tests.e2e.support.flight import (
    FILES,
    LONG_IDS,
    ROWS_PER_FILE,
    blocking_store,
    connect,
    eventually,
    files_of,
    write_long_table,
)
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.rows import assert_same_rows
from tests.e2e.support.schemas import field
from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import run_stub
from tests.e2e.support.trips import LIVE_IDS, ids_of, write_trips

LAST_FILE = f"{FILES - 1:05}.parquet"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_long_table(tmp_path_factory.mktemp("long"))


@pytest.fixture
def store(table):
    with blocking_store(table) as started:
        yield started


class Scan:
    """A run of `calve scan` whose ids are read as a test wants them."""

    def __init__(self, calve, process):
        self.calve, self.process, self.ids = calve, process, []
        assert process.stdout.readline() == b"id,city,fare\n", process.stderr.read()

    def read_into(self, file_name):
        number = int(file_name.split(".")[0])
        while not self.ids or self.ids[-1] // ROWS_PER_FILE != number:
            self.ids.append(int(self.process.stdout.readline().split(b",")[0]))

    def finish(self):
        """All of the ids, and the metrics."""
        self.ids += [int(line.split(b",")[0]) for line in self.process.stdout]
        assert self.process.wait(HANG_SECONDS) == 0, self.process.stderr.read()
        return self.ids, json.loads((self.calve.folder / "scan.json").read_text())


@contextmanager
def scanning(calve, server, *arguments):
    with calve.start("scan", server.table, "--metrics=scan.json", *arguments) as process:
        try:
            yield Scan(calve, process)
        finally:
            process.kill()


def test_scan_and_count_take_the_selection(calve, servers, tmp_path):
    trips = write_trips(tmp_path)
    remote = servers.coordinate(trips, [servers.start(trips) for _ in range(2)]).table
    for selection in (
        ["--planning=lazy", "--columns", '"fare",id', "--filter", "city = 'Oslo'", "--no-prune"],
        ["--planning=eager", "--since-snapshot=1", "--snapshot=3", "--threads=1"],
        ["--filter", "id < 0"],
    ):
        assert_same_rows(calve.scan(remote, *selection), calve.scan(trips, *selection))
        assert calve.count(remote, *selection) == calve.count(trips, *selection)
    assert calve.count(remote, "--limit=17") == 17
    ordered, metrics = calve.scan_with_metrics(remote, "--ordered", "--batch-size=7")
    assert ordered["id"].to_pylist() == LIVE_IDS
    assert max(batch.num_rows for batch in ordered.to_batches()) == 7
    assert (metrics["snapshot_id"], metrics["rows"], metrics["retries"]) == (4, len(LIVE_IDS), 0)
    assert "nope" in calve.fails("count", remote, "--columns=nope")


@pytest.mark.parametrize(
    "words", ["plan {}", "inspect {}", "explain {}", "sql from(t) --table=t={}"]
)
def test_other_commands_take_no_remote_table(calve, closed_endpoint, words):
    table = closed_endpoint.replace("http", "grpc") + "/t"
    arguments = [word.replace("(t)", " t").format(table) for word in words.split()]
    assert "'calve scan' and 'calve count'" in calve.fails(*arguments)


def test_grpcs_words_do_not_reach_the_user(calve, servers, certificate, tmp_path):
    trips = write_trips(tmp_path / "trips")
    plain = servers.start(trips).table
    tls = servers.start(trips, "--tls-cert", certificate.public, "--tls-key", certificate.private)
    (tmp_path / "junk.pem").write_text("junk")
    with (
        run_stub(lambda _: Reply(404)) as web,
        flight.FlightServerBase("grpc://127.0.0.1:0") as other,
    ):
        for words, uri, *options in [
            ("it does not speak TLS", plain.replace("grpc:", "grpc+tls:")),
            ("whether it takes grpc:// or grpc+tls://", tls.table.replace("+tls", "")),
            ("its certificate is not trusted", tls.table),
            ("must be in PEM", tls.table, f"--tls-ca={tmp_path}/junk.pem"),
            ("Flight server", web.url.replace("http", "grpc") + "/t"),
            ("not calve's", f"grpc://127.0.0.1:{other.port}/t"),
        ]:
            message = calve.fails("count", uri, *options)
            assert words in message
            assert not re.search("ipv4:|UNKNOWN|UNAVAILABLE|SSL|debug", message)
            assert message.count("\n") == 1


def test_a_bad_remote_table_is_named(calve, closed_endpoint):
    uri = closed_endpoint.replace("http", "grpc")
    assert "not of the form grpc://HOST:PORT/NAME" in calve.fails("scan", uri)
    assert "Connection refused" in calve.fails("scan", f"{uri}/t")
    assert "--tls-ca is for" in calve.fails("scan", f"{uri}/t", "--tls-ca=a", status=2)
    assert "for a grpc:// table" in calve.fails("scan", "db.t", "--token=a", status=2)


def test_workers_that_are_down_before_the_scan(calve, servers, table):
    workers = [servers.start(table) for _ in range(3)]
    coordinator = servers.coordinate(table, workers)
    for worker in workers[:2]:
        worker.kill()
        assert ids_of(calve.scan(coordinator.table)) == LONG_IDS
    workers[2].kill()
    message = calve.fails("scan", coordinator.table)
    assert all(worker.uri in message for worker in workers)


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_worker_lost_during_its_stream(calve, servers, table, store, fault):
    doomed = servers.start(table, *store.options, "--batch-size=777")
    others = [servers.start(table, "--threads=1", "--memory-limit=1MiB"), servers.start(table)]
    coordinator = servers.coordinate(table, [doomed, *others])
    files = files_of(coordinator.plan().endpoints[0])
    store.blocked.add(files[-1])
    with scanning(calve, coordinator, "--server-timeout=4", "--threads=3") as scan:
        scan.read_into(files[0])
        doomed.process.send_signal(fault)
        ids, metrics = scan.finish()
    assert sorted(ids) == LONG_IDS
    assert metrics["retries"] >= 1


@pytest.mark.parametrize("planning", ["eager", "lazy"])
@pytest.mark.parametrize("limit", [None, 115_000])
def test_an_ordered_scan_resumes_twice_at_the_very_row(calve, servers, table, planning, limit):
    with blocking_store(table) as early, blocking_store(table) as late:
        early.blocked.add("00005.parquet")
        late.blocked.add("00010.parquet")
        first = servers.start(table, *early.options, "--batch-size=777", "--threads=4")
        second = servers.start(table, *late.options, "--batch-size=1009", "--memory-limit=1MiB")
        coordinator = servers.coordinate(
            table, [first, second, servers.start(table, "--threads=1")]
        )
        options = ["--ordered", f"--planning={planning}", *([f"--limit={limit}"] if limit else [])]
        with scanning(calve, coordinator, *options) as scan:
            scan.read_into("00000.parquet")
            first.kill()
            scan.read_into("00006.parquet")
            second.kill()
            ids, metrics = scan.finish()
    assert ids == LONG_IDS[:limit]
    assert metrics["retries"] == 2


def test_a_worker_frozen_before_the_scan(calve, servers, table):
    workers = [servers.start(table) for _ in range(2)]
    coordinator = servers.coordinate(table, workers)
    workers[0].process.send_signal(signal.SIGSTOP)
    assert calve.count(coordinator.table, "--server-timeout=4") == len(LONG_IDS)


def test_a_long_wait_costs_neither_the_connection_nor_the_ticket(calve, servers, table, store):
    store.blocked.add(LAST_FILE)
    workers = [servers.start(table, *store.options), servers.start(table)]
    coordinator = servers.coordinate(table, workers, "--ticket-lifetime=12")
    with scanning(calve, coordinator, "--ordered", "--server-timeout=8") as scan:
        scan.read_into("00000.parquet")
        time.sleep(22)  # Past the ticket's life, and more pings than gRPC puts up with.
        assert store.waiting
        workers[0].kill()
        ids, metrics = scan.finish()
    assert (ids, metrics["retries"]) == (LONG_IDS, 1)


def test_a_damaged_file_is_named_and_a_workers_own_fault_is_passed_over(calve, servers, tmp_path):
    trips = write_trips(tmp_path / "trips")
    shutil.copytree(trips / "data", tmp_path / "copy")
    damaged = trips / "data/00002.parquet"
    damaged.write_bytes(damaged.read_bytes()[:-9])
    workers = [servers.start(trips) for _ in range(2)]
    message = calve.fails("scan", servers.coordinate(trips, workers).table, "--format=null")
    assert str(damaged) in message
    assert "gRPC" not in message
    sound = servers.start(trips, f"--relocate=file://{trips}/data={tmp_path}/copy")
    assert ids_of(calve.scan(servers.coordinate(trips, [*workers, sound]).table)) == LIVE_IDS


def hold_a_stream(server, store):
    """A stream that has started, and now waits on the store."""
    store.blocked.add(LAST_FILE)
    ticket = server.plan().endpoints[0].ticket
    stream = connect(server.uri).do_get(ticket)
    eventually(lambda: store.waiting)
    return ticket, stream


def test_a_full_server_refuses_and_a_client_that_leaves_frees_its_work(servers, table, store):
    server = servers.start(table, *store.options, "--max-streams=1")
    ticket, stream = hold_a_stream(server, store)
    taken = 0
    while taken < len(LONG_IDS) * (FILES - 1) // FILES:
        taken += stream.read_chunk().data.num_rows
    with pytest.raises(flight.FlightUnavailableError, match="limit of 1 streams"):
        server.fetch(ticket)
    stream.cancel()
    eventually(lambda: not store.waiting)
    store.blocked.clear()
    whole = eventually(lambda: server.fetch(ticket), flight.FlightUnavailableError)
    assert ids_of(whole) == LONG_IDS


def test_our_client_leaves_a_full_worker_or_waits_for_it(calve, servers, table, store):
    full = servers.start(table, *store.options, "--max-streams=1")
    _, stream = hold_a_stream(full, store)
    coordinator = servers.coordinate(table, [full, servers.start(table)])
    assert ids_of(calve.scan(coordinator.table)) == LONG_IDS
    assert "limit of 1 streams" in calve.fails("scan", full.table, "--server-timeout=2")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(calve.scan, full.table)
        time.sleep(1)
        store.blocked.clear()
        assert stream.read_all().num_rows == len(LONG_IDS)
        assert ids_of(waiting.result()) == LONG_IDS


def test_stalled_clients_starve_no_other_and_are_sent_little(calve, servers, tmp_path):
    table = PlainTable(tmp_path, [field(1, "blob", "binary")])
    megabytes = 400
    file = table.data([bytes(1000)] * 1000 * 4)
    table.commit([file] * (megabytes // 4))
    server = servers.start(table, "--memory-limit=1MiB", "--metrics=server.json")
    ticket = server.plan().endpoints[0].ticket
    stalled = [connect(server.uri).do_get(ticket) for _ in range(4)]
    for stream in stalled:
        stream.read_chunk()
    assert calve.text("scan", server.table, "--format=null", "--metrics=scan.json") == ""
    rows = json.loads((calve.folder / "scan.json").read_text())["rows"]
    assert rows == 1000 * megabytes
    for stream in stalled:
        stream.cancel()
    server.process.terminate()
    assert server.process.wait(HANG_SECONDS) == 0
    sent_to_stalled = json.loads((calve.folder / "server.json").read_text())["rows"] - rows
    assert 0 < sent_to_stalled / len(stalled) < rows / 4


def is_refusing(server):
    try:
        connect(server.uri).list_actions()
    except (flight.FlightUnavailableError, flight.FlightCancelledError):
        return True
    return False


@pytest.mark.parametrize("request_to_stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_drains(servers, table, store, request_to_stop):
    server = servers.start(table, *store.options, f"--drain-timeout={HANG_SECONDS}")
    _, stream = hold_a_stream(server, store)
    server.process.send_signal(request_to_stop)
    eventually(lambda: is_refusing(server))
    assert server.process.poll() is None
    store.blocked.clear()
    assert ids_of(stream.read_all()) == LONG_IDS
    assert server.process.wait(HANG_SECONDS) == 0


def test_draining_has_a_deadline_and_our_client_then_moves_on(calve, servers, table, store):
    worker = servers.start(table, *store.options, "--drain-timeout=1")
    _, stream = hold_a_stream(worker, store)
    coordinator = servers.coordinate(table, [worker, servers.start(table)])
    with scanning(calve, coordinator, "--ordered") as scan:
        scan.read_into("00000.parquet")
        worker.process.terminate()
        assert scan.finish()[0] == LONG_IDS
    assert worker.process.wait(HANG_SECONDS) == 0
    with pytest.raises((flight.FlightUnavailableError, flight.FlightCancelledError)):
        stream.read_all()


def test_a_second_signal_does_not_wait(servers, table, store):
    server = servers.start(table, *store.options, f"--drain-timeout={HANG_SECONDS}")
    held = hold_a_stream(server, store)
    server.process.terminate()
    eventually(lambda: is_refusing(server))
    server.process.terminate()
    assert server.process.wait(HANG_SECONDS) == -signal.SIGTERM
    del held
