"""Puts DuckDB's C++ headers and library into .env, in a folder for each release."""

from __future__ import annotations

import hashlib
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.dev.paths import ENV, PYTHON, ROOT
from tools.dev.process import Failure, run, say

PINS = ROOT / "tools/env/duckdb.txt"
TOOLS = ROOT / "tools/env/duckdb-source-tools.txt"
HEADERS = ("/external/duckdb/src/include/", "/external/duckdb/third_party/fmt/include/")


def _pins(start: str) -> list[str]:
    return [line for line in PINS.read_text().splitlines() if line.startswith(start)]


def _sources() -> dict[str, str]:
    return {pin.split()[0].partition("==")[2]: pin for pin in _pins("duckdb==")}


def releases() -> list[str]:
    """The first is the one that the program runs on."""
    return list(_sources())


def library_folder() -> Path:
    """It has libduckdb.so and its licence."""
    return ENV / "duckdb" / releases()[0] / "lib"


def extract(archive: Path, within: Sequence[str], folder: Path) -> None:
    with tarfile.open(archive) as members:
        for member in members:
            name = "".join(member.name.partition(part)[2] for part in within)
            if name and (content := members.extractfile(member)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content.read())
    if not folder.is_dir():
        raise Failure(f"{archive.name} has no folder {within[0]}")


def _download_source(pin: str, scratch: Path) -> Path:
    """pip checks the archive's hash, then reads its name with TOOLS. It compiles nothing."""
    (scratch / "pin.txt").write_text(pin)
    run(
        *(PYTHON, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary=duckdb"),
        *("--require-hashes", f"--requirement={scratch}/pin.txt"),
        *(f"--build-constraint={TOOLS}", f"--dest={scratch}"),
    )
    (archive,) = scratch.glob("*.tar.gz")
    return archive


def _download_library(pin: str, scratch: Path) -> Path:
    package, _, digest = pin.partition(" --hash=sha256:")
    quiet = ["--loglevel=error", "--no-update-notifier", "--ignore-scripts"]
    run(ENV / "bin/npm", "pack", *quiet, f"--pack-destination={scratch}", package)
    (archive,) = scratch.glob("*.tgz")
    if hashlib.sha256(archive.read_bytes()).hexdigest() != digest:
        raise Failure(f"{package} does not have the hash that {PINS.name} gives")
    return archive


def _install(
    pin: str, download: Callable[[str, Path], Path], within: Sequence[str], folder: Path
) -> None:
    # A copy of the pin that the files came from, written last.
    stamp = folder / "pin.txt"
    if stamp.exists() and stamp.read_text() == pin:
        return
    say(f"Taking {folder.relative_to(ROOT)} from {pin.split()[0]}")
    with tempfile.TemporaryDirectory() as scratch:
        archive = download(pin, Path(scratch))
        shutil.rmtree(folder, ignore_errors=True)
        extract(archive, within, folder)
    stamp.write_text(pin)


def install(*, every_release: bool) -> None:
    (library,) = _pins("@duckdb/")
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(_install, library, _download_library, ["package/"], library_folder())]
        for release, pin in list(_sources().items())[: None if every_release else 1]:
            folder = ENV / "duckdb" / release / "include"
            jobs.append(pool.submit(_install, pin, _download_source, HEADERS, folder))
        for job in jobs:
            job.result()
