"""`calve serve` as pyarrow's stock Flight client sees it."""

import json
import random
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from pyarrow import flight

from tests.e2e.support.flight import Servers, command, connect, files_of, open_ticket
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.rows import assert_same_rows
from tests.e2e.support.samples import FIELDS, sample_rows
from tests.e2e.support.schemas import field
from tests.e2e.support.trips import LIVE_IDS, SCHEMA, ids_of, rows, write_trips
from tools.tables.crafted import CraftedTable

MODES = pytest.mark.parametrize("planning", ["eager", "lazy"])
STOCK_LIMIT = [("grpc.max_receive_message_length", 4 << 20), ("grpc.enable_http_proxy", 0)]


@pytest.fixture(scope="module")
def trips(tmp_path_factory):
    return write_trips(tmp_path_factory.mktemp("trips"))


@pytest.fixture(scope="module")
def cluster(module_calve, trips):
    """A coordinator and three workers, started with no option but those of the synopsis."""
    with Servers(module_calve) as servers:
        workers = [servers.start(trips) for _ in range(3)]
        yield servers.coordinate(trips, workers), workers


@pytest.fixture
def coordinator(cluster):
    return cluster[0]


def uris(endpoint):
    return [location.uri.decode() for location in endpoint.locations]


@MODES
@pytest.mark.parametrize("policy", ["greedy", "round-robin", "rendezvous"])
def test_every_row_comes_once(calve, trips, coordinator, planning, policy):
    info = coordinator.plan(planning=planning, assign=policy)
    assert json.loads(info.app_metadata) == {
        "planning": planning,
        "snapshot": 4,
        "ticket_lifetime": 3600,
    }
    options = ["--shards", 3, "--planning", planning, "--assign", policy, "--output", "shards"]
    calve.text("plan", trips, *options)
    kind = "manifests" if planning == "lazy" else "groups"
    given = [open_ticket(endpoint.ticket)[1][kind] for endpoint in info.endpoints]
    planned = [json.loads(p.read_text())[kind] for p in sorted(calve.folder.glob("shards/*"))]
    assert len(given) == 3
    # Rendezvous hashes the workers' addresses, which `calve plan` does not have.
    assert given == planned or policy == "rendezvous"
    table = coordinator.read(info)
    assert ids_of(table) == LIVE_IDS
    assert_same_rows(table, calve.scan(trips))
    assert table.schema.equals(info.schema, check_metadata=True)


def test_a_path_names_a_table_and_the_tables_are_listed(calve, trips, coordinator):
    client, path = connect(coordinator.uri), flight.FlightDescriptor.for_path("t")
    info = client.get_flight_info(path)
    assert ids_of(coordinator.read(info)) == LIVE_IDS
    assert (info.descriptor, info.ordered) == (path, False)
    schema = calve.scan(trips).schema
    assert client.get_schema(path).schema == schema
    assert client.get_schema(command(columns=["fare"])).schema.names == ["fare"]
    assert [(one.descriptor, one.schema) for one in client.list_flights()] == [(path, schema)]


@MODES
@pytest.mark.parametrize(
    ("request_", "options"),
    [
        (
            {"columns": ["fare", "id"], "filter": "city = 'Oslo'"},
            "--columns=fare,id --filter=city='Oslo'",
        ),
        ({"snapshot": 2}, "--snapshot=2"),
        ({"snapshot": "2", "filter": None}, "--snapshot=2"),
        ({"ref": "main", "prune": False}, "--ref=main"),
        ({"as_of": "2100-01-01", "timezone": "+02:00"}, "--as-of=2100-01-01"),
        ({"since_snapshot": 1, "skip_overwrites": True}, "--since-snapshot=1 --skip-overwrites"),
        ({"filter": "id < 0"}, "--filter=id<0"),
    ],
)
def test_the_selection(calve, trips, coordinator, planning, request_, options):
    table = coordinator.read(coordinator.plan(planning=planning, **request_))
    assert_same_rows(table, calve.scan(trips, *options.split()))


@MODES
@pytest.mark.parametrize("limit", [0, 1, 250, 10_000])
def test_a_limit_is_exact_over_all_endpoints(coordinator, planning, limit):
    table = coordinator.read(coordinator.plan(planning=planning, limit=limit, shards=3))
    assert table["id"].to_pylist() == LIVE_IDS[:limit]


