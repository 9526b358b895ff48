"""`calve.col` means what filter text means, and other libraries' filters what they do there."""

import math
import operator
import pickle
import random
import uuid
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import reduce
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import calve
from calve import col
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.schemas import field
from tests.e2e.support.variants import write_shredded
from tests.python import test_package_polars as polars_cases
from tests.python.support.tables import EDGE_ROWS, EDGES

OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
EPOCH = datetime(1970, 1, 1)
SEEN = uuid.UUID(bytes=bytes(range(16)))
# A column, a value, and that value in filter text.
SPELLINGS = [
    *(("l", n, str(n)) for n in (0, -(2**63), 2**53 + 1, 2**63, -(10**30))),
    *(("l", sign * 7**6000, f"{sign}e30") for sign in (1, -1)),
    ("d", 7**6000, "1e400"),
    ("i", 1.5, "1.5"),
    ("i", math.inf, "1e30"),
    ("i", np.int8(1), "1"),
    ("i", pa.scalar(1, pa.uint64()), "1"),
    *(("i", null, "NULL") for null in (None, pd.NA, pd.NaT, pa.scalar(None, pa.int8()))),
    *((name, n, repr(n)) for name in "fdm" for n in (0.1, -0.0, 1.26, 7.038531e-26)),
    ("f", np.float32(0.1), "0.1"),
    ("d", np.float64(0.1), "0.1"),
    ("d", -math.inf, "'-Infinity'"),
    ("d", math.nan, "'NaN'"),
    ("m", Decimal("1.255"), "1.255"),
    ("m", Decimal("1.25" + "0" * 50 + "1"), "1.251"),
    ("m", Decimal("-1." + "0" * 50 + "1"), "-1.001"),
    ("m", Decimal("1E+12"), "1e12"),
    ("b", True, "TRUE"),
    ("b", np.False_, "FALSE"),
    ("s", "it's", "'it''s'"),
    ("s", "z\n--", "'z\n--'"),
    ("s", np.str_("🦭"), "'🦭'"),
    ("s", pa.array(["é"]).dictionary_encode()[0], "'é'"),
    ("bytes", b"\0", "X'00'"),
    ("pair", bytearray(b"ab"), "X'6162'"),
    ("u", SEEN, f"UUID '{SEEN}'"),
    ("u", pa.scalar(SEEN.bytes, pa.uuid()), f"'{SEEN}'"),
    ("day", date(1969, 12, 31), "DATE '1969-12-31'"),
    ("day", np.datetime64("1970-01-02"), "DATE '1970-01-02'"),
    ("day", pa.scalar(-800_000, pa.date32()), "DATE '0001-01-01'"),
    ("day", datetime(1970, 1, 1, 8), "'1970-01-01 08:00'"),
    ("time", time(0, 0, 0, 1), "TIME '00:00:00.000001'"),
    ("time", pa.scalar(1500, pa.time64("ns")), "TIME '00:00:00.0000015'"),
    *((name, EPOCH, "TIMESTAMP '1970-01-01'") for name in ("ts", "tz", "ns")),
    *((name, EPOCH.replace(tzinfo=UTC), "'1970-01-01 00:00Z'") for name in ("ts", "tz")),
    ("tz", datetime(1970, 1, 2, 9, tzinfo=ZoneInfo("Asia/Tokyo")), "'1970-01-02 00:00Z'"),
    ("tz", datetime.min.replace(tzinfo=timezone(timedelta(hours=5))), "'0001-01-01'"),
    ("tz", pd.Timestamp("1970-01-02 09:00+09:00"), "'1970-01-02 00:00Z'"),
    ("ts", datetime(1969, 12, 31, 23, 59, 59, 999_999), "'1969-12-31 23:59:59.999999'"),
    *(
        ("ns", nanos, "'1970-01-01 00:00:00.000000999'")
        for nanos in (pd.Timestamp(999), np.datetime64(999, "ns"), pa.scalar(999, "timestamp[ns]"))
    ),
]
SAME = [
    (col("b"), "b"),
    (col("at", "x") > 1, "at.x > 1"),
    (col("at").field("x").is_null(), "at.x IS NULL"),
    (col("at.x") == 5, '"at.x" = 5'),
    (col('say "it\'s"') == 1, '"say ""it\'s""" = 1'),
    ((col("null") == 1) | (col("I") == 9), '"null" = 1 OR "I" = 9'),
    (col("d").is_nan(), "d IS NAN"),
    (col("at").is_not_null(), "at IS NOT NULL"),
    (col("i").between(0, 2), "i BETWEEN 0 AND 2"),
    (col("i").isin([]), "i IN ()"),
    (col("i").isin([1, None]), "i IN (1, NULL)"),
    *(
        (col("i").isin(some), "i IN (0, 2)")
        for some in ({0, 2}, iter([0, 2]), range(0, 3, 2), np.array([0, 2]), pd.Series([0, 2]))
    ),
    (col("i").isin(pa.chunked_array([[0], [2]])), "i IN (0, 2)"),
    (
        col("ns").isin(pl.Series([999]).cast(pl.Datetime("ns"))),
        "ns = '1970-01-01 00:00:00.000000999'",
    ),
    (col("s").starts_with("a%"), "s LIKE 'a#%%' ESCAPE '#'"),
    (col("s").starts_with("a_b!"), "s LIKE 'a#_b!%' ESCAPE '#'"),
    ((col("i") == 1).is_true(), "i IS NOT DISTINCT FROM 1"),
    ((1 < col("i")) | (np.int64(0) > col("i")), "i > 1 OR i < 0"),  # noqa: SIM300
    ((col("i") > 0) & "d > 0 OR b -- why", "i > 0 AND (d > 0 OR b)"),
    (True & ~(col("b") | (col("d") < 0)) & (col("i") != 0), "NOT (b OR d < 0) AND i != 0"),
]


