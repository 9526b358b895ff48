"""A scan of many files from a store that fails one request in ten."""

import itertools
import socket
import struct
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField

from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import encode, run_stub, serve_file
from tools.tables.crafted import CraftedTable

FILES = 929
ROWS_PER_FILE = 3
FILES_PER_MANIFEST = 100


@pytest.fixture(scope="module")
def metadata_file(tmp_path_factory):
    schema = Schema(NestedField(1, "id", LongType()))
    table = CraftedTable(tmp_path_factory.mktemp("table"), schema)
    columns = schema.as_arrow()
    files = []
    for number in range(FILES):
        path = table.folder / f"data/{number}.parquet"
        first = number * ROWS_PER_FILE
        pq.write_table(pa.table([range(first, first + ROWS_PER_FILE)], schema=columns), path)
        files.append(
            {
                "content": 0,
                "file_path": str(path),
                "file_format": "PARQUET",
                "partition": {},
                "record_count": ROWS_PER_FILE,
                "file_size_in_bytes": path.stat().st_size,
            }
        )
    return [table.commit(group) for group in itertools.batched(files, FILES_PER_MANIFEST)][-1]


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


def scan_with_faults(calve, metadata_file, faults, period, settings):
    """Asserts the exact rows, in order. Gives the metrics, the requests and the faults."""
    folder = metadata_file.parents[1]
    numbers = itertools.count()
    struck = []

    def script(request):
        turn, rest = divmod(next(numbers), period)
        reply = serve_file(request, folder)
        if rest != period - 1:
            return reply
        struck.append(name := faults[turn % len(faults)])
        return FAULTS[name](request, reply)

    with run_stub(script) as store:
        settings = {"endpoint": store.url, "max-connections": 64, **settings}
        options = [f"--set=s3.{key}={value}" for key, value in settings.items()]
        uri = f"s3://lake/metadata/{metadata_file.name}"
        rows, metrics = calve.scan_with_metrics(uri, "--ordered", *options)
    assert rows["id"].to_pylist() == list(range(FILES * ROWS_PER_FILE))
    assert len(store.requests) > FILES
    return metrics, len(store.requests), Counter(struck)


@pytest.mark.parametrize("faults", [*([name] for name in FAULTS), list(FAULTS)], ids=", ".join)
def test_one_request_in_ten_fails(calve, metadata_file, faults):
    settings = {"request-timeout": 0.5, "retry.min-wait-ms": 5}
    _, _, struck = scan_with_faults(calve, metadata_file, faults, 10, settings)
    assert struck.keys() == set(faults)
    assert struck.total() >= FILES // 10


def test_slow_requests_are_hedged_and_few_others(calve, metadata_file):
    metrics, requests, struck = scan_with_faults(calve, metadata_file, ["stall"], 200, {})
    assert metrics["retries"] < struck.total()
    assert requests < 1.15 * FILES
