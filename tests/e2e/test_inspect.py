"""`calve inspect`, against PyIceberg's metadata tables where it has them, and `calve explain`."""

import datetime
import decimal
import json
import shutil
import uuid

import pyarrow as pa
import pytest
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import BucketTransform, IdentityTransform
from pyiceberg.types import DateType, ListType, LongType, NestedField, StringType

from tests.e2e.support.avro_files import local
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.schemas import field, table_of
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
        if isinstance(value, dict):
            return sorted((name, plain(inner)) for name, inner in value.items())
        return sorted(value, key=repr) if isinstance(value, list) else value

    return sorted(repr([plain(row[name]) for name in columns]) for row in rows.to_pylist())


# calve keys these by name and not by id, and shows no key.
FILE_PARTS_SPELLED_OTHERWISE = {
    *("column_sizes", "value_counts", "null_value_counts", "nan_value_counts"),
    *("lower_bounds", "upper_bounds", "key_metadata"),
}


def flat(rows):
    """With a column for each member of a file, and of each column's metrics."""
    return rows.flatten().flatten()


@pytest.mark.parametrize(
    "name",
    [
        *("snapshots", "history", "metadata_log_entries", "refs", "partitions"),
        *("manifests", "all_manifests", "files", "data_files", "all_files", "all_data_files"),
        "entries",
    ],
)
def test_agrees_with_pyiceberg(calve, table, name):
    # So that there are entries of existing and of deleted files.
    table.delete("id = 3")
    theirs = flat(getattr(table.inspect, name)())
    left_out = FILE_PARTS_SPELLED_OTHERWISE | {"partition_summaries"}
    columns = [one for one in theirs.column_names if one.removeprefix("data_file.") not in left_out]
    # Java, like calve, has metrics for a list's element, and PyIceberg for the list.
    columns = [one for one in columns if not one.startswith("readable_metrics.tags.")]
    ours = flat(calve.arrow("inspect", table.metadata_location, name))
    assert ours.num_rows > 1
    assert comparable(ours, columns) == comparable(theirs, columns)
    if name == "entries":
        assert set(ours["status"].to_pylist()) == {0, 1, 2}


def test_delete_files_agree_with_pyiceberg(calve, catalog, tmp_path):
    crafted = CraftedTable(tmp_path, SCHEMA)
    file = crafted.write_data(pa.table({"id": [1, 2, 3]}))
    crafted.commit([file, crafted.write_position_deletes([(file, [0])])])
    location = crafted.commit([crafted.write_equality_deletes(pa.table({"id": [2]}))])
    inspect = catalog.register_table("db.crafted", str(location)).inspect
    for name in ("data_files", "delete_files", "all_delete_files"):
        theirs = getattr(inspect, name)()
        columns = ["content", "file_path", "record_count", "equality_ids"]
        assert theirs.num_rows == (1 if name == "data_files" else 2)
        assert comparable(calve.arrow("inspect", location, name), columns) == comparable(
            theirs, columns
        )
    assert calve.arrow("inspect", location, "all_entries").num_rows == 3


def test_readable_bounds_have_their_columns_types(calve, catalog):
    values = {
        "price": pa.array([decimal.Decimal("-1.50")], pa.decimal128(20, 2)),
        "at": pa.array([datetime.datetime(2024, 1, 2, 3, tzinfo=datetime.UTC)]),
        "share": pa.array([0.5], pa.float32()),
        "key": pa.array([uuid.UUID(int=7).bytes], pa.uuid()),
        "place": pa.array([{"city": "Oslo"}]),
    }
    made = catalog.create_table("db.typed", pa.table(values).schema)
    made.append(pa.table(values))
    metrics = calve.arrow("inspect", made.metadata_location, "files")["readable_metrics"].chunk(0)
    assert [one.name for one in metrics.type] == ["at", "key", "place.city", "price", "share"]
    # PyIceberg records only counts for a nested field.
    assert metrics.field("place.city").field("value_count").to_pylist() == [1]
    del values["place"]
    for name, value in values.items():
        assert metrics.field(name).field("lower_bound") == value, name


def test_a_bound_that_is_no_value_of_its_type_is_null(calve, tmp_path):
    table = PlainTable(tmp_path, [field(1, "s", "string"), field(2, "t", "time")])
    file = table.parquet(table_of(table.fields, ["a"], [datetime.time(1)]))
    bounds = {1: b"\xc3", 2: (10**12).to_bytes(8, "little")}
    table.commit([file | {"lower_bounds": bounds}])
    (row,) = calve.arrow("inspect", table, "files").to_pylist()
    assert [one["lower_bound"] for one in row["readable_metrics"].values()] == [None, None]


def test_summary(calve, table):
    with table.update_spec() as spec:
        spec.add_field("id", BucketTransform(4))
    with table.update_sort_order() as order:
        order.desc("day", IdentityTransform()).asc("id", BucketTransform(2))
    rows = calve.arrow("inspect", table.metadata_location, "summary").to_pydict()
    expected = {
        "format_version": "2",
        "uuid": str(table.metadata.table_uuid),
        "metadata_file": table.metadata_location,
        "partition_spec": "day, bucket[4](id)",
        "partition_spec.0": "day",
        "sort_order": "day desc nulls last, bucket[2](id) asc nulls last",
        "sort_order.0": None,
        "snapshot_id": str(table.current_snapshot().snapshot_id),
        "total_records": "5",
    }
    summary = dict(zip(rows["key"], rows["value"], strict=True))
    assert {key: summary[key] for key in expected} == expected


