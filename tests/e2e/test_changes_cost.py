"""What calve changes reads, holds and spills."""

import contextlib
import json
import resource
import shutil
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField

from tests.e2e.support.changes import (
    MARK,
    assert_updates_are_adjacent,
    changes,
    changes_with_metrics,
    overwrite,
)
from tests.e2e.support.plain_table import PlainTable, as_keys, path_of
from tests.e2e.support.program import HANG_SECONDS, Calve
from tests.e2e.support.schemas import field
from tests.e2e.support.stub import run_stub, serve_file
from tools.tables.crafted import CraftedTable

ID, TEXT = field(1, "id", "long"), field(2, "text", "string")
SMALL = "--memory-limit=1MiB"
DELETE_PATH_ID = 2147483546


def requested(calve: Calve, table: CraftedTable, *arguments: object) -> tuple[list, Counter[str]]:
    """The changes, and how often the store was asked for each file after the metadata."""
    metadata = f"v{len(table.metadata['snapshots'])}.metadata.json"
    with run_stub(lambda request: serve_file(request, table.folder)) as store:
        moved = f"--relocate=file://{table.folder}=s3://lake"
        # A hedged request would be counted twice.
        settings = [f"--set=s3.endpoint={store.url}", "--set=s3.hedge.enabled=false"]
        rows = changes(calve, f"s3://lake/metadata/{metadata}", moved, *settings, *arguments)
    names = Counter(Path(request.target).name for request in store.requests)
    return rows, names - Counter([metadata])


def once_each(table: CraftedTable, snapshots: list[int], *files: dict) -> Counter[str]:
    """For the snapshots' manifest lists, and for these files and manifests."""
    lists = [table.metadata["snapshots"][number - 1]["manifest-list"] for number in snapshots]
    paths = [file.get("file_path") or file["manifest_path"] for file in files]
    return Counter(Path(path).name for path in lists + paths)


def with_path_bounds(deletes: dict, bound: bytes | None) -> dict:
    bounds = {DELETE_PATH_ID: bound} if bound else {}
    return deletes | {"lower_bounds": bounds, "upper_bounds": bounds}


@pytest.mark.parametrize(
    "kind", ["vector", "position", "no bounds", "cut bounds", "equality", "rewrite"]
)
def test_one_file_in_a_thousand(calve: Calve, tmp_path: Path, kind: str) -> None:
    schema = Schema(NestedField(1, "id", LongType()))
    table = CraftedTable(tmp_path, schema, version=3 if kind == "vector" else 2)
    touched = table.write_data(pa.table({"id": [1, 2, 3]}))
    other = table.write_data(pa.table({"id": [10, 11]}))
    others = [other | {"file_path": f"{other['file_path']}{n}"} for n in range(999)]
    for file in others:
        shutil.copy(path_of(other), path_of(file))
    table.commit(others[:500])
    table.commit([touched, *others[500:]])
    table.commit([table.write_position_deletes([(others[0], [0])])])
    read = list(table.manifests)
    if kind == "rewrite":
        new = table.write_data(pa.table({"id": [3, 1]}))
        del table.manifests[1], read[0]
        table.commit([new, *others[500:]])
    else:
        positions = table.write_position_deletes([(touched, [1])])
        new = {
            "vector": lambda: table.write_deletion_vectors([(touched, [1])])[0],
            "position": lambda: positions,
            "no bounds": lambda: with_path_bounds(positions, None),
            "cut bounds": lambda: with_path_bounds(positions, b"file://"),
            "equality": lambda: table.write_equality_deletes(pa.table({"id": [2]})),
        }[kind]()
        table.commit([new])
    rows, requests = requested(calve, table, "--from=3")
    assert rows == [(2, "delete")]
    assert requests == once_each(table, [3, 4], touched, new, *read, table.manifests[-1])


def test_rewritten_deletes_open_only_files_whose_positions_differ(
    calve: Calve, tmp_path: Path
) -> None:
    table = PlainTable(tmp_path, [ID], version=2)
    same, moved, grown, freed, spared = (table.data([n, n + 1]) for n in range(0, 50, 10))
    old, new = (
        with_path_bounds(table.write_position_deletes(positions), None)
        for positions in (
            [(same, [0]), (moved, [0]), (grown, [0]), (freed, [0])],
            [(same, [0]), (moved, [1]), (grown, [0, 1])],
        )
    )
    table.commit([same, moved, grown, freed, spared, old])
    read = list(table.manifests)
    table.manifests.pop()
    table.commit([new])
    cost = once_each(table, [1, 2], moved, grown, freed, old, new, *read, table.manifests[-1])
    for first, last, gone, back in ((1, 2, "delete", "insert"), (2, 1, "insert", "delete")):
        rows, requests = requested(calve, table, "--from", first, "--to", last)
        assert rows == [(10, back), (11, gone), (21, gone), (30, back)]
        assert requests == cost


