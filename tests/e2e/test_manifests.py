"""Manifests and manifest lists as other writers leave them."""

import datetime
import io
import uuid
from decimal import Decimal

import fastavro
import pyarrow as pa
import pytest
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import DayTransform, IdentityTransform
from pyiceberg.types import (
    BinaryType,
    BooleanType,
    DateType,
    DecimalType,
    DoubleType,
    FixedType,
    FloatType,
    IntegerType,
    LongType,
    NestedField,
    StringType,
    TimestampType,
    TimeType,
    UUIDType,
)

from tests.e2e.support.avro_files import (
    CODECS,
    editing_json,
    field,
    local,
    retype,
    rewriting,
    without_ids,
)
from tools.tables.crafted import CraftedTable

SCHEMA = Schema(NestedField(1, "id", LongType()), NestedField(2, "part", StringType()))
BY_PART = PartitionSpec(PartitionField(2, 1000, IdentityTransform(), "part"))


def ids(calve, table, *options):
    return sorted(calve.scan(table, "--columns", "id", *options)["id"].to_pylist())


def manifest_list(table):
    return table.current_snapshot().manifest_list


def manifests(table):
    return [manifest.manifest_path for manifest in table.current_snapshot().manifests(table.io)]


def two_commits(catalog, version=2):
    properties = {"format-version": str(version)}
    table = catalog.create_table("db.t", SCHEMA, partition_spec=BY_PART, properties=properties)
    table.append(pa.table({"id": [1, 2], "part": ["a", "b"]}, SCHEMA.as_arrow()))
    table.append(pa.table({"id": [3, 4], "part": ["c", "d"]}, SCHEMA.as_arrow()))
    return table


@pytest.fixture
def table(catalog):
    """By PyIceberg: two manifests of two files, each with one row in a partition of its own."""
    return two_commits(catalog)


@pytest.fixture
def crafted(tmp_path):
    return CraftedTable(tmp_path / "crafted", SCHEMA, BY_PART, version=3)


def rows_in(crafted, part, *values):
    return crafted.write_data(pa.table({"id": values}), {"part": part})


def assert_reads_and_prunes(calve, table, manifests_read=1):
    assert ids(calve, table.metadata_location) == [1, 2, 3, 4]
    for condition, read in (("part = 'c'", manifests_read), ("id = 3", 2)):
        rows, metrics = calve.scan_with_metrics(table.metadata_location, "--filter", condition)
        assert rows["id"].to_pylist() == [3]
        assert (metrics["manifests_read"], metrics["files_planned"]) == (read, 1)


@pytest.mark.parametrize("codec", CODECS)
def test_every_codec(calve, table, codec):
    for uri in (*manifests(table), manifest_list(table)):
        with rewriting(uri) as file:
            file.codec = codec
    assert_reads_and_prunes(calve, table)


@pytest.mark.parametrize("keep_ids", [True, False])
def test_counts_under_their_older_names(calve, table, keep_ids):
    with rewriting(manifest_list(table)) as file:
        for kind in ("added", "existing", "deleted"):
            field(file.schema, f"{kind}_files_count")["name"] = f"{kind}_data_files_count"
            for record in file.records:
                record[f"{kind}_data_files_count"] = record.pop(f"{kind}_files_count")
        if not keep_ids:
            file.schema = without_ids(file.schema)
    listed = calve.arrow("inspect", table.metadata_location, "manifests")
    assert listed["added_data_files_count"].to_pylist() == [2, 2]


@pytest.mark.parametrize("count", [None, 0])
def test_counts_that_were_never_filled_in(calve, catalog, count):
    table = two_commits(catalog, version=1)
    with rewriting(manifest_list(table)) as file:
        for record in file.records:
            record |= {name: count for name in record if name.endswith("_count")}
    assert_reads_and_prunes(calve, table)
    assert calve.count(table.metadata_location) == 4


def test_schemas_without_field_ids(calve, table):
    for uri in (*manifests(table), manifest_list(table)):
        with rewriting(uri) as file:
            file.schema = without_ids(file.schema)
    assert_reads_and_prunes(calve, table)


@pytest.mark.parametrize(
    "header",
    [{}, {"schema": "{}", "partition-spec": "[]", "partition-spec-id": "9", "format-version": "7"}],
)
def test_the_header_is_not_depended_on(calve, table, header):
    for uri in manifests(table):
        with rewriting(uri) as file:
            file.header = header
    assert_reads_and_prunes(calve, table)


def test_required_fields_declared_optional(calve, table):
    for uri in (*manifests(table), manifest_list(table)):
        with rewriting(uri) as file:
            for one in file.schema["fields"]:
                if not isinstance(one["type"], list):
                    one["type"] = [one["type"], "null"]
    assert_reads_and_prunes(calve, table)


