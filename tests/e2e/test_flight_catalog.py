"""`calve serve --catalog`, and what a server keeps from one ticket or plan to the next."""

import json
import os
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import flight
from pyiceberg.catalog.sql import SqlCatalog

from tests.e2e.support.flight import SECRET, Servers, command, connect, eventually, renew
from tests.e2e.support.lake import TOKENS, run_lake
from tests.e2e.support.program import HANG_SECONDS, Calve
from tests.e2e.support.rest import TABLE, error
from tests.e2e.support.trips import LIVE_IDS, SCHEMA, ids_of, rows, write_trips
from tools.tables.crafted import CraftedTable


@pytest.fixture(scope="module")
def trips(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_trips(tmp_path_factory.mktemp("trips"))


@pytest.fixture
def prod(calve: Calve, tmp_path: Path) -> SqlCatalog:
    """One of two catalogs in a file. The other, dev, is the default."""
    uri = f"sqlite:///{tmp_path}/both.db"
    settings = {"default-catalog": "dev", "catalog": {"dev": {"uri": uri}, "prod": {"uri": uri}}}
    (calve.folder / ".pyiceberg.yaml").write_text(json.dumps(settings))
    for name, tables in {"dev": ["db.own"], "prod": ["db.t", "db.in.t"]}.items():
        catalog = SqlCatalog(name, uri=uri, warehouse=f"file://{tmp_path}/{name}")
        for count, table in enumerate(tables, 1):
            catalog.create_namespace(table.rpartition(".")[0])
            add_table(catalog, table, count)
    return catalog


def add_table(catalog: SqlCatalog, name: str, count: int) -> None:
    data = pa.table({"id": range(count)})
    catalog.create_table(name, data.schema).append(data)


def test_a_catalogs_tables_are_served_as_they_come_and_go(calve, servers, prod):
    worker = servers.serve("--catalog=prod")
    server = servers.serve("--catalog=prod", f"--worker={worker.uri}")
    client = connect(server.uri)
    assert [one.descriptor.path for one in client.list_flights()] == [[b"db.in.t"], [b"db.t"]]
    assert calve.count(f"{server.uri}/db.t") == 1
    by_parts = flight.FlightDescriptor.for_path("db", "in", "t")
    assert ids_of(server.read(client.get_flight_info(by_parts))) == [0, 1]

    add_table(prod, "db.new", 3)
    assert calve.count(f"{server.uri}/db.new") == 3
    prod.load_table("db.new").append(pa.table({"id": [7]}))
    assert ids_of(calve.scan(f"{server.uri}/db.new")) == [0, 1, 2, 7]
    prod.drop_table("db.new")
    assert "no table named 'db.new'" in calve.fails("count", f"{server.uri}/db.new")


def test_nothing_but_the_catalogs_tables_is_served(calve, servers, prod, trips):
    shutil.copytree(trips, calve.folder / "db.path")
    server = servers.serve("--catalog=prod", f"--secret={SECRET}")
    metadata = prod.load_table("db.t").metadata_location
    for name in (
        "db.own",
        "dev.db.own",
        "db.path",
        "./db.path",
        str(trips),
        metadata,
        "t",
        'db."t',
    ):
        with pytest.raises(pa.ArrowKeyError, match="no table named") as caught:
            server.plan(table=name)
        assert "both.db" not in str(caught.value)

    for other, name in ((["--catalog=dev"], "db.own"), ([f"--table=db.t={trips}"], "db.t")):
        planned = servers.serve(*other, f"--secret={SECRET}").plan(table=name)
        with pytest.raises(flight.FlightUnauthorizedError, match="the ticket is for"):
            server.fetch(planned.endpoints[0].ticket)


def test_beside_a_table_a_catalog_serves_no_other(calve, servers, prod):
    server = servers.start("db.t", "--catalog=prod")
    assert calve.count(server.table) == 1
    assert "no table named" in calve.fails("count", f"{server.uri}/db.in.t")
    assert "'typo' is not configured" in calve.fails("serve", "--catalog=typo")


def test_64_shards_on_one_worker_make_one_login(servers, trips):
    with run_lake(trips) as lake:
        options = ["--catalog=lake", *lake.options("me")]
        worker = servers.serve(*options)
        coordinator = servers.serve(*options, f"--worker={worker.uri}")
        plans = [coordinator.plan(table="db.trips", shards=4) for _ in range(16)]
        tickets = [endpoint.ticket for plan in plans for endpoint in plan.endpoints]
        assert len(tickets) == 64
        assert len(lake.catalog.seen(TOKENS)) == len(lake.catalog.seen("/v1/config")) == 2
        lake.catalog.requests.clear()
        with ThreadPoolExecutor(16) as pool:
            read = pa.concat_tables(pool.map(worker.fetch, tickets))
    assert ids_of(read) == sorted(LIVE_IDS * 16)
    # To see that it serves the table, in at most two rounds, and then for its credentials.
    assert {request.path for request in lake.catalog.requests} == {TABLE}
    assert len(lake.catalog.requests) < 16


@pytest.mark.parametrize("planning", ["eager", "lazy"])
def test_a_second_ticket_fetches_no_footer(servers, tmp_path, planning):
    table = CraftedTable(tmp_path / "t", SCHEMA)
    many = rows(range(60_000), "Oslo").set_column(
        1, "city", pa.array(os.urandom(16).hex() for _ in range(60_000))
    )
    data = table.write_data(many, compression="none")
    table.commit([data])
    table.commit([table.write_position_deletes([(data, [5])])])
    with run_lake(table.folder) as lake:
        server = servers.serve("--catalog=lake", *lake.options("me"))

        def ranges_fetched() -> list[tuple[str, str]]:
            info = server.plan(table="db.trips", planning=planning, columns=["id"], shards=1)
            lake.store.requests.clear()
            assert server.read(info).num_rows == 59_999
            return [(r.path, r.headers.get("range", "")) for r in lake.store.requests]

        first, second = ranges_fetched(), ranges_fetched()
    name = "/lake/data/" + Path(data["file_path"]).name
    assert [path for path, part in first if part.startswith("bytes=-")].count(name) == 1
    assert {path for path, _ in second} == {name}
    assert not any(part.startswith("bytes=-") for _, part in second)


@pytest.mark.parametrize("planning", ["eager", "lazy"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_data_file_that_is_added_again_is_read_anew(servers, prod, tmp_path, version, planning):
    path = tmp_path / "part-0.parquet"
    schema = pa.schema({"id": pa.int64()})
    table = prod.create_table("db.again", schema, properties={"format-version": str(version)})
    server = servers.serve("--catalog=prod")
    sizes = set()
    for ids in ([1, 2, 3], [7, 8, 9]):
        pq.write_table(pa.table({"id": ids}), path, compression="none")
        sizes.add(path.stat().st_size)
        table.add_files([f"file://{path}"])
        # With a filter, since a file that is wanted whole is not cached.
        info = server.plan(table="db.again", planning=planning, filter=f"id != {ids[1]}")
        assert ids_of(server.read(info)) == [ids[0], ids[2]]
        table.delete()
    assert len(sizes) == 1


@pytest.mark.parametrize("kind", ["position", "vector", "equality"])
def test_a_delete_file_that_is_added_again_is_read_anew(servers, tmp_path, kind):
    table = CraftedTable(tmp_path / "t", SCHEMA, version=3 if kind == "vector" else 2)
    data = table.write_data(rows(range(3), "Oslo"))
    table.commit([data])
    server = servers.start(table.folder)
    write = {
        "position": lambda row: table.write_position_deletes([(data, [row])]),
        "vector": lambda row: table.write_deletion_vectors([(data, [row])])[0],
        "equality": lambda row: table.write_equality_deletes(pa.table({"id": [row]})),
    }[kind]
    for row, left in ((1, [0, 2]), (2, [0, 1])):
        deletes = write(row)
        path = Path(deletes["file_path"].removeprefix("file://")).replace(tmp_path / "deletes")
        del table.manifests[1:]
        table.commit([deletes | {"file_path": f"file://{path}"}])
        assert ids_of(server.read(server.plan())) == left


def test_a_rewritten_credentials_file_ends_what_was_cached(servers, trips, tmp_path):
    keys = tmp_path / "credentials"
    keys.write_text("[default]\naws_access_key_id=me\naws_secret_access_key=s\n")
    with run_lake(trips) as lake:
        options = [
            f"--set=s3.endpoint={lake.store.url}",
            f"--relocate=file://{trips}/data=s3://lake/data",
        ]
        no_keys = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
        server = servers.start(trips, *options, **no_keys, AWS_SHARED_CREDENTIALS_FILE=str(keys))
        for _ in range(2):
            lake.store.requests.clear()
            assert ids_of(server.read(server.plan(columns=["id"]))) == LIVE_IDS
        assert lake.store.requests == []
        keys.write_text(keys.read_text().replace("=me", "=other"))
        with pytest.raises(pa.ArrowException, match="AccessDenied"):
            server.read(server.plan(columns=["id"]))


def test_a_rewritten_credentials_file_ends_the_login(servers, trips, tmp_path):
    keys = tmp_path / "credentials"
    with run_lake(trips) as lake:
        options = ["--catalog=lake", *lake.options("me")]
        server = servers.serve(*options, AWS_SHARED_CREDENTIALS_FILE=str(keys))
        keys.write_text("[default]\n")
        for _ in range(2):
            server.plan(table="db.trips")
        assert len(lake.catalog.seen(TOKENS)) == 2


def test_tickets_end_with_their_table(servers, prod):
    worker = servers.serve("--catalog=prod", f"--secret={SECRET}", "--ticket-lifetime=1")
    server = servers.serve("--catalog=prod", f"--secret={SECRET}")
    endpoint = server.plan(table="db.t").endpoints[0]
    assert worker.fetch(renew(server, endpoint).ticket).num_rows == 1
    prod.drop_table("db.t")
    with pytest.raises(pa.ArrowKeyError):
        server.plan(table="db.t")
    # The worker is asked for no plan, so it learns of this only as time passes.
    for use in (
        lambda: server.fetch(endpoint.ticket),
        lambda: renew(server, endpoint),
        lambda: eventually(lambda: worker.fetch(endpoint.ticket) is None),
    ):
        with pytest.raises(flight.FlightUnauthorizedError, match="not find in its catalog"):
            use()


def test_a_catalogs_refusal_goes_to_the_log_alone(servers, trips):
    with run_lake(trips) as lake:
        server = servers.serve("--catalog=lake", *lake.options("me"))
        ticket = server.plan(table="db.trips").endpoints[0].ticket
        lake.catalog.routes[TABLE] = lake.catalog.routes["*"] = error(403, "lacks TABLE_READ")
        for call, words in (
            (lambda: server.fetch(ticket), "no table named 'db.trips'"),
            (lambda: server.plan(table="db.trips"), "no table named 'db.trips'"),
            (lambda: list(connect(server.uri).list_flights()), "may not list"),
        ):
            with pytest.raises(pa.ArrowException, match=words) as caught:
                call()
            assert "TABLE_READ" not in str(caught.value)
            assert lake.catalog.url not in str(caught.value)
    server.kill()
    assert server.process.stderr.read().count(b"lacks TABLE_READ") == 3


def test_a_plan_whose_client_has_left_gives_up_its_place(servers, trips):
    with run_lake(trips) as lake:
        patient = "--set=rest.client.outage-timeout=9999"
        server = servers.serve("--catalog=lake", "--max-streams=1", patient, *lake.options("me"))
        lake.catalog.routes["*"] = error(503)
        with pytest.raises(flight.FlightTimedOutError):
            connect(server.uri).get_flight_info(
                command(table="db.down"), flight.FlightCallOptions(timeout=0.5)
            )
        assert eventually(lambda: server.plan(table="db.trips"), flight.FlightUnavailableError)
        server.process.terminate()
        assert server.process.wait(HANG_SECONDS) == 0


def test_64_streams_of_200_tables_leave_half_of_the_descriptors(calve, tmp_path):
    """Each stream has fetched from many files, and waits for a client that reads no more."""
    table = CraftedTable(tmp_path / "t", SCHEMA)
    # Small as a file, and more than gRPC will take unread.
    table.commit([table.write_data(rows(range(2000), "x" * 200)) for _ in range(48)])
    script = calve.folder / "limited"
    script.write_text(f'#!/bin/sh\nulimit -n 1024 || exit 99\nexec {calve.program} "$@"\n')
    script.chmod(0o755)
    limited = Calve(script, calve.environment, calve.folder)
    with run_lake(table.folder) as lake, Servers(limited) as servers:
        lake.catalog.routes["*"] = lake.catalog.routes[TABLE]
        server = servers.serve("--catalog=lake", *lake.options("me"), "--memory-limit=4GiB")
        folder = Path(f"/proc/{server.process.pid}")
        assert "1024 1024" in " ".join((folder / "limits").read_text().split())
        plans = [server.plan(table=f"db.t{number}", shards=1) for number in range(200)]
        # With a connection each, as 64 clients would have.
        own = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        # Else gRPC may widen a window until a whole stream fits, which then ends.
        own.append(("grpc.http2.bdp_probe", 0))
        clients = [flight.connect(server.uri, generic_options=own) for _ in range(64)]
        streams = [c.do_get(p.endpoints[0].ticket) for c, p in zip(clients, plans, strict=False)]
        most = 0
        for stream in streams:
            assert stream.read_chunk().data.num_rows > 0
            most = max(most, len(os.listdir(folder / "fd")))
        with pytest.raises(flight.FlightUnavailableError, match="64 streams"):
            server.fetch(plans[64].endpoints[0].ticket)
        assert most <= 512
        for stream in streams:
            stream.cancel()
        ticket = plans[-1].endpoints[0].ticket
        assert eventually(lambda: server.fetch(ticket), flight.FlightError).num_rows == 96_000
    assert Counter(request.path for request in lake.catalog.requests)[TOKENS] == 1
