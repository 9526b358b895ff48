"""calve.ray on one real cluster of two nodes, each with one CPU."""

import ipaddress
import json
import os
import shutil
import signal
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import boto3
import pyarrow as pa
import pytest
import ray
from ray.data import DataContext

import calve
import calve.ray
from calve.ray._settings import Settings
from tests.e2e.support import encryption, samples, schemas
from tests.e2e.support.flight import eventually
from tests.e2e.support.lake import TOKENS, run_lake
from tests.e2e.support.minio import REGION
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.ray_reads import (
    Block,
    Gate,
    blocks_of,
    cluster_processes,
    collect,
    joined,
    live_nodes,
    sockets_of,
    source_of,
)
from tests.e2e.support.rest import TABLE
from tests.e2e.support.stub import relay_to, run_stub
from tests.e2e.support.trips import LIVE_IDS, SCHEMA, ids_of, rows, write_trips
from tools.ray_cluster import add_node, run_cluster
from tools.tables.crafted import CraftedTable

pytestmark = pytest.mark.ray

MODES = pytest.mark.parametrize("planning", ["eager", "lazy"])


@pytest.fixture(scope="module", autouse=True)
def cluster(minio, closed_endpoint):
    """The workers hold MinIO's keys, but do not know its address."""
    with run_cluster(minio.variables | {"AWS_ENDPOINT_URL": closed_endpoint}) as running:
        yield running


@pytest.fixture(scope="module")
def folder(tmp_path_factory) -> Path:
    return write_trips(tmp_path_factory.mktemp("trips"))


@pytest.fixture(scope="module")
def trips(folder) -> calve.Table:
    return calve.open(folder)


@MODES
@pytest.mark.parametrize("assign", ["greedy", "round-robin", "rendezvous"])
def test_a_task_reads_each_shard_in_order(trips, assign, planning):
    scan = trips.scan(["id", "city"])
    options = {"assign": assign, "planning": planning}
    blocks = list(blocks_of(calve.ray.read(scan, shards=3, **options)))
    assert ids_of(joined(blocks)) == LIVE_IDS
    shards = [shard.to_arrow() for shard in scan.shards(3, **options)]
    by_task = [block.rows for block in sorted(blocks, key=lambda block: block.task)]
    assert by_task == [shard for shard in shards if shard.num_rows]


def test_the_cluster_has_two_nodes_and_stays_on_loopback(cluster, trips):
    assert len(live_nodes()) == 2
    collect(calve.ray.read(trips.scan()))
    sockets = [one for process in cluster_processes(cluster) for one in sockets_of(process)]
    ends = [
        ipaddress.ip_address(end.ip) for one in sockets for end in (one.laddr, one.raddr) if end
    ]
    assert ends
    assert [end for end in ends if not (getattr(end, "ipv4_mapped", None) or end).is_loopback] == []


def test_workers_unwrap_by_the_runtimes_callback(tmp_path):
    root = encryption.write_table(tmp_path).root_key
    runtime = calve.Runtime(unwrap_key=lambda *_: root)
    scan = calve.open(tmp_path, runtime=runtime).scan(["id"])
    for planning in ("eager", "lazy"):
        assert ids_of(collect(calve.ray.read(scan, planning=planning))) == encryption.IDS


def test_a_union_of_two_scans(trips):
    low = calve.ray.read(trips.scan(filter="id < 300"), assign="round-robin")
    high = calve.ray.read(trips.scan(filter="id >= 200", snapshot_id=3), planning="lazy")
    expected = [i for i in LIVE_IDS if i < 300] + list(range(200, 600))
    assert ids_of(collect(low.union(high))) == sorted(expected)


@MODES
@pytest.mark.parametrize("flip", [0, 1])
def test_each_file_is_read_on_the_node_that_the_router_picked(trips, planning, flip):
    picked = {}

    def route(shard, nodes):
        assert len(nodes) == 2
        assert bool(shard.files) != bool(shard.manifests) == (planning == "lazy")
        # Uneven, so that Ray's own spreading cannot pass for it.
        node = nodes[(shard.index == 1) ^ flip]
        picked.update(dict.fromkeys(shard.to_arrow()["_file"].to_pylist(), node.id))
        return node.id if flip else node

    scan = trips.scan(["id", "_file"])
    dataset = calve.ray.read(scan, shards=6, assign="round-robin", planning=planning, route=route)
    blocks = list(blocks_of(dataset))
    assert ids_of(joined(blocks)) == LIVE_IDS
    read_on = {(file, block.node) for block in blocks for file in block.rows["_file"].to_pylist()}
    assert read_on == set(picked.items())
    assert len(picked) == 6
    assert len(set(picked.values())) == 2


