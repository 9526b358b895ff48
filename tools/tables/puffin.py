"""Writes deletion vectors in Puffin files."""

import json
import struct
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pyroaring import BitMap64

FILE_MAGIC = b"PFA1"
VECTOR_MAGIC = bytes.fromhex("d1d33964")
ROW_POSITION_ID = 2147483645


def write_vectors(path: Path, positions: Mapping[str, Iterable[int]]) -> list[dict[str, Any]]:
    """Writes one vector for each data file's URI, and returns the footer's blob records."""
    content = bytearray(FILE_MAGIC)
    blobs = []
    for data_file, deleted in positions.items():
        bitmap = BitMap64(deleted)
        body = VECTOR_MAGIC + bitmap.serialize()
        blob = struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))
        blobs.append(
            {
                "type": "deletion-vector-v1",
                "fields": [ROW_POSITION_ID],
                "snapshot-id": -1,
                "sequence-number": -1,
                "offset": len(content),
                "length": len(blob),
                "properties": {"referenced-data-file": data_file, "cardinality": str(len(bitmap))},
            }
        )
        content += blob
    footer = json.dumps({"blobs": blobs}).encode()
    no_flags = 0
    path.write_bytes(
        content + FILE_MAGIC + footer + struct.pack("<iI", len(footer), no_flags) + FILE_MAGIC
    )
    return blobs
