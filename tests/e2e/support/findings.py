"""Runs calve check, and picks from its findings."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from tests.e2e.support.program import Calve

Finding = dict[str, Any]
MANUAL = Path(__file__).resolve().parents[3] / "docs/check.md"


def check(calve: Calve, *arguments: object, status: int = 0) -> list[Finding]:
    """Also asserts what holds of every report."""
    output = calve.run("check", *arguments, "--format=arrow", status=status).stdout
    table = pa.ipc.open_stream(output).read_all()
    table.validate(full=True)
    findings = table.to_pylist()
    severities = {one["severity"] for one in findings}
    verdict = "damaged" if status else "whole" if "advice" in severities else "healthy"
    assert findings[-1]["kind"] == verdict
    assert ("fault" in severities) == bool(status)
    assert all(bool(one["remedy"]) == (one["severity"] != "info") for one in findings)
    manual = MANUAL.read_text()
    assert all(f"`{kind}`" in manual for kind in set(kinds_in(findings)))
    return findings


def kinds_in(findings: list[Finding]) -> list[str]:
    return [one["kind"] for one in findings]


def faults_in(findings: list[Finding]) -> list[tuple[str, str]]:
    return [(one["kind"], one["file"]) for one in findings if one["severity"] == "fault"]


def only(findings: list[Finding], kind: str) -> Finding:
    [found] = [one for one in findings if one["kind"] == kind]
    return found
