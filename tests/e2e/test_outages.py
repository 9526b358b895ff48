"""A store or a catalog that stops working, and faults that only look so."""

import signal
import socket
import threading
from contextlib import contextmanager

import pyarrow as pa
import pytest

from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.rest import TABLE, config, error, loaded, run_server
from tests.e2e.support.servers import Reply
from tests.e2e.support.small_files import write_small_files
from tests.e2e.support.stub import run_stub, serve_file

QUICK = "--set=s3.retry.min-wait-ms=1", "--set=s3.retry.max-wait-ms=20"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_small_files(tmp_path_factory.mktemp("store"), 100)


@contextmanager
def scan_into_outage(calve, table, *options):
    """Gives a scan whose store refuses connections after 30 requests, and the store's port."""
    down = threading.Event()

    def script(request):
        if len(store.requests) > 30:
            down.set()
        return None if down.is_set() else serve_file(request, table.folder)

    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        with run_stub(script, port=port) as store:
            program = calve.with_env(AWS_ENDPOINT_URL=store.url)
            scan = program.start("scan", *table.arguments, "--format=arrow", *options)
            assert down.wait(HANG_SECONDS)
        with scan:
            try:
                line = scan.stderr.readline().decode()
                assert line.startswith(f"calve: {store.url} has stopped working"), line
                yield scan, port
            finally:
                scan.kill()


def test_refused_connections_in_mid_scan_are_waited_out(calve, table):
    with (
        scan_into_outage(calve, table) as (scan, port),
        run_stub(lambda request: serve_file(request, table.folder), port=port),
    ):
        output, said = scan.communicate(timeout=HANG_SECONDS)
    assert sorted(pa.ipc.open_stream(output).read_all()["id"].to_pylist()) == table.ids
    [line] = said.decode().splitlines()
    assert "is back after" in line


def test_an_outage_that_lasts_too_long_names_its_setting(calve, table):
    with scan_into_outage(calve, table, *QUICK, "--set=s3.retry.outage-timeout=2") as (scan, _):
        _, said = scan.communicate(timeout=HANG_SECONDS)
    assert scan.returncode == 1
    assert b"no connection could be made" in said
    assert b"an outage of 2 s; try again later, or raise s3.retry.outage-timeout" in said


def test_a_signal_ends_the_wait(calve, table):
    with scan_into_outage(calve, table) as (scan, _):
        scan.send_signal(signal.SIGINT)
        assert scan.wait(60) == -signal.SIGINT


def test_a_store_that_never_worked_is_not_waited_for(calve, table):
    [line] = calve.fails("scan", table.uri).splitlines()
    assert "no connection could be made" in line
    assert "gave up after 5 attempts;" in line


@pytest.mark.parametrize("reply", [Reply(500), Reply(503), None], ids=["500", "503", "hang-up"])
def test_one_bad_object_is_no_outage(calve, table, reply):
    def script(request):
        return reply if request.path.endswith("/7.parquet") else serve_file(request, table.folder)

    with run_stub(script) as store:
        program = calve.with_env(AWS_ENDPOINT_URL=store.url)
        [line] = program.fails("scan", *table.arguments, *QUICK, "--open-ahead=8").splitlines()
    assert "7.parquet" in line
    assert "gave up after 11 attempts;" in line


def test_a_catalog_is_waited_for(calve, table):
    with run_server() as catalog:

        def answer(request):
            if 1 < len(catalog.requests) < 6:
                return error(503)
            return loaded(table.folder) if request.path == TABLE else config()

        catalog.routes["*"] = answer
        patience = "--set=rest.client.max-retries=0", "--set=rest.client.outage-timeout=100"
        done = calve.run("count", "db.trips", catalog.option, *patience)
    assert int(done.stdout) == len(table.ids)
    assert b"has stopped working (HTTP 503); trying again for up to 100 s" in done.stderr