def test_an_append_reads_no_older_manifest(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [ID])
    table.commit([table.data([1, 2])])
    table.commit([as_keys(table.data([2]), 1)])
    table.commit([new := table.data([2])])
    rows, requests = requested(calve, table, "--from=2")
    assert rows == [(2, "insert")]
    assert requests == once_each(table, [2, 3], new, table.manifests[-1])
    assert requested(calve, table, "--from=3") == ([], Counter())


def test_an_added_file_may_be_older_than_a_delete(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [ID])
    table.commit([table.data([1, 2])])
    old = table.manifests.pop()
    table.commit([table.data([5]), as_keys(table.data([2]), 1)])
    table.manifests.append(old)
    table.commit([])
    assert changes(calve, table, "--from=2") == [(1, "insert")]


def test_manifests_of_other_partitions_are_not_read(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [ID, TEXT], ["text"])
    files = {}
    for name in ("a", "b", None):
        files[name] = table.data([1, 2], [name] * 2, partition={"text": name})
        table.commit([files[name]])
        bound = name and name.encode()
        table.manifests[-1]["partitions"] = [
            {"contains_null": name is None, "lower_bound": bound, "upper_bound": bound}
        ]
    for start, name in enumerate(files, 3):
        table.commit([vector := table.positions(files[name], [0], vector=True)])
        rows, requests = requested(calve, table, "--from", start)
        assert rows == [(1, name, "delete")]
        read = [table.manifests[start - 3], *table.manifests[3:]]
        assert requests == once_each(table, [start, start + 1], files[name], vector, *read)


@pytest.mark.parametrize("vector", [True, False])
@pytest.mark.parametrize("astray", ["partition", "spec", "summary"])
def test_a_delete_that_misses_its_file_has_every_manifest_read(
    calve: Calve, tmp_path: Path, vector: bool, astray: str
) -> None:
    table = PlainTable(tmp_path, [ID, TEXT], ["text"])
    table.commit([file := table.data([1, 2], ["a", "a"], partition={"text": "a"})])
    bound = b"z" if astray == "summary" else b"a"
    table.manifests[0]["partitions"] = [
        {"contains_null": False, "lower_bound": bound, "upper_bound": bound}
    ]
    if astray == "spec":
        renamed = table.spec.fields[0].model_copy(update={"name": "newer"})
        table.spec = PartitionSpec(renamed, spec_id=1)
        table.metadata["partition-specs"].append(table.spec.model_dump())
    partition = {"partition": {"text": "b"}, "spec": {"newer": "a"}, "summary": {"text": "a"}}
    table.commit([table.positions(file, [0], vector) | {"partition": partition[astray]}])
    if astray == "summary":
        assert changes(calve, table, "--from=1") == [(1, "a", "delete")]
        return
    for snapshots in (["--from=1"], ["--from=2", "--to=1"]):
        assert "recorded under another partition" in calve.fails("changes", table, *snapshots)


def test_only_row_groups_whose_deletes_differ_are_decoded(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [ID])
    file = table.data(range(1000), row_group_size=100)
    table.commit([file, table.positions(file, range(0, 1000, 2), vector=True)])
    table.manifests.pop()
    table.commit([table.positions(file, [*range(2, 1000, 2), 555], vector=True)])
    rows, metrics = changes_with_metrics(calve, table, "--from=1")
    assert rows == [(0, "insert"), (555, "delete")]
    assert (metrics["files"], metrics["row_groups"], metrics["rows_scanned"]) == (1, 2, 200)
    assert (metrics["files_planned"], metrics["files_finished"], metrics["rows"]) == (1, 1, 2)
    assert (metrics["snapshot_id"], metrics["planning_finished"]) == (2, True)


ROWS = 60_000


@pytest.fixture(scope="module")
def compacted(tmp_path_factory: pytest.TempPathFactory) -> PlainTable:
    """Snapshot 2 has the rows of 1 backwards: every third is changed, and every seventh gone."""
    table = PlainTable(tmp_path_factory.mktemp("compacted"), [ID, TEXT])
    table.commit([table.data(range(ROWS), [f"old {n}" for n in range(ROWS)], row_group_size=5000)])
    kept = [n for n in reversed(range(ROWS)) if n % 7]
    texts = [f"old {n}" if n % 3 else f"new {n}" for n in kept]
    overwrite(table, table.data(kept, texts, row_group_size=5000))
    return table


