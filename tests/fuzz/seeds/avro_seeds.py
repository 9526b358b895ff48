"""Avro data files, manifests and manifest lists, in the layout that tests/fuzz/avro.cc reads."""

import io
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fastavro
from pyiceberg.types import IntegerType, NestedField, StructType

from tests.e2e.support.avro_files import CODECS, AvroFile
from tests.e2e.support.schemas import field, list_of, map_of, struct
from tests.fuzz.seeds.documents import compact, schema_of, table_with
from tools.tables import avro


def _record(name: str, *fields: tuple[str, object, int]) -> dict[str, Any]:
    members = [{"name": name, "type": kind, "field-id": number} for name, kind, number in fields]
    return {"type": "record", "name": name, "fields": members}


def _logical(kind: str, name: str, /, **more: object) -> dict[str, Any]:
    return {"type": kind, "logicalType": name, **more}


_PAIRS = _logical("array", "map", items=_record("pair", ("key", "int", 3), ("value", "double", 4)))
_FIXED = {"name": "f", "size": 16}
# A table's type, the type that stores it, and a value.
PRIMITIVES = [
    ("boolean", "boolean", True),
    ("long", "int", -5),
    ("double", "float", 0.5),
    ("string", "string", "iceberg"),
    ("string", {"type": "enum", "name": "e", "symbols": ["A", "B"]}, "B"),
    ("binary", "bytes", b"\0\xff"),
    ("uuid", _logical("fixed", "uuid", **_FIXED), b"u" * 16),
    ("uuid", _logical("string", "uuid"), "f79c3e09-677c-4bbd-a479-3f349cb785e7"),
    ("fixed[16]", {"type": "fixed", **_FIXED}, b"f" * 16),
    ("decimal(9,2)", _logical("bytes", "decimal", precision=9, scale=2), b"\x05\x8c"),
    ("date", _logical("int", "date"), 17486),
    ("time", _logical("long", "time-micros"), 1000),
    ("timestamp", _logical("long", "timestamp-millis"), 1000),
    ("timestamptz_ns", _logical("long", "timestamp-nanos", **{"adjust-to-utc": True}), 1000),
]
NESTED = [
    (list_of(3, "long"), {"type": "array", "items": ["null", "long"], "element-id": 3}, [1, None]),
    (map_of(3, "string", "int"), {"type": "map", "values": "int"}, {"a": 1, "b": 2}),
    (map_of(3, "int", "double"), _PAIRS, [{"key": 1, "value": 2.0}]),
    (struct(field(3, "x", "int")), _record("p", ("x", "int", 3), ("y", "null", 4)), {"x": 1}),
    (
        "variant",
        _record("v", ("metadata", "bytes", 3), ("value", "bytes", 4)),
        {"metadata": b"\x01\0\0", "value": b"\x0c\x2a"},
    ),
]


def _slim(schema: Any) -> Any:
    if isinstance(schema, dict):
        return {k: _slim(v) for k, v in schema.items() if k not in ("doc", "default")}
    return [_slim(item) for item in schema] if isinstance(schema, list) else schema


def _encoded(schema: Any, records: list[dict[str, Any]]) -> bytes:
    out = io.BytesIO()
    for record in records:
        fastavro.schemaless_writer(out, schema, record)
    return out.getvalue()


def _bare(head: dict[str, Any], schema: Any, records: list[dict[str, Any]]) -> bytes:
    head = head | {"avro": _slim(schema), "count": len(records)}
    return compact(head) + b"\0" + _encoded(schema, records)