def test_columns_filter_and_limit(calve, table):
    def inspect(*arguments):
        return calve.arrow("inspect", table.metadata_location, *arguments).to_pylist()

    wanted = "readable_metrics.id.upper_bound >= 2 and partition.day is not null"
    assert inspect("files", "--columns=record_count,partition.day", "--filter", wanted) == [
        {"record_count": count, "partition": {"day": day}}
        for count, day in ((1, FRIDAY), (2, MONDAY), (1, TUESDAY))
    ]
    assert inspect("entries", "--columns=data_file.record_count", "--limit=1") == [
        {"data_file": {"record_count": 1}}
    ]
    assert inspect("manifests", "--columns=partition_summaries.element.contains_null") == [
        {"partition_summaries": [{"contains_null": value}]} for value in (True, False)
    ]
    assert dict(inspect("files", "--columns=value_counts")[0]["value_counts"])["id"] == 1
    # The first manifest has no match, and the limit counts what the filter leaves.
    assert len(inspect("files", "--filter=partition.day < '2024-01-03'", "--limit=1")) == 1
    assert inspect("snapshots", "--limit=0") == []
    message = calve.fails("inspect", table.metadata_location, "files", "--filter=record_cuont > 1")
    assert "did you mean record_count?" in message


def test_sql_has_the_same_tables(calve, table):
    query = """select max(readable_metrics.id.upper_bound) from t.entries;
               select value from calve_inspect('t', 'summary') where key = 'format_version'"""
    printed = calve.text("sql", query, "--table", f"t={table.metadata_location}")
    assert printed.splitlines()[1::2] == ["5", "2"]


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
    for name in ("snapshots", "history", "refs", "manifests", "files", "partitions", "all_entries"):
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


def test_explain_as_json(calve, table, with_deletes):
    arguments = ("explain", table.metadata_location, "--format=json", "--limit=9")
    shown = json.loads(calve.text(*arguments, "--filter=day < '2024-01-03' and id <= 1"))
    assert shown["snapshot_id"] == table.current_snapshot().snapshot_id
    assert (shown["columns"], shown["limit"]) == (["id", "day", "tags"], 9)
    assert (shown["metrics"]["manifests_read"], shown["metrics"]["files_planned"]) == (1, 1)
    counts = ("manifests_pruned", "files_pruned_by_partition", "files_pruned_by_bounds", "reasons")
    assert [[one[name] for name in counts] for one in shown["conditions"]] == [
        [1, 0, 0, []],
        [0, 0, 1, []],
    ]
    assert json.loads(calve.text(*arguments, "--analyze"))["metrics"]["rows"] == 5
    left = json.loads(calve.text("explain", with_deletes, "--format=json"))["left_to_do"]
    assert (left["files_with_deletes"], left["deletion_vectors"]) == (2, 1)


@pytest.fixture
def unprunable(catalog):
    """Two files that are alike."""
    rows = pa.table({"n": [0, 9], "bare": [1, 1]})
    properties = {"write.metadata.metrics.column.bare": "none"}
    made = catalog.create_table("db.unprunable", rows.schema, properties=properties)
    made.append(rows)
    made.append(rows)
    return made


@pytest.mark.parametrize(
    ("condition", "kinds", "words"),
    [
        ("n = 5", ["not_partitioned", "bounds_overlap"], "not partitioned by n"),
        ("bare = 5", ["not_partitioned", "no_bounds"], "in 2 of 2 files, no bounds"),
        ("n != 5", ["not_partitioned", "operator_undecidable"], "cannot decide"),
        ("bare is null", ["not_partitioned", "no_counts"], "recorded for bare"),
        ("n < 10", ["all_rows_match"], "every row matches"),
        ("n > 10 or bare = 5", ["not_partitioned", "no_bounds"], "recorded for bare"),
        ("_pos = 99", ["not_partitioned", "bounds_unusable"], "metadata column"),
    ],
)
def test_explain_says_why_a_condition_prunes_nothing(calve, unprunable, condition, kinds, words):
    arguments = ("explain", unprunable.metadata_location, "--filter", condition)
    shown = json.loads(calve.text(*arguments, "--format=json"))
    assert shown["metrics"]["files_planned"] == 2
    (weighed,) = shown["conditions"]
    assert [reason["kind"] for reason in weighed["reasons"]] == kinds
    assert words in calve.text(*arguments)


def test_explain_says_why_partitions_prune_nothing(calve, tmp_path):
    spec = PartitionSpec(PartitionField(1, 1000, BucketTransform(1), "id_bucket"))
    crafted = CraftedTable(tmp_path, SCHEMA, spec)
    location = crafted.commit([crafted.write_data(pa.table({"id": [1, 9]}), {"id_bucket": 0})])

    def first_reasons(condition, *more):
        shown = calve.text("explain", location, "--format=json", "--filter", condition, *more)
        return [one["reasons"][0]["kind"] for one in json.loads(shown)["conditions"]]

    assert first_reasons("id > 2 and id = 5") == ["transform_undecidable", "partitions_match"]
    assert first_reasons("id = 99", "--no-prune") == ["pruning_off"]
    assert first_reasons("id = 5", "--since-snapshot=1") == ["no_files"]


def test_explain_counts_deletes_by_kind(calve, with_deletes):
    shown = explain(calve, with_deletes)
    kinds = ("position delete files", "deletion vectors", "equality delete files")
    assert [shown[kind] for kind in kinds] == ["1", "1", "1"]

    shown = explain(calve, with_deletes, "--analyze")
    assert shown["rows"].endswith("-> 3 returned")
    assert shown["files loaded"].startswith("3 (")
    kinds = ("by position", "by vector", "by equality")
    assert [shown[kind] for kind in kinds] == ["1 rows", "2 rows", "3 rows"]
    assert shown["loading deletes"].endswith(" s")
