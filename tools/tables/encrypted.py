"""Writes encrypted tables from the spec. pyarrow encrypts their Parquet files."""

import base64
import json
import os
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pyarrow.parquet.encryption import create_encryption_properties
from pyiceberg.manifest import ManifestContent
from pyiceberg.schema import Schema

from tools.tables.avro import Record
from tools.tables.crafted import PARQUET_OPTIONS, CraftedTable, Positions

# The Java oracle has it too.
MASTER_KEY = b"a made-up master"
BLOCK_SIZE = 1 << 20
NONCE_SIZE = 12
_TIMESTAMP = "1700000000000"


def encrypt(plain: bytes, key: bytes = MASTER_KEY, aad: bytes = b"") -> bytes:
    nonce = os.urandom(NONCE_SIZE)
    return nonce + AESGCM(key).encrypt(nonce, plain, aad)


def decrypt(block: bytes, key: bytes = MASTER_KEY, aad: bytes = b"") -> bytes:
    return AESGCM(key).decrypt(block[:NONCE_SIZE], block[NONCE_SIZE:], aad)


def _avro_count(count: int) -> bytes:
    rest = 2 * count
    encoded = bytearray()
    while rest >> 7:
        encoded.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*encoded, rest])


@dataclass(frozen=True)
class FileKey:
    key: bytes = field(default_factory=lambda: os.urandom(16))
    prefix: bytes = field(default_factory=lambda: os.urandom(16))

    def metadata(self, length: int | None = None) -> bytes:
        """A version, and then an Avro record whose last two fields are optional."""
        key, prefix = (_avro_count(len(part)) + part for part in (self.key, self.prefix))
        known = b"\0" if length is None else b"\2" + _avro_count(length)
        return b"\1" + key + b"\2" + prefix + known

    def stream(self, plain: bytes) -> bytes:
        starts = range(0, len(plain), BLOCK_SIZE)
        blocks = (
            encrypt(plain[at : at + BLOCK_SIZE], self.key, self.prefix + struct.pack("<i", number))
            for number, at in enumerate(starts)
        )
        return b"AGS1" + struct.pack("<i", BLOCK_SIZE) + b"".join(blocks)

    def for_parquet(self, **options: Any) -> Any:
        chosen = {"aad_prefix": self.prefix, "store_aad_prefix": False} | options
        return create_encryption_properties(self.key, **chosen)


def _path(uri: str) -> Path:
    return Path(uri.removeprefix("file://"))


class EncryptedTable(CraftedTable):
    """Every file is encrypted. The option `encryption` of a Parquet file is for pyarrow's."""

    def __init__(self, folder: Path, schema: Schema, key_id: str = "master") -> None:
        super().__init__(folder, schema, version=3)
        self.keys: dict[str, FileKey] = {}
        """By URI."""
        self.root_key = os.urandom(16)
        self.metadata["properties"]["encryption.key-id"] = key_id
        self.metadata["encryption-keys"] = []
        root = self._add_key("root", encrypt(self.root_key), key_id)
        root["properties"] = {"KEY_TIMESTAMP": _TIMESTAMP}

    def as_stream(self, uri: str) -> Record:
        """Encrypts a file in place, and gives what changes in its description."""
        key = self.keys[uri] = FileKey()
        size = _path(uri).write_bytes(key.stream(_path(uri).read_bytes()))
        return {"file_size_in_bytes": size, "key_metadata": key.metadata(size)}

    def write_deletion_vectors(self, deletes: Positions) -> list[Record]:
        vectors = super().write_deletion_vectors(deletes)
        changes = self.as_stream(vectors[0]["file_path"])
        return [vector | changes for vector in vectors]

    def commit(self, files: Sequence[Record]) -> Path:
        path = super().commit(files)
        snapshot = self.metadata["snapshots"][-1]
        snapshot["key-id"] = f"list-{snapshot['snapshot-id']}"
        key = self.as_stream(snapshot["manifest-list"])["key_metadata"]
        self._add_key(snapshot["key-id"], encrypt(key, self.root_key, _TIMESTAMP.encode()), "root")
        path.write_text(json.dumps(self.metadata))
        return path

    def _add_key(self, key_id: str, encrypted: bytes, by: str) -> Record:
        text = base64.b64encode(encrypted).decode()
        entry: Record = {"key-id": key_id, "encrypted-key-metadata": text, "encrypted-by-id": by}
        self.metadata["encryption-keys"].append(entry)
        return entry

    def _write_parquet(
        self, rows: pa.Table, schema: Schema, partition: Record | None, options: Record
    ) -> Record:
        options = dict(options)
        key = options.pop("key", FileKey())
        properties = key.for_parquet(**options.pop("encryption", {}))
        # It is described while it is plain.
        file = super()._write_parquet(rows, schema, partition, options)
        self.keys[file["file_path"]] = key
        path = _path(file["file_path"])
        stored = pq.read_table(path)
        pq.write_table(stored, path, encryption_properties=properties, **PARQUET_OPTIONS | options)
        size = path.stat().st_size
        changes = {"file_size_in_bytes": size, "key_metadata": key.metadata(size)}
        return file | changes | {"split_offsets": None}

    def _write_manifest(self, number: int, content: ManifestContent, files: list[Record]) -> Record:
        manifest = super()._write_manifest(number, content, files)
        changes = self.as_stream(manifest["manifest_path"])
        manifest["manifest_length"] = changes["file_size_in_bytes"]
        return manifest | {"key_metadata": changes["key_metadata"]}
