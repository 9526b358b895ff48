"""calve changes --checkpoint: one run after another, and what may come between them."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.e2e.support.changes import changes, overwrite
from tests.e2e.support.following import (
    FIELDS,
    append,
    expire,
    following,
    new_table,
    place,
    replayed,
    roll_back,
    rows_in,
    wait_for,
)
from tests.e2e.support.plain_table import PlainTable, path_of
from tests.e2e.support.program import Calve

GOLDEN = Path(__file__).with_name("golden")
# As a double, it would be rounded.
LARGE_ID = 5186304820114762411


@pytest.fixture
def table(tmp_path: Path) -> PlainTable:
    return new_table(tmp_path / "t")


@pytest.fixture
def checkpoint(tmp_path: Path) -> Path:
    (tmp_path / "state").mkdir()
    return tmp_path / "state/c.json"


@pytest.fixture
def run(calve: Calve, table: PlainTable, checkpoint: Path):
    """Gives each row as its id, which is negative for a delete."""

    def ids(*arguments: object) -> list[int]:
        rows = calve.arrow("changes", table, "--checkpoint", checkpoint, "--ordered", *arguments)
        assert os.listdir(checkpoint.parent) == [checkpoint.name]
        return [r["id"] * (1 if r["_change_type"] == "insert" else -1) for r in rows.to_pylist()]

    return ids


@pytest.fixture
def refusal(calve: Calve, table: PlainTable, checkpoint: Path):
    def message(*arguments: object) -> str:
        before = checkpoint.read_bytes()
        said = calve.fails("changes", table, "--checkpoint", checkpoint, *arguments)
        assert checkpoint.read_bytes() == before
        return said

    return message


def test_each_run_gives_what_is_new(run, table: PlainTable) -> None:
    assert run() == [1, 2]
    assert run() == []
    append(table, 3)
    append(table, 4)
    assert run("--to=2") == [3]
    assert run() == [4]
    roll_back(table, 1)
    assert run() == [-3, -4]
    append(table, 5)
    assert run() == [5]


def test_from_counts_only_for_the_first_run(run, table: PlainTable, checkpoint: Path) -> None:
    assert run("--from=main") == []
    assert place(checkpoint) == 1
    append(table, 3)
    assert run("--from=main") == [3]


def test_a_table_that_was_never_written_to(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path / "empty", FIELDS)
    table.metadata |= {"last-sequence-number": 0, "last-updated-ms": 0}
    table.publish()
    command = (table, "--checkpoint=c.json", "--by-commit", "--columns=id")
    assert changes(calve, *command) == []
    append(table, 1)
    append(table, 2)
    assert [row[:4] for row in changes(calve, *command)] == [
        (1, "insert", 0, 1),
        (2, "insert", 1, 2),
    ]
    append(table, 3)
    assert [row[:4] for row in changes(calve, *command)] == [(3, "insert", 2, 3)]


def test_golden_files(calve: Calve, table: PlainTable, checkpoint: Path) -> None:
    table.metadata["table-uuid"] = "9c12d441-03fe-4693-9a96-a0705ddf69c1"
    table.metadata["snapshots"][0]["snapshot-id"] = LARGE_ID
    table.metadata["current-snapshot-id"] = table.metadata["refs"]["main"]["snapshot-id"] = LARGE_ID
    table.publish()
    selections = {
        "v1-checkpoint.json": (),
        "v1-selection-checkpoint.json": ("--columns=id,city", "--filter=city != 'Tromsø'"),
    }
    for name, selection in selections.items():
        calve.run("changes", table, "--checkpoint", name, *selection, f"--output=of-{name[:4]}/")
        assert (calve.folder / name).read_bytes() == (GOLDEN / name).read_bytes()
    assert sorted(step.name for step in calve.folder.glob("of-*/*")) == (
        (GOLDEN / "v1-step-names.txt").read_text().split()
    )
    append(table, 3)
    for name, selection in selections.items():
        shutil.copy(GOLDEN / name, checkpoint)
        assert changes(calve, table, "--checkpoint", checkpoint, *selection) == [(3, "a", "insert")]


@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_one_that_an_editor_has_saved(run, table: PlainTable, checkpoint: Path, start: str) -> None:
    run()
    text = json.dumps(json.loads(checkpoint.read_text()), indent=2, sort_keys=True)
    checkpoint.write_bytes((start + text + "\n\n").replace("\n", "\r\n").encode())
    append(table, 3)
    assert run() == [3]


def test_a_bad_one_is_refused_and_left_alone(run, refusal, checkpoint: Path) -> None:
    run()
    good = checkpoint.read_text()
    edits = [
        ({"version": 2}, "has version 2"),
        ({"table-uuid": "other"}, "another table's"),
        ({"snapshot-id": 1}, "expected an id in quotes"),
        ({"steps": -1}, "is damaged"),
    ]
    texts = [(json.dumps(json.loads(good) | edit), words) for edit, words in edits]
    texts += [(text, "is damaged") for text in ("", good[:-5], "[]", good.replace("snap", "nap"))]
    for text, words in texts:
        checkpoint.write_text(text)
        message = refusal()
        assert words in message
        assert str(checkpoint) in message


def test_a_second_run_is_refused_until_the_first_is_killed(calve, run, refusal, table, checkpoint):
    link = checkpoint.parent.with_name("link.json")
    link.symlink_to(checkpoint)
    run()
    append(table, 3)
    with following(calve, table, "--checkpoint", link) as first:
        wait_for(lambda: place(checkpoint) == 2, first)
        assert "another run holds it" in refusal()
    assert run() == []


def test_options_that_would_give_other_rows_are_refused(run, refusal, table: PlainTable) -> None:
    same = ("--columns=id", "--filter=id > 1")
    assert run(*same) == [2]
    append(table, 3)
    table.metadata["refs"]["side"] = {"snapshot-id": 1, "type": "branch"}
    table.publish()
    assert "made with the columns id" in refusal(same[1])
    assert "made with the filter id > 1" in refusal(same[0], "--filter=id > 0")
    assert "--from is 1" in refusal(same[0])
    assert "made with the branch main" in refusal(*same, "--to=side")
    assert run("--columns=id", "--filter= ID>1 ", "--key=id", "--timezone=CET") == [3]


@pytest.mark.parametrize("selection", ["--filter=city = 'a'", "--columns=id,CITY"])
@pytest.mark.parametrize("old", [[], [FIELDS[1] | {"name": "town"}]], ids=["dropped", "renamed"])
def test_another_column_under_a_chosen_name_is_refused(run, refusal, table, selection, old) -> None:
    assert run(selection) == [1, 2]
    table.evolve([*FIELDS, FIELDS[1] | {"id": 3, "name": "note"}])
    append(table, 3)
    assert run(selection) == [3]
    table.evolve([FIELDS[0], *old, FIELDS[1] | {"id": 4, "name": "City"}])
    append(table, 4)
    assert "another column has taken the name city" in refusal(selection)


def test_a_filter_that_moves_with_time_is_refused(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path / "u", [FIELDS[0] | {"type": "timestamptz"}])
    table.commit([table.data([1])])
    command = ("changes", table, "--checkpoint=c.json")
    assert "current time" in calve.fails(*command, "--filter=id < current_date")
    fixed = (*command, "--filter=id < '2020-01-01'")
    calve.run(*fixed)
    assert "time zone UTC" in calve.fails(*fixed, "--timezone=Europe/Oslo")


@pytest.mark.parametrize("is_rolled_back", [False, True])
def test_an_expired_one_says_how_to_go_on(run, refusal, table, checkpoint, is_rolled_back) -> None:
    append(table, 3)
    run()
    if is_rolled_back:
        roll_back(table, 1)
    append(table, 4)
    expire(table, 2)
    message = refusal()
    for words in "snapshot 2", "expired", "remove the checkpoint", "--from":
        assert words in message
    checkpoint.unlink()
    assert run() == ([1, 2, 4] if is_rolled_back else [1, 2, 3, 4])


def test_it_stays_where_the_output_fails(calve, run, refusal, table, checkpoint) -> None:
    run()
    lost = table.data([3], ["a"])
    table.commit([lost])
    path_of(lost).unlink()
    assert path_of(lost).name in refusal("--output=out.csv")
    assert path_of(lost).name in refusal("--output=out/")
    assert path_of(lost).name in refusal()
    assert [path.name for path in calve.folder.rglob("*")] == ["out"]
    roll_back(table, 1)
    append(table, 4)
    assert run() == [4]


def test_what_a_pipe_may_have_had_comes_again_and_is_then_undone(run, refusal, table) -> None:
    run()
    for number in 3, 4:
        overwrite(table, table.data([1, 2, number], ["a"] * 3))
        assert "No space left" in refusal("--output=/dev/full")
    overwrite(table, table.data([1, 2], ["a"] * 2))
    rows = run()
    assert (rows[0], sorted(rows[1:3]), rows[3:]) == (3, [-3, 4], [-4])


def test_first_runs_are_undone_however_many_failed(calve, run, table, checkpoint) -> None:
    for number, options in enumerate(([], [], ["--follow"]), 3):
        append(table, number)
        arguments = ("--checkpoint", checkpoint, "--output=/dev/full", *options)
        assert "No space left" in calve.fails("changes", table, *arguments)
    overwrite(table, table.data([1, 2], ["a"] * 2))
    assert sorted(run()) == [-4, -3, 1, 2, 3, 4]


def test_a_first_run_by_commit_is_undone_too(calve, run, table, checkpoint) -> None:
    append(table, 3)
    append(table, 4)
    options = ("--from=1", "--by-commit")
    calve.fails("changes", table, "--checkpoint", checkpoint, *options, "--output=/dev/full")
    roll_back(table, 2)
    assert run(*options) == [3, 4, -4]


def test_an_unfinished_run_outlasts_the_commit_of_a_part(calve, run, refusal, table, checkpoint):
    run()
    append(table, 3)
    lost = table.data([4], ["a"])
    table.commit([lost])
    refusal("--by-commit", "--output=/dev/full")
    away = path_of(lost).rename(table.folder / "away")
    arguments = ("--checkpoint", checkpoint, "--by-commit", "--follow", "--to=3")
    calve.run("changes", table, *arguments, status=1)
    assert place(checkpoint) == 2
    away.rename(path_of(lost))
    roll_back(table, 2)
    assert run() == [4, -4]


def test_a_file_gets_the_net_changes_or_no_rows(calve, run, refusal, table, checkpoint) -> None:
    run()
    append(table, 3)
    refusal("--output=/dev/full")
    overwrite(table, table.data([1, 2, 4], ["a"] * 3))
    for wanted in "4,a,insert\n", "":
        calve.run("changes", table, "--checkpoint", checkpoint, "--output=out.csv")
        assert (calve.folder / "out.csv").read_text() == "id,city,_change_type\n" + wanted


@pytest.mark.parametrize("layout", [(), ("--partition-by=city", "--max-file-size=1")])
def test_a_folder_has_each_change_once_wherever_a_run_died(calve, table, checkpoint, layout):
    out = calve.folder / "out"
    command = ("changes", table, "--checkpoint", checkpoint, "--output=out/", *layout)
    # Before its first checkpoint.
    calve.run(*command)
    checkpoint.unlink()
    append(table, 3, 4)
    assert b"going on after the last step" in calve.run(*command).stderr
    # Between a step and its checkpoint, whose snapshot then expires.
    before = checkpoint.read_bytes()
    overwrite(table, table.data([1, 4, 5], ["a", "a", "b"]))
    calve.run(*command)
    checkpoint.write_bytes(before)
    append(table, 6)
    expire(table, 1, 2)
    # Within a step.
    (out / ".calve-1-0.tmp").mkdir()
    (out / ".calve-1-0.tmp/part-00000000.parquet").write_text("PAR1")
    calve.run(*command)
    # The same two snapshots twice.
    for snapshot in 3, 4, 4:
        roll_back(table, snapshot)
        calve.run(*command)
    assert replayed(rows_in(out)) == [1, 4, 5, 6]
    assert [name.split("_")[1:3] for name in sorted(os.listdir(out))] == [
        *(["none", "1"], ["1", "2"], ["2", "3"], ["3", "4"], ["4", "3"], ["3", "4"])
    ]
    assert len(list(min(out.iterdir()).rglob("*.parquet"))) == (2 if layout else 1)


def test_a_folder_of_other_steps_is_refused(calve: Calve, table: PlainTable) -> None:
    calve.run("changes", table, "--checkpoint=a.json", "--output=out/")
    other = ("changes", table, "--checkpoint=b.json", "--output=out/", "--filter=id > 1")
    assert "write to a new folder" in calve.fails(*other)
    assert sorted(os.listdir(calve.folder)) == ["a.json", "out"]


def test_misuse(calve: Calve, table: PlainTable) -> None:
    for arguments, words in {
        "--checkpoint=c --interval=1s": "--interval needs --follow",
        "--follow --interval=soon": "not a time such as",
        "--follow --interval=0": "not a time such as",
        "--checkpoint=c --output=./c": "a file of its own",
        "--checkpoint=c --metrics=c": "a file of its own",
        "--checkpoint=c --output=out/ --metrics=out/m.json": "outside the folder",
        "--follow --output=out.csv": "--output DIR/",
        "--follow --format=parquet": "--output DIR/",
        "--follow --compression=gzip": "--output DIR/",
    }.items():
        assert words in calve.fails("changes", table, *arguments.split(), status=2)
    for path, words in {"no/c": "No such file", "s3://a/c": "local file", table: "is no"}.items():
        assert words in calve.fails("changes", table, "--checkpoint", path)
    file = table.folder / "metadata/v1.metadata.json"
    assert "tells of no later commit" in calve.fails("changes", file, "--follow")
    assert os.listdir(calve.folder) == []