def kept(table, filter, **options):
    return table.scan("n", filter, **options).to_arrow()["n"].to_pylist()


def assert_same_meaning(table, built, text):
    for ours, theirs in ((built, text), (~built, f"NOT ({text})")):
        wanted = kept(table, theirs, timezone="+09:00")
        for form in (ours, pickle.loads(pickle.dumps(ours))):
            assert kept(table, form, timezone="+09:00") == wanted, theirs


def test_values_mean_what_their_text_means(edges):
    for name, value, text in SPELLINGS:
        for symbol in ("=", "<", "<="):
            built = OPERATORS[symbol](col(name), value)
            assert_same_meaning(edges, built, f"{name} {symbol} {text}")


@pytest.mark.parametrize("number", [math.inf, Decimal("Infinity")])
def test_a_number_without_digits_stays_one_in_a_task(tmp_path, number):
    made = PlainTable(tmp_path, [field(1, "n", "long"), field(2, "v", "variant")])
    rows = "FROM (VALUES (0::BIGINT, {a: 1.5::DOUBLE}::VARIANT), (1, {a: 'A'}::VARIANT)) t(n, v)"
    table = calve.open(made.commit([write_shredded(made, rows, "STRUCT(a DOUBLE)")]))
    finite = col("v", "a") < number
    (task,) = pickle.loads(pickle.dumps(table.scan("n", finite).tasks()))
    assert (
        kept(table, finite) == kept(table, str(finite)) == task.to_arrow()["n"].to_pylist() == [0]
    )


def test_conditions_mean_what_their_text_means(edges):
    for built, text in SAME:
        assert_same_meaning(edges, built, text)


@pytest.mark.parametrize("name", ["l", "d", "m", "s", "bytes", "day"])
def test_comparisons_keep_the_rows_that_python_keeps(edges, name):
    values = edges.scan(name).to_arrow()[name].to_pylist()
    for constant in values[: len(EDGES[name][1]) - 1]:
        for compare in OPERATORS.values():
            wanted = [
                n for n, one in enumerate(values) if one is not None and compare(one, constant)
            ]
            assert kept(edges, compare(col(name), constant)) == wanted, (compare, constant)


# NaN equals nothing, so tables are compared without their floats.
PLAIN = ["id", "city", "_change_type"]