def test_manifests_named_inline(calve, catalog):
    table = two_commits(catalog, version=1)
    paths = manifests(table)
    with editing_json(table.metadata_location) as metadata:
        del metadata["snapshots"][-1]["manifest-list"]
        metadata["snapshots"][-1]["manifests"] = paths
    assert_reads_and_prunes(calve, table, manifests_read=2)
    first = table.snapshots()[0].snapshot_id
    assert ids(calve, table.metadata_location, "--since-snapshot", first) == [3, 4]


def test_a_v1_table_upgraded_to_v2(calve, catalog):
    table = two_commits(catalog, version=1)
    with table.transaction() as transaction:
        transaction.upgrade_table_version(2)
    assert_reads_and_prunes(calve, table)
    table.append(pa.table({"id": [5], "part": ["e"]}, SCHEMA.as_arrow()))
    files = calve.arrow("inspect", table.metadata_location, "files")
    assert sorted(files["sequence_number"].to_pylist()) == [0, 0, 0, 0, 1]


def test_entries_with_only_status_and_data_file(calve, crafted):
    crafted.commit([rows_in(crafted, "a", 1, 2)])
    upsert = crafted.write_equality_deletes(pa.table({"id": [1]}), {"part": "a"})
    metadata = crafted.commit([rows_in(crafted, "a", 1), upsert])
    for manifest in crafted.manifests:
        with rewriting(manifest["manifest_path"]) as file:
            file.schema["fields"] = [field(file.schema, name) for name in ("status", "data_file")]
    rows = calve.scan(metadata, "--columns", "id,_last_updated_sequence_number", "--ordered")
    assert [tuple(row.values()) for row in rows.to_pylist()] == [(2, 1), (1, 2)]
    assert ids(calve, metadata, "--since-snapshot", 1, "--skip-overwrites") == []


def test_deletes_go_by_an_explicit_data_sequence_number(calve, crafted):
    crafted.commit([rows_in(crafted, "a", 1)])
    crafted.commit([crafted.write_equality_deletes(pa.table({"id": [2]}), {"part": "a"})])
    metadata = crafted.commit([rows_in(crafted, "a", 2, 3)])
    assert ids(calve, metadata) == [1, 2, 3]
    # As a compaction leaves it: a new file of old rows.
    with rewriting(crafted.manifests[-1]["manifest_path"]) as file:
        file.records[0] |= {"sequence_number": 1, "file_sequence_number": 3}
    assert ids(calve, metadata) == [1, 3]


def test_deleted_entries_are_skipped(calve, crafted):
    gone, kept = rows_in(crafted, "a", 1), rows_in(crafted, "a", 2, 3, 4)
    crafted.commit([gone, kept])
    old = crafted.write_deletion_vectors([(kept, [0])])
    metadata = crafted.commit(old + crafted.write_deletion_vectors([(kept, [1])]))
    assert "two live deletion vectors" in calve.fails("scan", metadata)
    for manifest in crafted.manifests:
        with rewriting(manifest["manifest_path"]) as file:
            file.records[0]["status"] = 2
    assert ids(calve, metadata) == [2, 4]


def test_row_ids_are_inherited_past_pruned_and_explicit_entries(calve, crafted):
    crafted.commit([rows_in(crafted, "z", 0, 0)])
    explicit = rows_in(crafted, "a", 3) | {"first_row_id": 100}
    metadata = crafted.commit([rows_in(crafted, "b", 1, 2), explicit, rows_in(crafted, "a", 4)])
    rows = calve.scan(metadata, "--columns", "_row_id", "--filter", "part = 'a'", "--ordered")
    assert rows["_row_id"].to_pylist() == [100, 4]


def test_a_delete_file_is_never_read_as_data(calve, crafted):
    data = rows_in(crafted, "a", 1)
    metadata = crafted.commit([data, crafted.write_position_deletes([(data, [0])])])
    with rewriting(crafted.metadata["snapshots"][-1]["manifest-list"]) as file:
        file.records[1]["content"] = 0
    assert "in a manifest of data files" in calve.fails("scan", metadata)


def test_equality_ids_typed_as_long(calve, crafted):
    crafted.commit([rows_in(crafted, "a", 1, 2)])
    keys = crafted.write_equality_deletes(pa.table({"id": [1]}), {"part": "a"})
    metadata = crafted.commit([keys])
    with rewriting(crafted.manifests[-1]["manifest_path"]) as file:
        field(file.schema, "data_file", "equality_ids")["type"][1]["items"] = "long"
    assert ids(calve, metadata) == [2]


