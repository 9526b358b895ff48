"""Builds CMake targets with one of the presets."""

from __future__ import annotations

from pathlib import Path

from tools.dev.paths import ENV
from tools.dev.process import Failure, capture, job_count, run, say

CMAKE = ENV / "bin/cmake"


def configure(preset: str = "dev", folder: Path | None = None) -> None:
    """Brings the build files and compile_commands.json up to date, silently unless that fails."""
    done = capture(CMAKE, "--preset", preset, *([f"-B{folder}"] if folder else []))
    if done.returncode != 0:
        raise Failure(f"CMake could not configure the {preset} preset:\n{done.stdout}{done.stderr}")


def build(*targets: str, preset: str = "dev") -> None:
    configure(preset)
    jobs = job_count()
    say(f"Building {', '.join(targets)} with {jobs} jobs")
    run(CMAKE, "--build", "--preset", preset, "--parallel", str(jobs), "--target", *targets)
