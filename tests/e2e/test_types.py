"""How stored values become the table's types, and the metadata columns."""

import json
import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest
import tzdata

from tests.e2e.support import footer as thrift
from tests.e2e.support.footer import edit_footer
from tests.e2e.support.plain_table import PlainTable, path_of
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import arrow_field, field, list_of, stored, struct, table_of

MOMENTS = [datetime(1969, 12, 31, 23, 59, 59, 999000), None, datetime(2024, 2, 29, 1, 2, 3, 4000)]
ZONED = [moment and moment.replace(tzinfo=UTC) for moment in MOMENTS]
AMOUNTS = [Decimal("-5.00"), None, Decimal("99.99")]

# The table's type, the stored type and values, and the values read where they are others.
CONVERSIONS: list[tuple[Any, ...]] = [
    ("int", pa.int8(), [-128, None, 127]),
    ("int", pa.int16(), [-32768, None, 32767]),
    ("int", pa.uint8(), [0, None, 255]),
    ("int", pa.uint16(), [0, None, 65535]),
    ("int", pa.uint32(), [0, None, 2**31 - 1]),
    ("long", pa.int8(), [-128, None, 127]),
    ("long", pa.int32(), [-(2**31), None, 2**31 - 1]),
    ("long", pa.uint32(), [0, None, 2**32 - 1]),
    ("long", pa.uint64(), [0, None, 2**63 - 1]),
    ("double", pa.float32(), [-0.5, None, math.inf]),
    *(("decimal(38,2)", pa.decimal128(digits, 2), AMOUNTS) for digits in (4, 9, 12, 18, 19, 38)),
    ("decimal(38,2)", pa.decimal256(50, 2), AMOUNTS),
    ("time", pa.time32("ms"), [time(0), None, time(23, 59, 59, 999000)]),
    ("time", pa.time64("ns"), [0, None, 1999], [0, None, 1]),
    ("timestamp", pa.timestamp("ms"), MOMENTS),
    ("timestamp", pa.timestamp("ns"), [-1, None, 1999], [-1, None, 1]),
    ("timestamp_ns", pa.timestamp("ms"), MOMENTS),
    ("timestamptz_ns", pa.timestamp("us", "UTC"), ZONED),
    ("timestamp_ns", pa.timestamp("ns"), [-1, None, 2**63 - 1]),
    ("timestamp", pa.timestamp("us", "UTC"), ZONED, MOMENTS),
    ("timestamptz", pa.timestamp("us"), MOMENTS, ZONED),
    ("timestamp", pa.date32(), [-1, None, 2], [-86_400 * 10**6, None, 2 * 86_400 * 10**6]),
    ("timestamp_ns", pa.date32(), [-1, None, 2], [-86_400 * 10**9, None, 2 * 86_400 * 10**9]),
    ("uuid", pa.binary(16), [b"\x00" * 16, None, b"\xff" * 16]),
    ("uuid", pa.binary(), [b"\x00" * 16, None, b"\xff" * 16]),
    ("fixed[2]", pa.binary(), [b"ab", None, b"cd"]),
    ("binary", pa.binary(2), [b"ab", None, b"cd"]),
    ("string", pa.binary(), [b"", None, "é".encode()], ["", None, "é"]),
    ("string", pa.large_string(), ["", None, "é"]),
    ("string", pa.dictionary(pa.int8(), pa.string()), ["", None, "é"]),
    ("string", pa.null(), [None] * 3),
    ("unknown", pa.null(), [None] * 3),
]


def test_every_stored_form(calve: Calve, tmp_path: Path) -> None:
    fields = [field(i + 1, f"c{i}", case[0]) for i, case in enumerate(CONVERSIONS)]
    rows = pa.table(
        [pa.array(case[2], case[1]) for case in CONVERSIONS],
        pa.schema(stored(i + 1, f"c{i}", case[1]) for i, case in enumerate(CONVERSIONS)),
    )
    table = PlainTable(tmp_path, fields)
    forms = {"use_dictionary": False, "store_decimal_as_integer": True, "store_schema": True}
    table.commit([table.parquet(rows), table.parquet(rows, **forms)])
    expected = table_of(fields, *(case[-1] * 2 for case in CONVERSIONS))
    actual = calve.scan(table)
    for name, case in zip(expected.column_names, CONVERSIONS, strict=True):
        assert actual[name].equals(expected[name]), case
    assert calve.scan(table, "--filter", "c0 = 5").schema == actual.schema == expected.schema