@pytest.mark.parametrize("unknown", [set(), {"ray_remote_args"}], ids=["affinity", "label"])
def test_routed_tasks_wait_for_a_busy_node(trips, monkeypatch, unknown):
    monkeypatch.setattr(calve.ray, "_RAY_OPTIONS", calve.ray._RAY_OPTIONS - unknown)
    for node in live_nodes():
        dataset = calve.ray.read(trips.scan(), shards=6, route=lambda *_, n=node: n, concurrency=2)
        assert [block.node for block in blocks_of(dataset)] == [node] * 6


def test_a_router_may_leave_a_shard_to_ray(trips):
    dataset = calve.ray.read(trips.scan(), route=lambda shard, nodes: [None, nodes[0]][shard.index])
    assert ids_of(collect(dataset)) == LIVE_IDS


@pytest.fixture
def gate(folder) -> Iterator[Gate]:
    gate = Gate(folder)
    with run_stub(gate.answer) as stub:
        gate.table = calve.open(
            "s3://lake/metadata/v4.metadata.json",
            relocate={folder: "s3://lake"},
            # So that a file is asked for a second time only by a second task.
            properties={"s3.hedge.enabled": False, "s3.request-timeout": HANG_SECONDS},
            s3_endpoint=stub.url,
        )
        yield gate
        gate.opened.set()


def read_with_a_fault(gate, monkeypatch, fault, **options) -> list[Block]:
    """Calls `fault` when a task has delivered rows of its file 1, and waits for its file 5."""
    monkeypatch.setattr(DataContext.get_current(), "target_max_block_size", 1000)
    dataset = calve.ray.read(gate.table.scan(), shards=2, assign="round-robin", **options)
    gate.reads.clear()
    gate.held = "00005.parquet"
    stream = blocks_of(dataset)
    blocks = [next(stream)]
    while 199 not in ids_of(joined(blocks)):
        blocks.append(next(stream))
    assert gate.reached.wait(HANG_SECONDS)
    assert 599 not in ids_of(joined(blocks))
    assert gate.reads["00001.parquet"] == 1
    fault()
    gate.opened.set()
    blocks += stream
    assert gate.reads["00001.parquet"] >= 2, "the task did not run again"
    assert ids_of(joined(blocks)) == LIVE_IDS
    return blocks


def nodes_that_gave(blocks: list[Block], id: int) -> list[str]:
    return [block.node for block in blocks if id in ids_of(block.rows)]


@pytest.mark.parametrize(
    ("planning", "routed"), [("eager", False), ("lazy", False), ("eager", True)]
)
def test_a_worker_is_killed_in_the_middle_of_its_shard(
    cluster, gate, monkeypatch, planning, routed
):
    def waiting_workers():
        return {
            process.pid
            for process in cluster_processes(cluster)
            if any((one.laddr, one.raddr) == gate.waiting for one in sockets_of(process))
        }

    def kill_the_waiting_worker():
        # The kernel's list of sockets may pass over one while others open and close.
        (worker,) = eventually(waiting_workers)
        os.kill(worker, signal.SIGKILL)

    route = (lambda shard, nodes: nodes[shard.index]) if routed else None
    blocks = read_with_a_fault(
        gate, monkeypatch, kill_the_waiting_worker, planning=planning, route=route
    )
    if routed:
        assert nodes_that_gave(blocks, 599) == nodes_that_gave(blocks, 199)


@pytest.fixture
def doomed(cluster):
    """A third node."""
    node = add_node(cluster)
    yield node
    if node in cluster.worker_nodes:
        cluster.remove_node(node)
    # Later tests count the nodes, and Ray takes a while to miss one that had to be killed.
    eventually(lambda: node.node_id not in live_nodes())


def test_the_shard_of_a_node_that_dies_goes_on_elsewhere(cluster, doomed, gate, monkeypatch):
    blocks = read_with_a_fault(
        gate,
        monkeypatch,
        lambda: cluster.remove_node(doomed),
        route=lambda shard, nodes: doomed.node_id if shard.index == 1 else None,
    )
    assert nodes_that_gave(blocks, 199) == [doomed.node_id] != nodes_that_gave(blocks, 599)


