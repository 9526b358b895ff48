"""Runs calve against expected rows, and gathers the faults so that one does not hide the rest."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

from tests.e2e.support.changes import marked
from tests.e2e.support.program import Calve
from tests.oracle.support.rows import difference, plain_rows, with_mark
from tests.oracle.support.tables import SEED, Json

SHOWN_FAULTS = 8


@dataclass
class Checker:
    calve: Calve
    faults: list[str] = field(default_factory=list)

    @contextmanager
    def about(self, *command: object) -> Iterator[None]:
        """Records a failed assertion as a fault of this command."""
        try:
            yield
        except AssertionError as error:
            self.faults.append(f"calve {shlex.join(map(str, command))}\n  {error!s:.2000}")

    def rows(self, expected: Json, *command: object) -> None:
        """The command must give the `schema` and `rows` of `expected`."""
        with self.about(*command):
            actual = plain_rows(self.calve.arrow(*command), expected["schema"])
            if fault := difference(actual, expected["rows"]):
                raise AssertionError(fault)

    def changes(self, case: Json, *arguments: object) -> None:
        """`calve changes` must give the rows that the case has as `deleted` and `inserted`."""
        rows = marked(case["deleted"], case["inserted"])
        self.rows({"schema": with_mark(case["schema"]), "rows": rows}, "changes", *arguments)

    def finish(self) -> None:
        if self.faults:
            heading = f"{len(self.faults)} faults with CALVE_SEED={SEED}"
            pytest.fail("\n".join([heading, *self.faults[:SHOWN_FAULTS]]), pytrace=False)
