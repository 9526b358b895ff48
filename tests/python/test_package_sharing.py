"""What the tables of a runtime share, and what those with other credentials do not."""

import json
import shutil
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import calve
from tests.e2e.support.flight import eventually
from tests.e2e.support.lake import TOKENS, Lake, run_lake
from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.rest import TABLE, error, run_server
from tests.e2e.support.stub import Request
from tests.e2e.support.trips import LIVE_IDS, ids_of
from tests.python.support.child import Child

UNIQUE = "00004-7d1b2a0e-5c1f-4b7a-9d55-0c2f6f1f3a11.metadata.json"


@pytest.fixture
def lake(trips_file: Path) -> Iterator[Lake]:
    with run_lake(trips_file.parents[1]) as running:
        yield running


def open_as(lake: Lake, user: str, runtime: calve.Runtime | None = None) -> calve.Table:
    relocate = {f"file://{lake.folder}": "s3://lake"}
    properties = lake.properties(user)
    return calve.open("db.trips", relocate=relocate, properties=properties, runtime=runtime)


def logins(lake: Lake) -> list[str]:
    return [request.form["client_id"] for request in lake.catalog.seen(TOKENS)]


def test_tables_catalogs_and_64_shards_share_a_login_by_default(lake: Lake) -> None:
    shards = open_as(lake, "me").scan().shards(4)
    calve.Catalog(properties=lake.properties("me")).open("db.trips")
    assert len(lake.catalog.seen(TABLE)) == 2

    def run(shard: calve.Shard) -> list[int]:
        return ids_of(shard.to_arrow(properties=lake.properties("me"), runtime=worker))

    assert logins(lake) == ["me"]
    worker = calve.Runtime()
    with ThreadPoolExecutor(8) as pool:
        read = [number for part in pool.map(run, shards * 16) for number in part]
    assert sorted(read) == sorted(LIVE_IDS * 16)
    assert logins(lake) == ["me", "me"]
    assert len(lake.catalog.seen("/v1/config")) == 2
    assert len(lake.catalog.seen(TABLE)) == 3


def test_another_user_gets_no_login_credential_or_cached_byte(lake: Lake) -> None:
    runtime = calve.Runtime(cache=True)
    scan = open_as(lake, "me", runtime).scan()
    shards = [scan.shards(1, planning=planning)[0] for planning in ("eager", "lazy")]

    def reads(user: str) -> list[Callable[[], object]]:
        given = {"properties": lake.properties(user), "runtime": runtime}
        whole = open_as(lake, user, runtime).scan()
        return [whole.to_arrow, *(lambda one=one: one.to_arrow(**given) for one in shards)]

    for _ in range(2):
        lake.store.requests.clear()
        assert [ids_of(read()) for read in reads("me")] == [LIVE_IDS] * 3
    assert lake.store.requests == [], "every file is small enough to be kept whole"
    for read in reads("other"):
        with pytest.raises(calve.AccessDeniedError):
            read()
    assert logins(lake) == ["me", "other"]


def test_what_is_vended_for_a_name_is_not_had_by_a_path(lake: Lake, trips_file: Path) -> None:
    runtime = calve.Runtime(cache=True)
    given = {"relocate": {f"file://{lake.folder}": "s3://lake"}, "runtime": runtime}
    properties = lake.properties("me") | {"s3.endpoint": lake.store.url}
    assert calve.open("db.trips", properties=properties, **given).scan().to_arrow()
    local = shutil.copy(trips_file, trips_file.parents[2] / trips_file.name)
    with pytest.raises(calve.AccessDeniedError):
        calve.open(local, properties=properties, **given).scan().to_arrow()


