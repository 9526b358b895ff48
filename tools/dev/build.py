"""Builds CMake targets with the `dev` preset."""

from __future__ import annotations

from tools.dev.paths import BUILD, ENV
from tools.dev.process import Failure, capture, job_count, run, say

CMAKE = ENV / "bin/cmake"


def configure() -> None:
    """Brings the build files and compile_commands.json up to date, silently unless that fails."""
    done = capture(CMAKE, "--preset", "dev")
    if done.returncode != 0:
        raise Failure(f"CMake could not configure {BUILD}:\n{done.stdout}{done.stderr}")


def build(*targets: str) -> None:
    configure()
    jobs = job_count()
    say(f"Building {', '.join(targets)} with {jobs} jobs")
    run(CMAKE, "--build", "--preset", "dev", "--parallel", str(jobs), "--target", *targets)