def test_an_expression_goes_wherever_text_does(trips):
    built, text = (col("id") > 450) & col("city").isin(["Lima"]), "id > 450 AND city = 'Lima'"
    scan, wanted = trips.scan(filter=built), trips.scan(filter=text).to_arrow()
    assert scan.count() == wanted.num_rows > 0
    assert "id > 450" in scan.explain()
    assert sum(shard.to_arrow().num_rows for shard in scan.shards(3)) == wanted.num_rows
    assert scan.to_polars().filter(pl.col("id") < 500).collect().height == sum(
        n < 500 for n in wanted["id"].to_pylist()
    )
    changed = trips.changes(1, filter=text).to_arrow().sort_by("id")
    assert changed.num_rows > 0
    for filter in (built, (pc.field("id") > 450) & (pc.field("city") == "Lima")):
        assert trips.changes(1, filter=filter).to_arrow().sort_by("id").select(
            PLAIN
        ) == changed.select(PLAIN)


def test_it_shows_as_text():
    built = (col("fare") > 10.5) & ~(col("a b", "c").isin(["it's", None]) | col("paid"))
    assert str(built) == "fare > 10.5 AND NOT (\"a b\".c IN ('it''s', NULL) OR paid)"
    assert repr(col("day") == date(2024, 1, 31)) == "<calve.Expression day = DATE '2024-01-31'>"
    assert len(repr(col("n").isin(range(10_000)))) < 500
    assert str(pickle.loads(pickle.dumps(col("a", "b"))) == 1) == "a.b = 1"


def test_long_chains_and_lists(edges):
    odd = range(1, 200_000, 2)
    chain = reduce(operator.or_, (col("n") == n for n in odd))
    backwards = reduce(lambda rest, n: (col("n") != n) & rest, odd, calve.Expression(""))
    for built in (chain, pickle.loads(pickle.dumps(~backwards)), col("n").isin(odd)):
        assert kept(edges, built) == list(range(1, EDGE_ROWS, 2))


def test_whatever_can_be_nested_pickles(edges):
    built = col("i") > -1
    with pytest.raises(calve.InvalidError, match="nested more than 128 deep"):
        for _ in range(1000):
            built = ~(built & col("b"))
    assert kept(edges, pickle.loads(pickle.dumps(built))) == kept(edges, built)


@pytest.mark.parametrize(
    ("misuse", "error", "words"),
    [
        (lambda: col("i") > 1 and col("b"), TypeError, "neither true nor false"),
        (lambda: 0 < col("i") < 5, TypeError, "between"),
        (lambda: col("i") > 1 & col("l"), TypeError, "bind tighter"),
        (lambda: col("i") == col("l"), calve.UnsupportedError, "only a column with a constant"),
        (lambda: col("i") == [1], TypeError, "isin"),
        (lambda: col("s").isin("ab"), TypeError, "several values"),
        (lambda: col("time") > time(1, tzinfo=UTC), calve.InvalidError, "has a zone"),
        (lambda: col(5), TypeError, "a str"),
        (lambda: calve.Expression("i >"), calve.InvalidError, "at character 4"),
        (lambda: col("dya") == 1, calve.InvalidError, "no column named 'dya'"),
        (lambda: col("i") == date(2024, 1, 1), calve.InvalidError, "i = DATE.*int with a date"),
        (lambda: col("i"), calve.InvalidError, "expected a condition"),
        (lambda: pc.field("missing") > 1, calve.InvalidError, "no column named 'missing'"),
        (lambda: pl.col("missing") > 1, calve.InvalidError, "no column named 'missing'"),
        (lambda: pc.field(0) > 1, calve.UnsupportedError, "by position"),
        (lambda: pc.field("d").isin([0.0]), calve.UnsupportedError, "-0.0"),
        (lambda: pc.field("i") + 1 > 1, calve.UnsupportedError, "pyarrow filter exactly"),
        (lambda: pl.col("s").str.contains("a|b"), calve.UnsupportedError, "Contains"),
        (lambda: pl.col("i") > pl.col("i").mean(), calve.UnsupportedError, "no plain constant"),
    ],
)
def test_misuse_is_named(edges, misuse, error, words):
    with pytest.raises(error, match=words):
        edges.scan(filter=misuse())


def arrow_comparisons(cases):
    return [
        compare(pc.field(name), value)
        for name, values in cases
        for value in values
        for compare in OPERATORS.values()
    ]


