"""Footers as other writers leave them."""

from pathlib import Path

import pytest

from tests.e2e.support import footer as thrift
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import field

WRITER, COLUMN_ORDERS, ENCRYPTION = 6, 7, 8
CODEC, STATISTICS = 4, 12
OLD_MAX, OLD_MIN = 1, 2


def rows_and_pruned(calve: Calve, table: PlainTable, text: str) -> tuple[int, int]:
    rows, metrics = calve.scan_with_metrics(table, "--filter", text)
    return rows.num_rows, metrics["row_groups_pruned_by_statistics"]


@pytest.mark.parametrize("writer", [b"parquet-mr version 1.9.0 (build 38262e2)", b"another 1.0"])
def test_limits_from_before_orders_hold_for_signed_types_only(
    calve: Calve, tmp_path: Path, writer: bytes
) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "int"), field(2, "word", "string")])
    file = table.data([-1, 2, 5], ["a", "é", "z"])
    with thrift.edit_footer(file) as footer:
        footer.fields[WRITER] = (thrift.BINARY, writer)
        del footer.fields[COLUMN_ORDERS]
        # As signed bytes compare.
        for leaf, (low, high) in enumerate([(b"\xff" * 4, b"\5\0\0\0"), ("é".encode(), b"z")]):
            limits = {OLD_MIN: (thrift.BINARY, low), OLD_MAX: (thrift.BINARY, high)}
            footer.chunk(0, leaf)[thrift.CHUNK_METADATA][1][STATISTICS] = (thrift.STRUCT, limits)
    table.commit([file])
    assert rows_and_pruned(calve, table, "word = 'a'") == (1, 0)
    assert rows_and_pruned(calve, table, "n = -1") == (1, 0)
    assert rows_and_pruned(calve, table, "n = 6") == (0, 1)


def test_limits_in_an_unknown_order_rule_nothing_out(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "int")])
    file = table.data([1, 2])
    with thrift.edit_footer(file) as footer:
        footer.fields[COLUMN_ORDERS] = (thrift.LIST, (thrift.STRUCT, [{99: (thrift.STRUCT, {})}]))
    table.commit([file])
    assert rows_and_pruned(calve, table, "n = 6") == (0, 0)


def test_fields_of_a_later_format_are_passed_over(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "int")])
    file = table.data([1, 2])
    later = {40: (thrift.I64, 7), 41: (thrift.LIST, (thrift.STRUCT, [{1: (thrift.TRUE, None)}]))}
    with thrift.edit_footer(file) as footer:
        chunk = footer.chunk(0, 0)
        for part in (footer.fields, footer.row_groups[0], chunk, chunk[thrift.CHUNK_METADATA][1]):
            part.update(later)
    table.commit([file])
    assert calve.scan(table)["n"].to_pylist() == [1, 2]


def metadata_of(footer: thrift.Footer) -> thrift.Struct:
    return footer.chunk(0, 1)[thrift.CHUNK_METADATA][1]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda footer: footer.fields.update({ENCRYPTION: (thrift.STRUCT, {})}), "encrypted"),
        (lambda footer: metadata_of(footer).update({CODEC: (thrift.I32, 99)}), "unknown compress"),
        (lambda footer: metadata_of(footer).pop(thrift.DATA_OFFSET), "cannot be decoded"),
        (lambda footer: footer.fields.pop(thrift.ROW_GROUPS), "cannot be decoded"),
        (lambda footer: footer.row_groups[0][thrift.CHUNKS][1][1].pop(), "fewer columns"),
        (lambda footer: footer.row_groups.pop(), "row counts disagree"),
    ],
)
def test_what_cannot_be_read_is_named(calve: Calve, tmp_path: Path, edit, words: str) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "int"), field(2, "m", "int")])
    file = table.data([1, 2], [3, 4])
    with thrift.edit_footer(file) as footer:
        edit(footer)
    table.commit([file])
    message = calve.fails("scan", table)
    assert words in message
    assert Path(file["file_path"]).name in message
