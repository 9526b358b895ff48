"""calve check --deep: damage that only decoding shows."""

import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFileContent

from tests.e2e.support.avro_files import local
from tests.e2e.support.findings import check, faults_in
from tests.e2e.support.mixed_table import ID, NOTE, POSITIONS, flip, write_mixed
from tests.e2e.support.plain_table import PlainTable, as_keys
from tests.e2e.support.schemas import field, table_of


def damage_last_page(file):
    """Of the file's last column, in its last row group."""
    footer = pq.read_metadata(local(file["file_path"]))
    chunk = footer.row_group(footer.num_row_groups - 1).column(footer.num_columns - 1)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    flip(file["file_path"], start + chunk.total_compressed_size - 1)


def assert_only_deep_finds(calve, table, file):
    assert faults_in(check(calve, table)) == []
    findings = check(calve, table, "--deep", status=1)
    assert faults_in(findings) == [("unreadable", file["file_path"])]


def test_a_whole_table_has_the_same_report(calve, tmp_path):
    table, _ = write_mixed(tmp_path)
    assert check(calve, table, "--deep") == check(calve, table)


def test_a_page_of_a_data_file(calve, tmp_path):
    table, _ = write_mixed(tmp_path)
    damage_last_page(table.files[0])
    assert_only_deep_finds(calve, table, table.files[0])


def test_a_stripe_of_an_orc_file(calve, tmp_path):
    table = PlainTable(tmp_path, [ID, NOTE])
    file = table.orc(table_of(table.fields, range(9000), [f"note {n}" for n in range(9000)]))
    table.commit([file])
    for place in range(3, 600):
        flip(file["file_path"], place)
    assert_only_deep_finds(calve, table, file)


def test_a_page_of_a_dropped_column(calve, tmp_path):
    table = PlainTable(tmp_path, [ID, NOTE])
    file = table.data([1], ["a"], write_page_checksum=True)
    table.evolve([ID])
    table.commit([file])
    check(calve, table, "--deep")
    damage_last_page(file)
    assert_only_deep_finds(calve, table, file)


@pytest.mark.parametrize("by_key", [True, False])
def test_a_page_of_the_deleted_rows_in_a_delete_file(calve, tmp_path, by_key):
    table = PlainTable(tmp_path, [ID, NOTE])
    data = table.parquet(table_of(table.fields, [1, 2], ["a", "b"]))
    table.commit([data])
    if by_key:
        rows = table_of(table.fields, [1], ["a"])
        file = as_keys(table.parquet(rows, write_page_checksum=True), ID["id"])
    else:
        row = field(2147483544, "row", {"type": "struct", "fields": table.fields})
        rows = table_of([*POSITIONS, row], [data["file_path"]], [0], [{"id": 1, "note": "a"}])
        file = table.parquet(rows, write_page_checksum=True)
        file["content"] = DataFileContent.POSITION_DELETES
    table.commit([file])
    check(calve, table, "--deep")
    damage_last_page(file)
    assert_only_deep_finds(calve, table, file)


def test_a_missing_delete_file_is_one_fault(calve, tmp_path):
    table, _ = write_mixed(tmp_path)
    lost = table.files[5]["file_path"]
    local(lost).unlink()
    assert faults_in(check(calve, table, "--deep", status=1)) == [("missing", lost)]
