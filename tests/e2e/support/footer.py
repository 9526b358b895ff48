"""Edits a Parquet footer, to make what pyarrow does not write.

A Thrift struct is a dictionary from field id to a pair of wire type and value; a list is a pair of
element type and items.
"""

import io
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tests.e2e.support.plain_table import path_of
from tools.tables.avro import Record

Struct = dict[int, Any]

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, STRUCT = 1, 2, 3, 4, 5, 6, 7, 8, 9, 12

# Field ids in parquet.thrift: of the file, a schema element, a row group, a chunk, its metadata.
SCHEMA, ROW_COUNT, ROW_GROUPS = 2, 3, 4
PHYSICAL_TYPE, TYPE_LENGTH, REPETITION, NAME, CHILD_COUNT, CONVERTED_TYPE = 1, 2, 3, 4, 5, 6
SCALE, PRECISION, LOGICAL_TYPE = 7, 8, 10
CHUNKS, GROUP_OFFSET = 1, 5
CHUNK_OFFSET, CHUNK_METADATA, INDEX_OFFSET, INDEX_LENGTH = 2, 3, 6, 7
STORED_SIZE, DATA_OFFSET, BLOOM_OFFSET, BLOOM_LENGTH, SIZE_STATISTICS = 7, 9, 14, 15, 16
# Of a page header.
PAGE_SIZE = 2
REPEATED = (I32, 2)


def read_varint(source: io.BytesIO) -> int:
    byte = source.read(1)[0]
    return byte if byte < 0x80 else byte & 0x7F | read_varint(source) << 7


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def _read(source: io.BytesIO, kind: int) -> Any:
    if kind in (I16, I32, I64):
        number = read_varint(source)
        return number >> 1 ^ -(number & 1)
    if kind == BINARY:
        return source.read(read_varint(source))
    if kind == LIST:
        count, element = divmod(source.read(1)[0], 16)
        count = read_varint(source) if count == 15 else count
        return element, [_read(source, element) for _ in range(count)]
    if kind != STRUCT:
        return source.read(8 if kind == DOUBLE else 1)
    fields: Struct = {}
    field_id = 0
    while tag := source.read(1)[0]:
        step, kind = divmod(tag, 16)
        field_id = field_id + step if step else _read(source, I16)
        fields[field_id] = (kind, None if kind in (TRUE, FALSE) else _read(source, kind))
    return fields


def _write(kind: int, value: Any) -> bytes:
    if kind in (I16, I32, I64):
        return varint(value << 1 ^ value >> 63)
    if kind == BINARY:
        return varint(len(value)) + bytes(value)
    if kind == LIST:
        element, items = value
        body = b"".join(_write(element, item) for item in items)
        return bytes([0xF0 | element]) + varint(len(items)) + body
    if kind != STRUCT:
        return bytes(value or b"")
    parts = (bytes([pair[0]]) + _write(I16, key) + _write(*pair) for key, pair in value.items())
    return b"".join(parts) + b"\0"


