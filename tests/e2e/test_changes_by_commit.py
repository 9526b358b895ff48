"""Each commit's changes in turn, and snapshots that are named by a time, a branch or a tag."""

from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pytest

from tests.e2e.support.changes import changes, changes_with_metrics, overwrite
from tests.e2e.support.following import FIELDS, append, expire, new_table, roll_back
from tests.e2e.support.plain_table import PlainTable, path_of
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import field
from tools.tables.crafted import FIRST_COMMIT_MS


@pytest.fixture
def table(tmp_path: Path) -> PlainTable:
    return new_table(tmp_path / "t")


def by_commit(calve: Calve, table: PlainTable, *arguments: object) -> list[tuple[object, ...]]:
    """The ordinal, the snapshot, the id and the type of each row, in their order."""
    rows = calve.arrow("changes", table, "--by-commit", "--ordered", *arguments)
    names = ["_change_ordinal", "_commit_snapshot_id", "id", "_change_type"]
    return [tuple(row.values()) for row in rows.select(names).to_pylist()]


def time_of(millis_after_first: int) -> datetime:
    return datetime.fromtimestamp((FIRST_COMMIT_MS + millis_after_first) / 1000, UTC)


def compact(table: PlainTable, *ids: int, **summary: str) -> Path:
    file = table.data(ids, ["a"] * len(ids))
    overwrite(table, file)
    table.metadata["snapshots"][-1]["summary"] = {"operation": "replace"} | summary
    table.publish()
    return path_of(file)


def test_a_row_that_came_and_went_shows_in_both_commits(calve: Calve, table: PlainTable) -> None:
    file = table.data([3], ["a"])
    table.commit([file])
    table.commit([table.positions(file, [0], vector=True)])
    assert changes(calve, table, "--from=1") == []
    assert by_commit(calve, table, "--from=1") == [(0, 2, 3, "insert"), (1, 3, 3, "delete")]
    rows = calve.arrow("changes", table, "--by-commit")
    assert rows.schema.names[2:] == [
        *("_change_type", "_change_ordinal", "_commit_snapshot_id", "_commit_timestamp")
    ]
    assert rows.schema.types[3:] == [pa.int32(), pa.int64(), pa.timestamp("us", "UTC")]
    assert rows["_commit_timestamp"].to_pylist() == [time_of(t) for t in (0, 0, 1000, 2000)]


def test_a_compaction_reads_nothing_and_has_no_ordinal(calve: Calve, table: PlainTable) -> None:
    compact(table, 2, 1).unlink()
    append(table, 3)
    assert by_commit(calve, table, "--from=1") == [(0, 3, 3, "insert")]
    assert changes(calve, table, "--from=1", "--checkpoint=c.json") == [(3, "a", "insert")]
    rows, metrics = changes_with_metrics(calve, table, "--from=1", "--to=2", "--by-commit")
    assert (rows, metrics["requests"], metrics["snapshot_id"]) == ([], 0, 2)


def test_a_compaction_is_read_where_it_may_matter(calve: Calve, table: PlainTable) -> None:
    compact(table, 2, 1)
    assert len(by_commit(calve, table, "--from=1", "--columns=id,_pos")) == 4
    compact(table, 2, 1, 7, **{"added-records": "3", "deleted-records": "2"})
    assert by_commit(calve, table, "--from=2") == [(0, 3, 7, "insert")]
    compact(table, 2, 1)
    assert by_commit(calve, table, "--from=3", "--no-prune") == [(0, 4, 7, "delete")]


def test_a_rollback_is_undone_at_once_and_then_come_the_new_commits(calve, table) -> None:
    append(table, 3)
    append(table, 4)
    roll_back(table, 1)
    append(table, 5)
    wanted = [(0, 1, 3, "delete"), (0, 1, 4, "delete"), (1, 4, 5, "insert")]
    assert by_commit(calve, table, "--from=3") == wanted
    times = calve.arrow("changes", table, "--by-commit", "--from=3")["_commit_timestamp"]
    assert times.to_pylist() == [time_of(2500), time_of(2500), time_of(3000)]
    expire(table, 2)
    assert by_commit(calve, table, "--from=3") == wanted
    expire(table, 1)
    assert sorted(by_commit(calve, table, "--from=3")) == [
        *((0, 4, 3, "delete"), (0, 4, 4, "delete"), (0, 4, 5, "insert"))
    ]


def test_expired_commits_count_to_the_next_that_is_left(calve: Calve, table: PlainTable) -> None:
    for number in 3, 4, 5:
        append(table, number)
    expire(table, 2)
    assert by_commit(calve, table, "--from=1") == [
        *((0, 3, 3, "insert"), (0, 3, 4, "insert"), (1, 4, 5, "insert"))
    ]


def test_a_column_with_the_name_of_a_commits_is_refused(calve: Calve, table: PlainTable) -> None:
    table.evolve([*FIELDS, field(3, "_Change_Ordinal", "string")])
    append(table, 3)
    assert "add the column _Change_Ordinal" in calve.fails("changes", table, "--by-commit")
    assert len(by_commit(calve, table, "--columns=id")) == 3


def test_either_end_can_be_a_time(calve: Calve, table: PlainTable) -> None:
    append(table, 3)
    append(table, 4)
    start, end = (time_of(millis).isoformat() for millis in (999, 1000))
    assert changes(calve, table, "--from", start, "--to", end) == [(3, "a", "insert")]
    local = ("--from=2023-11-14 23:13:21", "--timezone=Europe/Oslo")
    assert changes(calve, table, *local) == [(4, "a", "insert")]
    assert len(changes(calve, table, "--from=2020-01-01")) == 4
    assert "nor is that a time" in calve.fails("changes", table, "--from=2020-13-01")
    expire(table, 1)
    assert "its history starts at" in calve.fails("changes", table, "--from=2020-01-01")


def test_appends_since_a_branch_or_tag(calve: Calve, table: PlainTable) -> None:
    append(table, 3)
    append(table, 4)
    table.metadata["refs"] |= {
        "2024": {"snapshot-id": 1, "type": "tag"},
        "side": {"snapshot-id": 2, "type": "branch"},
    }
    table.publish()
    for name, count in {"2024": 2, "side": 1, "2": 1, "main": 0}.items():
        assert calve.count(table, "--since-snapshot", name) == count
    assert "no branch or tag 'x'" in calve.fails("count", table, "--since-snapshot=x")


def test_in_sql(calve: Calve, table: PlainTable) -> None:
    file = table.data([3], ["a"])
    table.commit([file])
    table.commit([table.positions(file, [0], vector=True)])
    append(table, 4)
    table.metadata["refs"]["t"] = {"snapshot-id": 3, "type": "tag"}
    table.publish()

    def ids(*calls: str) -> list[str]:
        query = " union all ".join(f"select id from {call}" for call in calls) + " order by id"
        return calve.text("sql", query, f"--table=t={table}").split()[1:]

    assert ids("calve_scan('t', since_snapshot => 't')") == ["4"]
    since = "calve_scan('t', since_snapshot => 1, {})".format
    assert ids(since("snapshot => 2"), since("skip_overwrites => true")) == ["3", "3", "4"]
    assert ids("calve_scan('t', since_snapshot => 3)", "t") == ["1", "2", "4", "4"]
    assert "is no append" in calve.fails("sql", f"from calve_scan('{table}', since_snapshot => 1)")
    assert ids("calve_changes('t', by_commit => true) where _commit_snapshot_id = 3") == ["3"]
    assert ids(f"calve_changes('t', from_snapshot => timestamptz '{time_of(2000)}')") == ["4"]
