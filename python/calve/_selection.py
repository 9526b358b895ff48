"""The rows and columns that a scan has chosen."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from calve import _calve
from calve._arguments import filled
from calve._expression import Expression, unchecked
from calve._filter import quoted
from calve._order import SortKey
from calve.errors import InvalidError


@dataclass(frozen=True)
class Selection:
    columns: list[str] | None
    filter: Expression
    limit: int | None
    others: Mapping[str, object]
    """The other members of `ScanOptions`."""
    order: tuple[SortKey, ...] | None = None

    def narrowed(self, filter: Expression) -> Selection:
        return replace(self, filter=unchecked(self.filter._native.both(filter._native)))

    def native(self) -> _calve.ScanOptions:
        return filled(
            _calve.ScanOptions(),
            columns=self.columns,
            filter=self.filter._native,
            limit=self.limit,
            **self.others,
        )


class Projection:
    """Finds a scan's columns among the names that chose them, which may cut a struct down."""

    def __init__(
        self, chosen: list[str] | None, fields_of: Callable[[str], list[_calve.Field]]
    ) -> None:
        self._fields_of = fields_of
        self._chosen = None if chosen is None else {n: _leaves(fields_of(n)) for n in chosen}

    def spellings(self, names: list[str]) -> list[str]:
        """What selects the output's columns of exactly these names."""
        if self._chosen is None:
            return [quoted(name) for name in dict.fromkeys(names)]
        return [given for given, paths in self._chosen.items() if min(paths)[0] in names]

    def within(self, names: list[str]) -> list[str]:
        """What selects as much as the scan has of these, which are spelled as a user does."""
        if self._chosen is None:
            return names
        present = {path for paths in self._chosen.values() for path in paths}
        found = []
        for name in names:
            wanted = _leaves(self._fields_of(name))
            parts = [given for given, paths in self._chosen.items() if paths <= wanted]
            if not (parts or wanted <= present):
                among = ", ".join(self._chosen)
                raise InvalidError(f"{name} is not among the scan's columns: {among}")
            found += [name] if wanted <= present else parts
        return found


def _leaves(fields: list[_calve.Field], *above: str) -> set[tuple[str, ...]]:
    """The path of each field that has none below it."""
    return {
        path
        for name, _, _, children in fields
        for path in _leaves(children, *above, name) or [(*above, name)]
    }
