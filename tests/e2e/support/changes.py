"""What `calve changes` must give, worked out the slow way."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import Any

from tests.e2e.support.program import Calve
from tools.tables.avro import Record
from tools.tables.crafted import CraftedTable

Row = dict[str, Any]
MARK = "_change_type"


def marked(
    deleted: Sequence[Row], inserted: Sequence[Row], key: Callable[[Row], Hashable] | None = None
) -> list[Row]:
    """The net rows, each with its type of change."""
    groups: dict[Hashable, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    for side, rows in enumerate((deleted, inserted)):
        for row in rows:
            groups[key(row) if key else side][side].append(row)
    result = []
    for before, after in groups.values():
        is_update = len(before) == len(after) == 1
        result += [row | {MARK: "update_before" if is_update else "delete"} for row in before]
        result += [row | {MARK: "update_after" if is_update else "insert"} for row in after]
    return result


def assert_updates_are_adjacent(rows: Sequence[Row], key: Callable[[Row], Hashable]) -> None:
    for first, second in pairwise([{MARK: None}, *rows, {MARK: None}]):
        is_pair = first[MARK] == "update_before"
        assert is_pair == (second[MARK] == "update_after"), f"{second} follows {first}"
        assert not is_pair or key(first) == key(second), f"{second} follows {first}"


def changes(calve: Calve, *arguments: object) -> list[tuple[Any, ...]]:
    """The rows as tuples, in the order of their text."""
    rows = calve.arrow("changes", *arguments).to_pylist()
    return sorted((tuple(row.values()) for row in rows), key=repr)


def changes_with_metrics(calve: Calve, *arguments: object) -> tuple[list[Any], dict[str, Any]]:
    path = calve.folder / "metrics.json"
    return changes(calve, *arguments, "--metrics", path), json.loads(path.read_text())


def overwrite(table: CraftedTable, *files: Record) -> None:
    """Commits a snapshot of these files alone."""
    table.manifests.clear()
    table.commit(files)
