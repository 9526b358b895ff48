"""Footers as other writers leave them."""

import math
import struct
from pathlib import Path

import pytest

from tests.e2e.support import footer as thrift
from tests.e2e.support.plain_table import PlainTable, as_keys, path_of
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import field

WRITER, COLUMN_ORDERS, ENCRYPTION = 6, 7, 8
GROUP_ROWS = 3
CODEC, STATISTICS = 4, 12
OLD_MAX, OLD_MIN, MAX, MIN, NAN_COUNT = 1, 2, 5, 6, 9
PAGE_MINS, PAGE_MAXES, PAGE_NAN_COUNTS = 2, 3, 8
TYPE_ORDER, TOTAL_ORDER = 1, 2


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


def declare_order(footer: thrift.Footer, order: int) -> None:
    footer.fields[COLUMN_ORDERS] = (thrift.LIST, (thrift.STRUCT, [{order: (thrift.STRUCT, {})}]))


@pytest.mark.parametrize("order", [99, TOTAL_ORDER])
def test_limits_in_an_unknown_order_rule_nothing_out(
    calve: Calve, tmp_path: Path, order: int
) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "int")])
    file = table.data([1, 2], write_page_index=True)
    with thrift.edit_footer(file) as footer:
        declare_order(footer, order)
        ones = (thrift.LIST, (thrift.BINARY, [b"\1\0\0\0"]))
        footer.edit_column_index(0, 0, {PAGE_MAXES: ones})
    table.commit([file])
    assert rows_and_pruned(calve, table, "n = 6") == (0, 0)
    assert rows_and_pruned(calve, table, "n = 2") == (1, 0)


NAN = math.nan
FLOATS = [[1.0, 2.0], [NAN, 5.0], [NAN, None], [-0.0, -0.0], [0.0, 0.0]]
NANS = [0, 1, 1, 0, 0]
LIMITS = [(1.0, 2.0), (5.0, 5.0), (NAN, NAN), (-0.0, -0.0), (0.0, 0.0)]
# A filter, its rows, and how many parts of FLOATS it rules out.
FLOAT_FILTERS = [
    ("x = 2", 1, 4),
    ("x = 0", 4, 3),
    ("x = -0.0", 4, 3),
    ("x is nan", 2, 3),
    ("x is null", 1, 4),
    ("x < 0", 0, 5),
]


@pytest.mark.parametrize("order", [TYPE_ORDER, TOTAL_ORDER])
@pytest.mark.parametrize(("kind", "code"), [("float", "<f"), ("double", "<d")])
def test_floats_are_pruned_by_limits_and_counts_of_nan(
    calve: Calve, tmp_path: Path, order: int, kind: str, code: str
) -> None:
    table = PlainTable(tmp_path, [field(1, "x", kind)])
    file = table.data([x for part in FLOATS for x in part], row_group_size=2)
    with thrift.edit_footer(file) as footer:
        declare_order(footer, order)
        for group, (limits, nans) in enumerate(zip(LIMITS, NANS, strict=True)):
            statistics = footer.metadata(group, 0)[STATISTICS][1]
            statistics[NAN_COUNT] = (thrift.I64, nans)
            if order == TOTAL_ORDER:
                low, high = ((thrift.BINARY, struct.pack(code, limit)) for limit in limits)
                statistics |= {MIN: low, MAX: high}
    table.commit([file])
    for text, rows, pruned in FLOAT_FILTERS:
        assert rows_and_pruned(calve, table, text) == (rows, pruned), text


def test_pages_of_floats_in_total_order(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [field(1, "x", "double")])
    pages = {"write_batch_size": 2, "data_page_size": 1, "use_dictionary": False}
    # pyarrow writes no index where a page is all NaN, so that one is put in afterwards.
    stand_in = 7.25
    values = [stand_in if i == 4 else x for i, x in enumerate(x for part in FLOATS for x in part)]
    file = table.data(values, write_page_index=True, compression="none", **pages)
    with thrift.edit_footer(file) as footer:
        declare_order(footer, TOTAL_ORDER)
        footer.body = footer.body.replace(struct.pack("<d", stand_in), struct.pack("<d", NAN))
        del footer.metadata(0, 0)[STATISTICS]
        low, high = ([struct.pack("<d", pair[side]) for pair in LIMITS] for side in (0, 1))
        lists = {
            PAGE_MINS: (thrift.BINARY, low),
            PAGE_MAXES: (thrift.BINARY, high),
            PAGE_NAN_COUNTS: (thrift.I64, NANS),
        }
        footer.edit_column_index(0, 0, {key: (thrift.LIST, items) for key, items in lists.items()})
    table.commit([file])
    for text, rows, pruned in FLOAT_FILTERS:
        found, metrics = calve.scan_with_metrics(table, "--filter", text)
        assert (found.num_rows, metrics["rows_pruned_by_page_index"]) == (rows, 2 * pruned), text


@pytest.mark.parametrize("total", [0, -1, 2, 1000])
def test_row_groups_decide_over_the_total(calve: Calve, tmp_path: Path, total: int) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "int")], version=2)
    data = table.data(range(6), row_group_size=2)
    deletes = [table.positions(data, [0, 1, 4], vector=False), as_keys(table.data([2, 8, 9]), 1)]
    for file in (data, *deletes):
        with thrift.edit_footer(file) as footer:
            footer.fields[thrift.ROW_COUNT] = (thrift.I64, total)
    table.commit([data])
    table.commit(deletes)
    assert calve.scan(table, "--ordered")["n"].to_pylist() == [3, 5]
    assert calve.count(table) == 2


def test_a_file_cut_short_under_a_whole_footer(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "int")])
    file = table.data(range(5000), row_group_size=2500)
    with thrift.edit_footer(file) as footer:
        footer.body = footer.body[: len(footer.body) // 2]
    table.commit([file])
    assert path_of(file).name in calve.fails("scan", table, "--output", tmp_path / "out.arrow")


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
        (lambda footer: footer.row_groups[0].update({GROUP_ROWS: (thrift.I64, -2)}), "-2 rows"),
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