ARROW_EXACT = [
    *arrow_comparisons(
        [
            ("i", [0, 2**40, None]),
            ("f", [0.1, 2, pa.scalar(0.1, pa.float32()), 1e300, -1e-300, math.nan]),
            ("d", [-0.0, 0.1, 2, math.inf, math.nan]),
            ("m", [Decimal("1.255")]),
            ("b", [True]),
            ("s", ["it's", "é"]),
            ("pair", [b"ab", b"a"]),
            ("day", [date(1970, 1, 1), datetime(1970, 1, 1, 8)]),
            ("time", [time(1)]),
            ("ts", [EPOCH, date(1970, 1, 2), pa.scalar(1500, "timestamp[ns]")]),
            ("tz", [datetime(1970, 1, 2, 9, tzinfo=ZoneInfo("Asia/Tokyo"))]),
            ("ns", [datetime(1970, 1, 1, 0, 0, 0, 1)]),
            (("at", "x"), [1]),
            ("at.x", [1]),
        ]
    ),
    pc.field("b"),
    pc.scalar(True),
    pc.scalar(1) < pc.field("i"),
    *(pc.field(name).is_null(nan) for name in ("d", "at") for nan in (False, True)),
    pc.field("d").is_nan(),
    pc.field("s").is_valid(),
    *(pc.field("i").isin(some) for some in ([0, 2], [1, None], [], [1.0, 1.5])),
    pc.is_in(pc.field("i"), pa.array([1, None]), skip_nulls=True),
    pc.field("d").isin([0.1, math.inf]),
    pc.starts_with(pc.field("s"), "a%"),
]
ARROW_AWKWARD = [
    *arrow_comparisons([("m", [1.26]), ("ns", [date(1970, 1, 1)])]),
    *(pc.field(name).isin([one]) for name in "fd" for one in (0.0, 0, 0.1, math.nan)),
    pc.field("d").cast(pa.int64(), safe=False) == 0,
    *(pc.field("day").isin([EPOCH + timedelta(hours=hours)]) for hours in (0, 5)),
    pc.xor(pc.field("b"), pc.field("i") > 0),
    pc.starts_with(pc.field("s"), "A", ignore_case=True),
]


def assert_as_the_engine(table, engine, exact, awkward):
    """`engine` gives the rows that a filter keeps. Only an awkward one may be refused."""
    chance = random.Random(1)
    joins = [chance.choice([operator.and_, operator.or_]) for _ in range(100)]
    joined = [join(chance.choice(exact), ~chance.choice(exact)) for join in joins]
    for condition in [*exact, *joined]:
        for filter in (condition, ~condition):
            assert kept(table, filter) == engine(filter), str(filter)
    for filter in [*awkward, *(~condition for condition in awkward)]:
        try:
            rows = kept(table, filter)
        except calve.UnsupportedError:
            continue
        assert rows == engine(filter), str(filter)


def test_pyarrow_filters_keep_the_rows_that_pyarrow_keeps(edges):
    whole = edges.scan().to_arrow()
    engine = lambda filter: whole.filter(filter)["n"].to_pylist()  # noqa: E731
    assert_as_the_engine(edges, engine, ARROW_EXACT, ARROW_AWKWARD)


def test_polars_filters_keep_the_rows_that_polars_keeps(edges):
    whole = pl.DataFrame(edges.scan().to_arrow())
    exact = [
        *polars_cases.comparisons([*polars_cases.PUSHED, (pl.col("i"), [1.5, 2**40])]),
        *polars_cases.OTHERS_PUSHED,
        *(pl.col("d").is_in([one, 2.0]) for one in (0.0, -0.0, math.nan)),
        pl.col("i").is_in([1, None], nulls_equal=True),
        pl.col("i").is_between(0, 1.5),
        pl.col("i").eq_missing(None),
        pl.col("f").is_between(0.1, 2),
        pl.all_horizontal(pl.col("b"), pl.col("d") > 0).alias("both"),
    ]
    awkward = [
        *polars_cases.comparisons(polars_cases.AWKWARD),
        *polars_cases.OTHERS_AWKWARD,
        pl.col("f").is_between(pl.lit(0.0, pl.Float64), 0.1),
        pl.col("l").is_between(1.5, 2**53),
        pl.col("f") < 1e300,
        pl.col("f") > 2**24 + 1,
    ]
    engine = lambda filter: whole.filter(filter)["n"].to_list()  # noqa: E731
    assert_as_the_engine(edges, engine, exact, awkward)
