"""A scan as a LazyFrame gives what Polars makes of all its rows, and reads less."""

import math
import operator
import random
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import reduce
from zoneinfo import ZoneInfo

import polars as pl
import pyarrow as pa
import pytest
from polars import col
from polars.testing import assert_frame_equal
from pyiceberg.transforms import TruncateTransform

import calve
from tests.e2e.support.program import HANG_SECONDS
from tests.python.support.tables import EDGE_ROWS, FLOATS, TEXTS

COMPARISONS = [getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")]
EPOCH = datetime(1970, 1, 1)
NUMBERS = [number for number in FLOATS if number is not None and math.isfinite(number)]

# Every comparison with these is pushed down whole.
PUSHED = [
    (col("i"), [-(2**31), 0, 2**31 - 1, pl.lit(1, pl.Int64)]),
    (col("l"), [-(2**63), 2**53, 2**63 - 1]),
    (col("f"), [-0.0, 0.1, 2]),
    (col("d"), NUMBERS),
    (col("m"), [1, Decimal("1.25"), Decimal("1.255"), Decimal("1E+12")]),
    (col("s"), TEXTS[:-1]),
    (col("bytes"), [b"", b"\0", b"\xfe"]),
    (col("pair"), [b"ab", b"a", b"abc"]),
    (col("day"), [date(1969, 12, 31), date(1, 1, 1), pl.date(1970, 1, 2)]),
    (col("time"), [time(0, 0, 0, 1), time(1)]),
    (col("ts"), [EPOCH, datetime(1969, 12, 31, 23, 59, 59, 999999), date(1970, 1, 2)]),
    (col("ts"), [pl.lit("1970-01-02").str.to_datetime()]),
    (col("tz"), [EPOCH.replace(tzinfo=UTC)]),
    (col("ns"), [pl.lit(999).cast(pl.Datetime("ns"))]),
    (col("at").struct.field("x"), [1, 5]),
    *((col(name), [1]) for name in ("at.x", 'say "it\'s"', "null", "I")),
]
# These may be pushed down in part, or not at all.
AWKWARD = [
    (col("i"), [2**40, 1.5, Decimal("0.5")]),
    (col("l"), [float(2**53), pl.lit(2**63, pl.UInt64)]),
    (col("f"), [7.038531e-26, pl.lit(0.1, pl.Float64), math.inf, math.nan]),
    (col("d"), [-math.inf, math.inf, math.nan, pl.lit(0.1, pl.Float32), 2**70]),
    (col("m"), [1.25, 1.255]),
    (col("b"), [True, False]),
    (col("s"), ["a\0"]),
    (col("day"), [datetime(1970, 1, 1, 8), pl.lit(10**8).cast(pl.Date)]),
    (col("time"), [pl.lit(1500).cast(pl.Time)]),
    (col("ts"), [pl.lit(1500).cast(pl.Datetime("ns")), pl.lit(0).cast(pl.Datetime("ms"))]),
    (col("ns"), [EPOCH, datetime(1970, 1, 1, 0, 0, 0, 1)]),
    (col("tz").dt.convert_time_zone("Asia/Tokyo"), [EPOCH.replace(tzinfo=ZoneInfo("Asia/Tokyo"))]),
    (col("tz").dt.date(), [date(1970, 1, 1)]),
    (col("d").cast(pl.Int64, strict=False), [0]),
    (col("l").cast(pl.Int32, strict=False), [0]),
    (col("i") // 2, [0, col("l")]),
]
OTHERS_PUSHED = [
    col("b"),
    *(col(name).is_null() for name in ("i", "d", "s", "at", "u")),
    col("at").struct.field("x").is_null(),
    col("f").is_nan(),
    col("d").is_not_nan() & col("d").is_not_null(),
    col("i").is_in([0, 2, 7]),
    col("s").is_in(["it's", "é"]),
    col("day").is_in([date(1970, 1, 1)]),
    col("d").is_in([0.1, math.inf]),
    col("i").eq_missing(1),
    *(col("d").is_between(0, 2, closed) for closed in ("both", "left", "right", "none")),
    *(col("s").str.starts_with(prefix) for prefix in ("", "a", "a%", "a_", "a_b!", "it'")),
    *(col("s").str.ends_with(suffix) for suffix in ("", "b", "%b", "é")),
    *(col("s").str.contains(part, literal=True) for part in ("", "%", "_", "'", ".")),
    col("s").str.contains("t"),
]
OTHERS_AWKWARD = [
    col("i").is_in([]),
    col("l").is_between(0, 2**70),
    col("l").is_between(1.5, 2**53 + 1),
    *(
        col("i").is_in(some, nulls_equal=flag)
        for some in ([1], [1, None])
        for flag in (True, False)
    ),
    *(col("d").is_in([number, 2.0]) for number in (0.0, -0.0, math.nan)),
    col("m").is_in([Decimal("1.250"), Decimal("1.255")]),
    col("d").ne_missing(math.nan),
    col("i").eq_missing(pl.lit(None, pl.Int32)),
    col("s").str.contains("^a.b"),
    col("b") ^ (col("i") > 0),
    col("b").fill_null(True),
    (col("i") & 1) == 1,
    (col("i") > 0).is_null(),
    pl.when(col("b")).then(col("i") > 0).otherwise(col("d") > 0),
    pl.any_horizontal(col("b"), col("d") < 0),
]


def comparisons(cases):
    pairs = [(column, value) for column, values in cases for value in values]
    return [compare(column, value) for column, value in pairs for compare in COMPARISONS]


def assert_same_answer(scan, whole, predicate):
    """Returns the number of rows that are kept."""
    kept = scan.to_polars().filter(predicate).select("n").collect()["n"].to_list()
    assert kept == whole.filter(predicate)["n"].to_list(), str(predicate)
    return len(kept)


@pytest.fixture(scope="module")
def whole(edges):
    return pl.DataFrame(edges.scan().to_arrow())


def test_predicates_that_are_pushed_down_whole(edges, whole):
    scan = edges.scan()
    mirrored = [compare(pl.lit(0.0), col("d")) for compare in COMPARISONS]
    for predicate in [*comparisons(PUSHED), *mirrored, *OTHERS_PUSHED]:
        kept = assert_same_answer(scan, whole, predicate)
        assert scan.metrics["rows"] == kept, str(predicate)


def test_awkward_predicates_and_negations(edges, whole):
    scan = edges.scan()
    for predicate in [*comparisons(AWKWARD), *OTHERS_AWKWARD]:
        assert_same_answer(scan, whole, predicate)
    for predicate in [*comparisons(PUSHED[2:4]), *OTHERS_PUSHED, *OTHERS_AWKWARD]:
        assert_same_answer(scan, whole, ~predicate)


def test_random_combinations(edges, whole):
    rng = random.Random(7)
    leaves = [comparisons(PUSHED), comparisons(AWKWARD), OTHERS_PUSHED, OTHERS_AWKWARD]

    def tree(depth):
        if depth == 0:
            return rng.choice(rng.choice(leaves))
        made = rng.choice([operator.and_, operator.or_])(
            tree(depth - 1), tree(rng.randrange(depth))
        )
        return ~made if rng.random() < 0.4 else made

    scan, narrowed = edges.scan(), 0
    for _ in range(150):
        assert_same_answer(scan, whole, tree(3))
        narrowed += scan.metrics["rows"] < EDGE_ROWS
    assert narrowed > 50


def test_long_and_deep_predicates(edges, whole):
    scan = edges.scan()
    long = reduce(operator.or_, ((col("n") == 9 * n) & (col("I") >= -n) for n in range(200)))
    assert assert_same_answer(scan, whole, long) == scan.metrics["rows"]
    deep = reduce(lambda inner, n: (inner | (col("n") == n)) & (col("l") != n), range(90), col("b"))
    assert_same_answer(scan, whole, deep)


def test_a_filter_spares_requests(gate):
    scan = calve.open(gate.location, **gate.options).scan(snapshot_id=3)
    query = scan.to_polars().filter(col("city") == "Lima", col("id") > 450, col("id") % 50 == 0)
    assert query.select("id").collect()["id"].to_list() == [500, 550]
    assert gate.data_files_asked_for() == 1


def test_only_the_columns_and_rows_that_a_query_needs_are_read(trips, monkeypatch):
    read = []
    execute = calve.Scan._execute
    monkeypatch.setattr(calve.Scan, "_execute", lambda *a: read.append(a[0]) or execute(*a))
    scan = trips.scan()
    assert scan.to_polars().select("fare").head(3).collect().shape == (3, 1)
    assert [(one.schema.names, one.limit) for one in read] == [(["fare"], 3)]
    assert scan.metrics["rows"] == 3


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize("choice", [{"snapshot_id": 3}, {}, {"filter": "city = 'Lima'"}])
def test_a_count_costs_what_the_scans_own_does(gate, engine, choice):
    scan = calve.open(gate.location, **gate.options).scan(**choice)
    count, own = scan.count(), cost_of(scan)
    assert scan.to_polars().select(pl.len()).collect(engine=engine).item() == count
    assert cost_of(scan) == own
    if "snapshot_id" in choice:
        assert gate.data_files_asked_for() == 0


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_a_head_costs_what_a_limited_scan_does(catalog, engine):
    rows = pa.table({"n": range(100)})
    theirs = catalog.create_table("db.t", rows.schema)
    with theirs.update_spec() as update:
        update.add_field("n", TruncateTransform(2))
    theirs.append(rows)
    limited, scan = calve.open(theirs).scan(limit=3), calve.open(theirs).scan()
    first = pl.DataFrame(limited.to_arrow())
    assert_frame_equal(scan.to_polars().head(3).collect(engine=engine), first)
    assert cost_of(scan) == cost_of(limited)
    scan.to_arrow()
    assert cost_of(scan)["requests"] > 5 * cost_of(limited)["requests"]


def test_a_head_after_a_filter_waits_for_no_later_file(gate):
    scan = calve.open(gate.location, **gate.options).scan(snapshot_id=3)
    gate.hold = re.escape(scan.tasks()[-1].uri.partition("/data/")[2])
    query = scan.to_polars().filter(col("id") >= 0).head(3)
    with ThreadPoolExecutor() as pool:
        try:
            assert pool.submit(query.collect).result(HANG_SECONDS).height == 3
        finally:
            gate.opened.set()


def cost_of(scan):
    return {name: scan.metrics[name] for name in ("requests", "bytes")}


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    "query",
    [
        lambda frame: frame,
        lambda frame: frame.head(0),
        lambda frame: frame.head(120).filter(col("fare") > 0),
        lambda frame: frame.filter(col("fare") > 0).head(120),
        lambda frame: frame.filter(col("id") % 2 == 0).head(120).select("city"),
        lambda frame: frame.slice(95, 20).select("fare", "id"),
        lambda frame: frame.tail(3),
        lambda frame: frame.with_row_index().filter(col("id") > 420),
        lambda frame: frame.filter(col("id") > col("id").mean()),
        lambda frame: frame.select(pl.len()),
        lambda frame: frame.join(frame.filter(col("fare") < 0), on="id").sort("id"),
        lambda frame: pl.concat([frame.head(2), frame.filter(col("id") == 420)]),
    ],
)
def test_queries_keep_their_order_of_steps(trips, engine, query):
    sources = [
        trips.scan(),
        trips.scan(limit=150),
        trips.scan(filter="id < 50 or city = 'Oslo' -- and a comment"),
        trips.scan().shards(2)[0],
    ]
    for source in sources:
        expected = query(pl.LazyFrame(source.to_arrow())).collect()
        assert_frame_equal(query(source.to_polars()).collect(engine=engine), expected)


def test_a_cut_down_struct_stays_so(every_type):
    scan = every_type.scan(["_pos", "DEEP.may.s", "n", "deep.must.v"])
    query = scan.to_polars().filter(col("_pos") < 5).select("deep")
    expected = pl.DataFrame(scan.to_arrow())[:5].select("deep")
    assert_frame_equal(query.collect(), expected)
    assert scan.metrics["rows"] == 5


@pytest.mark.filterwarnings("error")
def test_every_type_arrives(every_type):
    rows = every_type.scan().to_arrow()
    lazy = every_type.scan().to_polars(batch_size=64)
    frame = lazy.collect()
    assert frame.schema == lazy.collect_schema()
    back = frame.to_arrow()
    for name in rows.column_names:
        stored = rows[name].cast(pa.binary(16)) if rows[name].type == pa.uuid() else rows[name]
        assert back[name].to_pylist() == stored.to_pylist(), name
        nulls = lazy.filter(col(name).is_null()).select("n").collect()
        assert nulls.height == rows[name].null_count, name
