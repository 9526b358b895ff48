"""Which rows calve changes gives."""

import math
import struct as binary
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from tests.e2e.support.avro_files import editing_json
from tests.e2e.support.changes import MARK, assert_updates_are_adjacent, changes, overwrite
from tests.e2e.support.plain_table import PlainTable, as_keys, path_of
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import field, list_of, map_of, stored, struct, table_of

ID, TEXT = field(1, "id", "long"), field(2, "text", "string")


def rewritten(folder: Path, fields: list, before: list, after: list) -> PlainTable:
    """Two snapshots of one file each, from lists of rows."""
    table = PlainTable(folder, fields)
    for rows in (before, after):
        overwrite(table, table.data(*zip(*rows, strict=True)))
    return table


def test_appends_and_copy_on_write(calve: Calve, catalog: SqlCatalog) -> None:
    rows = pa.table({"id": [1, 2, 3, 4], "text": list("abcd")})
    table = catalog.create_table("db.t", rows.schema)
    table.append(rows)
    first = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(first, "start").commit()
    table.delete("id = 2")
    second = table.current_snapshot().snapshot_id
    table.append(pa.table({"id": [2, 5], "text": ["B", "e"]}))
    path = table.metadata_location

    assert changes(calve, path, "--from", first, "--to", second) == [(2, "b", "delete")]
    assert changes(calve, path, "--from", second, "--to", "start") == [(2, "b", "insert")]
    assert changes(calve, path, "--from", second, "--to", second) == []
    assert changes(calve, path, "--from", "start") == [
        (2, "B", "insert"),
        (2, "b", "delete"),
        (5, "e", "insert"),
    ]
    assert calve.text("changes", path, "--from=start", "--key=ID", "--filter=id < 5") == (
        "id,text,_change_type\n2,b,update_before\n2,B,update_after\n"
    )
    assert changes(calve, path, "--from=start", "--columns=id") == [(5, "insert")]
    assert changes(calve, path, "--from=start", "--key=id", "--filter=text = 'b'") == [
        (2, "b", "delete")
    ]


def test_rows_cancel_as_multisets(calve: Calve, tmp_path: Path) -> None:
    before, after = [1, 1, 1, 2, 3, 3, None], [3, 1, 2, 2, 2, 3, None, None]
    table = rewritten(tmp_path, [ID], [(n,) for n in before], [(n,) for n in after])
    gone, new = [1, 1], [2, 2, None]
    assert changes(calve, table, "--from=1") == [
        *((n, "delete") for n in gone),
        *((n, "insert") for n in new),
    ]
    assert changes(calve, table, "--from=2", "--to=1") == [
        *((n, "insert") for n in gone),
        *((n, "delete") for n in new),
    ]


def test_a_file_that_is_listed_twice_counts_twice(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [ID])
    file = table.data([7])
    table.commit([file])
    overwrite(table, file, file)
    assert changes(calve, table, "--from=1") == [(7, "insert")]


OTHER_NAN = binary.unpack("<d", binary.pack("<Q", 0xFFF8_0000_0000_0123))[0]
PAIR = struct(field(10, "a", "string"), field(11, "b", "string"))
HUGE = Decimal(2**64 + 1)


