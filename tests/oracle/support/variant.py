"""Decodes Parquet's variant encoding into the pairs of kind and content that Json.java writes."""

import struct
import uuid
from decimal import Decimal
from typing import Any

_WORDS = {0: "null", 1: "boolean_true", 2: "boolean_false"}
_INTEGER_WIDTHS = {3: 1, 4: 2, 5: 4, 6: 8}
_DECIMAL_WIDTHS = {8: 4, 9: 8, 10: 16}
_PACKED = {
    7: ("double", "<d"),
    11: ("date", "<i"),
    12: ("timestamptz", "<q"),
    13: ("timestampntz", "<q"),
    14: ("float", "<f"),
    17: ("time", "<q"),
    18: ("timestamptz_nanos", "<q"),
    19: ("timestampntz_nanos", "<q"),
}
_BINARY, _STRING, _UUID = 15, 16, 20


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, length: int) -> bytes:
        assert length <= len(self.rest), "the variant is cut short"
        taken, self.rest = self.rest[:length], self.rest[length:]
        return taken

    def integer(self, width: int, signed: bool = False) -> int:
        return int.from_bytes(self.take(width), "little", signed=signed)

    def integers(self, count: int, width: int) -> list[int]:
        return [self.integer(width) for _ in range(count)]


def decode(metadata: bytes, value: bytes) -> list[Any]:
    cursor = _Cursor(metadata)
    width = (cursor.integer(1) >> 6) + 1
    count = cursor.integer(width)
    offsets = cursor.integers(count + 1, width)
    return _value([cursor.rest[offsets[i] : offsets[i + 1]].decode() for i in range(count)], value)


def _value(keys: list[str], data: bytes) -> list[Any]:
    cursor = _Cursor(data)
    header, basic_type = divmod(cursor.integer(1), 4)
    if basic_type == 0:
        return _primitive(header, cursor)
    if basic_type == 1:
        return ["string", cursor.take(header).decode()]
    is_object = basic_type == 2
    count = cursor.integer(4 if header & (16 if is_object else 4) else 1)
    names = [keys[i] for i in cursor.integers(count, (header >> 2 & 3) + 1)] if is_object else []
    assert names == sorted(set(names), key=str.encode), f"unsorted or repeated fields {names}"
    offsets = cursor.integers(count + 1, (header & 3) + 1)
    children = [_value(keys, cursor.rest[offset : offsets[-1]]) for offset in offsets[:-1]]
    return ["object", dict(zip(names, children, strict=True))] if is_object else ["array", children]


def _primitive(code: int, cursor: _Cursor) -> list[Any]:
    if code in _WORDS:
        return [_WORDS[code]]
    if code in _INTEGER_WIDTHS:
        return ["number", str(cursor.integer(_INTEGER_WIDTHS[code], signed=True))]
    if code in _DECIMAL_WIDTHS:
        scale = cursor.integer(1)
        text = f"{Decimal(f'{cursor.integer(_DECIMAL_WIDTHS[code], signed=True)}e-{scale}'):f}"
        return ["number", text.rstrip("0").rstrip(".") if scale else text]
    if code in _PACKED:
        kind, layout = _PACKED[code]
        return [kind, *struct.unpack_from(layout, cursor.rest)]
    if code == _UUID:
        return ["uuid", str(uuid.UUID(bytes=cursor.take(16)))]
    assert code in (_BINARY, _STRING), f"unknown variant type {code}"
    content = cursor.take(cursor.integer(4))
    return ["binary", content.hex()] if code == _BINARY else ["string", content.decode()]
