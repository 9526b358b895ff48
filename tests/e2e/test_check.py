"""calve check: the faults that it finds, and how it tells of them."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from tests.e2e.support.avro_files import local, rewriting
from tests.e2e.support.findings import Finding, check, faults_in, kinds_in, only
from tests.e2e.support.mixed_table import (
    FORMATS,
    MixedTable,
    block_starts,
    cut,
    flip,
    write_mixed,
)
from tests.e2e.support.plain_table import path_of
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import table_of
from tests.e2e.support.terminal import Terminal


@pytest.fixture
def table(tmp_path: Path) -> MixedTable:
    return write_mixed(tmp_path)[0]


def type_of(file: dict[str, Any]) -> str:
    if file["file_format"] == "PUFFIN":
        return "deletion_vector"
    return ("data", "position_deletes", "equality_deletes")[file["content"]]


def assert_no_advice(findings: list[Finding]) -> None:
    assert {one["kind"] for one in findings if one["severity"] != "fault"} == {"damaged"}


def test_a_healthy_table_says_so(calve: Calve, tmp_path: Path) -> None:
    table, live = write_mixed(tmp_path)
    share, verdict = check(calve, table)
    assert (share["severity"], share["recorded"], share["actual"]) == ("info", 500, len(live))
    assert (verdict["kind"], verdict["files"]) == ("healthy", 5)
    assert calve.text("check", table, "--format=table").splitlines() == [
        "487 of 500 stored rows live (97.4%)",
        "the table is whole and healthy; checked 5 data files and 8 delete files of snapshot 4, "
        "from 4 manifests",
    ]


def test_a_table_with_no_snapshot_is_healthy(calve: Calve, catalog: Any) -> None:
    made = catalog.create_table("db.t", pa.schema({"n": pa.int64()}))
    assert kinds_in(check(calve, made.metadata_location)) == ["healthy"]


@pytest.mark.parametrize("kind", ["missing", "truncated", "unreadable"])
@pytest.mark.parametrize("options", [[], ["--threads=1", "--open-ahead=0", "--planning=eager"]])
def test_every_broken_file_is_listed(
    calve: Calve, table: MixedTable, kind: str, options: list[str]
) -> None:
    for path in {path_of(file) for file in table.files}:
        size = path.stat().st_size
        if kind == "missing":
            path.unlink()
        else:
            path.write_bytes(path.read_bytes()[:-5] if kind == "truncated" else b"?" * size)
    findings = check(calve, table, *options, status=1)
    assert set(faults_in(findings)) == {(kind, file["file_path"]) for file in table.files}
    by_path = {file["file_path"]: file for file in table.files}
    for one in findings[:-1]:
        file = by_path[one["file"]]
        assert one["file_type"] == type_of(file)
        assert one["partition"] == f"city={file['partition']['city']}"
        if kind == "truncated":
            size = file["file_size_in_bytes"]
            assert (one["recorded"], one["actual"]) == (size, size - 5)
    # The Puffin file is told of once, unless each of its two vectors has a fault of its own.
    assert len(findings) - 1 == len(by_path) + (kind == "unreadable")
    assert_no_advice(findings)


def test_one_missing_file_is_the_only_finding(calve: Calve, table: MixedTable) -> None:
    manifests = [manifest["manifest_path"] for manifest in table.manifests]
    for uri in [table.manifest_list, *manifests, *(file["file_path"] for file in table.files)]:
        content = local(uri).read_bytes()
        local(uri).unlink()
        findings = check(calve, table, status=1)
        assert faults_in(findings) == [("missing", uri)]
        assert_no_advice(findings)
        local(uri).write_bytes(content)


def test_thousands_of_faults_come_in_order(calve: Calve, table: MixedTable) -> None:
    lost = [table.files[3] | {"file_path": f"{table}/lost/{n}"} for n in range(2500)]
    # Their partition has no data, so no data file asks for them.
    keys = table.keys([1], city="Lima")
    lost += [keys | {"file_path": f"{table}/lost/keys {n}"} for n in range(2500)]
    table.commit(lost)
    findings = check(calve, table, "--memory-limit=8MiB", status=1)
    assert faults_in(findings) == [("missing", file["file_path"]) for file in lost]


def test_a_cut_between_avro_blocks_is_found(calve: Calve, table: MixedTable) -> None:
    files = [file["file_path"] for file in table.files if file["file_format"] == "AVRO"]
    for uri in [table.manifest_list, *(m["manifest_path"] for m in table.manifests), *files]:
        content = local(uri).read_bytes()
        starts = block_starts(uri)
        for size in {*starts[:3], starts[-1]}:
            cut(uri, size)
            findings = check(calve, table, status=1)
            assert faults_in(findings) == [("truncated", uri)]
            assert_no_advice(findings)
            local(uri).write_bytes(content)


def test_a_broken_manifest_hides_no_other_fault(calve: Calve, table: MixedTable) -> None:
    broken = [table.manifests[i]["manifest_path"] for i in (0, 2)]
    cut(broken[0], -3)
    local(broken[1]).write_bytes(b"?" * table.manifests[2]["manifest_length"])
    # One before the cut, one of a sound manifest, and deletes whose data is no longer listed.
    gone = [table.files[i]["file_path"] for i in (0, 4, 10)]
    for uri in gone:
        local(uri).unlink()
    findings = check(calve, table, status=1)
    assert Counter(faults_in(findings)) == Counter(
        [("truncated", broken[0]), ("unreadable", broken[1]), *(("missing", uri) for uri in gone)]
    )
    assert_no_advice(findings)


def test_wrong_row_counts(calve: Calve, tmp_path: Path) -> None:
    table = MixedTable(tmp_path)
    data = [table.rows(range(10), kind, city=kind) for kind in FORMATS] + [table.rows([1, 2])]
    deletes = [
        table.places(file, [1], k) for file, k in zip(data, [*FORMATS, "puffin"], strict=True)
    ]
    deletes += [table.keys([3], kind, city=kind) for kind in FORMATS]
    for files in (data, deletes):
        table.commit([file | {"record_count": file["record_count"] + 1} for file in files])
    findings = check(calve, table, status=1)
    assert {
        one["file"]: (one["kind"], one["recorded"], one["actual"]) for one in findings[:-1]
    } == {
        file["file_path"]: ("wrong_row_count", file["record_count"] + 1, file["record_count"])
        for file in data + deletes
    }
    believed = check(calve, table, "--set=read.record-counts=footer")
    assert kinds_in(believed).count("wrong_row_count") == len(data + deletes)
    assert only(believed, "live_rows")["actual"] == 25


def test_a_vector_that_fails_its_checksum(calve: Calve, table: MixedTable) -> None:
    vector = table.files[-1]
    flip(vector["file_path"], vector["content_offset"] + vector["content_size_in_bytes"] - 5)
    fault = only(check(calve, table, status=1), "unreadable")
    assert fault["file"] == vector["file_path"]
    assert "checksum" in fault["message"]


def test_bytes_lost_before_a_sound_footer(calve: Calve, table: MixedTable) -> None:
    path = path_of(table.files[3])
    path.write_bytes(path.read_bytes()[:100] + path.read_bytes()[120:])
    assert faults_in(check(calve, table, status=1)) == [("truncated", table.files[3]["file_path"])]


def test_files_that_a_scan_would_refuse(calve: Calve, tmp_path: Path) -> None:
    table = MixedTable(tmp_path)
    oslo = {"city": "Oslo"}
    sound = table.rows([1])
    no_ids = table.parquet(table_of(table.fields, [1], ["Oslo"], ["a"], ids=False), oslo)
    encrypted = table.rows([2]) | {"key_metadata": b"key"}
    foreign = table.rows([3]) | {"file_format": "LANCE"}
    no_key = table.keys([1]) | {"equality_ids": None}
    unknown_key = table.keys([1]) | {"equality_ids": [77]}
    table.commit([no_ids, encrypted, foreign, sound])
    table.commit([no_key, unknown_key])
    findings = check(calve, table, status=1)
    assert {file: kind for kind, file in faults_in(findings)} == {
        file["file_path"]: "unsupported" if file in (encrypted, foreign) else "unreadable"
        for file in (no_ids, encrypted, foreign, no_key, unknown_key)
    }
    assert_no_advice(findings)


def test_a_file_that_lies_astray_hides_no_other_fault(calve: Calve, table: MixedTable) -> None:
    table.commit([table.rows([1]) | {"file_path": "odd://lake/a.parquet"}])
    path_of(table.files[0]).unlink()
    assert faults_in(check(calve, table, status=1)) == [
        ("missing", table.files[0]["file_path"]),
        ("unreadable", "odd://lake/a.parquet"),
    ]


def test_files_listed_twice(calve: Calve, table: MixedTable) -> None:
    again = [table.files[0], table.files[5], table.files[-1]]
    table.commit(again)
    with rewriting(table.manifest_list) as listed:
        listed.records.append(listed.records[1])
    findings = check(calve, table, status=1)
    uris = [table.manifests[1]["manifest_path"], *(file["file_path"] for file in again)]
    assert Counter(faults_in(findings)) == Counter(("listed_twice", uri) for uri in uris)


def test_two_vectors_for_one_file(calve: Calve, table: MixedTable) -> None:
    table.commit([table.places(table.files[3], [1], "puffin")])
    findings = check(calve, table, status=1)
    assert faults_in(findings) == [("conflicting_deletes", table.files[3]["file_path"])]
    assert_no_advice(findings)


@pytest.mark.parametrize(
    ("key", "actual"),
    [
        ("total-data-files", 5),
        ("total-records", 500),
        ("total-delete-files", 8),
        ("total-position-deletes", 10),
        ("total-equality-deletes", 6),
    ],
)
def test_totals(calve: Calve, table: MixedTable, key: str, actual: int) -> None:
    for error, severity in ((1, "fault"), (-1, "advice")):
        table.summarise({key: actual + error})
        found = only(check(calve, table, status=int(severity == "fault")), "wrong_total")
        assert found["severity"] == severity
        assert (found["recorded"], found["actual"]) == (actual + error, actual)
        assert key in found["message"]


def test_the_snapshot_can_be_chosen(calve: Calve, table: MixedTable) -> None:
    table.metadata["refs"]["early"] = {"snapshot-id": 1, "type": "tag"}
    table.summarise({})
    path_of(table.files[3]).unlink()
    check(calve, table, "--snapshot=2", status=1)
    for choice in ("--snapshot=1", "--ref=early", "--as-of=1700000000500"):
        assert only(check(calve, table, choice), "healthy")["files"] == 3
    assert "99" in calve.fails("check", table, "--snapshot=99")
    assert "only one" in calve.fails("check", table, "--snapshot=1", "--ref=early", status=2)


def test_the_report_is_whole_in_every_format(calve: Calve, table: MixedTable) -> None:
    for file in table.files[:3]:
        path_of(file).unlink()
    expected = check(calve, table, status=1)
    nulls = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
    readers = {
        "jsonl": lambda path: [json.loads(line) for line in path.read_text().splitlines()],
        "csv": lambda path: pyarrow.csv.read_csv(path, convert_options=nulls).to_pylist(),
        "arrow": lambda path: pa.ipc.open_file(path).read_all().to_pylist(),
        "parquet": lambda path: pq.read_table(path).to_pylist(),
    }
    metrics = calve.folder / "metrics.json"
    for ending, read in readers.items():
        path = calve.folder / f"report.{ending}"
        message = calve.fails("check", table, "--output", path, "--metrics", metrics)
        assert message == f"calve: {table} has 3 faults\n"
        assert read(path) == expected
    assert json.loads(metrics.read_text())["files_finished"] == 5
    assert calve.run("check", table, "--format=null", status=1).stdout == b""
    piped = calve.run("check", table, "--batch-size=1", status=1).stdout.decode().splitlines()
    assert (piped[0].split(","), len(piped)) == (list(expected[0]), 5)


def test_a_terminal_gets_whole_lines_and_no_control_characters(
    calve: Calve, tmp_path: Path
) -> None:
    table = MixedTable(tmp_path)
    city = "\x1b[2J\x9b\n"
    lost = table.rows([1], city=city) | {"file_path": f"{tmp_path}/\x1b]0;title\x07\r.parquet"}
    sizes = [table.rows([n], city=f"{city}{n}") | {"file_size_in_bytes": 9} for n in range(13)]
    table.commit([*sizes, lost])
    terminal = Terminal(calve, "check", table, columns=40)
    lines = terminal.finish(status=1)
    assert not re.search("[\x07\x1b\x9b]", terminal.received.decode())
    assert lines[0].startswith(f"fault: missing: data {tmp_path}/\\x1b]0;title")
    assert " in city=\\x1b[2J" in lines[0]
    assert lines[2].startswith("-> Restore the file")
    assert sum(line.startswith("advice: wrong size") for line in lines) == 10
    assert any(line.startswith("... and 3 more") for line in lines)
    assert lines[-2].startswith("the table is damaged, with 1 fault;")


def test_a_path_that_is_not_utf8(calve: Calve, tmp_path: Path) -> None:
    table = MixedTable(tmp_path)
    table.avro_codec = "null"
    table.commit([table.rows([1]) | {"file_path": "/lost/@@.parquet"}])
    manifest = local(table.manifests[0]["manifest_path"])
    manifest.write_bytes(manifest.read_bytes().replace(b"/@@", b"/\xff\xfe"))
    assert faults_in(check(calve, table, status=1)) == [("missing", "/lost/\\xff\\xfe.parquet")]


def test_sql(calve: Calve, table: MixedTable) -> None:
    path_of(table.files[3]).unlink()
    expected = check(calve, table, status=1)
    for name in (table, "t"):
        query = f"from calve_check('{name}')"
        assert calve.arrow("sql", query, f"--table=t={table}").to_pylist() == expected
    earlier = f"select kind from calve_check('{table}', snapshot => 1) where severity = 'info'"
    assert calve.text("sql", earlier).split() == ["kind", "live_rows", "healthy"]
    assert "99" in calve.fails("sql", f"from calve_check('{table}', snapshot => 99)")


def test_sql_gives_the_faults_as_rows(calve: Calve, table: MixedTable) -> None:
    path_of(table.files[3]).unlink()
    query = "select kind, file from calve_check('trips') where severity = 'fault'"
    rows = calve.arrow("sql", query, f"--table=trips={table}")
    assert rows.to_pylist() == [{"kind": "missing", "file": table.files[3]["file_path"]}]