# At the smallest limit, a spilled bucket has to be split again.
@pytest.mark.parametrize("limit", ["1GiB", "4MiB", "100KiB"])
@pytest.mark.parametrize("key", [[], ["--key=id"]])
def test_spilling_changes_no_row(
    calve: Calve, compacted: PlainTable, tmp_path: Path, limit: str, key: list[str]
) -> None:
    arguments = (compacted, "--from=1", *key, f"--memory-limit={limit}", "--threads=3")
    metrics = calve.folder / "metrics.json"
    spilling = calve.with_env(TMPDIR=str(tmp_path))
    rows = spilling.arrow("changes", *arguments, "--metrics", metrics).to_pylist()
    assert_updates_are_adjacent(rows, lambda row: row["id"])
    before, after = ("update_before", "update_after") if key else ("delete", "insert")
    expected = [(n, f"old {n}", "delete") for n in range(0, ROWS, 7)]
    for n in (n for n in range(0, ROWS, 3) if n % 7):
        expected += [(n, f"old {n}", before), (n, f"new {n}", after)]
    assert sorted(tuple(row.values()) for row in rows) == sorted(expected)
    assert not list(tmp_path.iterdir())
    if limit == "4MiB":
        assert json.loads(metrics.read_text())["peak_memory"] <= 4 << 20
    # Only a run that spills finds out that it has nowhere to.
    nowhere = ("--spill-dir", tmp_path / "missing", "--format=null")
    calve.run("changes", *arguments, *nowhere, status=0 if limit == "1GiB" else 1)


def test_ordered_repeats_at_any_thread_count(calve: Calve, compacted: PlainTable) -> None:
    arguments = ("changes", compacted, "--from=1", "--key=id", SMALL, "--ordered", "--format=arrow")
    assert len({calve.run(*arguments, "--threads", count).stdout for count in (1, 2, 5)}) == 1


@pytest.mark.parametrize("key", [[], ["--key=text"]])
def test_huge_groups_stay_within_the_limit(calve: Calve, tmp_path: Path, key: list[str]) -> None:
    """Every row has the same key, and most are the same row."""
    table = PlainTable(tmp_path, [ID, TEXT])
    for ids in ([*range(40_000), *[-1] * 150_000], [*range(40_000, 80_000), *[-1] * 200_000]):
        overwrite(table, table.data(ids, ["same"] * len(ids), row_group_size=5000))
    metrics = calve.folder / "metrics.json"
    limit = ("--memory-limit=3MiB", "--threads=2", "--metrics", metrics)
    rows = calve.arrow("changes", table, "--from=1", *key, *limit)
    for kind, ids in {
        "delete": range(40_000),
        "insert": [-1] * 50_000 + [*range(40_000, 80_000)],
    }.items():
        assert sorted(rows.filter(pc.field(MARK) == kind)["id"].to_pylist()) == list(ids)
    assert rows.num_rows == 130_000
    assert json.loads(metrics.read_text())["peak_memory"] <= 3 << 20


def test_rows_larger_than_the_limit(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [ID, TEXT])
    for letters in ("aaaabc", "aaaabde"):
        overwrite(table, table.data([1] * len(letters), [c * 300_000 for c in letters]))
    rows = changes(calve, table, "--from=1", "--key=id", "--memory-limit=100KiB")
    assert [(text[0], len(text), kind) for _, text, kind in rows] == [
        ("c", 300_000, "delete"),
        ("d", 300_000, "insert"),
        ("e", 300_000, "insert"),
    ]


@pytest.mark.parametrize("deleted", [[], [0]])
def test_appended_rows_are_not_held(calve: Calve, tmp_path: Path, deleted: list[int]) -> None:
    table = PlainTable(tmp_path, [ID])
    table.commit([first := table.data([-1])])
    deletes = [table.positions(first, deleted, vector=True)] if deleted else []
    table.commit([table.data(range(200_000), row_group_size=10_000), *deletes])
    nowhere = ("--spill-dir", tmp_path / "missing")
    rows = calve.arrow("changes", table, "--from=1", "--key=id", SMALL, "--ordered", *nowhere)
    assert rows["id"].to_pylist() == [*range(200_000), *[-1] * len(deleted)]


def test_a_full_disk(calve: Calve, compacted: PlainTable, tmp_path: Path) -> None:
    def limit_files() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    arguments = ("changes", compacted, "--from=1", SMALL, "--spill-dir", tmp_path)
    with calve.start(*arguments, preexec_fn=limit_files) as process:
        message = process.communicate(timeout=HANG_SECONDS)[1].decode()
    assert process.returncode == 1
    assert f"cannot write to a temporary file in {tmp_path}: File too large" in message
    assert not list(tmp_path.iterdir())


def open_files(process_id: int) -> list[str]:
    paths = []
    for link in Path(f"/proc/{process_id}/fd").iterdir():
        # The process reads on, and may close a data file meanwhile.
        with contextlib.suppress(FileNotFoundError):
            paths.append(str(link.readlink()))
    return paths


def test_a_kill_leaves_nothing(calve: Calve, compacted: PlainTable, tmp_path: Path) -> None:
    spilling = calve.with_env(TMPDIR=str(tmp_path))
    with spilling.start("changes", compacted, "--from=1", SMALL) as process:
        # The rest of the output is more than the pipe takes, so the run now waits.
        process.stdout.read(1000)
        held = open_files(process.pid)
        process.kill()
    assert sum(path.startswith(str(tmp_path)) for path in held) == 1
    assert not list(tmp_path.iterdir())
