"""Parquet files of two columns in every encoding, in the layout of tests/fuzz/data_file.cc.

Nearly all are uncompressed and without checksums, so that a changed page reaches its decoder.
"""

import io
import itertools
import random
import struct
import tempfile
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tests.e2e.support.footer import edit_footer
from tests.e2e.support.samples import FIELDS, random_value
from tests.e2e.support.schemas import Field, field, stored, table_of
from tests.fuzz.seeds.documents import compact, schema_of

ROWS = 24
N = field(1, "n", "long")
NUMBERS = ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"]
ENCODINGS = {
    "BOOLEAN": ["RLE"],
    "INT32": NUMBERS,
    "INT64": NUMBERS,
    "FLOAT": ["BYTE_STREAM_SPLIT"],
    "DOUBLE": ["BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}
LAYOUTS = [
    {},
    {"data_page_version": "2.0", "max_rows_per_page": 9, "store_decimal_as_integer": True},
    {"max_rows_per_page": 9, "write_page_index": True, "write_statistics": True},
    {"row_group_size": 16, "dictionary_pagesize_limit": 8, "write_batch_size": 4},
]
READS = [
    {"filter": "n != 5", "prune": False, "batch": 7},
    {"filter": "n in (3, 20)", "prune": False, "batch": 100},
    {"filter": "n = 12 or c is null", "prune": True, "batch": 5, "compact": True},
    {"filter": "n > 17", "prune": True, "batch": 100, "compact": False},
    {"filter": "c is not null", "prune": False, "batch": 100, "compact": True},
]


def _written(rows: pa.Table, **options: Any) -> bytes:
    out = io.BytesIO()
    plain = {"compression": "none", "store_schema": False, "write_statistics": False}
    pq.write_table(rows, out, **plain | options)
    return out.getvalue()


def _shredded_variants() -> pa.Table:
    def shredded(typed: pa.DataType, *more: pa.Field) -> pa.DataType:
        return pa.struct([*more, ("value", pa.binary()), ("typed_value", typed)])

    items = pa.list_(pa.field("element", shredded(pa.string()), False))
    members = [pa.field("a", shredded(pa.decimal128(5, 2)), False)]
    members += [pa.field("b", shredded(items), False)]
    kind = shredded(pa.struct(members), pa.field("metadata", pa.binary(), False))
    b = {"typed_value": [{"typed_value": "s"}, {"value": b"\0"}]}
    values = [
        {"typed_value": {"a": {"typed_value": Decimal("1.25")}, "b": b}},
        {"typed_value": {"a": {"value": b"\x09hi"}, "b": {}}, "value": b"\x02\x01\x02\x00\x01\x04"},
        {"value": b"\x0c\x2a"},
    ]
    values = [value | {"metadata": b"\x11\x03\0\x01\x02\x03abc"} for value in values]
    return pa.table(
        [range(3), values], pa.schema([stored(1, "n", pa.int64()), stored(2, "c", kind)])
    )


def _with_bloom_filter(file: bytes) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        path.write_bytes(file)
        with edit_footer({"file_path": str(path)}) as footer:
            footer.add_bloom_filter(0, 0, (struct.pack("<q", n) for n in range(ROWS)))
        return path.read_bytes()


def _files() -> Iterator[tuple[Field, bytes]]:
    rng = random.Random(1)
    for source in FIELDS[2:]:
        column = source | {"name": "c"}
        pool = [random_value(column, rng, 0.2) for _ in range(6)]
        rows = table_of([N, column], range(ROWS), rng.choices(pool, k=ROWS))
        yield column, _written(rows, **rng.choice(LAYOUTS))
        leaf = pq.read_metadata(io.BytesIO(_written(rows))).schema.column(1)
        for encoding in "PLAIN", *ENCODINGS[leaf.physical_type]:
            options = rng.choice(LAYOUTS) | {
                "use_dictionary": False,
                "store_decimal_as_integer": False,
            }
            yield column, _written(rows, column_encoding={leaf.path: encoding}, **options)
        if column["type"] == "timestamp":
            yield column, _written(rows, use_deprecated_int96_timestamps=True)
        if column["type"] == "int":
            for codec in "snappy", "zstd", "gzip", "lz4", "brotli":
                yield column, _written(rows, compression=codec, **rng.choice(LAYOUTS))
            yield column, _written(rows, write_page_checksum=True)
            yield column | {"type": "long"}, _written(rows, write_statistics=True)
            yield from [(column, _with_bloom_filter(_written(rows)))] * len(READS)
    yield from [(field(2, "c", "variant"), _written(_shredded_variants()))] * 2


def seeds() -> Iterator[bytes]:
    for (column, file), read in zip(_files(), itertools.cycle(READS), strict=False):
        yield compact(read | {"schema": schema_of(column)}) + b"\0" + file
