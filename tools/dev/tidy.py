"""Runs clang-tidy, remembering by content which sources have passed."""

from __future__ import annotations

import hashlib
import json
import shlex
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools.dev import environment, includes, pins
from tools.dev.build import configure
from tools.dev.paths import ENV, ROOT, cache_folder
from tools.dev.process import capture, job_count, say

# A folder of its own, and a low priority, let it run beside a build or the tests.
COMMANDS = ROOT / "build-lint"
# The compile commands are GCC's: clang needs GCC's system headers, and its own warnings stay
# warnings, for .clang-tidy to choose from.
OPTIONS = (
    "--quiet",
    f"--extra-arg=--sysroot={ENV}/x86_64-conda-linux-gnu/sysroot",
    "--extra-arg=-Wno-error",
    "--extra-arg=-Wno-unknown-warning-option",
)


@dataclass(frozen=True)
class Unit:
    """A translation unit of the checkout at `root`: one source, or a generated list of them."""

    root: Path
    source: Path
    command: str

    def files(self) -> set[Path]:
        """The source and the project's headers that it includes."""
        words = shlex.split(self.command)
        search = [Path(word[2:]) for word in words if word.startswith(f"-I{self.root}")]
        return includes.closure(self.source, search)

    def fingerprint(self, toolchain: str) -> str:
        """Changes with whatever can change the verdict, and not with the checkout's path."""
        files = self.files()
        folders = {up for path in files for up in path.parents if up.is_relative_to(self.root)}
        files.update(path for up in folders if (path := up / ".clang-tidy").exists())
        flags = [word.replace(str(self.root), "") for word in shlex.split(self.command)]
        contents = [
            [str(path).replace(str(self.root), ""), hashlib.sha256(path.read_bytes()).hexdigest()]
            for path in sorted(files)
        ]
        return hashlib.sha256(json.dumps([toolchain, flags, contents]).encode()).hexdigest()


def units_for(files: Iterable[Path], units: Sequence[Unit]) -> tuple[list[Unit], list[Path]]:
    """The units that cover `files`, and the files that no unit does.

    A header is checked through one source that includes it: its namesake where there is one.
    """
    wanted = set(files)
    reach = {unit: unit.files() for unit in units}
    chosen = [unit for unit in units if unit.source in wanted]
    uncovered = []
    for path in sorted(wanted):
        if any(path in reach[unit] for unit in chosen):
            continue
        includers = [unit for unit in units if path in reach[unit]]
        if includers:
            chosen.append(min(includers, key=lambda unit: unit.source.stem != path.stem))
        else:
            uncovered.append(path)
    return chosen, uncovered


def _toolchain() -> str:
    """Stands for clang-tidy itself and for the headers of every library."""
    versions = pins.select(environment.conda_pins(), [*environment.BUILD_GROUPS, "lint"])
    versions |= pins.select(environment.pip_pins(), ["build"])
    return json.dumps([versions, [option.replace(str(ROOT), "") for option in OPTIONS]])


def check(files: Sequence[Path]) -> bool:
    configure(folder=COMMANDS)
    commands = json.loads((COMMANDS / "compile_commands.json").read_text())
    units = [Unit(ROOT, Path(entry["file"]), entry["command"]) for entry in commands]
    chosen, uncovered = units_for(files, units)
    for path in uncovered:
        print(f"{path.relative_to(ROOT)}: no target compiles or includes it")

    passed = cache_folder("clang-tidy")
    toolchain = _toolchain()
    keys = {unit: unit.fingerprint(toolchain) for unit in chosen}
    stale = [unit for unit in chosen if not (passed / keys[unit]).exists()]
    say(f"clang-tidy: {len(stale)} to check, {len(chosen) - len(stale)} unchanged")

    def tidy(unit: Unit) -> bool:
        done = capture(
            "nice", "-n19", ENV / "bin/clang-tidy", "-p", COMMANDS, *OPTIONS, unit.source
        )
        if done.returncode != 0:
            report = done.stdout or f"{unit.source}: clang-tidy failed\n{done.stderr}"
            print(report.replace(f"{ROOT}/", ""), end="", flush=True)
        elif unit.fingerprint(toolchain) == keys[unit]:  # Nobody edited it meanwhile.
            (passed / keys[unit]).touch()
        return done.returncode == 0

    with ThreadPoolExecutor(job_count()) as pool:
        verdicts = list(pool.map(tidy, stale))
    return all(verdicts) and not uncovered