@MODES
def test_an_ordered_flight_is_in_the_tables_order(coordinator, planning):
    info = coordinator.plan(planning=planning, ordered=True)
    assert info.ordered
    assert coordinator.read(info)["id"].to_pylist() == LIVE_IDS


@MODES
@pytest.mark.parametrize(
    ("request_", "total"),
    [
        ({"snapshot": 3}, 600),
        ({"snapshot": 3, "shards": 5}, 600),
        ({"snapshot": 3, "filter": "id > 50"}, -1),
        ({"snapshot": 3, "limit": 5}, -1),
        ({}, -1),
    ],
)
def test_totals_are_given_only_where_exact(coordinator, planning, request_, total):
    info = coordinator.plan(planning=planning, **request_)
    assert (info.total_records, info.total_bytes) == (total, -1)
    assert total in (-1, coordinator.read(info).num_rows)


def test_shards_go_to_the_workers_in_turn_with_fall_backs(cluster):
    coordinator, workers = cluster
    a, b, c = (worker.uri for worker in workers)
    routes = [uris(endpoint) for endpoint in coordinator.plan(shards=4).endpoints]
    assert routes == [[a, b, c], [b, c, a], [c, a, b], [a, b, c]]
    assert {uris(coordinator.plan(limit=1).endpoints[0])[0] for _ in workers} == {a, b, c}


def test_a_client_with_many_streams_gets_several_from_a_worker(servers, trips):
    server = servers.start(trips, "--threads=3", "--max-streams=128")
    for request, shards in [
        ({}, 1),
        ({"streams": 2}, 2),
        ({"streams": 64}, 3),
        ({"streams": 64, "shards": 5}, 5),
        ({"streams": 64, "planning": "lazy"}, 1),
    ]:
        info = server.plan(**request)
        assert (len(info.endpoints), ids_of(server.read(info))) == (shards, LIVE_IDS)
    assert len(servers.start(trips, "--threads=3").plan(streams=64).endpoints) == 2


def test_rendezvous_keeps_files_on_their_workers(servers, tmp_path):
    table = CraftedTable(tmp_path, SCHEMA)
    table.commit([table.write_data(rows(range(i, i + 1), "Oslo")) for i in range(60)])
    workers = [servers.start(tmp_path) for _ in range(3)]

    def homes(among):
        coordinator = servers.coordinate(tmp_path, among, "--route=rendezvous")
        info = coordinator.plan()
        assert ids_of(coordinator.read(info)) == list(range(60))
        return {name: uris(one)[0] for one in info.endpoints for name in files_of(one)}

    before, after = homes(workers), homes(workers[:0:-1])
    kept = [after[name] == uri for name, uri in before.items() if uri != workers[0].uri]
    # By chance half would stay. Not all do, since no worker takes much more than its share.
    assert sum(kept) >= 0.7 * len(kept)


@MODES
def test_a_ticket_gives_the_same_rows_twice_and_on_any_worker(cluster, planning):
    coordinator, workers = cluster
    endpoint = coordinator.plan(planning=planning).endpoints[0]
    first = workers[0].fetch(endpoint.ticket)["id"].to_pylist()
    assert len(first) > 100
    for server in [*workers, coordinator]:
        assert server.fetch(endpoint.ticket)["id"].to_pylist() == first
    for skipped in (0, 1, 15, len(first)):
        resumed = workers[1].fetch(b"skip %d\n" % skipped + endpoint.ticket.ticket)
        assert resumed["id"].to_pylist() == first[skipped:]
    with pytest.raises(pa.ArrowInvalid, match="ends 2 rows before"):
        workers[1].fetch(b"skip %d\n" % (len(first) + 2) + endpoint.ticket.ticket)
    left = endpoint.expiration_time.value / 1e9 - datetime.now(UTC).timestamp()
    assert timedelta(minutes=30) < timedelta(seconds=left) < timedelta(minutes=61)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not JSON"),
        ("[]", "not a JSON object"),
        ("{}", '"table" is required'),
        ('{"table": "t", "fliter": "id = 1"}', '"fliter" is not a known key'),
        ('{"table": "t", "filter": "id = 1", "filter": "id = 2"}', '"filter" is given twice'),
        ('{"table": "t", "columns": "id"}', '"columns" must be an array of strings'),
        ('{"table": "t", "snapshot": 1.5}', '"snapshot" must be a 64-bit integer'),
        ('{"table": "t", "planning": "soon"}', '"planning" must be one of: lazy, eager'),
        ('{"table": "t", "shards": 0}', '"shards" must be from 1 to 1024'),
        ('{"table": "t", "limit": -1}', "limit cannot be negative"),
        ('{"table": "t", "snapshot": 1, "ref": "main"}', "one way only"),
        ('{"table": "t", "columns": ["nope"]}', "nope"),
        pytest.param(json.dumps({"table": "t", "columns": ["é" * 9000]}), "éé", id="long"),
        pytest.param(" " * (2 << 20), "larger than 1 MiB", id="large"),
    ],
)
def test_a_bad_request_is_named(coordinator, text, message):
    with pytest.raises((pa.ArrowInvalid, pa.ArrowKeyError), match=message):
        connect(coordinator.uri).get_flight_info(flight.FlightDescriptor.for_command(text))


