"""`calve inspect`, against PyIceberg's metadata tables where it has them, and `calve explain`."""

import datetime
import shutil

import pyarrow as pa
import pytest
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import DateType, ListType, LongType, NestedField, StringType

from tests.e2e.support.avro_files import local
from tools.tables.crafted import CraftedTable

SCHEMA = Schema(
    NestedField(1, "id", LongType(), required=True, doc="the key"),
    NestedField(2, "day", DateType()),
    NestedField(3, "tags", ListType(4, StringType(), element_required=False)),
)
BY_DAY = PartitionSpec(PartitionField(2, 1000, IdentityTransform(), "day"))
MONDAY, TUESDAY, FRIDAY = (datetime.date(2024, 1, day) for day in (1, 2, 5))


@pytest.fixture
def table(catalog):
    table = catalog.create_table("db.t", SCHEMA, partition_spec=BY_DAY, properties={"owner": "me"})
    for ids, days in (([1, 2, 3], [MONDAY, MONDAY, TUESDAY]), ([4, 5], [FRIDAY, None])):
        rows = {"id": ids, "day": days, "tags": [None] * len(ids)}
        table.append(pa.table(rows, table.schema().as_arrow()))
    first = table.snapshots()[0].snapshot_id
    table.manage_snapshots().create_tag(first, "first", max_ref_age_ms=10**12).commit()
    return table


@pytest.fixture
def with_deletes(tmp_path):
    crafted = CraftedTable(tmp_path, SCHEMA, version=3)
    files = [crafted.write_data(pa.table({"id": ids})) for ids in ([1, 2, 3], [4, 5, 6, 7, 8, 9])]
    crafted.commit(files)
    return crafted.commit(
        [
            crafted.write_position_deletes([(files[0], [0])]),
            *crafted.write_deletion_vectors([(files[1], [0, 1])]),
            crafted.write_equality_deletes(pa.table({"id": [7, 8, 9]})),
        ]
    )


def comparable(rows, columns):
    def plain(value):
        if isinstance(value, datetime.datetime):
            return value.replace(tzinfo=None)
        return sorted(value, key=repr) if isinstance(value, list) else value

    return sorted(repr([plain(row[name]) for name in columns]) for row in rows.to_pylist())


METRIC_MAPS = {"column_sizes", "value_counts", "null_value_counts", "nan_value_counts"}


@pytest.mark.parametrize(
    ("name", "spelled_otherwise"),
    [
        ("snapshots", set()),
        ("history", set()),
        ("refs", set()),
        ("manifests", {"partition_summaries"}),
        ("partitions", set()),
        (
            "files",
            METRIC_MAPS | {"lower_bounds", "upper_bounds", "readable_metrics", "key_metadata"},
        ),
    ],
)
def test_agrees_with_pyiceberg(calve, table, name, spelled_otherwise):
    theirs = getattr(table.inspect, name)()
    columns = [column for column in theirs.column_names if column not in spelled_otherwise]
    ours = calve.arrow("inspect", table.metadata_location, name)
    assert ours.num_rows > 1
    assert comparable(ours, columns) == comparable(theirs, columns)


def test_schema_and_properties(calve, table):
    fields = calve.arrow("inspect", table.metadata_location, "schema")
    shown = fields.select(["field_id", "name", "type", "required", "partitioned_by", "doc"])
    assert [tuple(row.values()) for row in shown.to_pylist()] == [
        (1, "id", "long", True, None, "the key"),
        (2, "day", "date", False, "identity", None),
        (3, "tags", "list", False, None, None),
        (4, "tags.element", "string", False, None, None),
    ]
    properties = calve.arrow("inspect", table.metadata_location, "properties")
    assert {"key": "owner", "value": "me"} in properties.to_pylist()


def test_bounds_are_readable(calve, table):
    files = calve.arrow("inspect", table.metadata_location, "files").to_pylist()
    monday = next(file for file in files if file["partition"] == {"day": MONDAY})
    assert dict(monday["lower_bounds"]) == {"id": "1", "day": "2024-01-01"}
    assert dict(monday["upper_bounds"])["id"] == "2"
    assert dict(monday["value_counts"])["id"] == 2
    listed = calve.arrow("inspect", table.metadata_location, "manifests")
    summaries = [tuple(row[0].values()) for row in listed["partition_summaries"].to_pylist()]
    assert summaries == [
        (True, False, "2024-01-05", "2024-01-05"),
        (False, False, "2024-01-01", "2024-01-02"),
    ]


def test_a_snapshot_may_be_chosen(calve, table):
    first = table.snapshots()[0].snapshot_id
    for options in (("--snapshot", first), ("--ref", "first")):
        assert calve.arrow("inspect", table.metadata_location, "files", *options).num_rows == 2


def test_the_tables_of_an_empty_table_have_columns(calve, catalog):
    empty = catalog.create_table("db.empty", SCHEMA)
    for name in ("snapshots", "history", "refs", "manifests", "files", "partitions"):
        rows = calve.arrow("inspect", empty.metadata_location, name)
        assert rows.num_rows == 0
        assert rows.num_columns > 3
        assert "partition" not in rows.column_names


def test_delete_files_are_listed_and_counted(calve, with_deletes):
    files = calve.arrow("inspect", with_deletes, "files")
    assert files["content"].to_pylist() == [0, 0, 1, 1, 2]
    assert files["first_row_id"].to_pylist() == [0, 3, None, None, None]
    assert files["referenced_data_file"][3] == files["file_path"][1]
    assert files["equality_ids"][4].as_py() == [1]
    (total,) = calve.arrow("inspect", with_deletes, "partitions").to_pylist()
    counts = [count for name, count in total.items() if name.endswith("_count")]
    assert counts == [9, 2, 3, 2, 3, 1]


def explain(calve, *arguments):
    lines = calve.text("explain", *arguments).splitlines()
    return {line[:24].strip(): line[24:] for line in lines if line.startswith("  ")}


def test_explain_shows_the_funnel_and_opens_no_data_file(calve, table):
    shutil.rmtree(local(table.location()) / "data")
    condition = "day < '2024-01-03' and id <= 1"
    shown = explain(calve, table.metadata_location, "--columns", "day,id", "--filter", condition)
    assert shown["snapshot"].startswith(f"{table.current_snapshot().snapshot_id} (append, ")
    assert shown["columns"] == "day, id"
    assert "2024-01-03" in shown["filter"]
    assert shown["manifests"] == "2 listed -> 1 read"
    assert shown["files"] == "2 considered -> 1 planned"
    assert shown["row groups"] == "1 planned"
    assert shown["rows"] == "3 considered -> 2 planned"
    assert shown["files to filter"] == "1"
    assert ".parquet" in calve.fails("explain", table.metadata_location, "--analyze")


def test_explain_counts_deletes_by_kind(calve, with_deletes):
    shown = explain(calve, with_deletes)
    kinds = ("position delete files", "deletion vectors", "equality delete files")
    assert [shown[kind] for kind in kinds] == ["1", "1", "1"]

    shown = explain(calve, with_deletes, "--analyze")
    assert shown["rows"].endswith("-> 3 returned")
    assert shown["files loaded"] == "3"
    kinds = ("by position", "by vector", "by equality")
    assert [shown[kind] for kind in kinds] == ["1 rows", "2 rows", "3 rows"]
    assert shown["loading deletes"].endswith(" s")
