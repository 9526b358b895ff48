"""Choosing a snapshot, or the appends between two."""

import pyarrow as pa
import pytest
from pyiceberg.types import StringType

from tests.e2e.support.avro_files import editing_json

SCHEMA = pa.schema([("id", pa.int64())])
START_MS = 1_700_000_000_000  # 2023-11-14T22:13:20Z


def append(table, *values, **options):
    table.append(pa.table({"id": values}, SCHEMA), **options)
    return table.snapshots()[-1].snapshot_id


def ids(calve, table, *options):
    return sorted(calve.scan(table.metadata_location, *options)["id"].to_pylist())


def refusal(calve, table, *options):
    return calve.fails("scan", table.metadata_location, *options)


@pytest.fixture(params=["1", "2"])
def table(request, catalog):
    return catalog.create_table("db.t", SCHEMA, properties={"format-version": request.param})


def test_a_table_never_written_to(calve, table):
    for options in ((), ("--ref", "main")):
        rows = calve.scan(table.metadata_location, *options)
        assert (rows.num_rows, rows.column_names) == (0, ["id"])
    assert "no snapshot at or before" in refusal(calve, table, "--as-of", "2100-01-01")
    assert "no current snapshot" in refusal(calve, table, "--since-snapshot", 1)


def test_as_of_follows_the_log_through_a_rollback(calve, table):
    first = append(table, 1)
    append(table, 2)
    table.manage_snapshots().rollback_to_snapshot(first).commit()
    with editing_json(table.metadata_location) as metadata:
        assert len(metadata["snapshot-log"]) == 3
        for step, entry in enumerate(metadata["snapshot-log"]):
            entry["timestamp-ms"] = START_MS + 1000 * step
    for offset, wanted in ((0, [1]), (999, [1]), (1000, [1, 2]), (1999, [1, 2]), (2000, [1])):
        assert ids(calve, table, "--as-of", START_MS + offset) == wanted
    assert ids(calve, table, "--as-of", "2023-11-14T22:13:21Z") == [1, 2]
    assert ids(calve, table, "--as-of", "2023-11-14 23:13:21", "--timezone", "+01:00") == [1, 2]
    assert "starts at 2023-11-14T22:13:20" in refusal(calve, table, "--as-of", START_MS - 1)


def test_only_a_branch_reads_by_the_current_schema(calve, table):
    first = append(table, 1)
    table.manage_snapshots().create_tag(first, "tag").create_branch(first, "side").commit()
    with table.update_schema() as update:
        update.add_column("note", StringType())

    def columns(*options):
        return calve.scan(table.metadata_location, *options).column_names

    assert columns() == columns("--ref", "main") == columns("--ref", "side") == ["id", "note"]
    for options in (("--snapshot", first), ("--ref", "tag"), ("--as-of", "2100-01-01")):
        assert columns(*options) == ["id"]


def test_a_branch_has_rows_of_its_own(calve, table):
    first = append(table, 1)
    table.manage_snapshots().create_branch(first, "side").commit()
    side = append(table, 2, branch="side")
    append(table, 3)
    assert ids(calve, table) == [1, 3]
    assert ids(calve, table, "--ref", "side") == [1, 2]
    assert ids(calve, table, "--ref", "side", "--since-snapshot", first) == [2]
    assert "not an ancestor" in refusal(calve, table, "--since-snapshot", side)


def test_what_does_not_exist_is_named(calve, table):
    append(table, 1)
    assert "no snapshot 42" in refusal(calve, table, "--snapshot", 42)
    assert "no snapshot 42" in refusal(calve, table, "--since-snapshot", 42)
    assert "no branch or tag 'mian'; it has main" in refusal(calve, table, "--ref", "mian")


@pytest.mark.parametrize("merge", ["false", "true"])
def test_since_excludes_its_start_and_includes_its_end(calve, table, merge):
    merging = {"commit.manifest-merge.enabled": merge, "commit.manifest.min-count-to-merge": "1"}
    table.transaction().set_properties(merging).commit_transaction()
    snapshots = [append(table, value) for value in (1, 2, 3, 4)]
    assert len(table.current_snapshot().manifests(table.io)) == (1 if merge == "true" else 4)
    assert ids(calve, table, "--since-snapshot", snapshots[0]) == [2, 3, 4]
    assert ids(calve, table, "--since-snapshot", snapshots[0], "--snapshot", snapshots[2]) == [2, 3]
    assert ids(calve, table, "--since-snapshot", snapshots[0], "--filter", "id > 3") == [4]
    assert ids(calve, table, "--since-snapshot", snapshots[3]) == []
    assert calve.count(table.metadata_location, "--since-snapshot", snapshots[1]) == 2


def test_since_ignores_a_compaction_and_refuses_an_overwrite(calve, table):
    first = append(table, 1)
    append(table, 2, 3)
    table.delete("id = 3")
    rewrite = table.current_snapshot().snapshot_id
    append(table, 4)
    message = refusal(calve, table, "--since-snapshot", first)
    assert f"snapshot {rewrite} " in message
    assert "--skip-overwrites" in message
    assert ids(calve, table, "--since-snapshot", first, "--skip-overwrites") == [2, 3, 4]

    # PyIceberg cannot compact, but its overwrite also swaps one file for another.
    with editing_json(table.metadata_location) as metadata:
        metadata["snapshots"][2]["summary"]["operation"] = "replace"
    assert ids(calve, table, "--since-snapshot", first) == [2, 3, 4]


def test_since_may_start_at_an_expired_snapshot_but_not_cross_one(calve, table):
    snapshots = [append(table, value) for value in (1, 2, 3)]
    with editing_json(table.metadata_location) as metadata:
        del metadata["snapshots"][1]
    assert ids(calve, table, "--since-snapshot", snapshots[1]) == [3]
    assert f"{snapshots[1]} has expired" in refusal(calve, table, "--since-snapshot", snapshots[0])


def test_a_cycle_of_parents_is_an_error(calve, table):
    append(table, 1)
    second = append(table, 2)
    with editing_json(table.metadata_location) as metadata:
        metadata["snapshots"][0]["parent-snapshot-id"] = second
    assert "no snapshot 42" in refusal(calve, table, "--since-snapshot", 42)
    history = calve.arrow("inspect", table.metadata_location, "history")
    assert history["is_current_ancestor"].to_pylist() == [True, True]
