"""calve check: its advice on tables that are whole."""

import json
import random
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import DayTransform, HourTransform, MonthTransform, YearTransform
from pyiceberg.types import NestedField, TimestampType

from tests.e2e.support.avro_files import AvroFile, rewriting
from tests.e2e.support.findings import Finding, check, kinds_in, only
from tests.e2e.support.mixed_table import FORMATS, MixedTable, write_mixed
from tests.e2e.support.plain_table import path_of
from tests.e2e.support.program import Calve
from tools.tables.crafted import CraftedTable


@pytest.fixture
def table(tmp_path: Path) -> MixedTable:
    return MixedTable(tmp_path)


def files_with(findings: list[Finding], kind: str) -> list[str]:
    return [one["file"] for one in findings if one["kind"] == kind]


def paths(*files: dict[str, Any]) -> list[str]:
    return [file["file_path"] for file in files]


@pytest.mark.parametrize("error", [-30, 1000])
def test_wrong_sizes(calve: Calve, tmp_path: Path, error: int) -> None:
    table, live = write_mixed(tmp_path)
    expected = {f["file_path"]: f["file_size_in_bytes"] for f in table.files}
    with rewriting(table.manifest_list) as listed:
        for manifest in listed.records:
            with rewriting(manifest["manifest_path"]) as entries:
                for entry in entries.records:
                    entry["data_file"]["file_size_in_bytes"] += error
            size = path_of({"file_path": manifest["manifest_path"]}).stat().st_size
            expected[manifest["manifest_path"]] = size
            manifest["manifest_length"] = size + error
    findings = check(calve, table)
    assert sorted((f["kind"], f["file"], f["recorded"], f["actual"]) for f in findings[:-2]) == [
        ("wrong_size", uri, size + error, size) for uri, size in sorted(expected.items())
    ]
    assert only(findings, "live_rows")["actual"] == len(live)


