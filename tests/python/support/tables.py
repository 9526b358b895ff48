"""Tables for the engines that a scan is handed to."""

import math
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from pyiceberg.schema import Schema

from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.samples import FIELDS, sample_rows
from tests.e2e.support.schemas import field, stored, struct, table_of
from tools.tables.crafted import CraftedTable

DAY = 86_400 * 10**6
MOMENTS = [-DAY - 1, -1, 0, 1, DAY, 19_800 * DAY + 1, None]
TEXTS = ["", "a", "a%b", "a_b!", "ab", "it's", "z\n--", "é", "🦭", None]
FLOATS = [-math.inf, -1.5, -0.0, 0.0, 0.1, 7.038531e-26, 2.0, math.inf, math.nan, None]

# The values of each column at which engines are apt to disagree.
EDGES = {
    "i": ("int", [-(2**31), -1, 0, 1, 2, 2**31 - 1, None]),
    "l": ("long", [-(2**63), 0, 2**53, 2**53 + 1, 2**63 - 1, None]),
    "f": ("float", FLOATS),
    "d": ("double", FLOATS),
    "m": ("decimal(9,2)", [*map(Decimal, ["-1.00", "0.00", "1.00", "1.25", "1.26"]), None]),
    "b": ("boolean", [True, False, None]),
    "s": ("string", TEXTS),
    "bytes": ("binary", [b"", b"\0", b"a", b"\xff", None]),
    "pair": ("fixed[2]", [b"\0\0", b"ab", b"\xff\0", None]),
    "u": ("uuid", [bytes(16), bytes(range(16)), b"\xff" * 16, None]),
    "day": ("date", [-1, 0, 1, 19_800, None]),
    "time": ("time", [0, 1, 3_600 * 10**6, DAY - 1, None]),
    "ts": ("timestamp", MOMENTS),
    "tz": ("timestamptz", MOMENTS),
    "ns": ("timestamp_ns", [-1, 0, 1, 999, 1000, 1001, None]),
    "at": (struct(field(90, "x", "long")), [{"x": 1}, {"x": 5}, {"x": None}, None]),
    "at.x": ("long", [5, 1, None]),
    'say "it\'s"': ("long", [1, 2, None]),
    "null": ("long", [2, 1, None, 3]),
    "I": ("long", [9, 0, None]),
}
EDGE_ROWS = 60


def write_edges(folder: Path) -> Path:
    """Each value of `EDGES` in turn, beside the row's number `n`, in files with no statistics."""
    fields = [field(1, "n", "long", True)]
    fields += [field(2 + i, name, kind) for i, (name, (kind, _)) in enumerate(EDGES.items())]
    columns = [[pool[n % len(pool)] for n in range(EDGE_ROWS)] for _, pool in EDGES.values()]
    rows = table_of(fields, range(EDGE_ROWS), *columns)
    table = PlainTable(folder, fields)
    # A row group of one row is pruned, or not, by its statistics alone.
    return table.commit([table.parquet(rows[:10], row_group_size=1), table.parquet(rows[10:])])


def write_every_type(folder: Path) -> Path:
    """The sample rows, and the types that have no plain form in Arrow."""
    rows = sample_rows()[:300]
    parts = pa.struct([pa.field(name, pa.binary(), False) for name in ("metadata", "value")])
    variants = [{"metadata": b"\x01\0\0", "value": b"\x0c\x2a"}, None] * 150
    point = bytes.fromhex("0101000000000000000000f03f0000000000000040")
    rows = rows.append_column(stored(200, "any", parts), pa.array(variants, parts))
    rows = rows.append_column(stored(201, "shape", pa.binary()), pa.array([point, None] * 150))
    added = [field(200, "any", "variant"), field(201, "shape", "geometry")]
    table = PlainTable(folder, [*FIELDS, *added, field(202, "nothing", "unknown")])
    return table.commit([table.parquet(rows)])


def write_numbers(folder: Path, files: int, rows_each: int) -> Path:
    """One column, `n`, that counts up through the files."""
    table = CraftedTable(folder, Schema.model_validate({"fields": [field(1, "n", "long")]}))
    starts = range(0, files * rows_each, rows_each)
    return table.commit(
        [table.write_data(pa.table({"n": range(start, start + rows_each)})) for start in starts]
    )
