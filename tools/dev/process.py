"""Runs the tools of the pinned environment."""

from __future__ import annotations

import fcntl
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tools.dev.paths import ENV, ROOT

GIB = 1 << 30
# What one compiler or clang-tidy process can need for a file that includes Arrow.
MEMORY_PER_JOB = 3 * GIB // 2


class Failure(Exception):
    """Ends ./dev with this message and status 1."""


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def tool_variables() -> dict[str, str]:
    """The user's variables with .env first on the path, less those that would undo its pins."""
    foreign = ("PYTHONHOME", "PYTHONPATH", "PIP_USER", "CXXFLAGS", "LDFLAGS")
    variables = {key: value for key, value in os.environ.items() if key not in foreign}
    variables["PATH"] = os.pathsep.join([str(ENV / "bin"), os.environ.get("PATH", os.defpath)])
    variables["PYTHONNOUSERSITE"] = "1"
    variables["AWS_EC2_METADATA_DISABLED"] = "true"
    return variables


def succeeds(*command: str | Path, variables: Mapping[str, str] | None = None) -> bool:
    """Runs a command in the checkout's root, with its output going to ours."""
    environment = {**tool_variables(), **(variables or {})}
    return subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode == 0


def run(*command: str | Path, variables: Mapping[str, str] | None = None) -> None:
    if not succeeds(*command, variables=variables):
        raise Failure(f"this command failed: {shlex.join(map(str, command))}")


def capture(*command: str | Path) -> subprocess.CompletedProcess[str]:
    """Runs a command in the checkout's root and keeps its output."""
    return subprocess.run(
        command,
        cwd=ROOT,
        env=tool_variables(),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other processes that lock the same path waiting."""
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _container_limit(name: str) -> list[int]:
    """The numbers in a cgroup v2 limit; none where there is no limit."""
    try:
        return [int(word) for word in Path("/sys/fs/cgroup", name).read_text().split()]
    except (OSError, ValueError):
        return []


def job_count() -> int:
    """How many compilers this machine's cores and memory carry at once."""
    chosen = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "")
    if chosen.isdigit() and int(chosen) > 0:
        return int(chosen)
    cores = len(os.sched_getaffinity(0))
    if quota := _container_limit("cpu.max"):
        cores = min(cores, -(-quota[0] // quota[1]))
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    memory = min([physical, *_container_limit("memory.max")])
    return max(1, min(cores, memory // MEMORY_PER_JOB))
