"""Checks Arrow data against an Iceberg schema, and gives it the plain form of Json.java."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import pyarrow as pa

from tests.e2e.support.changes import MARK
from tests.e2e.support.schemas import PRIMITIVES
from tests.oracle.support import variant
from tests.oracle.support.tables import Json

_ARROW_TYPES = PRIMITIVES | {"geometry": pa.binary(), "geography": pa.binary()}
_SIZED_TYPES = {"decimal": pa.decimal128, "fixed": pa.binary}
_VARIANT_PARTS = {
    "type": "struct",
    "fields": [{"name": "metadata", "type": "binary"}, {"name": "value", "type": "binary"}],
}


def _present(array: pa.Array, values: Iterable[Any]) -> list[Any]:
    valid = array.is_valid().to_pylist()
    return [value if is_valid else None for is_valid, value in zip(valid, values, strict=True)]


def _each(values: list[Any], convert: Callable[[Any], Any]) -> list[Any]:
    return [None if value is None else convert(value) for value in values]


def _primitives(array: pa.Array, kind: str) -> list[Any]:
    name, *sizes = re.findall(r"\w+", kind)
    wanted = _SIZED_TYPES[name](*map(int, sizes)) if name in _SIZED_TYPES else _ARROW_TYPES[name]
    assert array.type == wanted, f"{kind} arrived as {array.type}, not {wanted}"
    if pa.types.is_temporal(wanted):
        return array.view(pa.int32() if name == "date" else pa.int64()).to_pylist()
    values = array.to_pylist()
    if pa.types.is_floating(wanted):
        return _each(values, lambda x: x if math.isfinite(x) else json.dumps(x))
    if pa.types.is_binary(wanted) or name == "fixed":
        return _each(values, bytes.hex)
    return _each(values, {"decimal": "{:f}".format, "uuid": str}.get(name, lambda x: x))


def _variants(array: pa.Array) -> list[Any]:
    storage = array.storage if isinstance(array, pa.ExtensionArray) else array
    return _each(
        _plain(storage, _VARIANT_PARTS),
        lambda parts: variant.decode(*map(bytes.fromhex, parts.values())),
    )


def _structs(array: pa.Array, fields: list[Json]) -> list[Any]:
    names = [field["name"] for field in fields]
    assert pa.types.is_struct(array.type), f"a struct arrived as {array.type}"
    assert array.type.names == names, f"the fields are {array.type.names}, not {names}"
    children = [
        _plain(child, field["type"]) for child, field in zip(array.flatten(), fields, strict=True)
    ]
    return _present(
        array, (dict(zip(names, row, strict=True)) for row in zip(*children, strict=True))
    )


def _map(keys: list[Any], values: list[Any]) -> Json:
    assert len(set(keys)) == len(keys), f"a map has the keys {keys}"
    return dict(zip(map(str, keys), values, strict=True))


def _plain(array: pa.Array, kind: str | Json) -> list[Any]:
    if isinstance(kind, str):
        return _variants(array) if kind == "variant" else _primitives(array, kind)
    if kind["type"] == "struct":
        return _structs(array, kind["fields"])
    is_right = pa.types.is_list if kind["type"] == "list" else pa.types.is_map
    assert is_right(array.type), f"a {kind['type']} arrived as {array.type}"
    ranges = [slice(*ends) for ends in pairwise(array.offsets.to_pylist())]
    if kind["type"] == "list":
        elements = _plain(array.values, kind["element"])
        return _present(array, (elements[part] for part in ranges))
    keys, values = _plain(array.keys, kind["key"]), _plain(array.items, kind["value"])
    return _present(array, (_map(keys[part], values[part]) for part in ranges))


def plain_rows(table: pa.Table, schema: Json) -> list[Json]:
    names = [field["name"] for field in schema["fields"]]
    assert table.column_names == names, f"the columns are {table.column_names}, not {names}"
    batches = table.combine_chunks().to_batches()
    return [row for batch in batches for row in _plain(batch.to_struct_array(), schema)]


def with_mark(schema: Json) -> Json:
    return schema | {"fields": [*schema["fields"], {"name": MARK, "type": "string"}]}


def multiset(values: Iterable[Any]) -> Counter[str]:
    # The text tells 1 from 1.0 and from true, and 0.0 from -0.0.
    return Counter(json.dumps(value, sort_keys=True, ensure_ascii=False) for value in values)


def _contrast(actual: Iterable[Any], expected: Iterable[Any]) -> str | None:
    got, wanted = multiset(actual), multiset(expected)
    if got == wanted:
        return None
    return f"unexpected {list(got - wanted)[:2]!s:.600}, missing {list(wanted - got)[:2]!s:.600}"


def difference(actual: list[Json], expected: list[Json]) -> str | None:
    """None if both have the same rows as often, in any order. Else the briefest evidence."""
    whole = _contrast(actual, expected)
    if whole is None:
        return None
    if len(actual) != len(expected):
        return f"{len(actual)} rows, not {len(expected)}: {whole}"
    for name in expected[0]:
        if column := _contrast((row[name] for row in actual), (row[name] for row in expected)):
            return f"column {name}: {column}"
    return whole
