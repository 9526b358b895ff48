"""Finds what a C++ file includes, without a compiler. Conditional includes all count."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

CPP_SUFFIXES = (".cc", ".h")
_INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


class Include(NamedTuple):
    line: int
    name: str
    quoted: bool


def includes_of(path: Path) -> Iterator[Include]:
    for number, text in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
        if match := _INCLUDE.match(text):
            yield Include(number, match[2], match[1] == '"')


def resolve(include: Include, includer: Path, search: Sequence[Path]) -> Path | None:
    """The file that the compiler would take from the `search` folders, if any."""
    folders = [includer.parent, *search] if include.quoted else search
    candidates = (folder / include.name for folder in folders)
    return next((path.resolve() for path in candidates if path.is_file()), None)


def closure(source: Path, search: Sequence[Path]) -> set[Path]:
    """`source` and every file in the `search` folders that it includes at any depth."""
    found = {source}
    pending = [source]
    while pending:
        includer = pending.pop()
        for include in includes_of(includer):
            path = resolve(include, includer, search)
            if path is not None and path not in found:
                found.add(path)
                pending.append(path)
    return found
