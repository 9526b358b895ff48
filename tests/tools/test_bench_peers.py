"""What the peers are compared on: the checksums, the race, and the generated manifests."""

from dataclasses import replace
from decimal import Decimal

import fastavro
import pyarrow as pa
import pytest

from bench.harness import checksums
from bench.peers import ask
from bench.peers.engine import Between
from bench.peers.question import as_rows, same_rows
from bench.peers.race import Race
from bench.tables import iceberg
from bench.tables.manifests import KEY, ManifestsOnly
from tools.dev.process import Failure

ROWS = pa.record_batch({"n": [1, 2, 3], "s": ["a", "b", None]})


@pytest.mark.parametrize(
    ("other", "differing"),
    [
        ({"s": pa.array([None, "b", "a"], pa.string_view()), "n": [3, 2, 1]}, []),
        ({"n": [1, 2, 3], "s": ["a", "b", ""]}, ["n, s"]),
        ({"n": [1, 2, 3], "s": ["b", "a", None]}, ["n, s"]),
        ({"n": [1, 2], "s": ["a", "b"]}, ["rows", "n, s"]),
    ],
)
def test_checksums_see_values_but_not_order_or_layout(other, differing):
    expected = checksums.of_batches([ROWS[:1], ROWS[1:]])
    actual = checksums.of_batches([pa.record_batch(other)])
    assert checksums.differing(actual, expected) == differing


@pytest.mark.parametrize(("layout", "blocks"), [("pyiceberg", [1000]), ("java", range(8, 13))])
def test_pyiceberg_plans_the_generated_manifests(layout, blocks, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    recipe = ManifestsOnly(2000, layout)
    table = iceberg.open_table(recipe.table().metadata)
    files = [task.file for task in table.scan(Between(KEY, 0, recipe.last_key).sql).plan_files()]
    assert len(files) == 20
    assert sum(file.record_count for file in files) == recipe.kept_rows()
    assert all(len(file.lower_bounds) == len(file.value_counts) == 16 for file in files)
    with next(tmp_path.rglob("m*.avro")).open("rb") as manifest:
        assert len(list(fastavro.block_reader(manifest))) in blocks


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ({"n": [Decimal(10**15), Decimal(2)], "x": [0.1 + 0.2, 1.5]}, True),
        ({"n": [10**15 + 1, 2], "x": [0.3, 1.5]}, False),
        ({"n": [10**15, 2], "x": [0.3001, 1.5]}, False),
        ({"n": [2], "x": [1.5]}, False),
    ],
)
def test_whole_numbers_must_be_equal_and_fractions_close(other, same):
    expected = as_rows(pa.table({"n": [2, 10**15], "x": [Decimal("1.5"), Decimal("0.3")]}))
    assert same_rows(as_rows(pa.table(other)), expected) == same


def race(monkeypatch, replies):
    monkeypatch.setattr(ask, "send", lambda _, request: replies[request.name])
    ours = ask.Request("calve", False, None, "question", "table", "tiny", 9)
    peers = [replace(ours, engine=name) for name in replies if name != "calve"]
    return Race(None, ours, peers, [[7]])


def test_a_race_is_against_the_fastest_peer_that_is_right(monkeypatch):
    times = {"calve": 1, "best": 2, "near": 2.2, "far": 5}
    replies = {name: ask.Reply(seconds, [[7]]) for name, seconds in times.items()}
    replies |= {"wrong": ask.Reply(0.1, [[8]]), "broken": ask.Reply(0, fault="no")}
    run = race(monkeypatch, replies | {"stopped": ask.Reply(9)})
    run.repeat()
    assert run.goal("speed", 1).measured == 2
    assert run.left_out == {"wrong": "wrong", "broken": "fails"}
    rounds = {name: len(each) for name, each in run.replies.items()}
    assert rounds == {"calve": 2, "best": 2, "near": 2, "far": 1, "stopped": 1}


@pytest.mark.parametrize("reply", [ask.Reply(1, [[8]]), ask.Reply(9), ask.Reply(0, fault="no")])
def test_calve_must_give_the_right_answer(monkeypatch, reply):
    with pytest.raises(Failure, match="question, calve"):
        race(monkeypatch, {"calve": reply})
