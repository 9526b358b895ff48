"""Data and delete files in Avro, as fastavro writes them."""

import datetime
import uuid
from decimal import Decimal

import pytest
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField

from tests.e2e.support.avro_files import CODECS, AvroFile
from tests.e2e.support.plain_avro import data_entry
from tools.tables.crafted import CraftedTable

ID = {"name": "id", "type": "long", "field-id": 1}
A_UUID = uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
MOMENT = datetime.datetime(1969, 12, 31, 23, 30, 0, 5)


@pytest.fixture
def crafted(tmp_path):
    return CraftedTable(tmp_path, Schema(NestedField(1, "id", LongType())), version=3)


def record(name, *fields):
    return {"type": "record", "name": name, "fields": list(fields)}


def stored(name, kind, field_id):
    return {"name": name, "type": kind, "field-id": field_id}


def declared(name, kind, field_id, **more):
    return {"name": name, "type": kind, "id": field_id, "required": False, **more}


def logical(kind, name):
    return {"type": kind, "logicalType": name}


def fixed(size, **more):
    return {"type": "fixed", "name": "f", "size": size, **more}


def write(crafted, fields, rows, codec="deflate"):
    path = crafted.folder / f"data/{uuid.uuid4()}.avro"
    AvroFile(record("row", *fields), rows, {}, codec).write(path, block_size=64)
    return data_entry(path, len(rows))


def one_column(crafted, kind, stored_as, values):
    crafted.metadata["schemas"][0]["fields"].append(declared("c", kind, 2))
    rows = [{"c": value, "id": number} for number, value in enumerate(values)]
    return crafted.commit([write(crafted, [stored("c", stored_as, 2), ID], rows)])


LIST = {"type": "list", "element-id": 3, "element": "long", "element-required": False}
MAP = {"type": "map", "key-id": 3, "value-id": 4, "value": LIST | {"element-id": 5}}
MAP |= {"value-required": False}
LONGS = ["null", {"type": "array", "items": ["null", "int"]}]
PAIRS = record("pair", stored("key", "int", 3), stored("value", LONGS, 4))
VARIANT = record("v", {"name": "value", "type": "bytes"}, {"name": "metadata", "type": "bytes"})
SAME = object()


@pytest.mark.parametrize(
    ("kind", "stored_as", "written", "read"),
    [
        ("boolean", "boolean", True, SAME),
        ("int", "int", -(2**31), SAME),
        ("long", "long", 2**63 - 1, SAME),
        ("long", "int", -1, SAME),
        ("float", "float", 0.5, SAME),
        ("double", "double", 0.1, SAME),
        ("double", "float", -0.5, SAME),
        (
            "decimal(38, 2)",
            fixed(4, logicalType="decimal", precision=9, scale=2),
            Decimal("-5.01"),
            SAME,
        ),
        ("date", logical("int", "date"), MOMENT.date(), SAME),
        ("time", logical("long", "time-micros"), MOMENT.time(), SAME),
        ("timestamp", logical("long", "timestamp-micros"), -1_799_999_995, MOMENT),
        ("timestamp", logical("int", "date"), 1, datetime.datetime(1970, 1, 2)),
        (
            "timestamptz",
            logical("long", "timestamp-micros"),
            MOMENT.replace(tzinfo=datetime.UTC),
            SAME,
        ),
        ("timestamp_ns", logical("long", "timestamp-nanos"), -1_799_999_995_000, MOMENT),
        ("string", "string", "žluťoučký", SAME),
        ("uuid", fixed(16, logicalType="uuid"), A_UUID.bytes, A_UUID),
        ("fixed[3]", fixed(3), b"\0ab", SAME),
        ("binary", "bytes", b"\xff\0", SAME),
        ("geometry", "bytes", b"\1\7\0\0\0\0\0\0\0", SAME),
        ("unknown", "long", 1, None),
        ("variant", VARIANT, {"metadata": b"\1\0\0", "value": b"\x0c\x2a"}, SAME),
        (LIST, LONGS[1], [1, None, 3], SAME),
        (LIST, LONGS[1], [], SAME),
        (
            MAP | {"key": "string"},
            {"type": "map", "values": LONGS},
            {"a": [1], "b": None},
            [("a", [1]), ("b", None)],
        ),
        (
            MAP | {"key": "long"},
            {"type": "array", "logicalType": "map", "items": PAIRS},
            [{"key": 7, "value": [None]}],
            [(7, [None])],
        ),
    ],
)
def test_every_type(calve, crafted, kind, stored_as, written, read):
    metadata = one_column(crafted, kind, ["null", stored_as], [written, None, written])
    value = written if read is SAME else read
    assert calve.scan(metadata, "--ordered")["c"].to_pylist() == [value, None, value]
    picked = calve.scan(metadata, "--filter", "id > 0", "--ordered", "--batch-size", 2)
    assert picked["c"].to_pylist() == [None, value]
    assert calve.scan(metadata, "--columns", "id", "--ordered")["id"].to_pylist() == [0, 1, 2]


def test_a_struct_that_has_evolved(calve, crafted):
    fields = [
        declared("last", "long", 5, required=True),
        declared("added", "string", 6, **{"initial-default": "x"}),
        declared("renamed", "string", 3),
    ]
    old = record("s", stored("a", "string", 3), stored("b", LONGS, 4), stored("c", "int", 5))
    values = [None, {"a": "one", "b": [1, 2], "c": 1}]
    metadata = one_column(crafted, {"type": "struct", "fields": fields}, ["null", old], values)
    rows = calve.scan(metadata, "--ordered")
    assert rows["c"].to_pylist() == [None, {"last": 1, "added": "x", "renamed": "one"}]
    rows = calve.scan(metadata, "--columns", "c.renamed", "--filter", "c.last = 1")
    assert rows.to_pylist() == [{"c": {"renamed": "one"}}]


@pytest.mark.parametrize("stored_as", ["string", ["long", "string"]])
def test_a_column_of_another_type_is_an_error(calve, crafted, stored_as):
    metadata = one_column(crafted, "long", stored_as, ["text"])
    assert 'column "c"' in calve.fails("scan", metadata)


@pytest.mark.parametrize("codec", CODECS)
def test_deletes_in_avro_apply_across_blocks(calve, crafted, codec):
    data = write(crafted, [ID], [{"id": number} for number in range(500)], codec)
    crafted.commit([data])
    positions = write(
        crafted,
        [stored("file_path", "string", 2147483546), stored("pos", "long", 2147483545)],
        [{"file_path": data["file_path"], "pos": number} for number in range(0, 500, 2)],
        codec,
    )
    keys = write(crafted, [ID], [{"id": number} for number in range(0, 500, 3)], codec)
    metadata = crafted.commit(
        [positions | {"content": 1}, keys | {"content": 2, "equality_ids": [1]}]
    )
    rows = calve.scan(metadata, "--columns", "id,_pos", "--ordered", "--batch-size", 70)
    wanted = [number for number in range(500) if number % 2 and number % 3]
    assert rows["id"].to_pylist() == rows["_pos"].to_pylist() == wanted
    assert calve.count(metadata) == len(wanted)
