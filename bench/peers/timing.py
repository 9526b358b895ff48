"""Times the peers that Python drives, and checks what they answer."""

import json
from collections.abc import Sequence
from dataclasses import replace

from bench.harness.measure import Bench, Run
from bench.peers.process import Job
from tools.dev.process import Failure

PEERS = ("DuckDB", "Polars", "PyIceberg")


def check(subject: str, answer: object, expected: object) -> None:
    if answer != expected:
        raise Failure(f"{subject} gave {answer}, not {expected}")


def time_process(bench: Bench, subject: str, command: Sequence[str], expected: object) -> Run:
    """The seconds are those that the peer's process measures around the work itself."""
    run, output = bench.capture(command)
    report = json.loads(output)
    check(subject, report["answer"], expected)
    return replace(run, seconds=report["seconds"])


def time_peer(bench: Bench, job: Job, expected: object) -> Run:
    subject = f"{job.peer}'s {job.action} of {job.selection.metadata}"
    return time_process(bench, subject, job.command, expected)
