"""Polars' tests of a column's date or year, as ranges of the column."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, date
from functools import reduce
from operator import eq, ge, gt, le, lt, ne, or_

import polars as pl

from calve._calve import Value
from calve._cover import Comparison, Cover, Subject
from calve._expression import Expression

_SECONDS_A_DAY = 86_400
_UNKNOWN = Cover.unknown("what a date or a year is compared with")


@dataclass(frozen=True)
class DatePart:
    """`dt.year()` or `dt.date()` of a column, whose zone is UTC if it has one."""

    subject: Subject
    is_year: bool

    def compare(self, comparison: Comparison, constant: pl.Series | None) -> Cover:
        if not (days := self._days(constant)):
            return _UNKNOWN
        ((first, end),) = days
        within = self._within(first, end)
        tests = {
            eq: within,
            ne: ~within,
            lt: ~self._from(first),
            le: ~self._from(end),
            gt: self._from(end),
            ge: self._from(first),
        }
        return Cover.of(tests[comparison])

    def is_in(self, members: pl.Series | None) -> Cover:
        """Null where the column is."""
        if not (days := self._days(members)):
            return _UNKNOWN
        return Cover.of(reduce(or_, (self._within(*one) for one in _joined(days))))

    def _days(self, constants: pl.Series | None) -> list[tuple[int, int]]:
        """For each, the first day that gives it and the first that gives more. Empty in doubt."""
        if constants is None or constants.has_nulls():
            return []
        if not self.is_year:
            is_date = constants.dtype == pl.Date
            return [(day, day + 1) for day in constants.to_physical()] if is_date else []
        if not constants.dtype.is_integer() or not all(MINYEAR <= n < MAXYEAR for n in constants):
            return []
        return [(_new_year(year), _new_year(year + 1)) for year in constants]

    def _from(self, day: int) -> Expression:
        midnight = Value.timestamp(day * _SECONDS_A_DAY, 0, self.subject.kind.has_zone)
        return self.subject.column >= midnight

    def _within(self, first: int, end: int) -> Expression:
        return self._from(first) & ~self._from(end)


def _new_year(year: int) -> int:
    return (date(year, 1, 1) - date(1970, 1, 1)).days


def _joined(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for first, end in sorted(ranges):
        meets = joined and joined[-1][1] >= first
        joined.append((joined.pop()[0] if meets else first, end))
    return joined
