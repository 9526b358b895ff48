"""What `calve serve` costs one client, and whether many keep within its memory limit."""

import subprocess
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import flight

from bench.harness.goals import Goal, ratio
from bench.harness.measure import Bench, Run, median_seconds, resident_bytes
from bench.tables import iceberg
from bench.tables.cache import Table
from bench.tables.lineitem import lineitem
from tools.dev.process import Failure

CLIENTS = 32
LIMIT_MIB = 256
# For the program, and for what the limit does not count, as in the memory suite.
ALLOWANCE_MIB = 200
SUMMED = ["l_orderkey", "l_partkey", "l_linenumber"]


@dataclass(frozen=True)
class Server:
    uri: str
    process_id: int

    def connect(self) -> flight.FlightClient:
        return flight.connect(self.uri, generic_options=[("grpc.enable_http_proxy", 0)])

    def peak_rss_mib(self) -> float:
        return resident_bytes(self.process_id) / (1 << 20)


@contextmanager
def serve(bench: Bench, table: Table, *options: str) -> Iterator[Server]:
    command = [str(bench.program), "serve", "--listen=127.0.0.1:0", f"--table=t={table.metadata}"]
    with subprocess.Popen(
        [*command, *options], env=bench.variables, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout is not None
            if not (uri := process.stdout.readline().strip()):
                raise Failure("calve serve did not start")
            yield Server(uri, process.pid)
        finally:
            process.kill()


def checksum(batches: Iterable[pa.RecordBatch]) -> tuple[int, ...]:
    """The number of rows, and the sums of some columns."""
    parts = [(one.num_rows, *(pc.sum(one[name]).as_py() for name in SUMMED)) for one in batches]
    return tuple(map(sum, zip(*parts, strict=True)))


def checksum_of_files(table: Table) -> tuple[int, ...]:
    files = iceberg.data_files(iceberg.open_table(table.metadata))
    paths = [iceberg.local_path(file.file_path) for file in files]
    return checksum(pq.read_table(paths, columns=SUMMED).to_batches())


def read_as_stock_client(server: Server, start: threading.Barrier) -> tuple[int, ...]:
    start.wait()
    with server.connect() as client:
        info = client.get_flight_info(flight.FlightDescriptor.for_path("t"))
        streams = (client.do_get(endpoint.ticket) for endpoint in info.endpoints)
        return checksum(chunk.data for stream in streams for chunk in stream)


def one_client(bench: Bench, name: str, table: Table) -> Goal:
    def through_server() -> Run:
        # A new one each time, so that its cache gives it nothing that the local scan lacks.
        with serve(bench, table) as server:
            return bench.scan(replace(table, metadata=f"{server.uri}/t"))

    cases: dict[str, Callable[[], Run]] = {
        f"{name}, local": partial(bench.scan, table),
        f"{name}, served": through_server,
    }
    local, served = map(median_seconds, bench.interleave(cases, rounds=7).values())
    subject = f"one client's rate over the local scan's, {name}"
    basis = f"{local:.2f} s and {served:.2f} s"
    return Goal(subject, ratio(local, served), "at least", 0.5, basis=basis)


def many_clients(bench: Bench, name: str, table: Table, right: tuple[int, ...]) -> Iterator[Goal]:
    start = threading.Barrier(CLIENTS)
    with (
        serve(bench, table, f"--memory-limit={LIMIT_MIB}MiB") as server,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        answers = list(pool.map(read_as_stock_client, [server] * CLIENTS, [start] * CLIENTS))
        peak = server.peak_rss_mib()
    if wrong := [answer for answer in answers if answer != right]:
        raise Failure(f"{len(wrong)} clients got wrong rows: sums of {wrong[0]}, not {right}")
    subject = f"server's peak RSS at a {LIMIT_MIB} MiB limit, {CLIENTS} clients, {name}"
    yield Goal(subject, peak, "under", LIMIT_MIB + ALLOWANCE_MIB, " MiB", "each got exact rows")


def run(bench: Bench) -> Iterator[Goal]:
    tables = lineitem(bench.quick)
    local, in_store = tables.local(), tables.in_store()
    cases = {
        f"{local.data_files} local files": local,
        f"{in_store.data_files} files in the store": in_store,
    }
    for name, table in cases.items():
        yield one_client(bench, name, table)
    right = checksum_of_files(local)
    for name, table in cases.items():
        yield from many_clients(bench, name, table, right)
