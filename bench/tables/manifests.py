"""Tables that are only metadata: TPC-H lineitem's 16 columns, in files that do not exist.

Entries are encoded with NumPy, a manifest at a time, since an Avro library would take minutes.
"""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import DayTransform
from pyiceberg.types import DateType, DecimalType, IntegerType, LongType, NestedField, StringType

from bench.tables.cache import Table, cached
from bench.tables.iceberg import local_path, store_uri
from tools.tables import avro
from tools.tables.crafted import CraftedTable

Layout = Literal["pyiceberg", "java"]
# The size at which a writer ends an Avro block: PyIceberg ends one after each entry.
BLOCK_BYTES: dict[Layout, int] = {"pyiceberg": 1, "java": 64_000}
FILES_PER_MANIFEST = 1000
FILES_PER_DAY = 400
FIRST_DAY = 8036
# Each file has a range of this many keys to itself, and the ranges are dealt out at random.
KEY, KEYS_PER_FILE = "l_suppkey", 1000

_COLUMNS = {
    **dict.fromkeys(["l_orderkey", "l_partkey", KEY], LongType()),
    "l_linenumber": IntegerType(),
    **dict.fromkeys(["l_quantity", "l_extendedprice", "l_discount", "l_tax"], DecimalType(15, 2)),
    **dict.fromkeys(["l_returnflag", "l_linestatus"], StringType()),
    **dict.fromkeys(["l_shipdate", "l_commitdate", "l_receiptdate"], DateType()),
    **dict.fromkeys(["l_shipinstruct", "l_shipmode", "l_comment"], StringType()),
}
_SCHEMA = Schema(*(NestedField(n, *column) for n, column in enumerate(_COLUMNS.items(), 1)))
_SPEC = PartitionSpec(PartitionField(11, 1000, DayTransform(), "l_shipdate_day"))
_BYTES_PER_VALUE = (1.5, 3.1, 1.3, 0.3, 0.8, 3.4, 0.5, 0.4, 0.2, 0.1, 0.01, 0.9, 0.6, 0.3, 0.4, 9.6)

Numbers = NDArray[np.int64]
Cells = NDArray[np.int16]
"""One value's bytes in each row, padded with -1. A single row stands for all."""


def _text(value: bytes) -> Cells:
    return np.frombuffer(value, np.uint8).astype(np.int16)[None]


def _long(values: Numbers | int) -> Cells:
    """Avro's encoding of numbers that are not negative."""
    zigzag = 2 * np.atleast_1d(values)
    rest = zigzag[:, None] >> np.arange(0, max(1, int(zigzag.max()).bit_length()), 7)
    cells: Cells = np.where(rest > 0x7F, rest & 0x7F | 0x80, rest).astype(np.int16)
    cells[:, 1:][rest[:, 1:] == 0] = -1
    return cells


def _sized(*parts: Cells) -> list[Cells]:
    return [_long(sum((part >= 0).sum(axis=1) for part in parts)), *parts]


def _little(values: Numbers, width: int) -> Cells:
    return (values[:, None] >> np.arange(0, 8 * width, 8) & 0xFF).astype(np.int16)


def _decimal(unscaled: Numbers) -> Cells:
    """Big-endian, in the fewest bytes that leave room for the sign."""
    cells = _little(unscaled, 7)
    cells[:, 1:][unscaled[:, None] >> np.arange(7, 55, 8) == 0] = -1
    return cells[:, ::-1]


def _metrics(columns: Sequence[Sequence[Cells]]) -> Iterator[Cells]:
    """An optional map from field id to value."""
    yield from (_long(1), _long(len(columns)))
    for field_id, value in enumerate(columns, 1):
        yield from (_long(field_id), *value)
    if columns:
        yield _long(0)


