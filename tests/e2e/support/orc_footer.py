"""Edits the footer of an uncompressed ORC file, to make what pyarrow does not write.

A Protobuf message is a dictionary from field number to a list of values, each a number or bytes.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tests.e2e.support.footer import read_varint, varint
from tests.e2e.support.plain_table import path_of
from tools.tables.avro import Record

Message = dict[int, list[Any]]

# Field numbers in orc_proto.proto: of the postscript, the footer, a type.
FOOTER_LENGTH = 1
TYPES, ROW_COUNT = 4, 6
KIND, MAXIMUM_LENGTH, PRECISION, SCALE = 1, 4, 5, 6
STRING, DECIMAL, CHAR = 7, 14, 17


def _read(encoded: bytes) -> Message:
    source = io.BytesIO(encoded)
    message: Message = {}
    while source.tell() < len(encoded):
        number, wire_type = divmod(read_varint(source), 8)
        value = read_varint(source)
        message.setdefault(number, []).append(source.read(value) if wire_type else value)
    return message


def _write(message: Message) -> bytes:
    return b"".join(
        varint(number * 8) + varint(value)
        if isinstance(value, int)
        else varint(number * 8 + 2) + varint(len(value)) + value
        for number, values in message.items()
        for value in values
    )


@contextmanager
def edit_footer(file: Record) -> Iterator[Message]:
    """Its types are messages too. Rewrites the file afterwards, and records its new size."""
    content = path_of(file).read_bytes()
    end = len(content) - 1 - content[-1]
    postscript = _read(content[end:-1])
    start = end - postscript[FOOTER_LENGTH][0]
    footer = _read(content[start:end])
    footer[TYPES] = [_read(kind) for kind in footer[TYPES]]
    yield footer
    encoded = _write(footer | {TYPES: [_write(kind) for kind in footer[TYPES]]})
    tail = _write(postscript | {FOOTER_LENGTH: [len(encoded)]})
    content = content[:start] + encoded + tail + bytes([len(tail)])
    file["file_size_in_bytes"] = path_of(file).write_bytes(content)
