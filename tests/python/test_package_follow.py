"""Table.follow: when the checkpoint moves, and who holds it."""

import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pytest

import calve
from tests.e2e.support.changes import overwrite
from tests.e2e.support.following import append, expire, new_table, place, roll_back
from tests.e2e.support.plain_table import PlainTable, path_of
from tests.manual.support.pages import examples_of
from tools.dev.paths import PROGRAM, ROOT


@pytest.fixture
def source(tmp_path: Path) -> PlainTable:
    return new_table(tmp_path / "t")


@pytest.fixture
def table(source: PlainTable) -> calve.Table:
    return calve.open(source.folder)


@pytest.fixture
def checkpoint(tmp_path: Path) -> Path:
    return tmp_path / "c.json"


def ids(step: calve.Step) -> list[int]:
    return step.changes.to_arrow()["id"].to_pylist()


def ends(step: calve.Step) -> tuple[int | None, int | None]:
    return step.from_snapshot_id, step.to_snapshot_id


def test_the_checkpoint_moves_on_the_next_step_or_on_commit(source, table, checkpoint) -> None:
    steps = table.follow(checkpoint=checkpoint, interval=0.001)
    first = next(steps)
    assert (ends(first), ids(first), place(checkpoint)) == ((None, 1), [1, 2], None)
    append(source, 3)
    second = next(steps)
    assert (ends(second), ids(second), place(checkpoint)) == ((1, 2), [3], 1)
    second.commit()
    first.commit()
    assert (place(checkpoint), second.number, ids(first)) == (2, 1, [1, 2])
    with pytest.raises(calve.StorageError, match="another run holds it"):
        table.follow(checkpoint)
    steps.close()
    # The table is older than the checkpoint.
    assert list(table.follow(checkpoint, interval=None)) == []


def test_a_step_that_was_left_comes_again_as_it_was(source, table, checkpoint) -> None:
    for step in table.follow(checkpoint):
        assert not step.is_repeat
        break
    overwrite(source, source.data([2], ["a"]))
    again = list(table.follow(checkpoint, interval=None))
    assert [(s.number, s.is_repeat, ends(s), ids(s)) for s in again] == [
        *((0, True, (None, 1), [1, 2]), (1, False, (1, 2), [1]))
    ]
    with pytest.raises(calve.InvalidError, match="has moved"):
        step.commit()


def test_a_step_can_be_committed_after_its_loop(table, checkpoint) -> None:
    next(table.follow(checkpoint)).commit()
    assert place(checkpoint) == 1


def test_a_late_commit_keeps_what_another_run_left_unfinished(source, table, checkpoint) -> None:
    list(table.follow(checkpoint, interval=None))
    append(source, 3)
    late = next(table.follow(checkpoint))
    append(source, 4)
    command = [PROGRAM, "changes", source.folder, "--checkpoint", checkpoint, "--output=/dev/full"]
    assert b"No space" in subprocess.run(command, capture_output=True, check=False).stderr
    late.commit()
    roll_back(source, 2)
    assert [ends(step) for step in table.follow(checkpoint, interval=None)] == [(2, 3), (3, 2)]


def test_a_step_is_lazy_and_can_be_tried_again(source, table, checkpoint) -> None:
    file = source.data([3], ["a"])
    source.commit([file])
    away = path_of(file).rename(source.folder / "away")
    steps = table.follow(checkpoint, from_snapshot=1, filter=calve.col("id") > 2, interval=None)
    step = next(steps)
    with pytest.raises(calve.NotFoundError):
        ids(step)
    step.retry()
    away.rename(path_of(file))
    assert [(one.is_repeat, ids(one)) for one in steps] == [(True, [3])]


def test_an_unfinished_step_whose_snapshot_expired_is_an_error(source, table, checkpoint):
    list(table.follow(checkpoint, interval=None))
    append(source, 3)
    next(table.follow(checkpoint))
    roll_back(source, 1)
    append(source, 4)
    expire(source, 2)
    with pytest.raises(calve.InvalidError, match=r"snapshot 2 has expired.*remove .*c\.json\.next"):
        list(table.follow(checkpoint, interval=None))
    checkpoint.with_name("c.json.next").unlink()
    assert [ids(step) for step in table.follow(checkpoint, interval=None)] == [[4]]


def test_by_commit_the_checkpoint_passes_a_compaction(source, table, checkpoint) -> None:
    append(source, 3)
    append(source, 4)
    overwrite(source, source.data([4, 3, 2, 1], ["a"] * 4))
    source.metadata["snapshots"][-1]["summary"]["operation"] = "replace"
    source.publish()
    start = datetime.fromtimestamp(1_700_000_000, UTC)
    steps = table.follow(checkpoint, from_snapshot=start, by_commit=True, interval=None)
    assert [(ends(step), ids(step)) for step in steps] == [((1, 2), [3]), ((2, 3), [4])]
    assert place(checkpoint) == 4
    rows = table.refresh().changes(start, by_commit=True).to_arrow()
    assert rows["_commit_snapshot_id"].to_pylist() == [2, 3]
    assert table.scan(since_snapshot_id="main").count() == 0


def test_a_table_of_pyicebergs(catalog, checkpoint) -> None:
    theirs = catalog.create_table("db.t", pa.schema({"id": pa.int64()}))
    steps = calve.open(theirs).follow(checkpoint, interval=0.001)
    for number in 1, 2:
        theirs.append(pa.table({"id": [number]}))
        assert ids(next(steps)) == [number]


def test_bad_arguments_fail_at_the_call(table, checkpoint) -> None:
    for arguments in {"interval": 0}, {"interval": float("nan")}, {"columns": "nope"}:
        with pytest.raises(calve.InvalidError):
            table.follow(checkpoint, **arguments)
    assert not checkpoint.exists()


def test_ctrl_c_ends_the_wait_and_frees_the_checkpoint(python, source, checkpoint) -> None:
    script = """
        import os, signal, threading, time
        def interrupt():
            while not os.path.exists(checkpoint):
                time.sleep(0.01)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        table = calve.open(folder)
        try:
            threading.Thread(target=interrupt).start()
            list(table.follow(checkpoint, interval=3600))
        except KeyboardInterrupt:
            print(list(table.follow(checkpoint, interval=None)))
    """
    child = python(script, folder=str(source), checkpoint=str(checkpoint))
    assert child.process.communicate() == ("[]\n", "")


def test_the_manuals_copy_stays_equal_to_its_source(source, tmp_path, monkeypatch) -> None:
    (example,) = (one for one in examples_of(ROOT / "docs/changes.md") if one.language == "python")
    monkeypatch.chdir(tmp_path)

    def copied() -> list[tuple[int, str]]:
        names: dict = {}
        exec(example.code.replace('"db.trips"', repr(str(source))), names)
        with names["db"] as db:
            return db.sql("from trips order by id").fetchall()

    assert copied() == [(1, "a"), (2, "a")]
    before = (tmp_path / "copy.json").read_bytes()
    overwrite(source, source.data([2, 3], ["b", "c"]))
    assert copied() == [(2, "b"), (3, "c")]
    # As if it had died before the checkpoint moved.
    (tmp_path / "copy.json").write_bytes(before)
    assert copied() == [(2, "b"), (3, "c")]
    source.metadata["current-snapshot-id"] = source.metadata["refs"]["main"]["snapshot-id"] = 1
    source.publish()
    assert copied() == [(1, "a"), (2, "a")]