class Footer:
    def __init__(self, content: bytes) -> None:
        start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
        self.body = content[:start]
        self.fields: Struct = _read(io.BytesIO(content[start:]), STRUCT)
        self.schema: list[Struct] = self.fields[SCHEMA][1][1]
        self.row_groups: list[Struct] = self.fields[ROW_GROUPS][1][1]

    def index_of(self, name: str) -> int:
        """The place in `schema`, which lists a node's descendants right after it."""
        return [node[NAME][1] for node in self.schema].index(name.encode())

    def chunk(self, group: int, leaf: int) -> Struct:
        found: Struct = self.row_groups[group][CHUNKS][1][1][leaf]
        return found

    def metadata(self, group: int, leaf: int) -> Struct:
        found: Struct = self.chunk(group, leaf)[CHUNK_METADATA][1]
        return found

    def page(self, group: int, leaf: int) -> tuple[Struct, bytes]:
        """The header and the stored bytes of a chunk's only page."""
        metadata = self.metadata(group, leaf)
        source = io.BytesIO(self.body[metadata[DATA_OFFSET][1] :][: metadata[STORED_SIZE][1]])
        return _read(source, STRUCT), source.read()

    def replace_page(self, group: int, leaf: int, header: Struct, stored: bytes) -> None:
        """The chunk moves to the end of the body."""
        page = _write(STRUCT, header) + stored
        moved = {DATA_OFFSET: (I64, len(self.body)), STORED_SIZE: (I64, len(page))}
        self.metadata(group, leaf).update(moved)
        self.body += page

    def declare_page_size(self, group: int, leaf: int, size: int) -> None:
        """Of a chunk's only page, once decompressed."""
        header, stored = self.page(group, leaf)
        self.replace_page(group, leaf, header | {PAGE_SIZE: (I32, size)}, stored)

    def edit_column_index(self, group: int, leaf: int, changes: Struct) -> None:
        chunk = self.chunk(group, leaf)
        index = _read(io.BytesIO(self.body[chunk[INDEX_OFFSET][1] :]), STRUCT)
        stored = _write(STRUCT, index | changes)
        chunk |= {INDEX_OFFSET: (I64, len(self.body)), INDEX_LENGTH: (I32, len(stored))}
        self.body += stored

    def add_bloom_filter(
        self, group: int, leaf: int, values: Iterable[bytes], with_length: bool = True
    ) -> None:
        """`values` are in their plain encoding, without a length."""
        bits = _bloom_filter(values)
        first_choice = (STRUCT, {1: (STRUCT, {})})
        header = {1: (I32, len(bits)), 2: first_choice, 3: first_choice, 4: first_choice}
        stored = _write(STRUCT, header) + bits
        metadata = self.chunk(group, leaf)[CHUNK_METADATA][1]
        metadata[BLOOM_OFFSET] = (I64, len(self.body))
        if with_length:
            metadata[BLOOM_LENGTH] = (I32, len(stored))
        self.body += stored


@contextmanager
def edit_footer(file: Record) -> Iterator[Footer]:
    """Rewrites the file afterwards, and records its new size."""
    footer = Footer(path_of(file).read_bytes())
    yield footer
    encoded = _write(STRUCT, footer.fields)
    content = footer.body + encoded + struct.pack("<I", len(encoded)) + b"PAR1"
    file["file_size_in_bytes"] = path_of(file).write_bytes(content)


def _xxh64(value: bytes) -> int:
    assert len(value) < 32, "longer values take a path of XXH64 that is left out here"
    p1, p2, p3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
    p4, p5, mask = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5, (1 << 64) - 1

    def rotate(word: int, bits: int) -> int:
        word &= mask
        return (word << bits | word >> 64 - bits) & mask

    state = p5 + len(value)
    while value:
        size = 8 if len(value) >= 8 else 4 if len(value) >= 4 else 1
        word, value = int.from_bytes(value[:size], "little"), value[size:]
        if size == 8:
            state = rotate(state ^ rotate(word * p2, 31) * p1, 27) * p1 + p4
        elif size == 4:
            state = rotate(state ^ word * p1, 23) * p2 + p3
        else:
            state = rotate(state ^ word * p5, 11) * p1
    state &= mask
    for shift, factor in ((33, p2), (29, p3), (32, 1)):
        state = (state ^ state >> shift) * factor & mask
    return state


def _bloom_filter(values: Iterable[bytes]) -> bytes:
    salts = (
        *(0x47B6137B, 0x44974D91, 0x8824AD5B, 0xA2B7289D),
        *(0x705495C7, 0x2DF1424B, 0x9EFC4947, 0x5C6BFB31),
    )
    blocks = 32
    words = [0] * (8 * blocks)
    for value in values:
        high, low = divmod(_xxh64(value), 1 << 32)
        for i, salt in enumerate(salts):
            words[8 * (high * blocks >> 32) + i] |= 1 << (low * salt % (1 << 32) >> 27)
    return struct.pack(f"<{len(words)}I", *words)
