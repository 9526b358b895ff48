"""`calve serve` processes, pyarrow's stock client for them, and a store that a test can block."""

import hashlib
import hmac
import json
import select
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
from pyarrow import flight

from tests.e2e.support.program import HANG_SECONDS, Calve
from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import Request, run_stub, serve_file
from tests.e2e.support.trips import SCHEMA, rows
from tools.tables.crafted import CraftedTable

SECRET = "a secret of more than sixteen bytes"
NO_PROXY = [("grpc.enable_http_proxy", 0)]
FILES = 12
ROWS_PER_FILE = 10_000
LONG_IDS = [i for i in range(FILES * ROWS_PER_FILE) if i % 1000 != 7]


def write_long_table(folder: Path) -> Path:
    """More rows than a pipe holds, in files named by their number from 0, with deletes."""
    table = CraftedTable(folder, SCHEMA)
    starts = range(0, FILES * ROWS_PER_FILE, ROWS_PER_FILE)
    parts = (rows(range(start, start + ROWS_PER_FILE), "Oslo") for start in starts)
    files = [table.write_data(part, row_group_size=3000) for part in parts]
    for third in range(3):
        table.commit(files[third * FILES // 3 : (third + 1) * FILES // 3])
    table.commit(
        [table.write_position_deletes([(f, range(7, ROWS_PER_FILE, 1000)) for f in files])]
    )
    return folder


def eventually[T](attempt: Callable[[], T], *tolerated: type[Exception]) -> T:
    """The first true result."""
    deadline = time.monotonic() + HANG_SECONDS
    while time.monotonic() < deadline:
        try:
            if result := attempt():
                return result
        except tolerated:
            pass
        time.sleep(0.05)
    raise AssertionError("it never happened")


def connect(uri: str | flight.Location, **options: object) -> flight.FlightClient:
    return flight.connect(uri, generic_options=NO_PROXY, **options)


def command(**request: object) -> flight.FlightDescriptor:
    return flight.FlightDescriptor.for_command(json.dumps({"table": "t"} | request))


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    uri: str

    @property
    def table(self) -> str:
        return f"{self.uri}/t"

    def plan(self, **request: object) -> flight.FlightInfo:
        return connect(self.uri).get_flight_info(command(**request))

    def fetch(self, ticket: flight.Ticket | bytes) -> pa.Table:
        ticket = flight.Ticket(ticket) if isinstance(ticket, bytes) else ticket
        return connect(self.uri).do_get(ticket).read_all()

    def read(self, info: flight.FlightInfo) -> pa.Table:
        """Each endpoint from its first location, or from here if it has none."""
        return pa.concat_tables(
            connect([*endpoint.locations, self.uri][0]).do_get(endpoint.ticket).read_all()
            for endpoint in info.endpoints
        )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class Servers(ExitStack):
    """Starts servers, mostly of one table named `t`, and kills them when its block ends."""

    def __init__(self, calve: Calve) -> None:
        super().__init__()
        self.calve = calve

    def start(self, table: object, *arguments: object, **variables: str) -> Server:
        return self.serve("--table", f"t={table}", *arguments, **variables)

    def serve(self, *arguments: object, **variables: str) -> Server:
        options = ["--listen", "127.0.0.1:0", *arguments]
        process = self.enter_context(self.calve.with_env(**variables).start("serve", *options))
        self.callback(process.kill)
        uri = process.stdout.readline().decode().strip()
        assert uri, process.stderr.read().decode()
        return Server(process, uri)

    def coordinate(self, table: object, workers: list[Server], *arguments: object) -> Server:
        return self.start(table, *(f"--worker={worker.uri}" for worker in workers), *arguments)


def renew(server: Server, endpoint: flight.FlightEndpoint) -> flight.FlightEndpoint:
    field = endpoint.serialize()
    assert 128 <= len(field) < 128 * 128
    request = bytes([0x0A, len(field) % 128 + 128, len(field) // 128]) + field
    (result,) = connect(server.uri).do_action(("RenewFlightEndpoint", request))
    return flight.FlightEndpoint.deserialize(result.body.to_pybytes())


def open_ticket(ticket: flight.Ticket) -> tuple[dict, dict]:
    """Its header and its shard, by the manual's description."""
    line, frame = ticket.ticket[64:].split(b"\n", 1)
    header = json.loads(line)
    return header, json.loads(pa.decompress(frame, header["size"], "zstd", asbytes=True))


def seal_ticket(header: dict, shard: dict, secret: str) -> bytes:
    text = json.dumps(shard).encode()
    line = json.dumps(header | {"size": len(text)}).encode()
    content = line + b"\n" + pa.compress(text, "zstd", asbytes=True)
    return hmac.new(secret.encode(), content, hashlib.sha256).hexdigest().encode() + content


def files_of(endpoint: flight.FlightEndpoint) -> list[str]:
    """The names of an eager shard's data files, in its order."""
    (group,) = open_ticket(endpoint.ticket)[1]["groups"]
    return [Path(entry["file-path"]).name for entry in group]


@dataclass
class BlockingStore:
    """A table's files over S3. Requests for those in `blocked` wait until they leave it."""

    folder: Path
    options: list[str] = field(default_factory=list)
    """What makes a server read the table's data from here."""
    blocked: set[str] = field(default_factory=set)
    waiting: set[int] = field(default_factory=set)

    def answer(self, request: Request) -> Reply | None:
        name = request.target.rsplit("/", 1)[1]
        try:
            while name in self.blocked:
                self.waiting.add(threading.get_ident())
                if select.select([request.connection], [], [], 0.05)[0]:
                    return None  # The server has hung up.
        finally:
            self.waiting.discard(threading.get_ident())
        return serve_file(request, self.folder)


@contextmanager
def blocking_store(folder: Path) -> Iterator[BlockingStore]:
    store = BlockingStore(folder)
    with run_stub(store.answer) as stub:
        store.options = [
            f"--relocate=file://{folder}/data=s3://lake/data",
            f"--set=s3.endpoint={stub.url}",
            f"--set=s3.request-timeout={10 * HANG_SECONDS}",
        ]
        yield store
