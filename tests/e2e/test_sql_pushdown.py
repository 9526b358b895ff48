"""What `calve sql` hands to its scans must save work and change no row."""

import json
import math
import random
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg import types
from pyiceberg.schema import Schema

from tools.tables.crafted import CraftedTable

FLOATS = [-math.inf, -1.5, -0.0, 0.0, 0.1, 1e30, math.inf, math.nan]
# Around the hour that New York's clocks repeat, and on both sides of 1970.
MOMENTS = [datetime(2024, 11, 3, 1, 30) + timedelta(hours=n) for n in range(7)] + [
    datetime(1969, 12, 31, 23, 59, 59, 999_999),
    datetime(1970, 1, 1),
]
STRINGS = ["", "a", "a%", "a_b", "ab", "it's", "twelve bytes", "thirteen bytes", "é", "\U0010ffff"]
BLOBS = [b"\x00\x00", b"\x00\xff", b"ab", b"\x80\x00", b"\xff\xff"]
UUIDS = [uuid.UUID(int=n) for n in (0, 1 << 63, (1 << 127) - 1, 1 << 127, (1 << 128) - 1)]


def decimals(*texts):
    return [Decimal(text) for text in texts]


def casts(values, type_name):
    return [f"'{value}'::{type_name}" for value in values]