class _Files:
    """The invented files of one manifest."""

    def __init__(self, number: int, key_ranges: Numbers) -> None:
        self.chance = np.random.default_rng(number)
        self.keys = key_ranges * KEYS_PER_FILE
        self.ordinals = number * FILES_PER_MANIFEST + np.arange(len(key_ranges))
        self.days = FIRST_DAY + self.ordinals // FILES_PER_DAY
        self.rows = self._between(200_000, 3_000_000)

    def entries(self, folder: Path) -> list[bytes]:
        null, present = _long(0), _long(1)
        sizes = [
            (self.rows * self._between(900, 1100) * each).astype(np.int64) // 1000
            for each in _BYTES_PER_VALUE
        ]
        nulls = [self._between(0, 5000) * (name == "l_comment") for name in _COLUMNS]
        lower, upper = zip(*self._bounds(), strict=True)
        parts = [
            *(_long(1), present, _long(1), null, null),  # Added by snapshot 1.
            _long(0),  # Holds data.
            *_sized(*self._path(folder)),
            *_sized(_text(b"PARQUET")),
            *(present, _long(self.days)),
            _long(self.rows),
            _long(np.sum(sizes, axis=0) + self._between(4000, 9000)),
            *_metrics([[_long(size)] for size in sizes]),
            *_metrics([[_long(self.rows)]] * len(_COLUMNS)),
            *_metrics([[_long(count)] for count in nulls]),
            *_metrics([]),  # No column can hold NaN.
            *_metrics([_sized(bound) for bound in lower]),
            *_metrics([_sized(bound) for bound in upper]),
            null,  # key_metadata
            *(present, _long(1), _long(4), _long(0)),  # split_offsets
            *(null, null),  # equality_ids, sort_order_id
        ]
        cells = np.hstack([np.broadcast_to(p, (len(self.rows), p.shape[1])) for p in parts])
        data = cells[cells >= 0].astype(np.uint8).tobytes()
        return [data[a:b] for a, b in pairwise([0, *(cells >= 0).sum(axis=1).cumsum()])]

    def _between(self, low: int, high: int) -> Numbers:
        return self.chance.integers(low, high, len(self.keys), endpoint=True)

    def _letters(self, alphabet: bytes, count: int) -> Cells:
        return self.chance.choice(_text(alphabet)[0], (len(self.keys), count))

    def _path(self, folder: Path) -> Iterator[Cells]:
        yield _text(f"file://{folder}/data/l_shipdate_day=".encode())
        yield self.days.astype("datetime64[D]").astype("S10")[:, None].view("u1").astype(np.int16)
        yield _text(b"/00000-0")
        for digits in (8, 4, 4, 4, 12):
            yield from (_text(b"-"), self._letters(b"0123456789abcdef", digits))
        yield _text(b".parquet")

    def _bounds(self) -> list[tuple[Cells, Cells]]:
        between, days = self._between, self.days
        orders = self.ordinals * 3_000_000 + between(0, 999_999)
        prose = b"  aaabcdeeeefghiiklllnnooprrrsssttuuy"
        return [
            (_little(orders, 8), _little(orders + self.rows, 8)),
            (_little(between(1, 900), 8), _little(between(199_999_000, 200_000_000), 8)),
            (_little(self.keys + between(0, 99), 8), _little(self.keys + between(900, 999), 8)),
            (_little(between(1, 1), 4), _little(between(6, 7), 4)),
            (_decimal(between(1, 2) * 100), _decimal(between(49, 50) * 100)),
            (_decimal(between(90_000, 95_000)), _decimal(between(10_300_000, 10_499_999))),
            (_decimal(between(0, 0)), _decimal(between(9, 10))),
            (_decimal(between(0, 0)), _decimal(between(7, 8))),
            (self._letters(b"AN", 1), self._letters(b"NR", 1)),
            (_text(b"F"), self._letters(b"FO", 1)),
            (_little(days, 4), _little(days, 4)),
            (_little(days - between(80, 91), 4), _little(days + between(80, 89), 4)),
            (_little(days + between(1, 2), 4), _little(days + between(28, 30), 4)),
            (_text(b"COLLECT COD"), _text(b"TAKE BACK RETURN")),
            (_text(b"AIR"), _text(b"TRUCK")),
            (
                np.hstack([self._letters(b" ", 1), self._letters(prose, 15)]),
                np.hstack([self._letters(b"yz", 1), self._letters(prose, 15)]),
            ),
        ]


