"""Counts in manifests, manifest lists and summaries that are not those of the files."""

import json
from pathlib import Path

import pytest

from tests.e2e.support.avro_files import rewriting
from tests.e2e.support.findings import check, faults_in, only
from tests.e2e.support.mixed_table import FORMATS, MixedTable, block_starts, cut
from tests.e2e.support.plain_table import path_of
from tests.e2e.support.program import Calve


def counts(calve: Calve, table: MixedTable) -> set[int]:
    """By every way that may take a manifest's word."""
    query = "select count(*) as n from t"
    found = {
        calve.count(table),
        calve.arrow("sql", query, f"--table=t={table}")["n"][0].as_py(),
    }
    rows = json.loads(calve.shard(table))["statistics"].get("rows", {})
    if rows.get("exact"):
        found.add(rows["value"])
    return found


def ids(calve: Calve, table: MixedTable, *options: object) -> list[int]:
    return sorted(calve.scan(table, *options)["id"].to_pylist())


def three_files(table: MixedTable, kind: str = "parquet") -> list[dict]:
    return [table.rows(range(first, first + 4), kind) for first in (0, 4, 8)]


@pytest.mark.parametrize("recorded", [-1, 0])
@pytest.mark.parametrize("kind", FORMATS)
def test_a_count_that_was_never_taken(calve: Calve, tmp_path: Path, kind: str, recorded: int):
    table = MixedTable(tmp_path)
    table.commit([file | {"record_count": recorded} for file in three_files(table, kind)])
    assert ids(calve, table) == list(range(12))
    assert ids(calve, table, "--filter", "id > 9") == [10, 11]
    assert counts(calve, table) == {12}
    assert calve.count(table, "--limit=7") == 7
    findings = check(calve, table, status=int(recorded == 0))
    told = [
        (one["recorded"], one["actual"]) for one in findings if one["kind"] == "wrong_row_count"
    ]
    assert told == [(recorded, 4)] * 3


@pytest.mark.parametrize("witness", ["summary", "added rows", "list", "value counts"])
def test_every_file_has_the_count_of_its_commit(calve: Calve, tmp_path: Path, witness: str):
    table = MixedTable(tmp_path)
    more = {"value_counts": {1: 4}} if witness == "value counts" else {}
    table.commit([file | {"record_count": 12} | more for file in three_files(table)])
    if witness in ("added rows", "list"):
        del table.metadata["snapshots"][-1]["summary"]["total-records"]
    stated = {"summary": {"total-records": 12}, "added rows": {"added-records": 12}}
    table.summarise(stated.get(witness, {}))
    if witness == "list":
        with rewriting(table.manifest_list) as listed:
            listed.records[0]["added_rows_count"] = 12
        found = only(check(calve, table, status=1), "wrong_total")
        assert (found["file_type"], found["recorded"], found["actual"]) == ("manifest", 12, 36)
    assert ids(calve, table) == list(range(12))
    assert counts(calve, table) == {12}
    for limit, expected in ((10, 10), (20, 12)):
        assert calve.scan(table, f"--limit={limit}").num_rows == expected
        assert calve.count(table, f"--limit={limit}") == expected


@pytest.mark.parametrize("kind", FORMATS)
def test_one_open_file_discredits_the_counts_of_all(calve: Calve, tmp_path: Path, kind: str):
    table = MixedTable(tmp_path)
    files = [file | {"record_count": 12} for file in three_files(table, kind)]
    table.commit(files)
    table.commit([table.places(files[-1], [0])])
    assert counts(calve, table) == {11}


def test_a_file_is_recorded_with_its_live_rows(calve: Calve, tmp_path: Path):
    table = MixedTable(tmp_path)
    file = table.rows(range(5)) | {"record_count": 3}
    table.commit([file, table.places(file, [0, 4], "puffin")])
    assert ids(calve, table) == [1, 2, 3]
    assert counts(calve, table) == {3}


def test_counts_that_agree_open_no_file(calve: Calve, tmp_path: Path):
    table = MixedTable(tmp_path)
    table.commit([file | {"value_counts": {1: 4}} for file in three_files(table)])
    for file in table.files:
        path_of(file).unlink()
    assert counts(calve, table) == {12}


@pytest.mark.parametrize("recorded", [-1, 0, 1, 100])
def test_a_cut_avro_file_stays_an_error(calve: Calve, tmp_path: Path, recorded: int):
    table = MixedTable(tmp_path)
    file = table.rows(range(20), "avro") | {"record_count": recorded}
    table.commit([file])
    cut(file["file_path"], block_starts(file["file_path"])[-1])
    assert "truncated" in calve.fails("scan", table)
    assert faults_in(check(calve, table, status=1)) == [("truncated", file["file_path"])]


def with_deletes_as_data(folder: Path) -> MixedTable:
    """As DuckDB 1.5.3 leaves a table after a DELETE."""
    table = MixedTable(folder)
    files = three_files(table)
    for file in files:
        table.commit([file])
    table.commit([table.places(files[0], [0, 1])])
    table.metadata["snapshots"][-1]["summary"] = {"operation": "delete"}
    table.summarise({"total-data-files": 4, "total-records": 14})
    return table


def test_totals_that_count_deletes_as_data(calve: Calve, tmp_path: Path):
    table = with_deletes_as_data(tmp_path)
    assert ids(calve, table) == list(range(2, 12))
    assert counts(calve, table) == {10}
    totals = [one for one in check(calve, table) if one["kind"] == "wrong_total"]
    assert [(one["recorded"], one["actual"]) for one in totals] == [(4, 3), (14, 12)]

    with rewriting(table.manifest_list) as listed:
        del listed.records[1]
    assert "truncated" in calve.fails("scan", table)


@pytest.mark.parametrize("expired", [False, True])
def test_such_totals_outlast_their_deletes(calve: Calve, tmp_path: Path, expired: bool):
    table = with_deletes_as_data(tmp_path)
    # A compaction drops the first file with its deletes, and an append follows.
    table.manifests = table.manifests[1:3]
    for first, totals in ((2, (4, 12)), (12, (5, 14))):
        table.commit([table.rows([first, first + 1])])
        table.metadata["snapshots"][-1]["summary"] = {"operation": "append"}
        table.summarise({"total-data-files": totals[0], "total-records": totals[1]})
        assert ids(calve, table) == list(range(2, first + 2 if first > 2 else 12))
    if expired:
        del table.metadata["snapshots"][:-1]
        table.summarise({})
        assert counts(calve, table) == {12}
    else:
        with rewriting(table.manifest_list) as listed:
            listed.records.pop()
        assert "truncated" in calve.fails("scan", table)