def test_a_lazy_read_leaves_the_manifests_and_the_data_to_the_workers(gate):
    gate.reads.clear()
    dataset = calve.ray.read(gate.table.scan(), planning="lazy")
    assert dataset.schema().names == ["id", "city", "fare"]
    assert [name for name in gate.reads if not name.endswith(".list.avro")] == []


@MODES
def test_count_is_right_with_deletes_and_filters(trips, planning):
    assert calve.ray.read(trips.scan(), planning=planning).count() == len(LIVE_IDS)
    filtered = trips.scan(filter="id >= 150", snapshot_id=3)
    assert calve.ray.read(filtered, planning=planning).count() == 450


@MODES
def test_count_reads_nothing_where_the_manifests_are_exact(gate, planning):
    dataset = calve.ray.read(gate.table.scan(snapshot_id=3), planning=planning, split=False)
    gate.reads.clear()
    assert dataset.count() == 600
    assert not gate.reads


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize("limit", [0, 7, 250, 1000])
def test_a_limit_holds_for_the_whole_dataset(trips, limit, routed):
    route = (lambda shard, nodes: nodes[shard.index % 2]) if routed else None
    dataset = calve.ray.read(trips.scan(limit=limit), shards=4, route=route)
    ids = [row["id"] for row in dataset.take_all()]
    assert len(set(ids) & set(LIVE_IDS)) == len(ids) == min(limit, len(LIVE_IDS))
    assert [row["id"] for row in dataset.take_all()] == ids
    assert dataset.schema().names == ["id", "city", "fare"]


def test_a_limit_keeps_its_rows_inside_a_union(trips):
    scan = trips.scan(limit=250)
    (shard,) = scan.shards(1)
    expected = sorted(shard.to_arrow()["id"].to_pylist())
    nothing = calve.ray.read(trips.scan(filter="id > 9000"))
    union = nothing.union(calve.ray.read(scan, shards=4))
    for _ in range(2):
        assert sorted(row["id"] for row in union.take_all()) == expected


def test_count_heeds_a_limit_where_the_manifests_are_exact(trips):
    scan = trips.scan(limit=250, snapshot_id=3)
    assert calve.ray.read(scan, shards=6, split=False).count() == 250


@MODES
def test_no_rows_keep_the_schema(trips, catalog, planning):
    unwritten = catalog.create_table("db.empty", SCHEMA)
    for scan in (
        calve.open(unwritten).scan(),
        trips.scan(filter="id > 9000"),
        trips.scan(filter="id = 55"),
    ):
        dataset = calve.ray.read(scan, shards=3, planning=planning, route=lambda _, nodes: nodes[0])
        assert dataset.schema().base_schema == scan.schema
        assert collect(dataset) == scan.schema.empty_table()


def test_rows_with_no_columns_are_counted(trips):
    assert calve.ray.read(trips.scan([])).materialize().count() == len(LIVE_IDS)


def test_selected_columns_alone_are_read(tmp_path):
    table = CraftedTable(tmp_path, SCHEMA)
    file = table.write_data(rows(range(100), "Oslo"), compression="none", use_dictionary=False)
    table.commit([file])
    path = Path(file["file_path"].removeprefix("file://"))
    # Ruins the length of each city, so that a read of that column fails.
    path.write_bytes(path.read_bytes().replace(b"\4\0\0\0Oslo", b"\xff\xff\xff\x7fOslo"))
    dataset = calve.ray.read(calve.open(tmp_path).scan())

    selected = collect(dataset.select_columns(["fare", "id"]))
    assert (selected.column_names, ids_of(selected)) == (["fare", "id"], list(range(100)))
    with pytest.raises(calve.InvalidError, match=path.name):
        collect(dataset)
    with pytest.raises(KeyError, match="no column 'nope'"):
        collect(dataset.select_columns(["nope"]))