@pytest.mark.parametrize(
    ("kind", "same", "others"),
    [
        ("double", (math.nan, OTHER_NAN), (0.0, -0.0, None, math.inf)),
        ("float", (math.nan, -math.nan), (0.0, -0.0, None)),
        ("boolean", (None, None), (True, False)),
        ("string", ("x" * 255, "x" * 255), ("", None, "x" * 254, "x" * 256, "\0")),
        ("decimal(38, 0)", (HUGE, HUGE), (Decimal(1), Decimal(-1), -HUGE, Decimal(2**63), None)),
        ("fixed[3]", (b"abc", b"abc"), (bytes(3), None)),
        (
            PAIR,
            ({"a": "", "b": ""},) * 2,
            (None, {"a": None, "b": None}, {"a": "x", "b": ""}, {"a": "", "b": "x"}),
        ),
        (
            list_of(10, list_of(11, "int")),
            ([[1] * 300],) * 2,
            (None, [], [None], [[]], [[1], [2]], [[1, 2]], [[2, 1]], [[None]]),
        ),
        (
            map_of(10, "string", "double"),
            ([("a", 1.0), ("b", math.nan)], [("b", OTHER_NAN), ("a", 1.0)]),
            (None, [], [("b", 1.0), ("a", 2.0)], [("a", 1.0), ("b", 2.0)], [("a", None)]),
        ),
    ],
)
def test_which_values_are_equal(calve: Calve, tmp_path: Path, kind, same, others) -> None:
    table = PlainTable(tmp_path, [field(1, "v", kind)])
    overwrite(table, table.data([same[0], *others[::2]]))
    overwrite(table, table.data([same[1], *others[1::2]]))
    expected = [(value, ("delete", "insert")[i % 2]) for i, value in enumerate(others)]
    # Each side is in turn the one that is held, and comes back from its records.
    for options in ([], ["--key=v"]):
        assert repr(changes(calve, table, "--from=1", *options)) == repr(sorted(expected, key=repr))
    overwrite(table, table.data([same[1]] * 20))
    held = [row for row in changes(calve, table, "--from=2") if row[1] == "delete"]
    assert repr(held) == repr(sorted(((value, "delete") for value in others[1::2]), key=repr))


def test_variants_are_compared_by_value(calve: Calve, tmp_path: Path) -> None:
    no_keys, a_b, b_a = b"\x01\0\0", b"\x01\x02\0\1\2ab", b"\x01\x02\0\1\2ba"
    int8, int32 = b"\x0c\x07", b"\x14\x07\0\0\0"
    seven_point_zero = b"\x20\x01\x46\0\0\0"
    as_double = b"\x1c" + binary.pack("<d", 7)

    def only_field(key: int, value: bytes) -> bytes:
        return bytes([2, 1, key, 0, len(value)]) + value

    before = [
        (no_keys, int8),
        (no_keys, b"\x09hi"),
        (a_b, only_field(0, int8)),
        (a_b, only_field(1, int8)),
    ]
    after = [
        (a_b, seven_point_zero),
        (no_keys, b"\x40\x02\0\0\0hi"),
        (b_a, only_field(1, int32)),
        (no_keys, as_double),
    ]
    table = PlainTable(tmp_path, [field(1, "v", "variant")])
    parts = pa.struct([pa.field(name, pa.binary(), False) for name in ("metadata", "value")])
    for rows in (before, after):
        overwrite(table, table.parquet(pa.table([rows], pa.schema([stored(1, "v", parts)]))))
    assert changes(calve, table, "--from=1") == [
        ({"metadata": no_keys, "value": as_double}, "insert"),
        ({"metadata": a_b, "value": only_field(1, int8)}, "delete"),
    ]