def test_an_equality_delete_is_not_pruned_by_a_column_outside_its_key(calve, tmp_path):
    crafted = CraftedTable(tmp_path, SCHEMA)
    crafted.commit([crafted.write_data(pa.table({"id": [1, 2], "part": ["old", "old"]}))])
    upsert = crafted.write_equality_deletes(pa.table({"id": [1], "part": ["new"]}))
    metadata = crafted.commit([upsert | {"equality_ids": [1]}])
    assert ids(calve, metadata, "--filter", "part = 'old'") == [2]
    _, metrics = calve.scan_with_metrics(metadata, "--filter", "id = 2")
    assert (metrics["rows"], metrics["delete_files_loaded"]) == (1, 0)


def test_a_delete_under_a_newer_spec_than_its_file_fails_with_any_filter(calve, tmp_path):
    crafted = CraftedTable(tmp_path, SCHEMA)
    data = crafted.write_data(pa.table({"id": [1, 2], "part": ["a", "a"]}))
    crafted.commit([data])
    crafted.spec = PartitionSpec(*BY_PART.fields, spec_id=1)
    crafted.metadata["partition-specs"].append(crafted.spec.model_dump())
    deletes = crafted.write_position_deletes([(data, [0])]) | {"partition": {"part": None}}
    metadata = crafted.commit([deletes])
    with rewriting(crafted.metadata["snapshots"][-1]["manifest-list"]) as file:
        file.records[1]["partitions"] = [{"contains_null": True}]
    for condition in ("true", "part = 'a'"):
        assert "another partition" in calve.fails("scan", metadata, "--filter", condition)


def test_an_unknown_transform_prunes_nothing_but_still_scopes_deletes(calve, tmp_path):
    schema = Schema(NestedField(1, "id", LongType()), NestedField(2, "part", IntegerType()))
    crafted = CraftedTable(tmp_path, schema, BY_PART)
    crafted.metadata["partition-specs"][0]["fields"][0]["transform"] = "zorder"
    rows = pa.table({"id": [1, 2], "part": [5, 5]})
    crafted.commit([crafted.write_data(rows, {"part": value}) for value in (10, 20)])
    keys = crafted.write_equality_deletes(pa.table({"id": [1]}), {"part": 10})
    assert ids(calve, crafted.commit([keys]), "--filter", "part = 5") == [1, 2, 2]


def test_a_day_as_a_plain_int_and_as_a_date(calve, tmp_path):
    schema = Schema(NestedField(1, "id", LongType()), NestedField(2, "at", TimestampType()))
    spec = PartitionSpec(PartitionField(2, 1000, DayTransform(), "day"))
    crafted = CraftedTable(tmp_path, schema, spec)
    rows = pa.table({"id": [1, 2], "at": [datetime.datetime(1970, 1, 3)] * 2})
    crafted.commit([crafted.write_data(rows, {"day": 2})])
    metadata = crafted.commit([crafted.write_equality_deletes(pa.table({"id": [1]}), {"day": 2})])
    for manifest, day in zip(
        crafted.manifests, ("int", {"type": "int", "logicalType": "date"}), strict=True
    ):
        with rewriting(manifest["manifest_path"]) as file:
            retype(field(file.schema, "data_file", "partition", "day"), day)
            file.records[0]["data_file"]["partition"]["day"] = 2
    assert ids(calve, metadata, "--filter", "\"at\" >= '1970-01-03'") == [2]


A_UUID = uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
MOMENT = datetime.datetime(1969, 12, 31, 23, 30)


@pytest.mark.parametrize(
    ("kind", "stored_as", "stored", "value"),
    [
        (BooleanType(), "boolean", False, False),
        (LongType(), "int", -7, -7),
        (DoubleType(), "float", 0.5, 0.5),
        (FloatType(), "float", 0.5, 0.5),
        (DecimalType(20, 2), {"type": "fixed", "name": "d", "size": 2}, b"\xfe\x0c", Decimal(-5)),
        (DateType(), "int", -1, MOMENT.date()),
        (TimeType(), "long", 1_000_000, datetime.time(0, 0, 1)),
        (TimestampType(), "long", -1_800_000_000, MOMENT),
        (TimestampType(), "int", 1, datetime.datetime(1970, 1, 2)),
        (StringType(), "string", "", ""),
        (StringType(), "null", None, None),
        (UUIDType(), {"type": "fixed", "name": "u", "size": 16}, A_UUID.bytes, A_UUID),
        (UUIDType(), "string", str(A_UUID), A_UUID),
        (FixedType(2), {"type": "fixed", "name": "f", "size": 2}, b"ab", b"ab"),
        (BinaryType(), "bytes", b"\xff", b"\xff"),
    ],
)
def test_partition_values_of_every_type(calve, tmp_path, kind, stored_as, stored, value):
    schema = Schema(NestedField(1, "id", LongType()), NestedField(2, "part", kind))
    crafted = CraftedTable(tmp_path, schema, BY_PART)
    metadata = crafted.commit([rows_in(crafted, None, 1)])
    name = "not an.Avro name 😎"
    with rewriting(crafted.manifests[0]["manifest_path"]) as file:
        part = field(file.schema, "data_file", "partition", "part")
        part["name"] = name
        retype(part, stored_as)
        file.records[0]["data_file"]["partition"] = {name: stored}
    assert calve.scan(metadata)["part"].to_pylist() == [value]