NUMBERS = ["0", "-1", "2", "2.5", "-0.05", "0.1", "1.005", "3000000000", "1e30", "'NaN'::double"]
TIMES = [
    *casts(MOMENTS, "timestamp"),
    *casts(MOMENTS, "timestamptz"),
    *casts(["2024-11-03 06:30:00+00", "2024-11-03 12:00:00+05:30", "infinity"], "timestamptz"),
    *casts(["2024-11-03", "1970-01-01", "-infinity", "0044-03-15 (BC)", "12000-01-01"], "date"),
]
NANOS = [-1_000_000_001, -1, 0, 1, 1_730_597_400_000_000_001]
NANO_TIMES = casts(
    [
        "1969-12-31 23:59:58.999999999",
        "1969-12-31 23:59:59.999999999",
        "1970-01-01",
        "1970-01-01 00:00:00.000000001",
        "2024-11-03 01:30:00.000000001",
    ],
    "timestamp_ns",
)
TEXTS = ["'{}'".format(text.replace("'", "''")) for text in STRINGS]
BYTES = [f"unhex('{blob.hex()}')" for blob in [*BLOBS, b"", b"a", b"abc"]]
# Each column's type, its values, and what to compare it with.
COLUMNS = {
    "flag": (types.BooleanType(), [False, True], ["false", "true"]),
    "i": (types.IntegerType(), [-(1 << 31), -1, 0, 2, 3, (1 << 31) - 1], NUMBERS),
    'odd "n".x': (types.LongType(), [-(1 << 63), -1, 0, 2, 3_000_000_000], NUMBERS),
    "f": (types.FloatType(), FLOATS, casts(FLOATS, "float") + NUMBERS),
    "d": (types.DoubleType(), FLOATS, casts(FLOATS, "double") + NUMBERS),
    "d2": (types.DecimalType(2, 2), decimals("-0.99", "-0.05", "0.00", "0.10"), NUMBERS),
    "d9": (types.DecimalType(9, 2), decimals("-1.00", "0.10", "1.00", "1.01", "2.50"), NUMBERS),
    "d30": (types.DecimalType(30, 3), decimals("-1e26", "-0.05", "1.005", "3e9"), NUMBERS),
    "day": (types.DateType(), [date(1, 1, 1), date(1970, 1, 1), date(2024, 11, 3)], TIMES),
    "clock": (
        types.TimeType(),
        [time(0), time(12, 0, 0, 5), time(23, 59, 59, 999_999)],
        casts(["00:00", "12:00", "12:00:00.000005", "24:00:00"], "time"),
    ),
    "ts": (types.TimestampType(), MOMENTS, TIMES),
    "tz": (types.TimestamptzType(), [moment.replace(tzinfo=UTC) for moment in MOMENTS], TIMES),
    "ns": (types.TimestampNanoType(), NANOS, NANO_TIMES),
    "tz_ns": (types.TimestamptzNanoType(), NANOS, NANO_TIMES),
    "s": (types.StringType(), STRINGS, TEXTS),
    "bin": (types.BinaryType(), [b"", *BLOBS], BYTES),
    "fix": (types.FixedType(2), BLOBS, BYTES),
    "u": (types.UUIDType(), [value.bytes for value in UUIDS], casts(UUIDS, "uuid")),
}
NESTED = ("d", "s", "i")
OPERANDS = {'"{}"'.format(name.replace('"', '""')): name for name in COLUMNS} | {
    f"nest.{name}": name for name in NESTED
}
COMPARISONS = ["=", "!=", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"]
FILES, ROWS_A_FILE = 12, 20


def some_values(chance, name):
    """Few distinct ones, so that a file's bounds often decide a filter."""
    choices = chance.sample([*COLUMNS[name][1], None], chance.randint(1, 3))
    return [chance.choice(choices) for _ in range(ROWS_A_FILE)]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    nest = [types.NestedField(100 + n, name, COLUMNS[name][0]) for n, name in enumerate(NESTED)]
    kinds = {"id": types.LongType(), "nest": types.StructType(*nest)}
    kinds |= {name: column[0] for name, column in COLUMNS.items()}
    schema = Schema(*(types.NestedField(n, *kind) for n, kind in enumerate(kinds.items(), 1)))
    table = CraftedTable(tmp_path_factory.mktemp("mixed"), schema, version=3)
    # PyIceberg cannot make bounds of nanoseconds.
    measured = [name for name in kinds if "ns" not in name] + [f"nest.{name}" for name in NESTED]
    chance = random.Random(5)
    files = []
    for first in range(0, FILES * ROWS_A_FILE, ROWS_A_FILE):
        inner = zip(*(some_values(chance, name) for name in NESTED), strict=True)
        columns = {name: some_values(chance, name) for name in COLUMNS} | {
            "id": range(first, first + ROWS_A_FILE),
            "nest": [values if chance.random() < 0.9 else None for values in inner],
        }
        rows = pa.table(columns, schema.as_arrow())
        files.append(table.write_data(rows, row_group_size=7, write_statistics=measured))
    return table.commit(files)


def predicate(chance, depth=0):
    if depth < 2 and chance.random() < 0.35:
        left, right = predicate(chance, depth + 1), predicate(chance, depth + 1)
        return chance.choice([f"({left} AND {right})", f"({left} OR {right})", f"NOT ({left})"])
    operand, name = chance.choice(list(OPERANDS.items()))
    constants = COLUMNS[name][2]
    a, b = chance.choices(constants, k=2)
    negation = chance.choice(["", "NOT"])
    members = ", ".join(chance.choices(constants, k=chance.choice([2, 3, 8])))
    forms = [f"{operand} {comparison} {a}" for comparison in COMPARISONS] + [
        f"{a} < {operand}",
        f"{operand} IS {negation} NULL",
        f"{operand} {negation} BETWEEN {a} AND {b}",
        f"{operand} {negation} IN ({members}{chance.choice(['', '', ', NULL'])})",
    ]
    if name == "s":
        forms += [
            f"{operand} {negation} LIKE {a} || '%'",
            f"{negation} starts_with({operand}, {a})",
        ] * 3
    if name in ("f", "d"):
        forms += [f"{negation} isnan({operand})"] * 2
    return chance.choice(forms)


def assert_same_without_pushdown(calve, table, queries, *options):
    """Each query gives `id`s. DuckDB pushes nothing down while its optimiser is off."""
    script = "".join(f"SELECT list(id ORDER BY id) AS ids FROM ({query});\n" for query in queries)
    pushed, plain = (
        calve.text(
            "sql", f"--table=t={table}", "--format=jsonl", *options, stdin=(start + script).encode()
        ).splitlines()
        for start in ("", "PRAGMA disable_optimizer;")
    )
    for query, got, wanted in zip(queries, pushed, plain, strict=True):
        assert got == wanted, query
    assert len(set(plain)) > len(queries) / 5, "the queries tell too little apart"


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_random_predicates(calve, mixed, zone):
    chance = random.Random(zone)
    queries = [f"SELECT id FROM t WHERE {predicate(chance)}" for _ in range(500)]
    assert_same_without_pushdown(calve, mixed, queries, f"--timezone={zone}")


def test_filters_of_joins_and_top_n_on_every_type(calve, mixed):
    chance = random.Random(1)
    queries = []
    for operand in OPERANDS:
        for comparison in "=", "<", ">=", "IS NOT DISTINCT FROM":
            first = chance.randrange(FILES * ROWS_A_FILE)
            few = f"SELECT {operand} AS k FROM t WHERE id BETWEEN {first} AND {first + 5}"
            queries.append(f"SELECT id FROM t JOIN ({few}) ON {operand} {comparison} k")
        for order in "ASC NULLS FIRST", "ASC NULLS LAST", "DESC NULLS FIRST", "DESC NULLS LAST":
            queries.append(f"SELECT id FROM t ORDER BY {operand} {order}, id LIMIT 25")
    assert_same_without_pushdown(calve, mixed, queries, "--batch-size=5")


def run(calve, table, query, *options):
    """The first column of the rows, and the metrics."""
    path = calve.folder / "metrics.json"
    rows = calve.arrow("sql", query, f"--table=t={table}", f"--metrics={path}", *options)
    return rows.column(0).to_pylist(), json.loads(path.read_text())


@pytest.mark.parametrize("operand", list(OPERANDS)[: len(COLUMNS)])
def test_each_type_reaches_the_scan(calve, mixed, operand):
    """Were a constant's text refused, DuckDB would filter instead, and no row would show it."""
    join = f"SELECT id FROM t JOIN (SELECT min({operand}) AS k FROM t) ON {operand} = k"
    plan = calve.text("sql", f"EXPLAIN (ANALYZE, FORMAT json) {join}", f"--table=t={mixed}")
    assert "Scan Filter" in plan


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """40 files of 100 rising ids. Only the fourth has a note, and only the sixth a NaN."""
    pair = [types.NestedField(n, name, types.StringType()) for n, name in ((5, "a"), (6, "b"))]
    schema = Schema(
        types.NestedField(1, "id", types.LongType()),
        types.NestedField(2, "note", types.StringType()),
        types.NestedField(3, "x", types.DoubleType()),
        types.NestedField(4, "pair", types.StructType(*pair)),
    )
    table = CraftedTable(tmp_path_factory.mktemp("runs"), schema)
    files = []
    for n in range(40):
        columns = {
            "id": range(100 * n, 100 * n + 100),
            "note": ["here" if n == 3 else None] * 100,
            "x": [math.nan if n == 5 else 1.0] + [1.0] * 99,
            "pair": [(f"a{n}", "b")] * 100,
        }
        file = table.write_data(pa.table(columns, schema.as_arrow()))
        file["lower_bounds"][5] = file["upper_bounds"][5] = f"a{n}".encode()
        files.append(file | {"nan_value_counts": {3: int(n == 5)}})
    return table.commit(files)


@pytest.mark.parametrize(
    ("query", "ids", "files"),
    [
        ("FROM t WHERE id BETWEEN 199 AND 200", [199, 200], 2),
        ("FROM t WHERE id IN (5, 3905)", [5, 3905], 2),
        ("FROM t WHERE note IS NOT NULL AND id % 100 = 1", [301], 1),
        ("FROM t WHERE note LIKE 'he%' AND id % 100 = 1", [301], 1),
        ("FROM t WHERE (id = 7 OR note = 'here') AND id % 100 = 7", [7, 307], 2),
        ("FROM t WHERE x > 5", [500], 1),
        ("FROM t WHERE pair.a = 'a9' AND id % 100 = 0", [900], 1),
        ("FROM t JOIN (VALUES (5::bigint), (3905)) v(k) ON id = k", [5, 3905], 2),
    ],
)
def test_filters_prune_files(calve, runs, query, ids, files):
    got, metrics = run(calve, runs, query)
    assert (sorted(got), metrics["files"]) == (ids, files)
    got, metrics = run(calve, runs, query, "--no-prune")
    assert (sorted(got), metrics["files"]) == (ids, 40)


@pytest.mark.parametrize(("key", "start"), [("id", ""), ("name", "'user ' || ")])
def test_a_join_on_many_keys_prunes(calve, tmp_path, key, start):
    """For so many, DuckDB by itself sends only a bitmap, of a string's first four bytes."""
    fields = [(1, "id", types.LongType()), (2, "name", types.StringType())]
    table = CraftedTable(tmp_path, Schema(*(types.NestedField(*field) for field in fields)))
    ids = [range(first, first + 100) for first in range(0, 4000, 100)]
    rows = (pa.table({"id": some, "name": [f"user {n:04}" for n in some]}) for some in ids)
    metadata = table.commit([table.write_data(some) for some in rows])
    keys = f"SELECT {start}(1000 + 2 * range) FROM range(250)"
    for hints, files in ("", 5), ("SET disabled_optimizers = 'extension';", 40):
        query = f"{hints} SELECT id FROM t JOIN ({keys}) v(k) ON {key} = k"
        got, metrics = run(calve, metadata, query)
        assert (sorted(got), metrics["files"]) == (list(range(1000, 1500, 2)), files)


def test_a_top_n_prunes_as_it_goes(calve, runs):
    got, metrics = run(calve, runs, "FROM t ORDER BY id LIMIT 3", "--threads=1", "--open-ahead=0")
    assert (got, metrics["row_groups"]) == ([0, 1, 2], 1)


def test_a_limit_ends_the_scan(calve, runs):
    got, metrics = run(calve, runs, "FROM t LIMIT 3 OFFSET 99", "--ordered")
    assert got == [99, 100, 101]
    assert metrics["files"] < 20


def test_a_limit_counts_only_rows_that_pass(calve, runs):
    got, _ = run(calve, runs, "FROM t WHERE id % 1000 = 999 LIMIT 3", "--ordered")
    assert got == [999, 1999, 2999]


def test_a_count_opens_no_file(calve, runs):
    got, metrics = run(calve, runs, "SELECT count(*) FROM t")
    assert (got, metrics["row_groups"]) == ([4000], 0)


def test_only_the_named_fields_of_a_struct_are_fetched(calve, tmp_path):
    pair = [types.NestedField(n, name, types.BinaryType()) for n, name in ((2, "a"), (3, "b"))]
    schema = Schema(types.NestedField(1, "pair", types.StructType(*pair)))
    table = CraftedTable(tmp_path, schema)
    chance = random.Random(1)
    rows = pa.table(
        {"pair": [(chance.randbytes(8000), b"b") for _ in range(1000)]}, schema.as_arrow()
    )
    metadata = table.commit([table.write_data(rows)])
    got, metrics = run(calve, metadata, "SELECT count(pair.b) FROM t")
    assert got == [1000]
    assert metrics["bytes"] < 1_000_000
    assert run(calve, metadata, "SELECT count(pair.a) FROM t")[1]["bytes"] > 8_000_000


def test_the_optimiser_gets_an_estimate_and_no_guarantee(calve, runs):
    plan = calve.text("sql", "EXPLAIN (FORMAT json) FROM t", f"--table=t={runs}")
    assert '"Estimated Cardinality": "4000"' in plan
    [ids], _ = run(calve, runs, "SELECT stats(id) FROM t LIMIT 1")
    assert "3999" not in ids
    assert "Has Null: false" not in ids


def test_a_column_that_a_file_lacks_has_no_bounds(calve, tmp_path):
    schema = Schema(
        types.NestedField(1, "id", types.LongType()),
        types.NestedField(2, "n", types.LongType(), initial_default=77),
    )
    table = CraftedTable(tmp_path, schema, version=3)
    old, new = pa.table({"id": [1]}), pa.table({"id": [2], "n": [5]})
    metadata = table.commit([table.write_data(old), table.write_data(new)])
    assert run(calve, metadata, "SELECT id FROM t WHERE n > 10")[0] == [1]


@pytest.mark.parametrize("values", [[1, 2, 1 << 40], [-5, 1], [1, None]])
def test_wrong_bounds_change_no_answer(calve, tmp_path, values):
    table = CraftedTable(tmp_path, Schema(types.NestedField(1, "id", types.LongType())))
    claims = table.write_data(pa.table({"id": [1, 2]}))
    file = table.write_data(pa.table({"id": values}))
    keys = ("lower_bounds", "upper_bounds", "null_value_counts")
    metadata = table.commit([file | {key: claims[key] for key in keys}])
    known = [value for value in values if value is not None]
    answers = {
        "FROM t": values,
        "FROM t ORDER BY id": values,
        "SELECT id FROM t GROUP BY id ORDER BY id": values,
        "SELECT id FROM t WHERE abs(id) > 2": [value for value in known if abs(value) > 2],
        "SELECT a.id FROM t a JOIN t b ON -a.id = -b.id ORDER BY 1": known,
        "SELECT [min(id), max(id), count(id)] FROM t": [[min(known), max(known), len(known)]],
        "SELECT id IS NULL FROM t": [value is None for value in values],
    }
    for query, wanted in answers.items():
        assert run(calve, metadata, query)[0] == wanted, query