def test_a_null_struct_with_required_fields_can_be_written(calve: Calve, tmp_path: Path) -> None:
    fields = [ID, field(2, "s", struct(field(3, "must", "string", required=True)))]
    table = rewritten(tmp_path / "t", fields, [(1, None)], [(1, {"must": "x"})])
    calve.run("changes", table, "--from=1", "--key=id", "--output", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["s"].to_pylist() == [None, {"must": "x"}]


@pytest.mark.parametrize("batch_size", [1, 3, 1000])
def test_only_a_key_with_one_row_on_each_side_is_an_update(
    calve: Calve, tmp_path: Path, batch_size: int
) -> None:
    before = [(1, "a"), (2, "a"), (2, "b"), (3, "a"), (4, "a"), (4, "a"), (5, "k"), (5, "a")]
    after = [(1, "z"), (2, "z"), (3, "y"), (3, "z"), (4, "z"), (5, "k"), (5, "z"), (6, "z")]
    table = rewritten(tmp_path, [ID, TEXT], [*before, (None, "a")], [*after, (None, "z")])
    arguments = (table, "--from=1", "--key=id", "--batch-size", batch_size)
    rows = calve.arrow("changes", *arguments, "--threads=4").to_pylist()
    assert_updates_are_adjacent(rows, lambda row: row["id"])
    by_type = {row[MARK]: [] for row in rows}
    for *values, kind in changes(calve, *arguments):
        by_type[kind].append(tuple(values))
    assert by_type == {
        "update_before": [(1, "a"), (5, "a"), (None, "a")],
        "update_after": [(1, "z"), (5, "z"), (None, "z")],
        "delete": [(2, "a"), (2, "b"), (3, "a"), (4, "a"), (4, "a")],
        "insert": [(2, "z"), (3, "y"), (3, "z"), (4, "z"), (6, "z")],
    }


def test_a_key_need_not_be_selected(calve: Calve, tmp_path: Path) -> None:
    fields = [ID, field(2, "s", PAIR)]
    before = [(1, {"a": "k", "b": "old"}), (2, {"a": "l", "b": "new"}), (3, None)]
    after = [(1, {"a": "k", "b": "new"}), (2, {"a": "l", "b": "old"}), (4, None), (5, None)]
    table = rewritten(tmp_path, fields, before, after)
    assert changes(calve, table, "--from=1", "--columns=s.b") == [(None, "insert")]
    swaps = [({"b": b}, f"update_{end}") for b in ("new", "old") for end in ("after", "before")]
    assert changes(calve, table, "--from=1", "--columns=s.b", "--key=s.a") == [
        (None, "insert"),
        *swaps,
    ]
    assert changes(calve, table, "--from=1", "--columns=s.b", "--key=id,s.a") == [
        (None, "delete"),
        (None, "insert"),
        (None, "insert"),
        *swaps,
    ]


def test_row_lineage_as_the_key(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [TEXT])
    table.commit([table.data(["a", "b"])])
    row_id = field(2147483540, "_row_id", "long")
    overwrite(table, table.parquet(table_of([TEXT, row_id], ["new", "B", "a"], [None, 1, 0])))
    assert changes(calve, table, "--from=1", "--key=_row_id") == [
        ("B", "update_after"),
        ("b", "update_before"),
        ("new", "insert"),
    ]
    # The same manifest with other row ids, as after an upgrade to v3.
    table.manifests[0]["first_row_id"] = 10
    table.commit([])
    assert changes(calve, table, "--from=2") == []
    assert changes(calve, table, "--from=2", "--columns=_row_id") == [(10, "insert"), (2, "delete")]


def test_each_kind_of_delete(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [ID])
    file = table.data(range(10))
    table.commit([file])
    table.commit([table.positions(file, [1], vector=False)])
    table.commit([as_keys(table.data([1, 2, 3]), 1)])
    table.commit([table.positions(file, [1, 3, 4], vector=True)])
    table.manifests.pop()
    table.commit([table.positions(file, [2, 5], vector=True), table.data([4])])
    del table.manifests[2]
    table.commit([as_keys(table.data([6]), 1)])
    gone = [[], [1], [1, 2, 3], [1, 2, 3, 4], [1, 2, 3, 5], [2, 5, 6]]
    live = [set(range(10)) - set(ids) for ids in gone]
    for start, before in enumerate(live, 1):
        for end, after in enumerate(live, 1):
            twice = (end > 4) - (start > 4)
            expected = [(n, "insert") for n in after - before] + [(4, "insert")] * (twice > 0)
            expected += [(n, "delete") for n in before - after] + [(4, "delete")] * (twice < 0)
            actual = changes(calve, table, "--from", start, "--to", end, "--batch-size=4")
            assert actual == sorted(expected), (start, end)


def test_positions_in_a_long_avro_file(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [ID, TEXT], version=2)
    path = table.folder / "data/long.avro"
    fields = [{"name": f["name"], "type": f["type"], "field-id": f["id"]} for f in (ID, TEXT)]
    with path.open("wb") as output:
        rows = ({"id": n, "text": "x" * 10_000} for n in range(2000))
        fastavro.writer(output, {"type": "record", "name": "r", "fields": fields}, rows)
    file = table.data([], []) | {"file_path": f"file://{path}", "file_format": "AVRO"}
    file |= {"record_count": 2000, "file_size_in_bytes": path.stat().st_size}
    table.commit([file])
    assert calve.scan_with_metrics(table, "--columns=id")[1]["row_groups"] > 1
    table.commit([table.positions(file, [3, 1999], vector=False)])
    assert changes(calve, table, "--from=1", "--columns=id") == [(1999, "delete"), (3, "delete")]


def test_both_are_read_in_the_later_schema(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [field(1, "id", "int"), TEXT])
    table.commit([table.data([1, 2, 3], list("abc"))])
    table.commit([as_keys(table.parquet(table_of([TEXT], ["b"])), 2)])
    later = [field(1, "key", "long"), field(3, "text", "string", default="new")]
    table.evolve(later)
    overwrite(table, table.data([1, 3], ["new", "other"]))
    table.evolve([later[0]])
    with editing_json(str(table.folder / "metadata/v3.metadata.json")) as metadata:
        metadata.update(table.metadata)
        metadata["refs"]["tag"] = {"snapshot-id": 3, "type": "tag"}

    assert changes(calve, table, "--from=1", "--to=2") == [(2, "b", "delete")]
    assert changes(calve, table, "--from=2", "--to=tag") == [
        (3, "new", "delete"),
        (3, "other", "insert"),
    ]
    assert changes(calve, table, "--from=3", "--to=2") == [
        (3, "new", "insert"),
        (3, "other", "delete"),
    ]
    assert changes(calve, table, "--from=1") == [(2, "delete")]
    assert changes(calve, table, "--from=main", "--to=1") == [(2, "insert")]


def test_expired_snapshots(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [ID])
    for n in range(3):
        last = table.commit([table.data([n])])
    with editing_json(str(last)) as metadata:
        path_of({"file_path": metadata["snapshots"].pop(1)["manifest-list"]}).unlink()
        metadata["refs"] |= {name: {"snapshot-id": 1, "type": "tag"} for name in ("3", "2024")}
    assert changes(calve, table, "--from=1") == [(1, "insert"), (2, "insert")]
    for arguments in (["--from=2"], ["--from=1", "--to=2"]):
        assert "no snapshot 2; it may have expired" in calve.fails("changes", table, *arguments)
    assert changes(calve, table, "--from=2024", "--to=3") == [(1, "insert"), (2, "insert")]


def test_a_column_of_the_marks_name(calve: Calve, tmp_path: Path) -> None:
    table = rewritten(tmp_path, [ID, field(2, MARK, "string")], [(1, "a")], [(2, "b")])
    assert "--change-column" in calve.fails("changes", table, "--from=1")
    assert changes(calve, table, "--from=1", "--columns=id") == [(1, "delete"), (2, "insert")]
    renamed = calve.arrow("changes", table, "--from=1", "--change-column=op")
    assert renamed.column_names == ["id", MARK, "op"]


def test_a_filter_from_a_file(calve: Calve, tmp_path: Path) -> None:
    table = rewritten(tmp_path, [ID], [(1,)], [(2,), (3,)])
    (calve.folder / "filter").write_text("id > 2")
    assert changes(calve, table, "--from=1", "--filter=@filter") == [(3, "insert")]


def test_bad_input(calve: Calve, tmp_path: Path) -> None:
    table = rewritten(tmp_path, [field(1, "l", list_of(2, "int"))], [([1],)], [([2],)])
    assert "--from is required" in calve.fails("changes", table, status=2)
    for argument, words in [
        ("--to=nope", "no branch or tag 'nope'"),
        ("--key=nope", "nope"),
        ("--key=l.element", "inside a list"),
        ("--filter=nope = 1", "nope"),
    ]:
        assert words in calve.fails("changes", table, "--from=1", argument)
    [first, _] = sorted(table.folder.glob("data/*"))
    first.unlink()
    assert first.name in calve.fails("changes", table, "--from=1")
