"""Metadata files whose snapshots and schemas are many, and are built only when asked for."""

import copy
import gzip
import json
from pathlib import Path
from typing import Any

import pytest

from tests.e2e.support.program import Calve
from tests.e2e.support.rest import TABLE, config, newest_metadata, run_server
from tests.e2e.support.trips import LIVE_IDS, write_trips

OLD = 3000
# What could pass for the end of a string, an item or a list.
TRICKY = 'a\\",]},{"\\'


@pytest.fixture(scope="module")
def metadata(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Any]:
    """Before the table's own four commits come copies of its first, each with a schema."""
    table = json.loads(newest_metadata(write_trips(tmp_path_factory.mktemp("t"))).read_text())
    first, schema = table["snapshots"][0], table["schemas"][0]
    moments = [{"snapshot-id": 100 + i, "timestamp-ms": 1000 * i} for i in range(OLD)]
    table["snapshot-log"][:0] = moments
    table["snapshots"][:0] = [
        first | moment | {"schema-id": i + 1, "summary": {"operation": "append", TRICKY: str(i)}}
        for i, moment in enumerate(moments)
    ]
    extra = {"id": 9, "type": "int", "required": False}
    table["schemas"][:0] = [
        schema | {"schema-id": i + 1, "fields": [*schema["fields"], extra | {"name": f"was_{i}"}]}
        for i in range(OLD)
    ]
    return table


def write(folder: Path, text: str) -> Path:
    path = folder / "v1.metadata.json"
    path.write_text(text)
    return path


def test_every_snapshot_and_schema_is_at_hand(calve: Calve, metadata, tmp_path):
    path = write(tmp_path, json.dumps(metadata, indent=1))
    assert calve.count(path) == len(LIVE_IDS)
    for i in (0, 1234, OLD - 1):
        for choice in (f"--snapshot={100 + i}", f"--as-of={1000 * i + 1}"):
            rows = calve.scan(path, choice)
            assert (rows.num_rows, rows.column_names[-1]) == (200, f"was_{i}")
    listed = calve.arrow("inspect", path, "snapshots").to_pylist()
    assert [row["snapshot_id"] for row in listed] == [*range(100, 100 + OLD), 1, 2, 3, 4]
    assert [dict(row["summary"])[TRICKY] for row in listed[:OLD]] == [str(i) for i in range(OLD)]
    assert calve.arrow("inspect", path, "history").num_rows == OLD + 4
    assert calve.arrow("changes", path, "--from=1334", "--to=2").num_rows == 200


def test_other_spellings_read_the_same(calve: Calve, metadata, tmp_path):
    text = json.dumps(metadata)
    for other in (
        "\ufeff" + text,
        text.replace('"snapshots"', '"\\u0073napshots"').replace('"schemas":', '"schemas"\n :\t'),
        '{"snapshots": [1], ' + text[1:],
    ):
        assert calve.count(write(tmp_path, other), "--snapshot=2000") == 200
    (tmp_path / "v1.metadata.json").write_bytes(gzip.compress(text.encode()))
    assert calve.count(tmp_path / "v1.metadata.json", "--snapshot=2000") == 200


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"snapshot-id": 2100, "timestamp-ms": 2000000, "seq', '"snapshot-id": 2100, "seq',
         "$.snapshots[2000].timestamp-ms: required, but missing"),
        ('"was_7"', "7", "$.schemas[7].fields[3].name: expected a string"),
        ('"was_7"', "was_7", "$.schemas[7]: not valid JSON: it is cut short, or a word"),
        ('"snapshot-log": [', '"snapshot-log": [,', "$.snapshot-log[0]: not valid JSON"),
        ('"snapshot-log": [', '"snapshot-log": [[', "not valid JSON"),
        ('"snapshot-log": [', '"statistics": [{"a" 1}], "snapshot-log": [', "$.statistics[0]: not"),
        ('"snapshot-log": [', '"snapshot-log": 1, "other": [', "$.snapshot-log: expected an array"),
        ('"branch"}}}', '"bran', "not valid JSON: a string has no closing quote"),
    ],
)  # fmt: skip
def test_damage_is_found_at_once_and_named(calve: Calve, metadata, tmp_path, old, new, words):
    text = json.dumps(metadata)
    assert old in text
    path = write(tmp_path, text.replace(old, new))
    assert f"{path}: {words}" in calve.fails("count", path)


def test_a_catalogs_reply_is_read_the_same(calve: Calve, metadata):
    damaged = copy.deepcopy(metadata)
    del damaged["snapshots"][5]["manifest-list"]
    with run_server() as server:
        server.routes = {"/v1/config": config(), TABLE: {"metadata": metadata}}
        assert calve.count("db.trips", server.option, "--snapshot=2000") == 200
        server.routes[TABLE] = {"metadata": damaged, "metadata-location": "elsewhere"}
        assert "$.metadata.snapshots[5]: has neither" in calve.fails(
            "count", "db.trips", server.option
        )


def test_what_no_scan_needs_does_not_refuse_a_table(calve: Calve, metadata, tmp_path):
    odd = metadata | {"metadata-log": [{"metadata-file": 1}], "sort-orders": [{}]}
    assert calve.count(write(tmp_path, json.dumps(odd))) == len(LIVE_IDS)
