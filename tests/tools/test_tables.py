"""The table makers, judged by PyIceberg's reader."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import StaticTable
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import LongType, NestedField, StringType

from tools.tables.crafted import CraftedTable
from tools.tables.sample import write_sample

SCHEMA = Schema(NestedField(1, "id", LongType(), required=True), NestedField(2, "p", StringType()))
SPEC = PartitionSpec(PartitionField(2, 1000, IdentityTransform(), "p"))


def ids(metadata_file, **options):
    rows = StaticTable.from_metadata(str(metadata_file)).scan(**options).to_arrow()
    return sorted(rows["id"].to_pylist())


@pytest.mark.parametrize("version", [2, 3])
def test_deleted_positions_are_gone(tmp_path, version):
    table = CraftedTable(tmp_path, SCHEMA, SPEC, version)
    first, second, other = (
        table.write_data(pa.table({"id": numbers, "p": [p] * 3}), {"p": p})
        for numbers, p in (([0, 1, 2], "a"), ([3, 4, 5], "a"), ([6, 7, 8], "b"))
    )
    table.commit([first, second, other])
    deletes = [(second, [2, 0]), (first, [1])]
    metadata_file = table.commit(
        table.write_deletion_vectors(deletes)
        if version == 3
        else [table.write_position_deletes(deletes)]
    )
    assert ids(metadata_file) == [0, 2, 4, 6, 7, 8]
    assert ids(metadata_file, row_filter="p = 'a' and id > 2") == [4]
    assert ids(metadata_file, snapshot_id=1) == list(range(9))


def test_position_delete_columns_have_the_reserved_ids(tmp_path):
    # PyIceberg finds these columns by name, so it would not notice.
    table = CraftedTable(tmp_path, SCHEMA)
    file = table.write_position_deletes([(table.write_data(pa.table({"id": [1]})), [0])])
    ids = {f.name: int(f.metadata[b"PARQUET:field_id"]) for f in pq.read_schema(file["file_path"])}
    assert ids == {"file_path": 2147483546, "pos": 2147483545}


def test_equality_deletes_name_their_key_and_follow_the_data(tmp_path):
    table = CraftedTable(tmp_path, SCHEMA)
    table.commit([table.write_data(pa.table({"id": [1, 2], "p": ["a", "b"]}))])
    metadata_file = table.commit([table.write_equality_deletes(pa.table({"p": ["b", None]}))])

    read = StaticTable.from_metadata(str(metadata_file))
    entries = [
        (entry.sequence_number, entry.data_file.content, entry.data_file.equality_ids)
        for manifest in read.current_snapshot().manifests(read.io)
        for entry in manifest.fetch_manifest_entry(read.io)
    ]
    assert entries == [(1, 0, None), (2, 2, [2])]


def test_the_sample_opens_by_its_folder(tmp_path):
    write_sample(tmp_path / "trips")
    table = StaticTable.from_metadata(str(tmp_path / "trips"))
    assert len(table.snapshots()) == 3
    assert len(list(table.scan().plan_files())) == 6
    assert table.scan().to_arrow().num_rows == 12_000
