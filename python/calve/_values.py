"""Python's values, and those of numpy, pandas and pyarrow, as a filter's constants."""

import datetime
import decimal
import numbers
import sys
import uuid
from collections.abc import Iterable
from typing import Any

from calve._calve import Value
from calve.errors import InvalidError

_EPOCH = datetime.datetime(1970, 1, 1)
_NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def constant(value: Any) -> Value:
    """With the exact value, down to its nanoseconds."""
    match value:
        case None:
            return Value.null()
        case Value():
            return value
        case bool():
            return Value.boolean(value)
        case int() | decimal.Decimal():
            # Unlike an int, a Decimal is printed whatever its length.
            return Value.decimal(str(decimal.Decimal(value)))
        case float():
            return Value.real(float(value))
        case str():
            return Value.string(value)
        case bytes() | bytearray() | memoryview():
            return Value.binary(bytes(value))
        case uuid.UUID():
            return Value.uuid(value.bytes)
    pa, pandas, numpy = map(sys.modules.get, ("pyarrow", "pandas", "numpy"))
    if pa and isinstance(value, pa.Scalar):
        return _from_arrow(value, pa)
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return Value.null()
    if numpy and isinstance(value, numpy.datetime64):
        return _from_numpy_time(value, numpy)
    if pandas and isinstance(value, pandas.Timestamp):
        return _timestamp(int(value.asm8.view("int64")) * _NANOS[value.unit], value.tz is not None)
    if isinstance(value, datetime.date | datetime.time):
        return _from_calendar(value)
    if numpy and isinstance(value, numpy.generic) and value.dtype.kind in "biuf":
        return constant(float(value) if value.dtype.kind == "f" else value.item())
    hint = "; for several values, use isin()" if isinstance(value, Iterable) else ""
    raise TypeError(f"a column cannot be compared with a {type(value).__name__}{hint}")


def constants(values: Iterable[object]) -> list[Value]:
    if isinstance(values, str | bytes | bytearray | numbers.Number):
        raise TypeError(f"isin() takes several values, such as a list, and not {values!r}")
    polars = sys.modules.get("polars")
    if polars and isinstance(values, polars.Series):
        values = items_of(values)
    return [constant(value) for value in values]


def items_of(series: Any) -> list[Any]:
    """Those of a Polars series. Its own times would have lost their nanoseconds."""
    polars, kind = sys.modules["polars"], series.dtype
    if kind not in (polars.Date, polars.Time, polars.Datetime):
        return list(series)

    def from_count(count: int) -> Value:
        if kind == polars.Datetime:
            return _timestamp(count * _NANOS[kind.time_unit], kind.time_zone is not None)
        return Value.date(count) if kind == polars.Date else Value.time(count)

    return [None if count is None else from_count(count) for count in series.to_physical()]


def _timestamp(nanos: int, is_instant: bool) -> Value:
    return Value.timestamp(*divmod(nanos, 10**9), is_instant)


def _nanos(span: datetime.timedelta) -> int:
    return span // datetime.timedelta(microseconds=1) * 1000


def _from_calendar(value: datetime.date | datetime.time) -> Value:
    if isinstance(value, datetime.datetime):
        offset = value.utcoffset()
        local = value.replace(tzinfo=None) - _EPOCH
        return _timestamp(_nanos(local - offset if offset else local), offset is not None)
    if isinstance(value, datetime.date):
        return Value.date((value - _EPOCH.date()).days)
    if value.tzinfo is not None:
        raise InvalidError(f"the time {value} has a zone, which no column's times have")
    return Value.time(_nanos(datetime.datetime.combine(_EPOCH, value) - _EPOCH))


def _from_numpy_time(value: Any, numpy: Any) -> Value:
    if numpy.isnat(value):
        return Value.null()
    unit, _ = numpy.datetime_data(value.dtype)
    if unit in ("Y", "M", "W", "D"):
        return Value.date(int(value.astype("datetime64[D]").view("int64")))
    unit = "s" if unit in ("h", "m") else unit
    if unit not in _NANOS:
        raise InvalidError(f"{value!r} is finer than a nanosecond")
    return _timestamp(int(value.astype(f"datetime64[{unit}]").view("int64")) * _NANOS[unit], False)


def _from_arrow(value: Any, pa: Any) -> Value:
    kind = value.type
    if not value.is_valid:
        return Value.null()
    if pa.types.is_dictionary(kind):
        return _from_arrow(value.value, pa)
    if pa.types.is_timestamp(kind):
        return _timestamp(value.value * _NANOS[kind.unit], kind.tz is not None)
    if pa.types.is_time(kind):
        return Value.time(value.value * _NANOS[kind.unit])
    return Value.date(value.value) if pa.types.is_date32(kind) else constant(value.as_py())