def test_partition_values_are_paired_by_id(calve, tmp_path):
    spec = PartitionSpec(*BY_PART.fields, PartitionField(1, 1001, IdentityTransform(), "id"))
    crafted = CraftedTable(tmp_path, SCHEMA, spec)
    metadata = crafted.commit([crafted.write_data(pa.table({"id": [1]}), {"part": "a", "id": 1})])
    with rewriting(crafted.manifests[0]["manifest_path"]) as file:
        field(file.schema, "data_file", "partition")["type"]["fields"].reverse()
    assert ids(calve, metadata, "--filter", "part = 'a' and id = 1") == [1]
    with rewriting(crafted.manifests[0]["manifest_path"]) as file:
        field(file.schema, "data_file", "partition")["type"]["fields"].pop()
    assert "lacks the field 'part'" in calve.fails("scan", metadata)


def test_each_manifest_is_pruned_by_its_own_spec(calve, table):
    with table.update_spec() as update:
        update.remove_field("part").add_identity("id")
    table.append(pa.table({"id": [5, 6], "part": ["a", "z"]}, SCHEMA.as_arrow()))
    for condition, wanted, read in (("part = 'a'", [1, 5], 2), ("id = 1", [1], 2)):
        rows, metrics = calve.scan_with_metrics(table.metadata_location, "--filter", condition)
        assert (sorted(rows["id"].to_pylist()), metrics["manifests_read"]) == (wanted, read)


def test_an_impossible_summary_is_unknown(calve, table):
    with rewriting(manifest_list(table)) as file:
        for record in file.records:
            record["partitions"] = [{"contains_null": False}]
    assert_reads_and_prunes(calve, table, manifests_read=2)


@pytest.mark.parametrize("null_counts", [None, [], [{"key": 1, "value": -1}]])
def test_missing_metrics_are_unknown(calve, crafted, null_counts):
    bare = {"null_value_counts": null_counts, "lower_bounds": None, "value_counts": None}
    metadata = crafted.commit([rows_in(crafted, part, 1, None) | bare for part in "ab"])
    rows, metrics = calve.scan_with_metrics(metadata, "--filter", "id is null and part = 'a'")
    assert (rows.to_pylist(), metrics["files_planned"]) == ([{"id": None, "part": "a"}], 1)


@pytest.mark.parametrize("length", [-1, 0, 100, 10**6, 2**62])
def test_a_wrong_manifest_length(calve, table, length):
    with rewriting(manifest_list(table)) as file:
        for record in file.records:
            record["manifest_length"] = length
    assert_reads_and_prunes(calve, table)


@pytest.mark.parametrize("between_blocks", [True, False])
@pytest.mark.parametrize("which", ["manifest", "list"])
def test_a_truncated_file_is_an_error(calve, table, which, between_blocks):
    path = local(manifests(table)[0] if which == "manifest" else manifest_list(table))
    whole = path.read_bytes()
    blocks = list(fastavro.block_reader(io.BytesIO(whole)))
    boundary = blocks[-1 if which == "manifest" else 0].offset
    path.write_bytes(whole[: boundary if between_blocks else -1])
    for command in ("scan", "count"):
        message = calve.fails(command, table.metadata_location)
        assert "truncated" in message
        assert path.name in message


@pytest.mark.parametrize("which", ["manifest", "data", "deletes"])
def test_other_schemes_of_encryption_are_refused_by_name(calve, crafted, which):
    key = {"key_metadata": b"key"}
    data = rows_in(crafted, "a", 1)
    files = {"data": data, "deletes": crafted.write_position_deletes([(data, [0])])}
    metadata = crafted.commit([f | key if name == which else f for name, f in files.items()])
    listed = crafted.metadata["snapshots"][0]["manifest-list"]
    if which == "manifest":
        with rewriting(listed) as file:
            file.records[0] |= key
            uri = file.records[0]["manifest_path"]
    else:
        uri = files[which]["file_path"]
    message = calve.fails("scan", metadata)
    assert "encrypted" in message
    assert local(uri).name in message