def test_nested_columns_come_as_the_scan_gives_them(catalog):
    data = pa.table(
        {
            "id": [1, 2],
            "place": [{"name": "a", "size": 1, "tags": ["x"]}, None],
            "counts": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int64())),
            "points": [[{"x": 1.0, "y": 2.0}], None],
        }
    )
    table = catalog.create_table("db.nested", data.schema)
    table.append(data)
    for columns in (None, ["points", "place.tags", "_pos", "place.name", "_partition", "id"]):
        scan = calve.open(table).scan(columns)
        dataset = calve.ray.read(scan)
        assert collect(dataset) == scan.to_arrow()
        some = ["place", "points"]
        assert collect(dataset.select_columns(some)) == scan.to_arrow().select(some)


def test_every_type_survives_the_trip(tmp_path):
    table = PlainTable(tmp_path, samples.FIELDS)
    table.commit([table.parquet(samples.sample_rows(), row_group_size=1000)])
    newer = ("variant", "geometry", "unknown", schemas.list_of(999, "uuid"))
    table.evolve(samples.FIELDS + [schemas.field(900 + i, f"v{i}", t) for i, t in enumerate(newer)])
    table.commit([])
    scan = calve.open(tmp_path).scan()
    expected = scan.to_arrow()
    dataset = calve.ray.read(scan, shards=1)
    assert collect(dataset).equals(expected, check_metadata=True)
    assert dataset.size_bytes() == pytest.approx(expected.nbytes, rel=0.5)


def test_a_split_dataset_gives_each_row_once(trips):
    """This is how Ray Train reads. The dataset runs in an actor, and not in this process."""
    (whole,) = calve.ray.read(trips.scan(), route=lambda _, nodes: nodes[0]).streaming_split(1)
    assert sorted(row["id"] for row in whole.iter_rows()) == LIVE_IDS


@pytest.mark.parametrize("columns", [["id"], ["city"], None])
def test_sizes_are_those_of_the_chosen_columns_in_memory(tmp_path, columns):
    table = CraftedTable(tmp_path, SCHEMA)
    files = [table.write_data(rows(range(5000), "Oslo" * 100)) for _ in range(3)]
    table.commit(files)
    scan = calve.open(tmp_path).scan(columns)
    assert calve.ray.read(scan).size_bytes() == pytest.approx(scan.to_arrow().nbytes, rel=0.1)


def test_the_default_is_a_shard_for_each_task_that_can_run(trips):
    def tasks(**options):
        return len(source_of(calve.ray.read(trips.scan(), **options)).get_read_tasks(200))

    assert tasks() == 2
    assert tasks(num_cpus=0.5) == 4
    assert tasks(num_cpus=0.1) == 6, "there are only six small files"
    assert tasks(num_cpus=0.1, planning="lazy") == 3, "and three manifests"


def test_a_large_table_has_whole_rounds_of_shards(tmp_path):
    table = CraftedTable(tmp_path, SCHEMA.select("id"))
    files = [table.write_data(pa.table({"id": [1]})) for _ in range(18)]
    # As the manifest has it, 4.5 GiB in memory.
    table.commit([file | {"record_count": 1 << 25, "value_counts": {1: 1 << 25}} for file in files])
    assert len(source_of(calve.ray.read(calve.open(tmp_path).scan())).get_read_tasks(1)) == 6


@pytest.mark.parametrize(
    ("options", "threads", "mebibytes"),
    [
        ({}, 1, 512),
        ({"num_cpus": 0.25}, 1, 512),
        ({"num_cpus": 4}, 4, 2048),
        ({"memory": 1 << 28}, 1, 128),
        ({"memory_limit": "64MiB"}, 1, 64),
    ],
)
def test_a_task_keeps_to_what_ray_gives_it(trips, monkeypatch, options, threads, mebibytes):
    tasks = source_of(calve.ray.read(trips.scan(), shards=1, **options)).get_read_tasks(1)
    given = []
    real = calve.Shard.to_batches
    monkeypatch.setattr(calve.Shard, "to_batches", lambda s, **o: given.append(o) or real(s, **o))
    assert ids_of(pa.concat_tables(tasks[0]())) == LIVE_IDS
    (runtime,) = (one["runtime"] for one in given)
    assert (runtime.threads, runtime.memory_limit) == (threads, mebibytes << 20)


