"""calve plan --shards, and calve run on what it writes."""

import json
import random
from pathlib import Path

import pyarrow as pa
import pytest

from tests.e2e.support.program import Calve
from tests.e2e.support.rows import assert_same_rows
from tests.e2e.support.trips import LIVE_IDS, SCHEMA, ids_of, rows, write_trips
from tools.tables.crafted import CraftedTable

MODES = pytest.mark.parametrize("planning", ["eager", "lazy"])


@pytest.fixture(scope="module")
def trips(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_trips(tmp_path_factory.mktemp("trips"))


def shard(calve: Calve, table: Path, count: int, *arguments: object) -> list[Path]:
    folder = calve.folder / "shards"
    assert calve.text("plan", table, "--shards", count, "--output", folder, *arguments) == ""
    paths = sorted(folder.glob("shard-*.json"))
    assert len(paths) == count
    return paths


def run_apart(calve: Calve, paths: list[Path]) -> pa.Table:
    return pa.concat_tables(calve.arrow("run", path) for path in paths)


def entries(path: Path) -> list[dict]:
    return [entry for group in json.loads(path.read_text())["groups"] for entry in group]


def test_thousands_of_shards(calve: Calve, trips: Path) -> None:
    assert ids_of(calve.arrow("run", *shard(calve, trips, 2000))) == LIVE_IDS


@MODES
@pytest.mark.parametrize("policy", ["greedy", "round-robin", "rendezvous"])
def test_every_row_comes_once(calve: Calve, trips: Path, planning: str, policy: str) -> None:
    options = ["--assign", policy, "--planning", planning]
    paths = shard(calve, trips, 4, *options)
    assert ids_of(run_apart(calve, paths)) == LIVE_IDS
    assert ids_of(calve.arrow("run", *paths, "--planning", planning)) == LIVE_IDS
    first = [path.read_text() for path in paths]
    assert [path.read_text() for path in shard(calve, trips, 4, *options)] == first


@MODES
@pytest.mark.parametrize(
    "selection",
    [
        [
            "--columns",
            "_row_id,_last_updated_sequence_number,fare",
            "--filter",
            "city = 'Oslo' AND fare <= 0",
        ],
        ["--since-snapshot", "1", "--snapshot", "3"],
        ["--filter", "id < 0"],
    ],
    ids=" ".join,
)
def test_the_selection_travels(
    calve: Calve, trips: Path, planning: str, selection: list[str]
) -> None:
    paths = shard(calve, trips, 2, "--planning", planning, *selection)
    assert_same_rows(run_apart(calve, paths), calve.scan(trips, *selection))


@MODES
def test_a_limit_applies_to_the_whole_plan(calve: Calve, trips: Path, planning: str) -> None:
    paths = shard(calve, trips, 3, "--planning", planning, "--limit", 7)
    assert run_apart(calve, paths).num_rows == 7
    assert calve.arrow("run", *paths).num_rows == 7


@MODES
def test_a_shard_is_pinned_and_needs_no_table_metadata(
    calve: Calve, tmp_path: Path, planning: str
) -> None:
    table = CraftedTable(tmp_path, SCHEMA)
    table.commit([table.write_data(rows(range(5), "Oslo"))])
    paths = shard(calve, tmp_path, 2, "--planning", planning)
    table.commit([table.write_data(rows(range(5, 9), "Oslo"))])
    for pattern in ("*.json", "*.list.avro"):
        for path in (tmp_path / "metadata").glob(pattern):
            path.unlink()
    assert ids_of(run_apart(calve, paths)) == list(range(5))
    assert calve.arrow("run", paths[1]).column_names == ["id", "city", "fare"]


def test_each_file_group_runs_alone(calve: Calve, trips: Path) -> None:
    ids = []
    for path in shard(calve, trips, 2, "--partitions", 3):
        whole = json.loads(path.read_text())
        assert len(whole["groups"]) == 3
        for group in whole["groups"]:
            ids += ids_of(
                calve.arrow("run", stdin=json.dumps(whole | {"groups": [group]}).encode())
            )
    assert sorted(ids) == LIVE_IDS


def test_greedy_balances_skewed_files_unless_told_not_to_split(
    calve: Calve, tmp_path: Path
) -> None:
    table = CraftedTable(tmp_path, SCHEMA)
    noise = random.Random(1)
    large = pa.table({"id": range(2000), "city": [noise.randbytes(800).hex() for _ in range(2000)]})
    files = [table.write_data(large, row_group_size=10)]
    files += [table.write_data(rows(range(i, i + 1), "Oslo")) for i in range(2000, 2030)]
    assert files[0]["file_size_in_bytes"] > 1000 * files[1]["file_size_in_bytes"]
    table.commit(files)

    paths = shard(calve, tmp_path, 4)
    loads = [sum(entry["length"] for entry in entries(path)) for path in paths]
    assert max(loads) <= 1.05 * sum(loads) / 4
    assert ids_of(run_apart(calve, paths)) == list(range(2030))
    assert sum(len(entries(path)) for path in shard(calve, tmp_path, 4, "--no-split")) == 31


def test_a_shard_has_the_statistics_of_its_own_files(calve: Calve, trips: Path) -> None:
    def statistics(*arguments: object) -> dict:
        path = shard(calve, trips, 6, "--assign", "round-robin", *arguments)[1]
        return json.loads(path.read_text())["statistics"]

    plain = statistics("--snapshot", 3)
    assert plain["rows"] == {"value": 100, "exact": True}
    assert plain["columns"][0] == {
        "field-id": 1,
        "nulls": {"value": 0, "exact": True},
        "min": {"value": (100).to_bytes(8, "little").hex().upper(), "exact": True},
        "max": {"value": (199).to_bytes(8, "little").hex().upper(), "exact": True},
    }
    assert statistics()["rows"] == {"value": 100, "exact": False}
    assert statistics("--snapshot", 3, "--planning", "lazy")["rows"] == {
        "value": 200,
        "exact": True,
    }


def test_a_narrower_plan_leaves_no_older_shard_behind(calve: Calve, trips: Path) -> None:
    shard(calve, trips, 5)
    assert ids_of(calve.arrow("run", *shard(calve, trips, 2))) == LIVE_IDS


def test_a_newer_version_is_refused(calve: Calve, trips: Path) -> None:
    newer = json.loads(shard(calve, trips, 1)[0].read_text()) | {"calve-shard": 3}
    message = calve.fails("run", stdin=json.dumps(newer).encode())
    assert "version 3" in message
    assert "version 2" in message