def _whole(head: dict[str, Any], schema: Any, records: list[dict[str, Any]], codec: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        AvroFile(_slim(schema), records, {}, codec).write(Path(folder, "file"))
        return compact(head) + b"\0" + Path(folder, "file").read_bytes()


def _data_files() -> Iterator[bytes]:
    for kind, stored, value in PRIMITIVES + NESTED:
        schema = _record("row", ("c", ["null", stored], 2), ("n", "long", 1))
        rows = [{"c": None if n == 1 else value, "n": n} for n in range(4)]
        head = {"role": "rows", "filter": "n != 2", "prune": False, "batch": 3}
        yield _bare(head | {"schema": schema_of(field(2, "c", kind))}, schema, rows)
        yield _bare(head | {"schema": schema_of()}, schema, rows)
    for codec in CODECS:
        yield _whole(head | {"schema": schema_of()}, schema, rows, codec)


def _entries(partition: object) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    file = {"content": 0, "file_path": "a", "file_format": "PARQUET", "record_count": 3}
    file |= {"partition": {"part": partition}, "file_size_in_bytes": 900, "split_offsets": [4, 500]}
    file |= {f"{name}_counts": {1: 3} for name in ("value", "null_value", "nan_value")}
    file |= {"null_value_counts": {1: 0}, "column_sizes": {1: 9}}
    file |= {"lower_bounds": {1: bytes(8)}, "upper_bounds": {1: b"\x09" + bytes(7)}}
    paths = {2147483546: b"b"}
    vector = {"file_format": "PUFFIN", "referenced_data_file": "a", "content_offset": 4}
    data = [file, file | {"file_path": "b", "first_row_id": 7}, file | {"file_path": "c"}]
    deletes = [
        file | {"content": 1, "content_size_in_bytes": 40} | vector,
        file | {"content": 1, "lower_bounds": paths, "upper_bounds": paths},
        file | {"content": 2, "equality_ids": [1]},
    ]
    states = [{"status": 1}, {"status": 0, "snapshot_id": 1, "sequence_number": 2}, {"status": 1}]
    data, deletes = (
        [s | {"data_file": avro.with_maps_as_arrays(f)} for s, f in zip(states, files, strict=True)]
        for files in (data, deletes)
    )
    return data, deletes


def _manifests() -> Iterator[bytes]:
    partition_type = StructType(NestedField(1000, "part", IntegerType()))
    for number, (kind, stored, value) in enumerate(PRIMITIVES):
        schema = _slim(avro.entry_schema(3, partition_type))
        file = next(one for one in schema["fields"] if one["name"] == "data_file")["type"]
        part = next(one for one in file["fields"] if one["name"] == "partition")["type"]
        part["fields"][0]["type"] = ["null", stored]
        data, deletes = _entries(value)
        head = {"table": table_with(field(2, "c", kind), "identity")}
        head |= {"filter": "n < 5 and c is not null"} if number % 3 else {"inspect": True}
        yield _bare(head | {"role": "manifest"}, schema, data)
        if number < 4:
            for role, own, other in ("manifest", data, deletes), ("deletes", deletes, data):
                more = {"role": role, "other": _encoded(schema, other).hex()}
                yield _bare(head | more, schema, own)
    for codec in "null", "deflate":
        yield _whole(head | {"role": "manifest"}, schema, data, codec)


def _lists() -> Iterator[bytes]:
    summary = {"contains_null": False, "lower_bound": bytes(4), "upper_bound": b"\x09\0\0\0"}
    manifest = {"manifest_path": "m", "manifest_length": 9, "partition_spec_id": 0, "content": 0}
    manifest |= {"sequence_number": 1, "min_sequence_number": 1, "added_snapshot_id": 1}
    for state in "added", "existing", "deleted":
        manifest |= {f"{state}_files_count": 1, f"{state}_rows_count": 3}
    records = [manifest | {"partitions": [summary], "first_row_id": 0}, manifest | {"content": 1}]
    for version in 1, 2, 3:
        table = table_with(field(2, "c", "int"), "truncate[2]", version)
        head = {"role": "list", "table": table, "filter": "c > 50"}
        yield _bare(head, avro.manifest_list_schema(version), records)
    yield _whole(head, avro.manifest_list_schema(3), records, "null")


def _deflated_blocks() -> Iterator[bytes]:
    text = compact(_slim(avro.manifest_list_schema(2)))
    for block in text[:300], text[:600], text, text[:400] + bytes(700) + bytes(range(0, 256, 9)):
        yield compact({"role": "deflate"}) + b"\0" + zlib.compress(block, wbits=-15)


def seeds() -> Iterator[bytes]:
    yield from _deflated_blocks()
    yield from _data_files()
    yield from _manifests()
    yield from _lists()
