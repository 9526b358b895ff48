"""calve_changes in SQL, and the manual's examples."""

import json
from pathlib import Path

import pytest

from tests.e2e.support.avro_files import editing_json
from tests.e2e.support.changes import overwrite
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import field


@pytest.fixture
def trips(tmp_path: Path) -> PlainTable:
    table = PlainTable(tmp_path, [field(1, "id", "long"), field(2, "fare", "double")])
    table.commit([table.data([1, 2], [9.0, 12.0])])
    overwrite(table, table.data([1, 2, 4], [9.0, 13.5, 7.5]))
    with editing_json(str(tmp_path / "metadata/v2.metadata.json")) as metadata:
        metadata["refs"]["monday"] = {"snapshot-id": 1, "type": "tag"}
    return table


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("from calve_changes('T', from_snapshot => 1) where id = 4", [[4, 7.5, "insert"]]),
        ("select count(*) from calve_changes('t', from_snapshot => 'monday')", [[3]]),
        ("from calve_changes('t', from_snapshot => 2)", []),
        (
            "from calve_changes('t', from_snapshot => 2, to_snapshot => 1, columns => ['id'])",
            [[4, "delete"]],
        ),
        (
            "select fare, op from calve_changes('t', from_snapshot => 1, key => ['id'], "
            "filter => 'id = 2', change_column => 'op')",
            [[12, "update_before"], [13.5, "update_after"]],
        ),
        (
            "select t.fare from calve_changes('t', from_snapshot => 1) c join t using (id) "
            "where _change_type = 'delete'",
            [[13.5]],
        ),
    ],
)
def test_queries(calve: Calve, trips: PlainTable, query: str, rows: list) -> None:
    lines = calve.text("sql", query, f"--table=t={trips}", "--format=jsonl").splitlines()
    assert [list(json.loads(line).values()) for line in lines] == rows


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("key => 'id'", "needs from_snapshot"),
        ("from_snapshot => NULL", "NULL"),
        ("from_snapshot => 1.5", "takes a snapshot's id"),
        ("from_snapshot => 7", "may have expired"),
        ("from_snapshot => 1, key => [NULL]", "list of names"),
    ],
)
def test_bad_arguments(calve: Calve, trips: PlainTable, arguments: str, words: str) -> None:
    assert words in calve.fails("sql", f"from calve_changes('{trips}', {arguments})")
