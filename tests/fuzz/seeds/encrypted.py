"""Encrypted files, in the layout of tests/fuzz/data_file.cc, and tables with chains of keys."""

import base64
import io
import itertools
from collections.abc import Iterator

import fastavro
import pyarrow.parquet as pq

from tests.e2e.support.schemas import field, table_of
from tests.fuzz.seeds.documents import compact, schema_of
from tests.fuzz.seeds.parquet_seeds import LAYOUTS, READS, ROWS, N
from tools.tables.encrypted import FileKey, encrypt

COLUMN = field(2, "c", "string")
MODES = [{}, {"store_aad_prefix": True}, {"plaintext_footer": True}]


def file_seeds() -> Iterator[bytes]:
    key = FileKey()
    head = {"schema": schema_of(COLUMN), "key": key.metadata().hex()}
    rows = table_of([N, COLUMN], range(ROWS), [None, "a", "b"] * (ROWS // 3))
    for layout, mode, read in itertools.product(LAYOUTS, MODES, READS):
        file = io.BytesIO()
        properties = key.for_parquet(**mode)
        pq.write_table(rows, file, encryption_properties=properties, store_schema=False, **layout)
        yield compact(head | read) + b"\0" + file.getvalue()

    fields = [{"name": "n", "type": "long", "field-id": 1}]
    file = io.BytesIO()
    fastavro.writer(file, {"type": "record", "name": "r", "fields": fields}, rows.to_pylist())
    stream = key.stream(file.getvalue())
    for length in (None, len(stream)):
        told = {"avro": True, "key": key.metadata(length).hex()}
        yield compact(head | READS[0] | told) + b"\0" + stream


def key_seeds() -> Iterator[bytes]:
    def entry(key_id: str, encrypted: bytes, by: str) -> dict[str, object]:
        text = base64.b64encode(encrypted).decode()
        return {"key-id": key_id, "encrypted-key-metadata": text, "encrypted-by-id": by}

    for size, length in itertools.product((16, 24, 32), (None, 300, 2**40)):
        root, key = bytes(size), FileKey(bytes(range(size))).metadata(length)
        stamped = entry("root", root, "master") | {"properties": {"KEY_TIMESTAMP": "1"}}
        keys = [stamped, entry("a", encrypt(key, root, b"1"), "root"), entry("b", key, "")]
        snapshots = [
            {"snapshot-id": number, "timestamp-ms": 5, "manifest-list": "m", "key-id": key_id}
            for number, key_id in enumerate("ab")
        ]
        table = {"format-version": 1, "location": "t", "schema": schema_of(COLUMN)}
        table |= {"partition-spec": [], "snapshots": snapshots, "encryption-keys": keys}
        yield compact(table | {"properties": {"key": key.hex(), "encryption.key-id": "master"}})
