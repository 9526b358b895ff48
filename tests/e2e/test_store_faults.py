"""A scan of many files from a store that fails one request in ten."""

import itertools
import socket
import struct
from collections import Counter

import pytest

from tests.e2e.support.servers import Reply
from tests.e2e.support.small_files import write_small_files
from tests.e2e.support.stub import encode, run_stub, serve_file

FILES = 929


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_small_files(tmp_path_factory.mktemp("store"), FILES)


def breaking(end, share):
    """Sends the headers and half of the body if `share` is set, and then ends in this way."""

    def fault(request, reply):
        if share:
            request.connection.sendall(encode(reply)[: -(len(reply.body) // 2 + 1)])
        if end == "reset":
            request.connection.setsockopt(
                socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
            )
        elif end == "stall":
            request.connection.recv(1)  # Until the client hangs up.

    return fault


FAULTS = {
    "500": lambda *_: Reply(500),
    "503": lambda *_: Reply(503, b"<Error><Code>SlowDown</Code></Error>"),
    "429": lambda *_: Reply(429),
    "reset": breaking("reset", share=False),
    "reset in the body": breaking("reset", share=True),
    "stall": breaking("stall", share=False),
    "stall in the body": breaking("stall", share=True),
    "body cut short": breaking("close", share=True),
}


def scan_with_faults(calve, table, faults, period, settings):
    """Asserts the exact rows, in order. Gives the metrics, the requests and the faults."""
    numbers = itertools.count()
    struck = []

    def script(request):
        turn, rest = divmod(next(numbers), period)
        reply = serve_file(request, table.folder)
        if rest != period - 1:
            return reply
        struck.append(name := faults[turn % len(faults)])
        return FAULTS[name](request, reply)

    with run_stub(script) as store:
        settings = {"endpoint": store.url, "max-connections": 64, **settings}
        options = [f"--set=s3.{key}={value}" for key, value in settings.items()]
        rows, metrics = calve.scan_with_metrics(table.uri, "--ordered", *options)
    assert rows["id"].to_pylist() == table.ids
    assert len(store.requests) > FILES
    return metrics, len(store.requests), Counter(struck)


@pytest.mark.parametrize("faults", [*([name] for name in FAULTS), list(FAULTS)], ids=", ".join)
def test_one_request_in_ten_fails(calve, table, faults):
    settings = {"request-timeout": 0.5, "retry.min-wait-ms": 5}
    _, _, struck = scan_with_faults(calve, table, faults, 10, settings)
    assert struck.keys() == set(faults)
    assert struck.total() >= FILES // 10


def test_slow_requests_are_hedged_and_few_others(calve, table):
    metrics, requests, struck = scan_with_faults(calve, table, ["stall"], 200, {})
    assert metrics["retries"] < struck.total()
    assert requests < 1.15 * FILES
