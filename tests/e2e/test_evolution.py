"""Matching a file's columns to the table's: ids, promotion, defaults, partition values, names."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.types import DoubleType, LongType, StringType

from tests.e2e.support.plain_table import PlainTable, path_of
from tests.e2e.support.program import Calve
from tests.e2e.support.rows import assert_same_rows
from tests.e2e.support.schemas import (
    Field,
    arrow_field,
    field,
    list_of,
    map_of,
    name_mapping,
    stored,
    struct,
    table_of,
)

N = field(1, "n", "int")
each_format = pytest.mark.parametrize("write", [PlainTable.parquet, PlainTable.orc])


def matching(calve: Calve, table: PlainTable, text: str) -> list[int]:
    found = calve.scan(table, "--ordered", "--columns", "n", "--filter", text)
    return found["n"].to_pylist()


def test_a_history_that_pyiceberg_wrote(calve: Calve, catalog: SqlCatalog) -> None:
    first = pa.table(
        {
            "id": pa.array([1, 2], pa.int32()),
            "two words": ["a", "b"],
            "gone": ["x", "y"],
            "at": pa.array([{"x": 0.5}, None], pa.struct([("x", pa.float32())])),
        }
    )
    table = catalog.create_table("db.t", first.schema)
    table.append(first)
    with table.update_schema() as update:
        update.rename_column("two words", "label").delete_column("gone")
        update.update_column("id", LongType()).update_column("at.x", DoubleType())
    with table.update_schema() as update:
        update.add_column("gone", StringType()).add_column(("at", "y"), LongType())
        update.move_first("label")
    with table.update_spec() as update_spec:
        update_spec.add_identity("label")
    new = {"label": "c", "id": 2**40, "at": {"x": 1.0, "y": 2}, "gone": "back"}
    table.append(pa.Table.from_pylist([new], table.schema().as_arrow()))
    old = [
        {"label": "a", "id": 1, "at": {"x": 0.5, "y": None}, "gone": None},
        {"label": "b", "id": 2, "at": None, "gone": None},
    ]
    location = table.metadata_location
    assert_same_rows(calve.scan(location), pa.Table.from_pylist([*old, new]))
    assert calve.scan(location, "--filter", "id < 2147483648").to_pylist() == old
    assert calve.count(location, "--filter", "gone = 'x' or at.y is not null") == 1
    hidden = calve.scan(location, "--columns", "_spec_id,_partition", "--filter", "id > 1")
    partitions = {"_spec_id": [0, 1], "_partition": [{"label": None}, {"label": "c"}]}
    assert_same_rows(hidden, pa.table(partitions))


@each_format
def test_structs_evolve_at_every_depth(calve: Calve, tmp_path: Path, write: Any) -> None:
    def shapes(inner: Any) -> list[Field]:
        return [
            N,
            field(2, "s", inner(10)),
            field(3, "l", list_of(5, inner(20))),
            field(4, "m", map_of(6, "string", inner(30))),
        ]

    def before(i: int) -> Any:
        return struct(field(i, "a", "int"), field(i + 1, "c", "float"), field(i + 2, "b", "string"))

    def after(i: int) -> Any:
        added = field(i + 3, "b", "string"), field(i + 4, "d", "int", True, default=9)
        return struct(field(i + 1, "first", "double"), *added, field(i, "a", "long"))

    def columns(value: object) -> list[list[Any]]:
        maps = [[("k", value), ("z", None)], [], None]
        return [[0, 1, 2], [value, None, value], [[None, value], None, []], maps]

    table = PlainTable(tmp_path, shapes(before))
    file = write(table, table_of(table.fields, *columns({"a": 1, "c": 0.5, "b": "old"})))
    table.evolve(shapes(after))
    table.commit([file])
    expected = table_of(table.fields, *columns({"first": 0.5, "b": None, "d": 9, "a": 1}))
    assert calve.scan(table).equals(expected)
    assert calve.scan(table, "--filter", "n <> 1").equals(expected.take([0, 2]))
    assert matching(calve, table, "s.d = 9") == [0, 2]
    assert matching(calve, table, "s.d is null and s is null and l is null") == [1]
    cut = calve.scan(table, "--columns", "s.b", "--filter", "s.a = 1 or m is not null")
    assert cut["s"].to_pylist() == [{"b": None}, None, {"b": None}]

    table.evolve(shapes(lambda i: struct(field(i + 5, "new", "int"))))
    table.commit([])
    assert calve.scan(table).equals(table_of(table.fields, *columns({"new": None})))


DEFAULTS: list[tuple[Any, object, object]] = [
    ("boolean", True, True),
    ("int", -1, -1),
    ("long", 2**62, 2**62),
    ("float", 0.5, 0.5),
    ("double", -2.25, -2.25),
    ("decimal(9,2)", "-14.20", Decimal("-14.20")),
    ("date", "1969-12-31", date(1969, 12, 31)),
    ("time", "22:31:08.123456", time(22, 31, 8, 123456)),
    ("timestamptz", "2017-11-16T22:31:08+00:00", datetime(2017, 11, 16, 22, 31, 8, tzinfo=UTC)),
    ("timestamp_ns", "1970-01-01T00:00:00.000000001", 1),
    ("string", "US", "US"),
    ("uuid", str(UUID(int=7)), UUID(int=7).bytes),
    ("fixed[2]", "00FF", b"\x00\xff"),
    ("binary", "", b""),
    (list_of(100, "int"), [1, None], [1, None]),
    (map_of(101, "string", "int"), {"keys": ["k"], "values": [1]}, [("k", 1)]),
    (struct(field(103, "x", "int", default=4), field(104, "y", "int")), {}, {"x": 4, "y": None}),
    (struct(field(105, "x", "int", True, default=4)), None, None),
]


def test_defaults_of_every_type(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [N])
    old = table.data(range(5))
    added = [
        field(i + 2, f"c{i}", kind, default=text) for i, (kind, text, _) in enumerate(DEFAULTS)
    ]
    table.evolve([N, *added])
    table.commit([old, table.data([5], *[[None]] * len(added))])
    expected = table_of(table.fields, range(6), *([value] * 5 + [None] for *_, value in DEFAULTS))
    assert calve.scan(table, "--ordered", "--batch-size", 3).equals(expected)
    assert matching(calve, table, "c10 = 'US' and c16.x = 4 and n > 2") == [3, 4]
    assert matching(calve, table, "c10 is null or c14 is null or c1 > 0") == [5]
    assert calve.count(table, "--filter", "c10 = 'US' and c17.x is null", "--no-prune") == 5


def test_a_required_column_without_a_source(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [N])
    file = table.data([1])
    table.evolve([N, field(2, "must", "int", True)])
    table.commit([file])
    message = calve.fails("scan", table)
    assert all(part in message for part in (path_of(file).name, '"must"', "no default"))
    assert calve.scan(table, "--columns", "n")["n"].to_pylist() == [1]


@each_format
def test_partition_columns_that_files_lack(calve: Calve, tmp_path: Path, write: Any) -> None:
    fields = [N, field(2, "number", "int", default=5), field(3, "text", "string", default="x")]
    table = PlainTable(tmp_path, fields, ["number", "text"])
    table.map_names(name_mapping(fields))
    partitions = [{"number": 0, "text": ""}, {"number": None, "text": None}]
    files = [write(table, table_of([N], [i], ids=False), p) for i, p in enumerate(partitions)]
    # The partition value also comes before a column that only the mapping finds.
    partitions.append({"number": 7, "text": "a"})
    stale = table_of(fields, [2], [8], ["b"], ids=False)
    table.commit([*files, write(table, stale, partitions[2])])
    expected = [{"n": i} | partition for i, partition in enumerate(partitions)]
    assert calve.scan(table, "--ordered").to_pylist() == expected
    for text, n in (("number = 0 and text = ''", 0), ("number is null or n = 9", 1)):
        assert matching(calve, table, text) == [n]
        assert calve.scan(table, "--no-prune", "--filter", text).to_pylist() == [expected[n]]


@each_format
def test_name_mapping(calve: Calve, tmp_path: Path, write: Any) -> None:
    def shape(*names: str) -> list[Field]:
        return [
            field(2, names[0], struct(field(6, names[1], "int"), field(7, "y", "int"))),
            field(3, names[2], list_of(8, struct(field(9, names[1], "int")))),
            field(4, "m", map_of(10, "string", struct(field(12, names[1], "int")))),
            field(1, names[3], "int"),
        ]

    def rows(n: int, *names: str, ids: bool = False) -> pa.Table:
        inner = {names[1]: 10 + n}
        return table_of(
            shape(*names), [inner | {"y": 0}], [[inner]], [[("k", inner)]], [n], ids=ids
        )

    current, old = ("s", "x", "s.x", "n"), ("col-1", "col-2", "col-3", "col-4")
    table = PlainTable(tmp_path, shape(*current))

    def with_aliases(mapping: list[Any], aliases: list[Any]) -> list[Any]:
        return [
            one
            | {
                "names": sorted({*one["names"], *alias["names"]}),
                "fields": with_aliases(one["fields"], alias["fields"]),
            }
            for one, alias in zip(mapping, aliases, strict=True)
        ]

    table.map_names(with_aliases(name_mapping(shape(*current)), name_mapping(shape(*old))))
    only_top_ids = rows(4, *old)
    top = [stored(f["id"], f["name"], arrow_field(f, False).type) for f in shape(*old)]
    files = [
        rows(0, *current),
        rows(1, *old).append_column("unmapped", [[1]]),
        rows(2, "S", "X", "S.X", "N"),
        rows(3, "n", "other", "m2", "s", ids=True),
        pa.Table.from_arrays(only_top_ids.columns, schema=pa.schema(top)),
    ]
    table.commit([write(table, file) for file in files])
    expected = [row for n in range(5) for row in rows(n, *current).to_pylist()]
    assert calve.scan(table, "--ordered").to_pylist() == expected
    assert matching(calve, table, 'n in (1, 4) or "s"."x" = 12') == [1, 2, 4]


def test_a_logical_name_never_finds_a_column(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [N, field(2, "b", "int")])
    table.map_names([{"field-id": 1, "names": ["col-1"]}, {"field-id": 2, "names": ["col-2"]}])
    table.commit([table.parquet(pa.table({"b": [5], "col-1": pa.array([1], pa.int32())}))])
    assert calve.scan(table).to_pylist() == [{"n": 1, "b": None}]


def test_an_element_without_an_id(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [field(1, "l", list_of(2, "int"))])
    rows = pa.table([[[1, None]]], pa.schema([stored(1, "l", pa.list_(pa.int32()))]))
    table.commit([table.parquet(rows, use_compliant_nested_type=False)])
    assert calve.scan(table)["l"].to_pylist() == [[1, None]]


def test_metrics_of_a_field_that_the_mapping_lacks_prune_nothing(
    calve: Calve, tmp_path: Path
) -> None:
    a, b = field(1, "a", "long"), field(2, "b", "long")
    table = PlainTable(tmp_path, [a, b])
    table.map_names(name_mapping([a]))
    recorded = {"value_counts": {2: 2}, "null_value_counts": {2: 0}}
    table.commit([table.parquet(pa.table({"a": [1, 2], "b": [3, 4]})) | recorded])
    assert calve.count(table, "--filter", "b is null") == 2
    assert calve.count(table, "--filter", "b is not null") == 0


def test_no_ids_inside_a_struct_and_no_mapping(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [field(1, "s", struct(field(2, "x", "long")))])
    schema = pa.schema([stored(1, "s", pa.struct([("x", pa.int64())]))])
    table.commit([table.parquet(pa.table({"s": [{"x": 7}]}, schema=schema))])
    assert 'the struct "s" has no field ids' in calve.fails("scan", table)
    by_name = calve.scan(table, "--set", "read.missing-field-ids=name")
    assert by_name.to_pylist() == [{"s": {"x": 7}}]


def test_no_ids_and_no_mapping(calve: Calve, tmp_path: Path) -> None:
    a, b, c = (field(i + 1, name, "long") for i, name in enumerate("abc"))
    table = PlainTable(tmp_path, [a, b, c])
    file = table.parquet(pa.table({"c": [1], "b": [2], "z": [3]}))
    table.evolve([c, b])
    table.commit([file])
    message = calve.fails("scan", table)
    assert path_of(file).name in message
    assert "read.missing-field-ids" in message
    for choice, row in (("name", {"c": 1, "b": 2}), ("position", {"c": 3, "b": 2})):
        assert calve.scan(table, "--set", f"read.missing-field-ids={choice}").to_pylist() == [row]


def test_a_partition_field_id_given_to_another_type(calve: Calve, tmp_path: Path) -> None:
    """As early writers of format v1 left them, numbering each spec's fields from 1000."""
    fields = [field(1, "region", "string"), field(2, "n", "int")]
    table = PlainTable(tmp_path, fields, partition_by=["region"])
    by_number = {"source-id": 2, "field-id": 1000, "name": "n", "transform": "identity"}
    table.metadata["partition-specs"].append({"spec-id": 1, "fields": [by_number]})
    table.commit([table.data(["eu"], [7], partition={"region": "eu"})])
    rows = calve.scan(table, "--columns", "n,_partition").to_pylist()
    assert rows == [{"n": 7, "_partition": {"n": None}}]
