"""PyIceberg's tables and expressions, against PyIceberg's own scan."""

import math
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg import expressions as ex

import calve
from tests.e2e.support.rows import assert_same_rows

NOON = datetime(2024, 2, 29, 12)
COLUMNS = {
    "i": pa.array([-1, 0, 7, None], pa.int32()),
    "f": pa.array([0.1, 2, math.nan, None], pa.float32()),
    "d": pa.array([0.1, math.inf, math.nan, None]),
    "m": pa.array([Decimal("1.25"), Decimal("-3.00"), Decimal("0.00"), None]),
    "b": pa.array([True, False, True, None]),
    "s": pa.array(["a%b", "ab", "it's", None]),
    "bytes": pa.array([b"", b"a", b"\xff", None]),
    "day": pa.array([date(1969, 1, 1), NOON.date(), date(2025, 1, 1), None]),
    "time": pa.array([time(0), time(12), time(23), None]),
    "ts": pa.array([datetime(1969, 1, 1), NOON, NOON.replace(microsecond=1), None]),
    "tz": pa.array([datetime(1969, 1, 1), NOON, NOON.replace(hour=13), None], "timestamp[us]").cast(
        pa.timestamp("us", "UTC")
    ),
    "at": pa.array([{"x": 1}, {"x": 2}, {"x": None}, None]),
}
CONSTANTS = {
    "i": [0, "7"],
    "f": [0.1],
    "d": [0.1, math.inf],
    "m": [Decimal("1.25"), 0],
    "b": [True],
    "s": ["it's"],
    "bytes": [b"a"],
    "day": ["2024-02-29", 0],
    "time": ["12:00:00"],
    "ts": [NOON],
    "tz": [NOON.replace(tzinfo=UTC), "2024-02-29T13:00:00+01:00"],
    "at.x": [1],
}
COMPARISONS = [ex.EqualTo, ex.NotEqualTo, ex.LessThan, ex.GreaterThanOrEqual]


def test_a_table_carries_its_credentials_and_its_state(s3_catalog):
    theirs = s3_catalog.create_table("db.t", pa.schema({"n": pa.int64()}))
    theirs.append(pa.table({"n": [1, 2]}))
    s3_catalog.load_table("db.t").append(pa.table({"n": [3]}))
    assert_same_rows(calve.open(theirs).scan().to_arrow(), pa.table({"n": [1, 2]}))
    assert calve.open(theirs.refresh()).scan().count() == 3
    with pytest.raises(calve.AccessDeniedError):
        calve.open(theirs, s3_secret_access_key="wrong")


def test_expressions_keep_the_rows_that_pyiceberg_keeps(catalog):
    rows = pa.table({"n": range(4), **COLUMNS})
    theirs = catalog.create_table(
        "db.t", rows.schema, properties={"write.metadata.metrics.default": "none"}
    )
    theirs.append(rows)
    plain = [
        *(ex.IsNull("s"), ex.NotNull("at.x"), ex.IsNaN("d"), ex.NotNaN("f"), ex.IsNaN("i")),
        *(ex.In("i", [0, 7]), ex.NotIn("i", [0, 7]), ex.In("s", ["ab", "x"]), ex.In("i", [])),
        *(ex.StartsWith("s", "a%"), ex.NotStartsWith("s", "a"), ex.LessThan("i", 2**40)),
        ex.And(ex.GreaterThan("i", -1), ex.Or(ex.IsNull("s"), ex.LessThanOrEqual("s", "b"))),
        ex.Or(*(ex.EqualTo("i", n) for n in range(300))),
    ]
    tests = [(name, value) for name, values in CONSTANTS.items() for value in values]
    table = calve.open(theirs)
    compared = [compare(name, value) for name, value in tests for compare in COMPARISONS]
    for expression in [*plain, *map(ex.Not, plain), *compared]:
        expected = theirs.scan(expression, ("n",)).to_arrow()["n"].to_pylist()
        assert table.scan("n", expression).to_arrow()["n"].to_pylist() == expected, expression


def test_expressions_on_a_table_with_types_that_pyiceberg_lacks(every_type):
    first = every_type.scan(["n", "c9_uuid"], "c9_uuid is not null", 1).to_arrow().to_pylist()[0]
    assert isinstance(first["c9_uuid"], uuid.UUID)
    wanted = ex.And(ex.EqualTo("c9_uuid", first["c9_uuid"]), ex.LessThanOrEqual("n", first["n"]))
    assert every_type.scan("n", wanted).to_arrow().to_pylist() == [{"n": first["n"]}]
    with pytest.raises(calve.InvalidError, match="missing"):
        every_type.scan(filter=ex.IsNull("missing"))
