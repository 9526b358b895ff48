"""calve plan and calve run, with one task a line."""

import json
import shutil
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pytest

from tests.e2e.support.program import HANG_SECONDS, Calve
from tests.e2e.support.rows import assert_same_rows
from tests.e2e.support.trips import LIVE_IDS, SCHEMA, ids_of, rows, write_trips
from tools.tables.crafted import CraftedTable


@pytest.fixture(scope="module")
def trips(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_trips(tmp_path_factory.mktemp("trips"))


def plan(calve: Calve, *arguments: object) -> list[dict]:
    return [json.loads(line) for line in calve.text("plan", *arguments).splitlines()]


def lines(tasks: list[dict]) -> bytes:
    return "".join(json.dumps(task) + "\n" for task in tasks).encode()


def run(calve: Calve, tasks: list[dict], *arguments: object) -> pa.Table:
    return calve.arrow("run", *arguments, stdin=lines(tasks))


def as_java_wrote(task: dict) -> dict:
    return {key: value for key, value in task.items() if key != "calve"}


@pytest.mark.parametrize(
    "selection",
    [
        [],
        ["--columns", "fare,_pos,_file,_partition,_row_id,_last_updated_sequence_number"],
        ["--filter", "city = 'Lima' AND id > 120 OR fare < 0", "--columns", "id"],
        ["--filter", "fare = 0"],
        ["--filter", "fare != 0 AND NOT fare >= 'Infinity'"],
        ["--filter", "_pos < 3"],
        ["--snapshot", "2"],
        ["--since-snapshot", "1", "--snapshot", "3"],
        ["--limit", "120"],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize(
    "planning", [[], ["--split-size", "1", "--planning", "eager"]], ids=["whole", "split"]
)
def test_plan_then_run_is_scan(
    calve: Calve, trips: Path, selection: list[str], planning: list[str]
) -> None:
    expected = calve.scan(trips, *selection, "--ordered")
    actual = run(calve, plan(calve, trips, *selection, *planning), "--ordered")
    assert expected.num_rows > 0
    assert actual.schema.equals(expected.schema, check_metadata=True)
    assert repr(actual.to_pylist()) == repr(expected.to_pylist())


def test_a_worker_needs_no_metadata_and_follows_relocations(
    calve: Calve, trips: Path, tmp_path: Path
) -> None:
    copy = shutil.copytree(trips, tmp_path / "copy")
    tasks = plan(calve, copy, "--set", "s3.secret-access-key=hush")
    assert b"hush" not in lines(tasks)
    shutil.rmtree(copy / "metadata")
    assert ids_of(run(calve, tasks)) == LIVE_IDS

    moved = copy.rename(tmp_path / "moved")
    assert str(copy) in calve.fails("run", stdin=lines(tasks))
    for old in (copy, f"file://{trips}"):
        assert ids_of(run(calve, tasks, "--relocate", f"{old}={moved}")) == LIVE_IDS
    (tmp_path / "mount").mkdir()
    moved.rename(tmp_path / "mount" / trips.name)
    shorter = f"file://{trips.parent}={tmp_path / 'mount'}"
    assert ids_of(run(calve, tasks, "--relocate", shorter)) == LIVE_IDS


def test_a_lazy_shard_follows_a_workers_relocation(calve: Calve, trips: Path, tmp_path: Path):
    copy = shutil.copytree(trips, tmp_path / "copy")
    calve.run("plan", copy, "--planning=lazy", "--shards=1", "--output", tmp_path / "shards")
    (shard,) = (tmp_path / "shards").glob("shard-*.json")
    moved = copy.rename(tmp_path / "moved")
    assert ids_of(calve.arrow("run", shard, f"--relocate={copy}={moved}")) == LIVE_IDS


@pytest.mark.parametrize("planning", ["eager", "lazy"])
@pytest.mark.parametrize("selection", ["--filter=id < 0", "--limit=0"])
def test_no_tasks_give_no_rows(calve: Calve, trips: Path, selection: str, planning: str) -> None:
    nothing = calve.run("plan", trips, selection, "--planning", planning).stdout
    assert nothing == b"[]\n"
    assert calve.arrow("run", stdin=nothing).shape == (0, 0)
    assert calve.text("run", stdin=nothing) == ""
    assert calve.run("plan", "--tasks", "-", stdin=nothing).stdout == nothing


def test_split_size_cuts_between_row_groups(calve: Calve, trips: Path) -> None:
    tasks = plan(calve, trips, "--split-size", "1", "--filter", "id < 100")
    assert [task["start"] for task in tasks] == [0, *tasks[0]["data-file"]["split-offsets"][1:]]
    assert ids_of(run(calve, [tasks[5]])) == [50, 51, 52, 53, 54, 56, 57, 58, 59]


@pytest.mark.parametrize("step", [37, 1000])
def test_any_tiling_gives_each_row_once(calve: Calve, trips: Path, step: int) -> None:
    tiles = [
        task | {"start": start, "length": end - start}
        for task in plan(calve, trips, "--columns", "id,_pos")
        for start, end in pairwise(
            [0, *range(0, task["length"], step), task["length"], task["length"]]
        )
    ]
    table = run(calve, tiles[::-1])
    assert ids_of(table) == LIVE_IDS
    assert all(row["_pos"] == row["id"] % 100 for row in table.to_pylist())


def test_files_as_people_save_them(calve: Calve, trips: Path, tmp_path: Path) -> None:
    tasks = plan(calve, trips)
    for text in (
        b"\xef\xbb\xbf" + lines(tasks).replace(b"\n", b"\r\n\r\n"),
        lines(tasks).rstrip(),
        "\n".join(json.dumps(task, indent=2, sort_keys=True) for task in tasks).encode(),
        json.dumps(tasks, indent=2).encode(),
    ):
        assert ids_of(calve.arrow("run", stdin=text)) == LIVE_IDS
    (tmp_path / "a").write_bytes(lines(tasks[:2]))
    (tmp_path / "b").write_bytes(lines(tasks[4:]))
    assert ids_of(run(calve, tasks[2:4], tmp_path / "a", "-", tmp_path / "b")) == LIVE_IDS


def test_two_plans_interleaved_keep_their_own_deletes(calve: Calve, trips: Path) -> None:
    pairs = zip(plan(calve, trips), plan(calve, trips, "--snapshot", "3"), strict=True)
    tasks = [task for pair in pairs for task in pair]
    assert ids_of(run(calve, tasks)) == sorted([*LIVE_IDS, *range(600)])


@pytest.mark.parametrize(
    ("other", "word"),
    [
        (["--columns", "id"], "columns"),
        (["--limit", "5"], "limits"),
        (["--relocate", "s3://a=/b"], "relocations"),
    ],
)
def test_plans_that_disagree_are_refused(
    calve: Calve, trips: Path, other: list[str], word: str
) -> None:
    assert word in calve.fails("run", stdin=lines(plan(calve, trips) + plan(calve, trips, *other)))


def test_run_starts_and_can_end_before_its_input_does(calve: Calve, trips: Path) -> None:
    first = plan(calve, trips, "--limit", "2", "--columns", "id")[0]
    with calve.start("run", "--ordered") as process:
        process.stdin.write(lines([first]))
        process.stdin.flush()
        assert process.wait(HANG_SECONDS) == 0
        assert process.stdout.read().split() == [b"id", b"1", b"2"]


def test_javas_older_dialect_runs_and_is_rewritten(calve: Calve, trips: Path) -> None:
    tasks = [as_java_wrote(task) for task in plan(calve, trips)]
    older = json.loads(json.dumps(tasks))
    for task in older:
        del task["task-type"], task["residual-filter"]
        for file in (task["data-file"], *task["delete-files"]):
            file["content"] = file["content"].upper().replace("-", "_")
            file["file-format"] = file["file-format"].upper()
            file["partition"] = {"1000": file["partition"][0]}
    assert_same_rows(run(calve, older), calve.scan(trips))
    rewritten = calve.text("plan", "--tasks", "-", stdin=lines(older))
    assert [json.loads(line) for line in rewritten.splitlines()] == tasks


def test_what_javas_form_lacks_travels_or_is_refused(calve: Calve, tmp_path: Path) -> None:
    table = CraftedTable(tmp_path, SCHEMA)
    table.commit([table.write_data(rows(range(3), "Oslo"))])
    deletes = table.write_equality_deletes(pa.table({"fare": [1.5]}))
    (old,) = table.metadata["schemas"]
    table.metadata["schemas"].append(old | {"schema-id": 1, "fields": old["fields"][:2]})
    table.metadata["current-schema-id"] = 1
    (task,) = plan(calve, table.commit([deletes]))
    assert ids_of(run(calve, [task])) == [1, 2]
    assert deletes["file_path"] in calve.fails("run", stdin=lines([as_java_wrote(task)]))


def test_a_refusal_names_the_file_the_line_and_the_path(
    calve: Calve, trips: Path, tmp_path: Path
) -> None:
    tasks = plan(calve, trips)
    tasks[2]["length"] += 1
    path = tmp_path / "tasks.jsonl"
    path.write_bytes(lines(tasks))
    assert f"{path}: line 3: $.length: " in calve.fails("run", path)
    assert "cut short" in calve.fails("run", stdin=lines(tasks[:2])[:-9])
    assert "No such file" in calve.fails("run", tmp_path / "absent")


def test_a_plan_that_fails_at_once_fails_its_reader(calve: Calve, tmp_path: Path) -> None:
    nothing = calve.run("plan", tmp_path / "absent", status=1).stdout
    assert "planning-failed" in calve.fails("run", "--format", "null", stdin=nothing)


def test_a_plan_that_fails_midway_fails_its_reader(calve: Calve, trips: Path) -> None:
    # More than one read's worth, so that some tasks are out before the damage is met.
    tasks = plan(calve, trips)
    damaged = b""
    for snapshot in range(200):
        for task in tasks:
            task["calve"]["context"]["snapshot-id"] = snapshot
        damaged += lines(tasks)
    damaged += b"{}"
    partial = calve.run("plan", "--tasks", "-", stdin=damaged, status=1).stdout
    assert "planning-failed" in calve.fails("run", "--format", "null", stdin=partial)


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "t --tasks f",
        "--tasks f --limit 1",
        "t --shards 2",
        "t --shards 0 --output d",
        "t --assign greedy",
        "t --split-size 0",
        "t --shards 2 --output d --split-size 1MB --no-split",
        "t --shards 2 --output d --planning lazy --partitions 2",
    ],
)
def test_misuse(calve: Calve, arguments: str) -> None:
    assert "calve plan --help" in calve.fails("plan", *arguments.split(), status=2)
