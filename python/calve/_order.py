"""The text of an ORDER BY clause, as sort keys."""

import re
from collections.abc import Iterable

from calve._arguments import name_list
from calve.errors import InvalidError

SortKey = tuple[str, bool, bool]
"""A column, whether it descends, and whether its nulls come first."""

_COMMA_OR_QUOTED = re.compile(r'"[^"]*"|(,)')
_KEY = re.compile(r"(.+?)(?:\s+(asc|desc))?(?:\s+nulls\s+(first|last))?", re.IGNORECASE | re.DOTALL)


def sort_keys(order_by: str | Iterable[str] | None) -> tuple[SortKey, ...] | None:
    clauses = name_list(order_by)
    if clauses is None:
        return None
    return tuple(_key(text, clause) for clause in clauses for text in _split(clause))


def order_text(keys: Iterable[SortKey]) -> str:
    return ", ".join(
        column + " desc" * descending + " nulls first" * nulls_first
        for column, descending, nulls_first in keys
    )


def _split(clause: str) -> list[str]:
    commas = [found.start() for found in _COMMA_OR_QUOTED.finditer(clause) if found[1]]
    return [clause[a + 1 : b] for a, b in zip([-1, *commas], [*commas, len(clause)], strict=True)]


def _key(text: str, clause: str) -> SortKey:
    if not (found := _KEY.fullmatch(text.strip())):
        raise InvalidError(f"order_by lacks a column in {clause!r}")
    column, direction, nulls = found.groups("")
    return column, direction.lower() == "desc", nulls.lower() == "first"