@pytest.mark.parametrize("by_variable", [False, True])
def test_a_metadata_file_is_kept_by_its_unique_name_for_one_key(
    trips_file: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, by_variable: bool
) -> None:
    for name in (UNIQUE, "v4.metadata.json"):
        shutil.copy(trips_file, tmp_path / name)
    runtime = calve.Runtime(cache=True)
    with run_lake(tmp_path) as lake:

        def open_with(key: str, name: str) -> calve.Table:
            keys = {"s3.access-key-id": key, "s3.secret-access-key": "own"}
            if by_variable:
                monkeypatch.setenv("AWS_ACCESS_KEY_ID", key)
            properties = {"s3.endpoint": lake.store.url} | ({} if by_variable else keys)
            return calve.open(f"s3://lake/{name}", properties=properties, runtime=runtime)

        assert [open_with("me", UNIQUE).snapshot_id for _ in range(3)] == [4] * 3
        assert len(lake.store.requests) == 1
        with pytest.raises(calve.AccessDeniedError):
            open_with("other", UNIQUE)
        # A table that is made anew has the same numbers again.
        assert open_with("me", "v4.metadata.json").snapshot_id == 4
        shutil.copy(trips_file.with_name("v2.metadata.json"), tmp_path / "v4.metadata.json")
        assert open_with("me", "v4.metadata.json").snapshot_id == 2


def test_an_open_never_joins_a_load_that_began_before_a_commit(trips_file: Path) -> None:
    current = [trips_file.with_name("v3.metadata.json")]
    has_read, committed = threading.Event(), threading.Event()

    def load(_: Request) -> object:
        metadata = json.loads(current[0].read_text())
        has_read.set()
        committed.wait(HANG_SECONDS)
        return {"metadata": metadata}

    def snapshot_id() -> int | None:
        return calve.open("db.trips", uri=server.url).snapshot_id

    with run_server() as server, ThreadPoolExecutor(9) as pool:
        server.routes = {"/v1/config": {}, TABLE: load}
        early = pool.submit(snapshot_id)
        assert has_read.wait(HANG_SECONDS)
        current[0] = trips_file
        later = [pool.submit(snapshot_id) for _ in range(8)]
        eventually(lambda: all(one.running() for one in later))
        committed.set()
        assert [one.result() for one in (early, *later)] == [3, *[4] * 8]


def test_renewals_that_wait_for_a_catalog_hold_up_no_other_table(lake: Lake) -> None:
    tables = 8
    runtime = calve.Runtime(threads=2)
    expired = {"s3.session-token-expires-at-ms": "1"}

    def load(request: Request) -> object:
        reply = lake.load(request)
        return reply | {"config": reply["config"] | expired}

    lake.catalog.routes[TABLE] = load
    users = [str(number) for number in range(tables)]
    lake.readers.update(users)
    scans = [open_as(lake, user, runtime).scan() for user in users]
    lake.catalog.requests.clear()
    lake.catalog.routes[TABLE] = error(503)
    with ThreadPoolExecutor(tables) as pool:
        try:
            reads = [pool.submit(scan.to_arrow) for scan in scans]
            asked = lake.catalog.seen
            eventually(lambda: len({r.headers["authorization"] for r in asked(TABLE)}) == tables)
            assert ids_of(calve.open(lake.folder, runtime=runtime).scan().to_arrow()) == LIVE_IDS
            assert not any(read.done() for read in reads)
        finally:
            lake.catalog.routes[TABLE] = lake.load
        assert [ids_of(read.result()) for read in reads] == [LIVE_IDS] * tables


def test_a_forked_child_logs_in_for_itself(lake: Lake, python: Callable[..., Child]) -> None:
    child = python(
        """
        import os
        catalog = calve.Catalog(properties=properties, relocate=relocate)
        table = catalog.open("db.trips")
        print(table.scan().to_arrow().num_rows)
        if os.fork() == 0:
            print(table.scan().to_arrow().num_rows, catalog.open("db.trips").scan().count())
            os._exit(0)
        print(os.wait()[1], catalog.open("db.trips").scan().count())
        """,
        properties=lake.properties("me"),
        relocate={f"file://{lake.folder}": "s3://lake"},
    )
    rows = str(len(LIVE_IDS))
    assert child.process.communicate(timeout=HANG_SECONDS)[0].split() == [*[rows] * 3, "0", rows]
    assert logins(lake) == ["me", "me"]


def test_logins_and_their_threads_are_bounded(lake: Lake) -> None:
    def threads() -> int:
        return len(list(Path("/proc/self/task").iterdir()))

    runtime = calve.Runtime()
    for user in range(100):
        calve.Catalog(properties=lake.properties(str(user)), runtime=runtime)
        if user == 49:
            halfway = threads()
    assert threads() < halfway + 10
    for user in (99, 0):
        calve.Catalog(properties=lake.properties(str(user)), runtime=runtime)
    assert logins(lake)[100:] == ["0"]
