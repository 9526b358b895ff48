"""Iceberg schemas as plain JSON, which can say more than PyIceberg's, and their Arrow form."""

import re
from typing import Any

import pyarrow as pa

Field = dict[str, Any]
Type = str | dict[str, Any]

PRIMITIVES = {
    "unknown": pa.null(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "timestamp_ns": pa.timestamp("ns"),
    "timestamptz_ns": pa.timestamp("ns", "UTC"),
    "string": pa.string(),
    "uuid": pa.uuid(),
    "binary": pa.binary(),
}


def field(
    field_id: int, name: str, kind: Type, required: bool = False, default: object = None
) -> Field:
    made = {"id": field_id, "name": name, "type": kind, "required": required}
    return made if default is None else made | {"initial-default": default}


def struct(*fields: Field) -> Type:
    return {"type": "struct", "fields": list(fields)}


def list_of(element_id: int, element: Type, required: bool = False) -> Type:
    return {
        "type": "list",
        "element-id": element_id,
        "element": element,
        "element-required": required,
    }


def map_of(key_id: int, key: Type, value: Type, required: bool = False) -> Type:
    """The value's id follows the key's."""
    return {
        "type": "map",
        "key-id": key_id,
        "key": key,
        "value-id": key_id + 1,
        "value": value,
        "value-required": required,
    }


def children(kind: Type) -> list[Field]:
    if isinstance(kind, str):
        return []
    if kind["type"] == "struct":
        return list(kind["fields"])
    parts = ["element"] if kind["type"] == "list" else ["key", "value"]
    return [field(kind[f"{p}-id"], p, kind[p], kind.get(f"{p}-required", True)) for p in parts]


def stored(field_id: int, name: str, kind: pa.DataType, nullable: bool = True) -> pa.Field:
    """An Arrow field that pyarrow writes with its id, to Parquet or to ORC."""
    ids = {"PARQUET:field_id": str(field_id), "iceberg.id": str(field_id)}
    return pa.field(name, kind, nullable, ids)


def arrow_field(source: Field, ids: bool = True) -> pa.Field:
    kind = source["type"]
    inner = [arrow_field(child, ids) for child in children(kind)]
    if not isinstance(kind, str):
        makers = {"struct": lambda *all_: pa.struct(all_), "list": pa.list_, "map": pa.map_}
        arrow_type = makers[kind["type"]](*inner)
    elif numbers := [int(number) for number in re.findall(r"\d+", kind)]:
        arrow_type = pa.decimal128(*numbers) if kind.startswith("decimal") else pa.binary(*numbers)
    else:
        arrow_type = PRIMITIVES[kind]
    made = stored(source["id"], source["name"], arrow_type, not source["required"])
    return made if ids else made.remove_metadata()


def table_of(fields: list[Field], *columns: object, ids: bool = True) -> pa.Table:
    """One sequence of values for each field."""
    schema = pa.schema(arrow_field(one, ids) for one in fields)
    arrays = [pa.array(values, one.type) for values, one in zip(columns, schema, strict=True)]
    return pa.Table.from_arrays(arrays, schema=schema)


def name_mapping(fields: list[Field]) -> list[dict[str, Any]]:
    return [
        {
            "field-id": one["id"],
            "names": [one["name"]],
            "fields": name_mapping(children(one["type"])),
        }
        for one in fields
    ]
