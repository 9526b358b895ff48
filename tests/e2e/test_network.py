"""How a scan adapts to a store that throttles, a slow link and TLS, by what the store counts."""

import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import flight
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField

from bench.harness.store import run_store
from tests.e2e.support.flight import NO_PROXY, Servers
from tests.e2e.support.small_files import write_small_files
from tests.e2e.support.stub import run_stub, serve_file
from tools.tables.crafted import CraftedTable

FILES = 3000


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_small_files(tmp_path_factory.mktemp("store"), FILES, files_per_manifest=1000)


def scan_exactly(calve, store, table, *options):
    rows = calve.with_env(**store.variables).scan(*table.arguments, *options)
    assert sorted(rows["id"].to_pylist()) == table.ids
    return store.traffic()


def test_a_store_that_takes_fifty_at_once_refuses_few(calve, table):
    with run_store(table.root, delay_ms=100, most_at_once=50) as store:
        assert 0 < scan_exactly(calve, store, table, "--threads=2")["refused"] <= FILES / 10


def test_tls_connections_are_reused_and_sessions_resumed(calve, table):
    with run_store(table.root, delay_ms=5, tls=True) as store:
        traffic = scan_exactly(calve, store, table, "--threads=16")
    assert traffic["connections"] < FILES / 10
    # A ticket serves once, and libcurl keeps two, so most of a burst shakes hands in full.
    assert traffic["resumed"] > 0


def test_a_long_scan_of_small_files_leaves_out_a_large_unwanted_column(calve, tmp_path):
    padded = write_small_files(tmp_path, 100, 1_000_000)
    with run_store(padded.root, delay_ms=0) as store:
        assert scan_exactly(calve, store, padded, "--columns=id")["bytes"] < 40_000_000


def test_a_small_delete_file_takes_one_request(calve, tmp_path):
    table = CraftedTable(tmp_path / "lake", Schema(NestedField(1, "id", LongType())))
    table.commit([table.write_data(pa.table({"id": [0]}))])
    keys = np.random.default_rng(0).integers(-(2**62), 2**62, (50, 70_000))
    deletes = [table.write_equality_deletes(pa.table({"id": some})) for some in keys]
    metadata = table.commit(deletes)
    with run_store(tmp_path, delay_ms=0) as store:
        moved = f"--relocate={table.folder}/data=s3://lake/data"
        assert calve.with_env(**store.variables).scan(metadata, moved)["id"].to_pylist() == [0]
        assert store.counts().total() < 60


def test_the_first_row_on_a_slow_link_comes_early(calve, tmp_path):
    padded = write_small_files(tmp_path, 500, 200_000)
    with run_store(padded.root, client_mb_per_second=1) as store:
        program = calve.with_env(**store.variables)
        with program.start("scan", *padded.arguments, "--format=jsonl") as scan:
            assert scan.stdout.read(6) == b'{"id":'
            sent = store.bytes_sent()
            scan.kill()
    assert sent <= 3_000_000


def test_requests_that_give_way_on_a_slow_link_lose_no_row(calve, tmp_path):
    padded = write_small_files(tmp_path, 60, 70_000)
    with run_store(padded.root, client_mb_per_second=1) as store:
        # Only the data is remote, so nothing warns of the link before every file is asked for.
        done = calve.with_env(**store.variables).run(
            "scan",
            padded.folder,
            f"--relocate={padded.folder}/data=s3://lake/data",
            "--verbose",
            "--format=arrow",
        )
        assert store.bytes_sent() < 1.2 * 60 * 70_000
    rows = pa.ipc.open_stream(done.stdout).read_all().sort_by("id")
    assert rows == calve.scan(padded.folder).sort_by("id")
    assert b"the link is full" in done.stderr


def test_few_columns_of_many_small_files_leave_the_rest_unfetched(calve, tmp_path):
    padded = write_small_files(tmp_path, 200, 900_000)
    with run_store(padded.root, delay_ms=0) as store:
        assert scan_exactly(calve, store, padded, "--columns=id")["bytes"] < 200 * 900_000 / 4
        store.counts(reset=True)
        scan_exactly(calve, store, padded)
        assert store.counts()["GET data"] < 200 * 1.2


def test_on_a_slow_link_even_smaller_files_are_fetched_in_part(calve, tmp_path):
    padded = write_small_files(tmp_path, 300, 200_000)
    with run_store(padded.root, client_mb_per_second=10) as store:
        # At this depth most files start once the link has been measured.
        traffic = scan_exactly(
            calve, store, padded, "--columns=id", "--open-ahead=8", "--threads=2"
        )
    assert traffic["bytes"] < 300 * 200_000 / 2


def test_sixty_four_flight_streams_leave_half_the_descriptors(calve, tmp_path):
    table = write_small_files(tmp_path, 100, 100_000)
    with run_store(table.root, delay_ms=50) as store, Servers(calve) as servers:
        options = table.arguments[1], "--max-streams=64", "--memory-limit=4GiB"
        server = servers.start(table.uri, *options, **store.variables)
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (1024, 1024))
        # Each client has a connection of its own.
        own = [*NO_PROXY, ("grpc.use_local_subchannel_pool", 1)]
        clients = [flight.connect(server.uri, generic_options=own) for _ in range(64)]
        (endpoint,) = server.plan().endpoints

        def begin(client):
            stream = client.do_get(endpoint.ticket)
            first = stream.read_chunk().data["id"].to_pylist()
            return stream, first, len(list(Path(f"/proc/{server.process.pid}/fd").iterdir()))

        with ThreadPoolExecutor(64) as pool:
            begun = list(pool.map(begin, clients))
        for stream, first, _ in begun:
            assert sorted(first + stream.read_all()["id"].to_pylist()) == table.ids
    assert 128 < max(used for _, _, used in begun) <= 512


def test_azure_takes_a_footer_in_one_request(calve, tmp_path):
    large = write_small_files(tmp_path, 1, 3_000_000)
    with run_stub(lambda request: serve_file(request, large.folder)) as store:
        rows = calve.scan(
            large.folder,
            "--columns=id",
            f"--relocate={large.folder}/data=abfss://lake@account.dfs.core.windows.net/data",
            f"--set=adls.connection-string.account={store.url}?sig=x",
        )
    assert rows["id"].to_pylist() == large.ids
    footer, _column = store.requests
    size = (large.folder / "data/0.parquet").stat().st_size
    assert footer.headers["range"] == f"bytes={size - (64 << 10)}-{size - 1}"