def _blocks(entries: list[bytes], layout: Layout, sync: bytes) -> Iterator[bytes]:
    start = size = 0
    counts, blocks = [], []
    for end, entry in enumerate(entries, 1):
        size += len(entry)
        if size >= BLOCK_BYTES[layout] or end == len(entries):
            counts.append(end - start)
            blocks.append(zlib.compress(b"".join(entries[start:end]), wbits=-zlib.MAX_WBITS))
            start, size = end, 0
    heads = np.hstack([_long(np.array(counts)), _long(np.array([len(each) for each in blocks]))])
    for head, block in zip(heads.tolist(), blocks, strict=True):
        yield bytes(cell for cell in head if cell >= 0) + block + sync


def _write_manifest(folder: Path, number: int, files: _Files, layout: Layout) -> dict[str, Any]:
    path = folder / f"metadata/m{number:05}.avro"
    schema = avro.entry_schema(2, _SPEC.partition_type(_SCHEMA))
    avro.write(path, schema, [], avro.manifest_header(_SCHEMA, _SPEC, 2, "data"), "deflate")
    sync = path.read_bytes()[-16:]
    with path.open("ab") as file:
        file.writelines(_blocks(files.entries(folder), layout, sync))
    first, last = (int(files.days[end]).to_bytes(4, "little") for end in (0, -1))
    summary = {"contains_null": False, "lower_bound": first, "upper_bound": last}
    listed = avro.added_manifest(path, _SPEC, 1, len(files.rows), int(files.rows.sum()))
    return listed | {"partitions": [summary]}


@dataclass(frozen=True)
class ManifestsOnly:
    """Partitioned by day. Only the metrics of `KEY` tell which files `last_key` keeps."""

    files: int
    layout: Layout

    @property
    def kept_files(self) -> int:
        return self.files // 100

    @property
    def last_key(self) -> int:
        return self.kept_files * KEYS_PER_FILE - 1

    def kept_rows(self) -> int:
        """The sum of the kept files' record counts, from the recipe."""
        return sum(int(each.rows[each.keys <= self.last_key].sum()) for each in self._manifests())

    def table(self) -> Table:
        def make(folder: Path) -> Table:
            table = CraftedTable(folder, _SCHEMA, _SPEC)
            for number, files in enumerate(self._manifests()):
                table.manifests.append(_write_manifest(folder, number, files, self.layout))
            rows = sum(manifest["added_rows_count"] for manifest in table.manifests)
            return Table(f"file://{table.commit([])}", rows, self.files)

        return cached(f"manifests-{self.files}-{self.layout}", make)

    def in_store(self) -> Table:
        """The same under s3://, with the totals in its summary that writers record."""

        def make(folder: Path) -> Table:
            table = CraftedTable(folder, _SCHEMA, _SPEC)
            for number, files in enumerate(self._manifests()):
                listed = _write_manifest(folder, number, files, self.layout)
                uri = store_uri(local_path(listed["manifest_path"]))
                table.manifests.append(listed | {"manifest_path": uri})
            rows = sum(manifest["added_rows_count"] for manifest in table.manifests)
            path = table.commit([])
            totals = {"total-records": str(rows), "total-data-files": str(self.files)}
            table.metadata["snapshots"][0]["summary"] |= totals
            path.write_text(
                json.dumps(table.metadata).replace(f"file://{folder}", store_uri(folder))
            )
            return Table(store_uri(path), rows, self.files)

        return cached(f"manifests-{self.files}-{self.layout}-store", make)

    def _manifests(self) -> Iterator[_Files]:
        key_ranges = np.random.default_rng(self.files).permutation(self.files)
        for number, start in enumerate(range(0, self.files, FILES_PER_MANIFEST)):
            yield _Files(number, key_ranges[start : start + FILES_PER_MANIFEST])
