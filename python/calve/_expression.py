"""Filters that are built from columns and Python's own values."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NoReturn

from calve import _calve
from calve._values import constant, constants
from calve.errors import UnsupportedError

_LONGEST_REPR = 400


class Expression:
    """A filter: `(calve.col("fare") > 10) & calve.col("city").isin(cities)`, or parsed text.

    `&`, `|` and `~` combine expressions and text. The meaning is that of filter text, in which a
    test of a null is unknown, and `str()` gives that text. Immutable and thread-safe.
    """

    __slots__ = ("_native",)
    # Makes numpy's scalars leave a comparison to us.
    __array_ufunc__ = None

    def __init__(self, text: str, /) -> None:
        if not isinstance(text, str):
            raise TypeError(f"an Expression is made from text, not a {type(text).__name__}")
        self._native = _calve.Expression(text)
        self._native.check()

    def __and__(self, other: Expression | str | bool) -> Expression:
        return wrap(self._native.both(_operand(other)))

    def __rand__(self, other: str | bool) -> Expression:
        return wrap(_operand(other).both(self._native))

    def __or__(self, other: Expression | str | bool) -> Expression:
        return wrap(self._native.either(_operand(other)))

    def __ror__(self, other: str | bool) -> Expression:
        return wrap(_operand(other).either(self._native))

    def __invert__(self) -> Expression:
        return wrap(self._native.negated())

    def is_true(self) -> Expression:
        """False where this is unknown, so `~(col("a") == 1).is_true()` keeps the nulls."""
        return wrap(self._native.is_true())

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a calve.Expression is neither true nor false: write &, | and ~ for and, or and not, "
            "with each comparison in parentheses; between() for a < x < b; and isin() for in"
        )

    def __reduce__(self) -> tuple[object, ...]:
        return Expression, (str(self),)

    def __str__(self) -> str:
        return self._native.text()

    def __repr__(self) -> str:
        text = str(self)
        return f"<calve.Expression {text[:_LONGEST_REPR]}{'...' if text[_LONGEST_REPR:] else ''}>"


class Column(Expression):
    """A column, or a field of a struct. Made by `calve.col`. One of booleans is a filter itself.

    It compares with an int, float, Decimal, str, bytes, bool, date, time, datetime or UUID, or with
    a scalar of numpy, pandas or pyarrow, which keeps its nanoseconds.
    """

    __slots__ = ("_path",)
    _native: _calve.Column

    def __init__(self, name: str, /, *fields: str) -> None:
        self._path = (name, *fields)
        for part in self._path:
            if not isinstance(part, str):
                raise TypeError(f"a column's name is a str, not a {type(part).__name__}")
        self._native = _calve.Column(name)
        for field in fields:
            self._native = self._native.field(field)

    def field(self, name: str) -> Column:
        return Column(*self._path, name)

    __hash__ = None  # type: ignore[assignment]

    def __eq__(self, value: object) -> Expression:  # type: ignore[override]
        return wrap(self._native.eq(_compared(value)))

    def __ne__(self, value: object) -> Expression:  # type: ignore[override]
        return wrap(self._native.ne(_compared(value)))

    def __lt__(self, value: object) -> Expression:
        return wrap(self._native.lt(_compared(value)))

    def __le__(self, value: object) -> Expression:
        return wrap(self._native.le(_compared(value)))

    def __gt__(self, value: object) -> Expression:
        return wrap(self._native.gt(_compared(value)))

    def __ge__(self, value: object) -> Expression:
        return wrap(self._native.ge(_compared(value)))

    def between(self, low: object, high: object) -> Expression:
        """Includes both ends."""
        return (self >= low) & (self <= high)

    def isin(self, values: Iterable[object]) -> Expression:
        """SQL's IN: a None among the values matches nothing, and leaves the negation no row."""
        return wrap(self._native.isin(constants(values)))

    def starts_with(self, prefix: str) -> Expression:
        return wrap(self._native.starts_with(_text("a prefix", prefix)))

    def ends_with(self, suffix: str) -> Expression:
        return wrap(self._native.ends_with(_text("a suffix", suffix)))

    def contains(self, text: str) -> Expression:
        return wrap(self._native.contains(_text("what a string contains", text)))

    def like(self, pattern: str, escape: str = "") -> Expression:
        """SQL's LIKE: `%` stands for any text, and `_` for one character."""
        return wrap(self._native.like(_text("a pattern", pattern), _text("an escape", escape)))

    def is_of(self, *kinds: str) -> Expression:
        """Whether a variant holds one of these kinds, such as "number", here. False for a null."""
        return wrap(self._native.is_of([_text("a kind", kind) for kind in kinds]))

    def is_null(self) -> Expression:
        return wrap(self._native.is_null())

    def is_not_null(self) -> Expression:
        return ~self.is_null()

    def is_nan(self) -> Expression:
        """False for a null."""
        return wrap(self._native.is_nan())

    def __reduce__(self) -> tuple[object, ...]:
        return Column, self._path


def col(name: str, /, *fields: str) -> Column:
    """A column, or with `fields` a field of a struct or variant. No name needs quotes.

    `col("a.b")` is `col("a", "b")`, unless a column has that very name.
    """
    return Column(name, *fields)


def wrap(native: _calve.Expression) -> Expression:
    native.check()
    return unchecked(native)


def unchecked(native: _calve.Expression) -> Expression:
    """Leaves a fault to the scan, which knows the columns and so can explain it better."""
    expression = object.__new__(Expression)
    expression._native = native
    return expression


TRUE, FALSE, NULL = (wrap(_calve.Expression.always(truth)) for truth in (True, False, None))


def _operand(other: object) -> _calve.Expression:
    if isinstance(other, Expression):
        return other._native
    if isinstance(other, bool):
        return _calve.Expression.always(other)
    if isinstance(other, str):
        return _calve.Expression(other)
    raise TypeError(
        f"& and | join calve's expressions, not a {type(other).__name__}; they bind tighter than "
        "a comparison, so write (a > 1) & (b < 2)"
    )


def _text(what: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} is a str, not a {type(value).__name__}")
    return value


def _compared(value: object) -> _calve.Value:
    if isinstance(value, Expression):
        raise UnsupportedError(
            "a filter can compare only a column with a constant; & and | bind tighter than a "
            "comparison, so write (a == 1) & (b == 2)"
        )
    return constant(value)