def test_a_worker_stays_logged_in_and_keeps_its_cache(folder):
    with run_lake(folder) as lake:
        configured = {"catalog": {"lake": lake.properties("me")}}
        (Path.home() / ".pyiceberg.yaml").write_text(json.dumps(configured))
        table = calve.open("db.trips", catalog="lake", relocate={f"file://{folder}": "s3://lake"})
        node = live_nodes()[0]
        read = partial(calve.ray.read, table.scan(["id"]), shards=6, route=lambda *_: node)
        for _ in range(3):
            assert ids_of(collect(read())) == LIVE_IDS
        (Path.home() / ".pyiceberg.yaml").unlink()
    # Ray may start another process for any of the 18 tasks, but seldom does.
    workers = len(lake.catalog.seen(TOKENS)) - 1
    assert 1 <= workers <= 4
    assert len(lake.catalog.seen(TABLE)) == 1 + workers
    data = [f"/lake/data/{number:05}.parquet" for number in range(6)]
    assert 6 <= sum(request.path in data for request in lake.store.requests) <= min(6 * workers, 17)


def test_workers_read_minio_with_their_own_keys(minio, s3_catalog):
    written = s3_catalog.create_table("db.trips", SCHEMA)
    for start in (0, 100):
        written.append(rows(range(start, start + 100), "Oslo").cast(SCHEMA.as_arrow()))
    sts = boto3.Session(minio.access_key, minio.secret_key, region_name=REGION).client(
        "sts", endpoint_url=minio.endpoint
    )
    keys = sts.assume_role(RoleArn="arn:aws:iam::1:role/driver", RoleSessionName="test")
    drivers = [keys["Credentials"][k] for k in ("AccessKeyId", "SecretAccessKey", "SessionToken")]
    names = ("s3.access-key-id", "s3.secret-access-key", "s3.session-token")

    with run_stub(relay_to(minio.endpoint)) as front:
        properties = dict(zip(names, drivers, strict=True)) | {"s3.endpoint": front.url}
        dataset = calve.ray.read(
            calve.open(written.metadata_location, properties=properties).scan()
        )
        planned = len(front.requests)
        assert ids_of(collect(dataset)) == list(range(200))

    signers = [r.headers["authorization"].split("=")[1].split("/")[0] for r in front.requests]
    assert set(signers[:planned]) == {drivers[0]}
    assert set(signers[planned:]) == {minio.access_key}
    pickled = ray.cloudpickle.dumps([dataset, source_of(dataset).get_read_tasks(1)])
    assert front.url.encode() in pickled
    for secret in (*drivers, minio.access_key, minio.secret_key):
        assert secret.encode() not in pickled


@pytest.mark.parametrize(
    "key",
    [
        *(f"{store}.retry.outage-timeout" for store in ("s3", "gcs", "adls")),
        *(f"{store}.idle-timeout" for store in ("s3", "gcs", "adls")),
        "http-client.apache.connection-max-idle-time-ms",
    ],
)
def test_patience_travels_to_workers(key):
    given = {key: "600"}
    assert Settings.of_driver(given, None, {}).properties == given
    assert Settings.of_driver({}, None, given).properties == given


def test_the_key_service_travels_to_workers(folder):
    table = calve.open(
        folder, encryption={"kms-type": "aws"}, kms={"endpoint": "http://127.0.0.1:1"}
    )
    given = {"encryption.kms-type": "aws", "kms.endpoint": "http://127.0.0.1:1"}
    assert Settings.of_driver(table._storage.properties, None, {}).properties == given


def test_only_harmless_settings_are_pickled(folder):
    secret = {
        **dict.fromkeys(("token", "credential", "uri", "header.X-Key", "a.new.key"), "SECRET"),
        **dict.fromkeys(("gcs.oauth2.token", "adls.sas-token.acct", "adls.account-key"), "SECRET"),
        "adls.connection-string.acct": "AccountName=acct;AccountKey=SECRET",
        "adls.connection-string.other": "http://127.0.0.1:1/other?sig=SECRET",
        "sts.endpoint": "http://user:SECRET@127.0.0.1:1",
        "s3.proxy-uri": "http://user:SECRET@127.0.0.1:1",
    }
    harmless = {"s3.region": "a-region", "adls.connection-string.third": "http://127.0.0.1:1/third"}
    scan = calve.open(folder, properties=secret | harmless).scan()
    dataset = calve.ray.read(scan, properties={"s3.profile-name": "for-workers"})
    pickled = ray.cloudpickle.dumps([dataset, source_of(dataset).get_read_tasks(1)])
    assert b"SECRET" not in pickled
    assert all(value.encode() in pickled for value in [*harmless.values(), "for-workers"])
    for key, value in secret.items():
        with pytest.raises(calve.InvalidError, match=f"{key}' may hold a secret") as refusal:
            calve.ray.read(scan, properties={key: value})
        assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize("by_name", [True, False])