@pytest.mark.parametrize(
    ("kind", "values", "cause"),
    [
        ("int", pa.array([1]), "stored as INT64"),
        ("float", pa.array([1.0]), "stored as DOUBLE"),
        ("string", pa.array([1]), "stored as INT64"),
        ("decimal(9,3)", pa.array(AMOUNTS), "cannot be read as the table's decimal(9"),
        ("fixed[3]", pa.array([b"ab"], pa.binary(2)), "cannot be read"),
        ("int", pa.array([[1]]), "stored as a list"),
        (struct(field(2, "a", "int")), pa.array([1]), "stored as a primitive"),
        ("fixed[3]", pa.array([b"ab"]), "does not fit"),
        ("int", pa.array([1, 2**31], pa.uint32()), "does not fit"),
        ("long", pa.array([1, 2**63], pa.uint64()), "does not fit"),
        ("timestamp_ns", pa.array([datetime(2263, 1, 1)]), "does not fit"),
        ("decimal(38,0)", pa.array([Decimal(10**45)], pa.decimal256(50, 0)), "does not fit"),
    ],
)
def test_what_does_not_fit_is_an_error(
    calve: Calve, tmp_path: Path, kind: Any, values: pa.Array, cause: str
) -> None:
    table = PlainTable(tmp_path, [field(1, "odd", kind)])
    file = table.parquet(pa.table([values], pa.schema([stored(1, "odd", values.type)])))
    table.commit([file])
    message = calve.fails("scan", table)
    assert all(part in message for part in (path_of(file).name, '"odd"', cause)), message


