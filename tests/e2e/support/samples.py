"""Seeded rows of every type, with nulls at every depth, and ways to pick some of them."""

import random
from collections.abc import Callable
from decimal import Decimal
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from tests.e2e.support.schemas import (
    Field,
    Type,
    arrow_field,
    children,
    field,
    list_of,
    map_of,
    struct,
    table_of,
)

ROWS = 5000

_PRIMITIVES = [
    *("boolean", "int", "long", "float", "double", "date", "time", "string", "binary", "uuid"),
    *("timestamp", "timestamptz", "timestamp_ns", "timestamptz_ns", "fixed[3]"),
    *("decimal(7,2)", "decimal(18,4)", "decimal(25,0)", "decimal(38,10)"),
]
_POINT = struct(field(121, "x", "int", True), field(122, "tags", list_of(123, "string")))
_DEEP = struct(
    field(141, "must", struct(field(142, "v", "long", True), field(143, "b", "boolean")), True),
    field(144, "may", struct(field(145, "s", "string", True), field(146, "d", "decimal(7,2)"))),
)
FIELDS = [
    field(1, "n", "long", True),
    field(2, "dice", "int", True),
    *(field(10 + i, f"c{i}_{kind[:4]}", kind) for i, kind in enumerate(_PRIMITIVES)),
    field(50, "required_text", "string", True),
    field(51, "required_flag", "boolean", True),
    field(52, "never", "string"),
    field(53, "short", "string"),
    field(100, "ints", list_of(101, "int")),
    field(102, "flags", list_of(103, "boolean", True), True),
    field(110, "grid", list_of(111, list_of(112, "double"))),
    field(119, "points", list_of(120, _POINT)),
    field(130, "lookup", map_of(131, "string", map_of(133, "int", list_of(135, "decimal(25,0)")))),
    field(140, "deep", _DEEP),
    field(
        150, "mixed", struct(field(151, "m", map_of(152, "long", "binary")), field(154, "i", "int"))
    ),
]

# Filters that keep nearly all, half and few rows, and runs of rows that a page index can find.
_N, _DICE = pc.field("n"), pc.field("dice")
FILTERS = {
    "dice < 980": _DICE < 980,
    "dice < 500": _DICE < 500,
    "dice in (7, 8, 9)": _DICE.isin([7, 8, 9]),
    "n between 1234 and 1300 or n = 2999 or n > 4900 and dice < 300": (
        (_N >= 1234) & (_N <= 1300) | (_N == 2999) | (_N > 4900) & (_DICE < 300)
    ),
    "deep.may.s is null and n >= 777": pc.field("deep", "may", "s").is_null() & (_N >= 777),
}


def _primitive(kind: str, rng: random.Random) -> object:
    if kind.startswith("decimal"):
        decimal = arrow_field(field(0, "", kind)).type
        most = 10 ** rng.randint(1, decimal.precision)
        return Decimal(f"{rng.randrange(1 - most, most)}e-{decimal.scale}")
    makers: dict[str, Callable[[], object]] = {
        "boolean": lambda: rng.random() < 0.5,
        "int": lambda: rng.randrange(-(2**31), 2**31) >> rng.randrange(32),
        "long": lambda: rng.randrange(-(2**63), 2**63) >> rng.randrange(64),
        "float": lambda: rng.uniform(-1e6, 1e6),
        "double": lambda: rng.uniform(-1e99, 1e99),
        "date": lambda: rng.randrange(-200_000, 200_000),
        "time": lambda: rng.randrange(86_400_000_000),
        "string": lambda: "".join(rng.choices("abé🦭", k=rng.choice([0, 1, 3, 8, 15, 50]))),
        "binary": lambda: rng.randbytes(rng.randrange(33)),
        "uuid": lambda: rng.randbytes(16),
        "fixed[3]": lambda: rng.randbytes(3),
    }
    return makers.get(kind, lambda: rng.randrange(4 * 10**15))()


def random_value(source: Field, rng: random.Random, null_share: float) -> object:
    if not source["required"] and rng.random() < null_share:
        return None
    kind: Type = source["type"]
    if isinstance(kind, str):
        return _primitive(kind, rng)
    inner = children(kind)
    if kind["type"] == "struct":
        return {one["name"]: random_value(one, rng, null_share) for one in inner}
    items = [[random_value(one, rng, null_share) for one in inner] for _ in range(rng.randrange(4))]
    return [item[0] if kind["type"] == "list" else tuple(item) for item in items]


def _column(source: Field, rng: random.Random) -> list[object]:
    # Stretches without nulls, with some and with only nulls give long runs of levels and short.
    values: list[object] = []
    while len(values) < ROWS:
        null_share = rng.choice([0, 0, 0.05, 0.3, 0.3, 1])
        pool = [random_value(source, rng, null_share) for _ in range(rng.choice([1, 20, 100]))]
        values += rng.choices(pool, k=rng.randrange(1, 400))
    return values[:ROWS]


@cache
def sample_rows() -> pa.Table:
    rng = random.Random(1)
    given = {
        "n": range(ROWS),
        "dice": rng.choices(range(1000), k=ROWS),
        "never": [None] * ROWS,
        "short": rng.choices(["", "a", "sixteen letters!", None], k=ROWS),
    }
    return table_of(FIELDS, *(given.get(one["name"]) or _column(one, rng) for one in FIELDS))


def assert_same_files(actual: pa.Table, expected: dict[str, pa.Table]) -> None:
    """`actual` is the rows of the named files, in order."""
    start = 0
    for name, rows in expected.items():
        part = actual.slice(start, rows.num_rows)
        assert part.column_names == rows.column_names
        for column in rows.column_names:
            same = part[column].equals(rows[column])
            assert same, f"{name}, {column}: {part[column][:3]} for {rows[column][:3]}"
        start += rows.num_rows
    assert actual.num_rows == start
