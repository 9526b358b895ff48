"""Whether a table is whole and healthy."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from calve._reader import Metrics

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, repr=False)
class Report:
    """What `Table.check` found. It is true if the table is whole."""

    findings: pa.Table
    """A row for each finding, and last the verdict."""
    metrics: Metrics = field(compare=False)

    @property
    def verdict(self) -> str:
        """`healthy`, `whole` where there is advice, or `damaged`."""
        return str(self.findings["kind"][-1].as_py())

    @property
    def faults(self) -> list[dict[str, Any]]:
        return self._of_severity("fault")

    @property
    def advice(self) -> list[dict[str, Any]]:
        return self._of_severity("advice")

    def _of_severity(self, severity: str) -> list[dict[str, Any]]:
        return [row for row in self.findings[:-1].to_pylist() if row["severity"] == severity]

    def __bool__(self) -> bool:
        return self.verdict != "damaged"

    def __repr__(self) -> str:
        return (
            f"<calve.Report {self.verdict}, faults={len(self.faults)}, advice={len(self.advice)}>"
        )