def test_decimals_stored_with_lengths(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [field(1, "amount", "decimal(38,2)")])
    numbers = [-500, 0, 127, 128, 1 - 10**38, 10**38 - 1]
    values = [n.to_bytes(n.bit_length() // 8 + 1, "big", signed=True) for n in numbers]
    rows = table_of([field(1, "amount", "binary")], [*values, None])
    files = [table.parquet(rows, use_dictionary=on, write_statistics=False) for on in (True, False)]
    for file in files:
        with edit_footer(file) as footer:
            marks = {thrift.CONVERTED_TYPE: 5, thrift.SCALE: 2, thrift.PRECISION: 38}
            footer.schema[1] |= {key: (thrift.I32, value) for key, value in marks.items()}
    table.commit(files)
    expected = [*(Decimal(f"{n}e-2") for n in numbers), None]
    assert calve.scan(table)["amount"].to_pylist() == expected * 2


def test_int96(calve: Calve, tmp_path: Path) -> None:
    moments = [datetime(1, 1, 1), *MOMENTS, datetime(9999, 12, 31, 23, 59, 59, 999999)]
    fields = [
        field(1, "at", "timestamp"),
        field(2, "inside", struct(field(4, "all", list_of(5, "timestamp")))),
        field(3, "fine", "timestamptz_ns"),
    ]
    rows = table_of(fields, moments, [{"all": moments}] * 5, [-1, 0, None, 1, 2**63 - 1])
    table = PlainTable(tmp_path, fields)
    options = {"use_deprecated_int96_timestamps": True, "write_page_index": True}
    table.commit([table.parquet(rows, use_dictionary=on, **options) for on in (True, False)])
    assert calve.scan(table).equals(pa.concat_tables([rows, rows]))
    assert calve.scan(table, "--filter", "at > '2262-04-12'")["at"].to_pylist() == moments[-1:] * 2


def test_floats_keep_their_bits(calve: Calve, tmp_path: Path) -> None:
    values = [math.nan, -0.0, 0.0, -math.inf, None]
    table = PlainTable(tmp_path, [field(1, "f", "float"), field(2, "d", "double")])
    table.commit([table.data(values, values, use_dictionary=False)])
    assert repr(calve.scan(table).to_pydict()) == repr({"f": values, "d": values})


def test_extension_types(calve: Calve, tmp_path: Path) -> None:
    point = bytes.fromhex("0101000000") + bytes(16)
    parts = pa.struct([pa.field(name, pa.binary(), False) for name in ("metadata", "value")])
    fields = [
        field(1, "id", "uuid"),
        field(2, "shape", "geometry"),
        field(3, "place", "geography(srid:4269, karney)"),
        field(4, "any", "variant"),
        field(5, "ids", list_of(7, "uuid")),
        field(6, "later", "variant"),
    ]
    columns = {
        stored(1, "id", pa.binary(16)): [bytes(range(16)), None],
        stored(2, "shape", pa.binary()): [point, None],
        stored(3, "place", pa.binary()): [None, point],
        stored(4, "any", parts): [{"metadata": b"\x01\0\0", "value": b"\x0c\x2a"}, None],
        stored(5, "ids", pa.list_(stored(7, "element", pa.binary(16)))): [[bytes(16)], None],
    }
    table = PlainTable(tmp_path, fields)
    table.commit([table.parquet(pa.table(list(columns.values()), pa.schema(list(columns))))])
    actual = calve.scan(table)
    assert actual["id"].type == actual["ids"].type.value_type == pa.uuid()
    assert actual["id"][0].as_py().bytes == bytes(range(16))
    for name, extension, parameters in (
        ("shape", b"geoarrow.wkb", {"crs": "OGC:CRS84"}),
        ("place", b"geoarrow.wkb", {"crs": "srid:4269", "edges": "karney"}),
        ("any", b"arrow.parquet.variant", {}),
    ):
        metadata = actual.field(name).metadata
        assert metadata[b"ARROW:extension:name"] == extension
        assert json.loads(metadata[b"ARROW:extension:metadata"] or "{}") == parameters
    assert actual.select(["shape", "place", "any", "later"]).to_pydict() == {
        "shape": [point, None],
        "place": [None, point],
        "any": [{"metadata": b"\x01\0\0", "value": b"\x0c\x2a"}, None],
        "later": [None, None],
    }


def shredded(typed: pa.DataType, *more: pa.Field) -> pa.DataType:
    return pa.struct([*more, ("value", pa.binary()), ("typed_value", typed)])


def test_shredded_variants(calve: Calve, tmp_path: Path) -> None:
    def group(name: str, typed: pa.DataType) -> pa.Field:
        return pa.field(name, shredded(typed), False)

    keys = b"\x11\x05" + bytes(range(6)) + b"abcde"
    members = [
        group("d", pa.decimal128(5, 2)),
        group("a", pa.int8()),
        group("b", pa.list_(group("element", pa.string()))),
        group("e", pa.struct([group("a", pa.date32())])),
    ]
    kind = shredded(pa.struct(members), pa.field("metadata", pa.binary(), False))
    only_c_true = b"\x02\x01\x02\x00\x01\x04"

    def typed(value: object) -> dict[str, object]:
        return {"typed_value": value}

    def an_object(**given: object) -> dict[str, object]:
        return typed({name: {} for name in "abde"} | given)

    long_text = "x" * 300
    cases: list[tuple[dict[str, object] | None, object]] = [
        (an_object(a=typed(-3), d=typed(Decimal("1.25"))), {"a": -3, "d": "1.25"}),
        (an_object(a={"value": b"\x09hi"}) | {"value": only_c_true}, {"a": "hi", "c": True}),
        (an_object(b=typed([typed("s"), {"value": b"\0"}])), {"b": ["s", None]}),
        (an_object(b=typed([typed(long_text)] * 300)), {"b": [long_text] * 300}),
        (an_object(e=typed({"a": typed(date(2020, 1, 2))})), {"e": {"a": "2020-01-02"}}),
        (an_object(a={"value": b"\0"}, b=typed([])), {"a": None, "b": []}),
        (an_object(), {}),
        ({"value": b"\x0c\x2a"}, 42),
        ({}, None),
        (None, None),
    ]
    values = [None if row is None else row | {"metadata": keys} for row, _ in cases]
    schema = pa.schema([stored(1, "n", pa.int32()), stored(2, "v", kind)])
    table = PlainTable(tmp_path, [field(1, "n", "int"), field(2, "v", "variant")])
    table.commit([table.parquet(pa.table([range(len(cases)), values], schema))])

    def shown(*options: object) -> list[object]:
        lines = calve.text("scan", table, "--format", "jsonl", *options).splitlines()
        return [json.loads(line)["v"] for line in lines]

    assert shown("--batch-size", 3) == [expected for _, expected in cases]
    assert shown("--filter", "n in (1, 4)") == [cases[1][1], cases[4][1]]
    assert calve.scan(table)["v"].is_null().to_pylist() == [row is None for row, _ in cases]


def test_metadata_columns(calve: Calve, tmp_path: Path) -> None:
    fields = [field(1, "n", "int"), field(2, "region", "string")]
    table = PlainTable(tmp_path, fields, ["region"])
    first = table.data([0, 1, 2], ["eu"] * 3, partition={"region": "eu"}, row_group_size=2)
    table.commit([first])
    lineage = [field(2147483540, "_row_id", "long")]
    lineage += [field(2147483539, "_last_updated_sequence_number", "long")]
    rows = table_of(fields + lineage, [3, 4], [None] * 2, [77, None], [1, None])
    compacted = table.parquet(rows, {"region": None})
    table.commit([compacted, table.positions(first, [1], vector=True)])

    assert calve.scan(table).column_names == ["n", "region"]
    expected = {
        "_pos": [0, 2, 0, 1],
        "n": [0, 2, 3, 4],
        "_file": [first["file_path"]] * 2 + [compacted["file_path"]] * 2,
        "_spec_id": [0] * 4,
        "_partition": [{"region": "eu"}] * 2 + [{"region": None}] * 2,
        "_row_id": [0, 2, 77, 4],
        "_last_updated_sequence_number": [1, 1, 1, 2],
    }
    assert calve.scan(table, "--ordered", "--columns", ",".join(expected)).to_pydict() == expected
    for text, wanted in {
        "_pos >= 1": [2, 4],
        "_row_id = 4": [4],
        "_row_id = 3 or _row_id is null": [],
        "_last_updated_sequence_number = 1": [0, 2, 3],
        "_partition.region is null": [3, 4],
        f"_file = '{first['file_path']}' and _spec_id = 0": [0, 2],
    }.items():
        found = calve.scan(table, "--ordered", "--columns", "n", "--filter", text)
        assert found["n"].to_pylist() == wanted, text


def test_metadata_columns_give_way_to_the_tables_own(calve: Calve, tmp_path: Path) -> None:
    names = ["pos", "file_path", "_time", "_pos"]
    fields = [field(i + 1, name, "long") for i, name in enumerate(names)]
    table = PlainTable(tmp_path, fields, version=2)
    file = table.data(*([10 * i, 10 * i + 1] for i in range(1, 5)))
    table.commit([file, table.positions(file, [0], vector=False)])
    actual = calve.scan(table, "--columns", ",".join([*names, "_row_id", "_partition"]))
    own = {"pos": 11, "file_path": 21, "_time": 31, "_pos": 41}
    assert actual.to_pylist() == [own | {"_row_id": None, "_partition": {}}]
    assert actual.field("_pos") == arrow_field(fields[3])


def test_daylight_saving_from_a_zone_file_that_has_only_the_rule(
    calve: Calve, tmp_path: Path
) -> None:
    slim = Path(tzdata.__file__).with_name("zoneinfo")
    table = PlainTable(tmp_path, [field(1, "at", "timestamptz")])
    table.commit([table.data([datetime(2024, month, 1, 10, tzinfo=UTC) for month in (1, 7)])])
    local = "at in ('2024-01-01 11:00', '2024-07-01 12:00')"
    in_paris = calve.with_env(TZDIR=str(slim))
    assert in_paris.count(table, "--timezone=Europe/Paris", "--filter", local) == 2
