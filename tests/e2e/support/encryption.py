"""A key service that speaks as each of the three clouds' does, and a table that needs it."""

import base64
import json
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import fastavro
import pyarrow as pa
from pyiceberg.schema import Schema
from pyiceberg.types import ListType, LongType, NestedField, StringType

from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import Request, Stub, run_stub
from tools.tables.avro import Record
from tools.tables.crafted import CraftedTable, data_entry
from tools.tables.encrypted import EncryptedTable, decrypt

SCHEMA = Schema(
    NestedField(1, "id", LongType()),
    NestedField(2, "note", StringType()),
    NestedField(3, "parts", ListType(4, LongType(), element_required=False)),
)
MARK = "confidential"
"""Is in every row."""


def unwrapping(request: Request) -> Reply:
    body = json.loads(request.body)
    if "value" in body:
        key = decrypt(base64.urlsafe_b64decode(body["value"] + "=="))
        return Reply(200, {"value": base64.urlsafe_b64encode(key).decode().rstrip("=")})
    given, answer = ("ciphertext", "plaintext")
    if "CiphertextBlob" in body:
        given, answer = ("CiphertextBlob", "Plaintext")
    return Reply(200, {answer: base64.b64encode(decrypt(base64.b64decode(body[given]))).decode()})


@dataclass(frozen=True)
class KeyService:
    stub: Stub

    @property
    def options(self) -> tuple[str, ...]:
        return "--set=encryption.kms-type=aws", f"--set=kms.endpoint={self.stub.url}"


@contextmanager
def run_key_service(script=unwrapping) -> Iterator[KeyService]:
    with run_stub(script) as stub:
        yield KeyService(stub)


def rows(ids: range) -> pa.Table:
    notes = [f"{MARK} {n % 7}" for n in ids]
    return pa.table({"id": ids, "note": notes, "parts": [[n] * (n % 3) for n in ids]})


def bulky(count: int) -> pa.Table:
    chance = random.Random(1)
    notes = [MARK + chance.randbytes(100).hex() for _ in range(count)]
    return pa.table({"id": range(count), "note": notes})


def in_store(table: CraftedTable, url: str) -> tuple[str, ...]:
    metadata = f"s3://lake/metadata/v{len(table.metadata['snapshots'])}.metadata.json"
    return metadata, f"--relocate=file://{table.folder}=s3://lake", f"--set=s3.endpoint={url}"


def write_avro(table: EncryptedTable, ids: range, padding: int = 0) -> Record:
    """With `padding` random letters in each row, and no compression."""
    fields = [
        {"name": "id", "type": "long", "field-id": 1},
        {"name": "note", "type": "string", "field-id": 2},
    ]
    chance = random.Random(ids.start)
    records = ({"id": n, "note": MARK + chance.randbytes(padding // 2).hex()} for n in ids)
    path = table.folder / f"data/{ids.start}.avro"
    with path.open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "row", "fields": fields}, records)
    return data_entry(path, len(ids)) | table.as_stream(f"file://{path}")


IDS = [n for n in range(400) if n not in (1, 102, 203, 304)]


def write_table(folder: Path, key_id: str = "master") -> EncryptedTable:
    """Its two snapshots leave `IDS`, by every kind of file."""
    table = EncryptedTable(folder, SCHEMA, key_id)
    files = [
        table.write_data(rows(range(at, at + 100)), compression="none") for at in (0, 100, 200)
    ]
    files.append(write_avro(table, range(300, 400)))
    table.commit(files)
    table.commit(
        [
            *table.write_deletion_vectors([(files[0], [1]), (files[3], [4])]),
            table.write_position_deletes([(files[1], [2])]),
            table.write_equality_deletes(pa.table({"id": [203]})),
        ]
    )
    return table


def assert_no_key_in(content: bytes, table: EncryptedTable) -> None:
    for key in (table.root_key, *(one.key for one in table.keys.values())):
        assert key not in content
        assert key.hex().encode() not in content.lower()
        # In Base64, wherever it may lie among other bytes.
        for start in range(3):
            assert base64.b64encode(key[start : start + 12]) not in content