def test_workers_look_the_catalog_up_in_their_own_configuration(s3_catalog, minio, by_name):
    written = s3_catalog.create_table("db.trips", SCHEMA)
    written.append(rows(range(100), "Oslo").cast(SCHEMA.as_arrow()))
    settings = {"uri": s3_catalog.properties["uri"], **minio.properties}
    configuration = Path.home() / ".pyiceberg.yaml"
    configuration.write_text(json.dumps({"catalog": {"default": settings}}))
    try:
        table = calve.open("db.trips" if by_name else written.metadata_location, catalog="default")
        assert ids_of(collect(calve.ray.read(table.scan()))) == list(range(100))
    finally:
        configuration.unlink()


def test_the_drivers_endpoint_variable_serves_a_worker_that_has_none(
    s3_catalog, minio, monkeypatch, closed_endpoint
):
    written = s3_catalog.create_table("db.trips", SCHEMA)
    written.append(rows(range(100), "Oslo").cast(SCHEMA.as_arrow()))
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio.endpoint)
    scan = calve.open(written.metadata_location, s3_retry__num_retries=0).scan()
    # The proxy keeps a worker that has no endpoint at all from AWS.
    unset = {"env_vars": {"AWS_ENDPOINT_URL": "", "https_proxy": closed_endpoint}}
    assert ids_of(collect(calve.ray.read(scan, runtime_env=unset))) == list(range(100))
    with pytest.raises(calve.StorageError):
        collect(calve.ray.read(scan))


@pytest.mark.filterwarnings("ignore::calve.CalveWarning")
def test_relative_paths_start_from_the_drivers_folder(folder, tmp_path, monkeypatch):
    shutil.copytree(folder, tmp_path / "copy")
    table = CraftedTable(tmp_path / "loose", SCHEMA)
    file = table.write_data(rows(range(100), "Oslo"))
    table.commit([file | {"file_path": "loose/data/00000.parquet"}])
    monkeypatch.chdir(tmp_path)
    assert ids_of(collect(calve.ray.read(calve.open("copy").scan(), planning="lazy"))) == LIVE_IDS
    assert ids_of(collect(calve.ray.read(calve.open("loose").scan()))) == list(range(100))


def test_a_missing_file_fails_the_dataset_by_name(tmp_path):
    write_trips(tmp_path)
    dataset = calve.ray.read(calve.open(tmp_path).scan())
    (tmp_path / "data/00003.parquet").unlink()
    with pytest.raises(calve.NotFoundError, match=r"00003\.parquet"):
        collect(dataset)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"shards": 0}, calve.InvalidError, "at least 1"),
        ({"assign": "best"}, calve.InvalidError, "greedy, round-robin"),
        ({"planning": "late"}, calve.InvalidError, "lazy, eager"),
        ({"num_cpus": 0}, calve.InvalidError, "above zero"),
        ({"memory_limit": "lots"}, calve.InvalidError, "256MiB"),
        ({"columns": ["id"]}, TypeError, "columns is an option of neither"),
        ({"override_num_blocks": 3}, TypeError, "give shards"),
        ({"route": lambda *_: 0}, calve.InvalidError, "route gave 0 for shard 0"),
        ({"route": lambda *_: "elsewhere"}, calve.InvalidError, "route gave 'elsewhere'"),
        ({"route": lambda *_: None, "num_cpus": 64}, calve.InvalidError, "no node to route to"),
        ({"route": lambda *_: None, "label_selector": {}}, TypeError, "with route"),
    ],
)
def test_bad_options_are_refused(trips, options, error, message):
    with pytest.raises(error, match=message):
        calve.ray.read(trips.scan(), **options)


def test_a_scan_with_an_order_is_refused(trips):
    with pytest.raises(calve.errors.UnsupportedError, match="without order_by"):
        calve.ray.read(trips.scan(order_by="id desc", limit=3))


def test_a_table_is_refused_in_place_of_a_scan(trips):
    with pytest.raises(TypeError, match=r"table\.scan\(\), not a Table"):
        calve.ray.read(trips)
