"""The tables that the oracle generated, and what it says of them."""

import json
import os
import random
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

SEED = int(os.environ.get("CALVE_SEED", "1"))
NAMES = [f"t{number:02}" for number in range(20)]

Json = dict[str, Any]


@dataclass(frozen=True)
class Table:
    folder: Path

    @cached_property
    def description(self) -> Json:
        return json.loads((self.folder / "cases.json").read_bytes())

    @property
    def cases(self) -> list[Json]:
        """Each has `arguments` that select rows, and the `schema` and `rows` that they select.

        The first is the whole table, and the second has every metadata column.
        """
        return self.description["cases"]

    @property
    def task_sets(self) -> dict[str, Json]:
        """Each has a `file` of Java's task lines, and the `schema` and `rows` that they hold."""
        return {tasks["name"]: tasks for tasks in self.description["task_sets"]}

    @property
    def changes(self) -> list[Json]:
        """Each has `arguments` for two snapshots, a `schema`, and rows `inserted` and `deleted`."""
        return self.description["changes"]

    def dice(self, purpose: str) -> random.Random:
        """Choices that do not depend on which other tests run."""
        return random.Random(f"{SEED} {self.folder.name} {purpose}")

    def some_cases(self, dice: random.Random, count: int) -> list[Json]:
        return [*self.cases[:2], *dice.sample(self.cases[2:], count - 2)]
