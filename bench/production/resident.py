"""Whether resident memory follows the limit, with many threads and with paused clients."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import chain

import pyarrow as pa
from pyarrow import flight

from bench.harness.goals import Goal
from bench.harness.measure import Bench
from bench.peers.timing import check
from bench.suites.flight import checksum, checksum_of_files, serve
from bench.tables.lineitem import lineitem
from bench.tables.production import JavaTable
from tools.dev.process import Failure

ALLOWANCE_MIB = 300
THREADS, SCAN_LIMIT_MIB = 64, 64
CLIENTS, SERVER_LIMIT_MIB = 16, 256
# A client that the paused ones starve fails the suite, and does not hang it.
CALL = flight.FlightCallOptions(timeout=120)


def many_threads(bench: Bench, recipe: JavaTable) -> Iterator[Goal]:
    small = lineitem(bench.quick).in_store()
    tables = {"large row groups": recipe.in_store(), f"{small.data_files} small files": small}
    options = f"--threads={THREADS}", f"--memory-limit={SCAN_LIMIT_MIB}MiB"
    cases = {name: partial(bench.scan, table, *options) for name, table in tables.items()}
    for name, runs in bench.interleave(cases, rounds=2).items():
        subject = f"peak RSS at a {SCAN_LIMIT_MIB} MiB limit, {THREADS} threads, {name}"
        peak = max(scan.peak_rss for scan in runs) / (1 << 20)
        basis = f"the highest of {len(runs)}"
        yield Goal(subject, peak, "at most", SCAN_LIMIT_MIB + ALLOWANCE_MIB, " MiB", basis)


def _begin(client: flight.FlightClient) -> tuple[flight.FlightStreamReader, pa.RecordBatch]:
    (endpoint,) = client.get_flight_info(flight.FlightDescriptor.for_path("t"), CALL).endpoints
    stream = client.do_get(endpoint.ticket, CALL)
    return stream, stream.read_chunk().data


def paused_clients(bench: Bench, recipe: JavaTable) -> Iterator[Goal]:
    """Each client takes one batch and pauses. Then all but one leave, and that one reads on."""
    table = recipe.in_store()
    with ExitStack() as stack:
        server = stack.enter_context(serve(bench, table, f"--memory-limit={SERVER_LIMIT_MIB}MiB"))
        clients = [stack.enter_context(server.connect()) for _ in range(CLIENTS)]
        try:
            with ThreadPoolExecutor(CLIENTS) as pool:
                (last, first_batch), *others = pool.map(_begin, clients)
            bench.wait_until_quiet()
            peak = server.peak_rss_mib()
            for stream, _ in others:
                stream.cancel()
            sums = checksum(chain([first_batch], (chunk.data for chunk in last)))
        except (flight.FlightError, pa.ArrowException) as error:
            raise Failure(f"one of {CLIENTS} paused clients failed: {error}") from error
    check("a client that had paused", sums, checksum_of_files(table))
    subject = f"server's peak RSS at a {SERVER_LIMIT_MIB} MiB limit, {CLIENTS} paused clients"
    bound = SERVER_LIMIT_MIB + ALLOWANCE_MIB
    yield Goal(subject, peak, "at most", bound, " MiB", "one read on, and got exact rows")