def test_small_files_only_where_compaction_helps(calve: Calve, table: MixedTable) -> None:
    counts = {"Oslo": 6, "Lima": 4, "Pisa": 5}
    table.commit([table.rows([1], city=city) for city, most in counts.items() for _ in range(most)])
    size = table.files[0]["file_size_in_bytes"]
    small = [(f["partition"], f["files"], f["bytes"]) for f in check(calve, table)[:-2]]
    assert small == [("city=Oslo", 6, 6 * size), ("city=Pisa", 5, 5 * size)]
    # Files near the target, and files that would merge into nearly as many.
    for target, partitions in ((size, []), (size * 3 // 2, []), (size * 2, ["city=Oslo"])):
        table.metadata["properties"]["write.target-file-size-bytes"] = str(target)
        table.summarise({})
        assert [one["partition"] for one in check(calve, table)[:-2]] == partitions


def test_partitions_are_named_by_the_calendar(calve: Calve, tmp_path: Path) -> None:
    transforms = {"y": YearTransform(), "m": MonthTransform(), "d": DayTransform()}
    transforms |= {"h": HourTransform()}
    schema = Schema(*(NestedField(i + 1, f"t{i}", TimestampType()) for i in range(4)))
    spec = PartitionSpec(
        *(
            PartitionField(i + 1, 1000 + i, t, name)
            for i, (name, t) in enumerate(transforms.items())
        )
    )
    table = CraftedTable(tmp_path, schema, spec)
    rows = pa.table({f"t{i}": [datetime(1969, 12, 31, 23)] for i in range(4)})
    table.commit([table.write_data(rows, dict.fromkeys(transforms, -1)) for _ in range(5)])
    partition = only(check(calve, tmp_path), "small_files")["partition"]
    assert partition == "y=1969/m=1969-12/d=1969-12-31/h=1969-12-31-23"


@pytest.mark.parametrize("kind", FORMATS)
def test_live_rows_and_wholly_deleted_files(calve: Calve, table: MixedTable, kind: str) -> None:
    by_vector, by_keys, by_both, in_part = (
        table.rows(range(100 * i, 100 * i + 100), kind) for i in range(4)
    )
    table.commit([by_vector, by_keys, by_both, in_part])
    table.commit(
        [
            table.places(by_vector, range(100), "puffin"),
            table.keys([*range(100, 200), *range(240, 300), 300, 301], kind),
            table.places(by_both, range(30), kind),
            table.places(by_both, range(20, 50), kind),
            table.places(in_part, [1, 2, 100], kind),
            table.rows([150], kind, city="Lima"),
        ]
    )
    findings = check(calve, table)
    assert kinds_in(findings) == ["wholly_deleted"] * 3 + ["live_rows", "whole"]
    assert files_with(findings, "wholly_deleted") == paths(by_vector, by_keys, by_both)
    share = only(findings, "live_rows")
    assert (share["severity"], share["recorded"], share["actual"]) == ("advice", 401, 98)
    assert calve.count(table) == 98


def test_positions_hold_in_an_avro_file_of_several_runs(calve: Calve, table: MixedTable) -> None:
    file = table.rows(range(10), "avro")
    dice = random.Random(1)
    with rewriting(file["file_path"]) as avro:
        rows = [row | {"note": dice.randbytes(500_000).hex()} for row in avro.records]
    AvroFile(avro.schema, rows, {}, "null").write(path_of(file))
    table.commit([file | {"file_size_in_bytes": path_of(file).stat().st_size}])
    table.commit([table.places(file, [0, 9]), table.keys([8, 9])])
    assert only(check(calve, table), "live_rows")["actual"] == 7


def test_deletes_that_match_nothing(calve: Calve, table: MixedTable) -> None:
    old, other = table.rows(range(100)), table.rows(range(100, 200))
    compacted_away = table.rows([1])
    replaced = table.places(other, [1])
    table.commit([old, other])
    dangling = [
        table.keys([1], city="Lima"),
        table.places(compacted_away, [0], "puffin"),
        table.write_position_deletes([(compacted_away, [0])]),
        replaced | {"referenced_data_file": other["file_path"]},
    ]
    idle = [table.keys([777]), table.keys([500]), table.places(old, [100])]
    # Each matches a row, though another deletes it too.
    useful = [table.keys([5, 777]), table.keys([5]), table.places(old, [5])]
    table.commit([*dangling, *idle, *useful, table.rows([500])])
    table.commit([table.places(other, [1, 2], "puffin"), table.keys([5, 500])])
    findings = check(calve, table)
    assert files_with(findings, "dangling_deletes") == paths(*dangling)
    assert files_with(findings, "idle_deletes") == paths(*idle)
    assert only(findings, "live_rows")["actual"] == calve.count(table) == 197


def test_keys_beyond_the_memory_limit_are_loaded_in_turn(calve: Calve, tmp_path: Path) -> None:
    table = CraftedTable(tmp_path, Schema(NestedField(1, "id", "long")))
    parts = [range(40_000 * i, 40_000 * (i + 1)) for i in range(12)]
    table.commit([table.write_data(pa.table({"id": part[::2]})) for part in parts])
    useful = [table.write_equality_deletes(pa.table({"id": part[1:]})) for part in parts]
    idle = table.write_equality_deletes(pa.table({"id": [1, 40_001]}))
    table.commit([*useful, idle])
    metrics = tmp_path / "metrics.json"
    findings = check(calve, tmp_path, "--memory-limit=16MiB", "--threads=2", "--metrics", metrics)
    assert only(findings, "live_rows")["actual"] == 12
    assert files_with(findings, "idle_deletes") == paths(idle)
    assert json.loads(metrics.read_text())["peak_memory"] < 20 << 20
    assert check(calve, tmp_path, "--memory-limit=1MiB") == findings


def test_many_manifests(calve: Calve, table: MixedTable) -> None:
    def advised(**settings: int) -> list[int]:
        table.metadata["properties"] = {f"commit.manifest.{k}": str(v) for k, v in settings.items()}
        table.summarise({})
        return [one["files"] for one in check(calve, table) if one["kind"] == "many_manifests"]

    for n in range(99):
        table.commit([table.rows([n])])
    assert advised() == []
    assert advised(**{"min-count-to-merge": 20}) == [99]
    table.commit([table.rows([99])])
    assert advised() == [100]
    assert advised(**{"target-size-bytes": table.manifests[0]["manifest_length"]}) == []
