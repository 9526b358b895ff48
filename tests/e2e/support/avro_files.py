"""Rewrites a table's Avro files in place, to give them the quirks of other writers."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fastavro
import zstandard

CODECS = ("null", "deflate", "snappy", "zstandard", "zstandard without sizes", "bzip2", "xz")


@dataclass
class AvroFile:
    schema: Any
    records: list[dict[str, Any]]
    header: dict[str, str]
    codec: str
    """One of CODECS."""

    def write(self, path: Path, block_size: int = 1) -> None:
        # fastavro cannot leave the sizes out of zstandard's frames, so those are made here.
        is_zstandard = self.codec.startswith("zstandard")
        written = io.BytesIO()
        codec = "null" if is_zstandard else self.codec
        fastavro.writer(written, self.schema, self.records, codec, block_size, self.header)
        whole = written.getvalue()
        path.write_bytes(_as_zstandard(whole, self.codec == "zstandard") if is_zstandard else whole)


def _as_zstandard(uncompressed: bytes, with_sizes: bool) -> bytes:
    compressor = zstandard.ZstdCompressor(write_content_size=with_sizes)
    blocks = list(fastavro.block_reader(io.BytesIO(uncompressed)))
    header = uncompressed[: blocks[0].offset]
    result = io.BytesIO()
    result.write(header.replace(b"avro.codec\x08null", b"avro.codec\x12zstandard"))
    for block in blocks:
        fastavro.schemaless_writer(result, "long", block.num_records)
        fastavro.schemaless_writer(result, "bytes", compressor.compress(block.bytes_.getvalue()))
        result.write(header[-16:])
    return result.getvalue()


def local(uri: str) -> Path:
    return Path(uri.removeprefix("file://"))


@contextmanager
def rewriting(uri: str) -> Iterator[AvroFile]:
    """Yields the file's contents to be changed, and writes them back, one record to a block."""
    with local(uri).open("rb") as source:
        reader = fastavro.reader(source)
        header = {k: v for k, v in reader.metadata.items() if not k.startswith("avro.")}
        schema = json.loads(reader.metadata["avro.schema"])
        file = AvroFile(schema, list(reader), header, reader.codec)
    yield file
    file.write(local(uri))


def field(record: Any, *path: str) -> Any:
    """A field of a record's schema, or of the records inside it."""
    found = next(one for one in record["fields"] if one["name"] == path[0])
    return field(found["type"], *path[1:]) if path[1:] else found


def retype(one: Any, kind: Any) -> None:
    one["type"] = kind
    one.pop("default", None)


def without_ids(schema: Any) -> Any:
    if isinstance(schema, list):
        return [without_ids(item) for item in schema]
    if isinstance(schema, dict):
        return {k: without_ids(v) for k, v in schema.items() if not k.endswith("-id")}
    return schema


@contextmanager
def editing_json(uri: str) -> Iterator[Any]:
    content = json.loads(local(uri).read_text())
    yield content
    local(uri).write_text(json.dumps(content))
