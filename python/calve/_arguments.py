"""From the values that callers pass to those that the native module takes."""

import datetime
import enum
import re
from collections.abc import Iterable
from typing import TypeVar

from calve.errors import InvalidError

Native = TypeVar("Native")
Choice = TypeVar("Choice", bound=enum.Enum)

Size = int | str
"""Bytes, or text such as `256MiB`."""

Time = datetime.datetime | datetime.date | str | int
"""Also ISO 8601 text, or milliseconds since 1970."""

_SIZE = re.compile(r"(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?", re.IGNORECASE)


def filled(options: Native, /, **values: object) -> Native:
    """`options`, with the values that are not None."""
    for name, value in values.items():
        if value is not None:
            try:
                setattr(options, name, value)
            except TypeError:
                raise TypeError(f"{name} cannot be {value!r}") from None
    return options


def choose(choices: type[Choice], name: str, given: str) -> Choice:
    spellings = {choice.name.replace("_", "-"): choice for choice in choices}
    if given not in spellings:
        raise InvalidError(f"{name} is {given!r}, but must be one of: {', '.join(spellings)}")
    return spellings[given]


def size_in_bytes(name: str, size: Size) -> int:
    count = 0 if isinstance(size, str) else int(size)
    if isinstance(size, str) and (match := _SIZE.fullmatch(size.strip())):
        number, prefix, binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        count = round(float(number) * (1024 if binary else 1000) ** power)
    if not 1 <= count < 2**62:
        raise InvalidError(f"{name} is {size!r}, but must be a size such as 4096 or '256MiB'")
    return count


def time_text(time: Time | None) -> str | None:
    if isinstance(time, datetime.date):
        return time.isoformat()
    return None if time is None else str(time)


def name_list(names: str | Iterable[str] | None) -> list[str] | None:
    """A lone string is one name, and not its letters."""
    if names is None:
        return None
    return [names] if isinstance(names, str) else list(names)
