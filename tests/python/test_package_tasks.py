"""Tasks and shards, through pickle and through the program."""

import json
import pickle
import shutil

import pyarrow as pa
import pytest

import calve
from tests.e2e.support.trips import LIVE_IDS, ids_of


def shipped(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("planning", ["eager", "lazy"])
@pytest.mark.parametrize("assign", ["greedy", "round-robin", "rendezvous"])
def test_shards_give_every_row_once(trips, assign, planning):
    scan = trips.scan(["id"])
    shards = scan.shards(4, assign=assign, planning=planning)
    assert [(one.index, one.count) for one in shards] == [(i, 4) for i in range(4)]
    assert {one.is_lazy for one in shards} == {planning == "lazy"}
    assert shipped(shards) == shards
    assert all(shard.schema == scan.schema for shard in shards)
    assert ids_of(pa.concat_tables(shard.to_arrow() for shard in shipped(shards))) == LIVE_IDS


def test_tasks_describe_their_files_and_run(trips):
    files = trips.inspect("files").to_pylist()
    sizes = {one["file_path"]: one["file_size_in_bytes"] for one in files if one["content"] == 0}
    tasks = trips.scan().tasks()
    assert {task.uri: (task.size, task.start, task.length) for task in tasks} == {
        uri: (size, 0, size) for uri, size in sizes.items()
    }
    deletes = {one["file_path"] for one in files} - sizes.keys()
    assert {uri for task in tasks for uri in task.deletes} == deletes

    splits = shipped(trips.scan("id").tasks(split_size="1KiB"))
    assert len(set(splits)) == len(splits) > len(tasks)
    assert splits[0].schema.names == ["id"]
    assert ids_of(pa.concat_tables(task.to_arrow() for task in splits)) == LIVE_IDS
    assert ids_of(calve.run(splits).read_all()) == LIVE_IDS


def test_they_pickle_as_the_json_that_the_program_reads_and_writes(trips, program):
    for part in (trips.scan().tasks()[0], trips.scan().shards(2)[1]):
        assert part.to_json().encode() in pickle.dumps(part)
        assert ids_of(program.arrow("run", stdin=part.to_json().encode())) == ids_of(pa.table(part))
    lines = program.run("plan", trips.metadata_location).stdout.splitlines()
    assert [calve.Task.from_json(line) for line in lines] == trips.scan().tasks()


def test_a_task_is_refused_the_second_time(trips):
    tasks = trips.scan().tasks()
    with pytest.raises(calve.InvalidError, match="twice"):
        calve.run([*tasks, shipped(tasks[1])])


def test_a_limit_holds_for_all_the_parts(trips):
    scan = trips.scan(limit=130)
    groups = [group for shard in scan.shards(2, partitions=2) for group in shard.groups if group]
    assert ids_of(pa.concat_tables(calve.run(one).read_all() for one in groups)) == LIVE_IDS[:130]
    for parts in (scan.tasks(), scan.shards(3), scan.shards(3, planning="lazy")):
        assert ids_of(pa.concat_tables(part.to_arrow() for part in parts)) == LIVE_IDS[:130]


def test_what_a_shard_holds(trips):
    scan = trips.scan()
    (eager,) = scan.shards(1, partitions=3, assign="round-robin")
    assert [len(group) for group in eager.groups] == [2, 2, 2]
    assert sorted(eager.files) == sorted(task.uri for task in scan.tasks())
    assert eager.manifests == []
    (lazy,) = scan.shards(1, planning="lazy")
    manifests = trips.inspect("manifests").to_pylist()
    assert sorted(lazy.manifests) == sorted(one["path"] for one in manifests if one["content"] == 0)
    assert (lazy.files, lazy.tasks) == ([], [])
    assert sum(len(shard.tasks) for shard in scan.shards(4, split=False)) == 6


def test_rendezvous_follows_the_names(trips):
    def files(names):
        shards = trips.scan().shards(2, assign="rendezvous", names=names)
        return {name: sorted(shard.files) for name, shard in zip(names, shards, strict=True)}

    assert files(["a", "b"]) == files(["b", "a"])


def test_statistics(trips):
    exact = shipped(trips.scan(["id"], snapshot_id=3).shards(1)[0]).statistics
    assert exact.rows == calve.Estimate(600, exact=True)
    assert exact.bytes.value == sum(task.size for task in trips.scan().tasks())
    nulls, low, high = (calve.Estimate(n, True) for n in (0, pa.scalar(0), pa.scalar(599)))
    assert exact.columns == {"id": calve.ColumnStatistics(nulls, low, high)}
    assert trips.scan().shards(1)[0].statistics.rows == calve.Estimate(600, exact=False)
    assert trips.scan().shards(1, planning="lazy")[0].statistics.bytes is None


def test_a_worker_brings_its_own_settings(gate, trips_file, tmp_path):
    (shard,) = shipped(calve.open(gate.location, **gate.options).scan().shards(1))
    assert "endpoint" not in json.dumps(json.loads(shard.to_json()))
    runtime = calve.Runtime(cache=True)
    rows = shard.to_arrow(properties=gate.options["properties"], runtime=runtime)
    assert (ids_of(rows), shard.metrics["rows"]) == (LIVE_IDS, len(LIVE_IDS))

    gate.deny = "."
    copy = shutil.copytree(trips_file.parents[1], tmp_path / "copy")
    assert ids_of(shard.to_arrow(relocate={trips_file.parents[1]: copy})) == LIVE_IDS
    with pytest.raises(calve.InvalidError, match="elsewhere"):
        shard.to_arrow(catalog="elsewhere")