def test_later_commits_show_and_a_plan_keeps_its_snapshot(servers, tmp_path):
    table = CraftedTable(tmp_path, SCHEMA)
    first = table.write_data(rows(range(10), "Oslo"))
    table.commit([first])
    server = servers.start(tmp_path)
    plans = [server.plan(planning=planning, shards=2) for planning in ("eager", "lazy")]
    more = table.write_data(rows(range(10, 12), "Oslo"))
    table.commit([more, table.write_position_deletes([(first, [0])])])
    for info in plans:
        assert [endpoint.locations for endpoint in info.endpoints] == [[], []]
        assert ids_of(server.read(info)) == list(range(10))
    assert ids_of(server.read(server.plan())) == list(range(1, 12))


def test_every_type_arrives(calve, servers, tmp_path):
    table = PlainTable(tmp_path, FIELDS)
    table.commit([table.parquet(sample_rows())])
    server, local = servers.start(table), calve.scan(table)
    for remote in (server.read(server.plan()), calve.scan(server.table, "--batch-size=999")):
        assert remote.schema.equals(local.schema, check_metadata=True)
        assert remote.equals(local)
    resumed = server.fetch(b"skip 1001\n" + server.plan().endpoints[0].ticket.ticket)
    resumed.validate(full=True)
    assert resumed.equals(local.slice(1001))


def test_uneven_rows_fit_grpcs_usual_limit_and_arrive_aligned(servers, tmp_path):
    table = PlainTable(tmp_path, [field(1, "id", "long"), field(2, "blob", "binary")])
    blobs = [b"x" * 500_000] * 14 + [b""] * 5000
    table.commit([table.data(range(len(blobs)), blobs)])
    server = servers.start(table)
    client = flight.connect(server.uri, generic_options=STOCK_LIMIT)
    got = client.do_get(server.plan().endpoints[0].ticket).read_all()
    assert got["blob"].to_pylist() == blobs
    # gRPC joins a large message in a buffer of its own, and leaves a small one where it was read.
    large = [batch for batch in got.to_batches() if batch.nbytes > 1_200_000]
    assert {batch["id"].buffers()[1].address % 8 for batch in large} == {0}


def test_a_plan_too_large_for_a_stock_client_is_lazy_or_refused(servers, tmp_path):
    table = CraftedTable(tmp_path, SCHEMA, avro_codec="null")
    file, chance = table.write_data(rows(range(1), "Oslo")), random.Random(1)

    def add_files(count):
        names = (chance.randbytes(20_000).hex() for _ in range(count))
        table.commit([file | {"file_path": f"file:///{name}"} for name in names])

    add_files(300)
    server = servers.start(tmp_path)
    info = flight.connect(server.uri, generic_options=STOCK_LIMIT).get_flight_info(command())
    assert (json.loads(info.app_metadata)["planning"], info.total_records) == ("lazy", 300)
    assert len(server.plan(planning="eager").endpoints[0].ticket.ticket) > 4 << 20
    add_files(600)
    with pytest.raises(pa.ArrowInvalid, match="ticket of 16 MiB: ask for lazy planning"):
        server.plan(planning="eager")
    assert len(server.plan(planning="eager", shards=2).endpoints) == 2
    assert json.loads(server.plan().app_metadata)["planning"] == "lazy"
