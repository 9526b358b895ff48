"""Goals, and the table that reports them."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

OURS = "calve"
_HOLDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Goal:
    subject: str
    measured: float
    relation: Literal["at least", "at most", "under"]
    bound: float
    unit: str = ""
    basis: str = ""
    """The figures from which `measured` came."""

    @property
    def met(self) -> bool:
        return bool(_HOLDS[self.relation](self.measured, self.bound))


def ratio(numerator: float, denominator: float) -> float:
    """Zero over zero is NaN, which meets no goal."""
    return numerator / denominator if denominator else numerator * float("inf")


def speed_up(subject: str, seconds: float, rivals: Mapping[str, float], bound: float) -> Goal:
    """Over the fastest of the rivals."""
    best = min(rivals, key=rivals.__getitem__)
    basis = f"{best} {rivals[best]:.3f} s / {seconds:.3f} s"
    return Goal(subject, ratio(rivals[best], seconds), "at least", bound, "x", basis)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table with the first row as its head, aligned to read well as plain text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def report(goals: Sequence[Goal]) -> str:
    rows = [["what", "goal", "measured", "result", "from"]] + [
        [
            goal.subject,
            f"{goal.relation} {goal.bound:g}{goal.unit}",
            f"{goal.measured:.4g}{goal.unit}",
            "met" if goal.met else "MISSED",
            goal.basis,
        ]
        for goal in goals
    ]
    return aligned(rows)
