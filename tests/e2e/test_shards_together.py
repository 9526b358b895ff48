"""Tasks and shards give each row once, and a limit's rows in all, however they are run."""

import json
import shutil
from pathlib import Path

import pytest

from tests.e2e.support.flight import Servers
from tests.e2e.support.program import Calve
from tests.e2e.support.trips import LIVE_IDS, SCHEMA, ids_of, rows, write_trips
from tools.tables.crafted import CraftedTable

MODES = pytest.mark.parametrize("planning", ["eager", "lazy"])


@pytest.fixture(scope="module")
def trips(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_trips(tmp_path_factory.mktemp("trips"))


def shard(calve: Calve, table: Path, name: str, *arguments: object, count: int = 3) -> list[Path]:
    calve.run("plan", table, "--shards", count, "--output", name, *arguments)
    return sorted((calve.folder / name).glob("shard-*.json"))


def tasks(calve: Calve, *arguments: object) -> list[bytes]:
    return calve.run("plan", *arguments).stdout.splitlines(keepends=True)


def ids_apart(calve: Calve, parts: list[bytes]) -> list[int]:
    return sorted(
        one for part in parts for one in ids_of(calve.arrow("run", "--ordered", stdin=part))
    )


@pytest.mark.parametrize("text", [b"", b" \r\n\n", b"\xef\xbb\xbf"])
def test_blank_input_is_refused(calve: Calve, trips: Path, text: bytes) -> None:
    first, second, _ = shard(calve, trips, "shards")
    second.write_bytes(text)
    for arguments in (["run", second], ["run", first, second], ["plan", "--tasks", second]):
        assert f"{second}: it is empty" in calve.fails(*arguments, "--output=out.csv")
    assert "standard input: it is empty" in calve.fails("run", stdin=text)


@MODES
def test_a_shard_is_refused_the_second_time(calve: Calve, trips: Path, planning: str) -> None:
    first, second, _ = shard(calve, trips, "shards", "--planning", planning)
    copy = shutil.copy(first, calve.folder / "copy")
    link = calve.folder / "link"
    link.symlink_to(first)
    for again in (first, copy, link, "-"):
        arguments = ("run", first, second, again, "--format=null")
        assert "twice" in calve.fails(*arguments, stdin=first.read_bytes())
    assert "twice" in calve.fails("run", "--format=null", stdin=first.read_bytes() * 2)


def test_overlapping_work_is_refused(calve: Calve, trips: Path) -> None:
    whole, split = tasks(calve, trips), tasks(calve, trips, "--split-size=1")
    (eager,), (lazy,) = (
        shard(calve, trips, mode, "--planning", mode, count=1) for mode in ("eager", "lazy")
    )
    java = json.dumps({k: v for k, v in json.loads(whole[0]).items() if k != "calve"}).encode()
    for parts in (
        [*whole, whole[2]],
        [whole[0], split[4]],
        [split[4], whole[0]],
        [java, java],
        [eager.read_bytes(), lazy.read_bytes()],
        [lazy.read_bytes(), split[-1]],
    ):
        assert "twice" in calve.fails("run", "--format=null", stdin=b"".join(parts))


@MODES
def test_plans_that_share_files_but_no_rows_run_together(
    calve: Calve, trips: Path, planning: str
) -> None:
    low = shard(calve, trips, "low", "--planning", planning, "--filter=id < 150", count=8)
    high = shard(calve, trips, "high", "--planning", planning, "--filter=id >= 150", count=8)
    assert ids_of(calve.arrow("run", *low, *high)) == LIVE_IDS


def test_a_file_that_the_table_adds_twice_is_read_twice(calve: Calve, tmp_path: Path) -> None:
    table = CraftedTable(tmp_path, SCHEMA)
    file = table.write_data(rows(range(3), "Oslo"))
    table.commit([file])
    table.commit([file])
    together = calve.arrow("run", stdin=b"".join(tasks(calve, tmp_path)))
    assert ids_of(together) == ids_of(calve.scan(tmp_path)) == [0, 0, 1, 1, 2, 2]
    assert ids_apart(calve, tasks(calve, tmp_path, "--limit=4")) == [0, 0, 1, 2]


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("deleted", [[0, 1, 2], [1, 2], [0]])
def test_a_limit_tells_apart_the_entries_of_one_file(
    calve: Calve, tmp_path: Path, deleted: list[int], newest_first: bool
) -> None:
    table = CraftedTable(tmp_path, SCHEMA)
    file = table.write_data(rows(range(3), "Oslo"))
    table.commit([file])
    table.commit([table.write_equality_deletes(rows(deleted, "Oslo").select(["id"]))])
    table.commit([file])
    if newest_first:
        table.manifests.reverse()
    table.commit([table.write_data(rows(range(3, 5), "Oslo"))])
    in_order = calve.scan(tmp_path, "--ordered")["id"].to_pylist()
    assert len(in_order) == 8 - len(deleted)
    for limit in range(1, 9):
        parts = tasks(calve, tmp_path, f"--limit={limit}")
        assert ids_apart(calve, parts) == sorted(in_order[:limit]), limit


@pytest.mark.parametrize("limit", [5, 97, 130, 9999])
@pytest.mark.parametrize("condition", ["id >= 0", "id > 95 AND fare = 1.5"])
def test_a_limit_holds_for_all_the_parts(
    calve: Calve, trips: Path, limit: int, condition: str
) -> None:
    matching = [i for i in LIVE_IDS if condition == "id >= 0" or (i > 95 and i % 7 == 0)]
    selection = ("--limit", limit, "--filter", condition)
    plans = [tasks(calve, trips, *selection)]
    for mode in ("eager", "lazy"):
        paths = shard(calve, trips, mode, *selection, "--planning", mode)
        plans.append([path.read_bytes() for path in paths])
    for parts in plans:
        assert ids_apart(calve, parts) == matching[:limit]
        assert ids_of(calve.arrow("run", "--ordered", stdin=b"".join(parts))) == matching[:limit]


def test_a_limit_holds_for_the_ranges_of_a_file(calve: Calve, trips: Path) -> None:
    parts = tasks(calve, trips, "--limit=15", "--split-size=1", "--planning=eager")
    assert len(parts) == 10
    assert ids_apart(calve, parts) == LIVE_IDS[:15]


@pytest.mark.parametrize("recorded", [-1, 0, 1, 1000])
def test_a_limit_does_not_rest_on_recorded_counts(
    calve: Calve, tmp_path: Path, recorded: int
) -> None:
    table = CraftedTable(tmp_path, SCHEMA)
    for start in range(0, 12, 3):
        file = table.write_data(rows(range(start, start + 3), "Oslo"))
        table.commit([file | {"record_count": recorded}])
    wanted = list(range(8))
    source = (tmp_path, "--set=read.record-counts=footer")
    assert ids_of(calve.scan(*source, "--limit=8", "--ordered")) == wanted
    assert calve.scan(*source, "--limit=8", "--threads=4").num_rows == 8
    assert ids_apart(calve, tasks(calve, *source, "--limit=8")) == wanted
    with Servers(calve) as servers:
        server = servers.start(*source)
        for mode in ("eager", "lazy"):
            paths = shard(calve, tmp_path, mode, source[1], "--limit=8", "--planning", mode)
            assert ids_apart(calve, [path.read_bytes() for path in paths]) == wanted
            assert ids_of(server.read(server.plan(limit=8, planning=mode, shards=3))) == wanted
