"""What the benchmark asks of a peer."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import pyarrow as pa

from bench.peers.question import Question

CONCURRENCY = 64
"""Threads or requests, for a peer that is tuned for latency."""


class Between(NamedTuple):
    """A filter that every engine can push down. It includes both ends."""

    column: str
    low: int
    high: int

    @property
    def sql(self) -> str:
        return f"{self.column} >= {self.low} AND {self.column} <= {self.high}"


@dataclass(frozen=True)
class Selection:
    metadata: str
    columns: str = "*"
    between: Between | None = None

    def sql(self, source: str) -> str:
        where = f" WHERE {self.between.sql}" if self.between else ""
        return f"SELECT {self.columns} FROM {source}{where}"

    @property
    def arguments(self) -> list[str]:
        """For `calve`, after the table."""
        columns = [] if self.columns == "*" else [f"--columns={self.columns}"]
        return columns + ([f"--filter={self.between.sql}"] if self.between else [])


class Planned(NamedTuple):
    files: int
    rows: int


class Engine(Protocol):
    """Each call starts from the metadata file."""

    def scan(self, selection: Selection) -> int:
        """Decodes every value, in any order, keeps none, and gives the number of rows."""

    def plan(self, selection: Selection) -> Planned:
        """Finds the files that may match, and opens none."""


class Answerer(Protocol):
    """Each call starts from the metadata file."""

    def answer(self, question: Question, metadata: str) -> pa.Table: ...

    def export(self, metadata: str, output: Path) -> None:
        """The whole table as Parquet with zstd, in a file or a folder."""
