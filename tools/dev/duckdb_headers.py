"""Puts DuckDB's C++ headers into .env. conda-forge has the library but not these."""

from __future__ import annotations

import shutil
import tarfile
import tempfile
from pathlib import Path

from tools.dev.paths import ENV, PYTHON, ROOT
from tools.dev.process import Failure, run, say

REQUIREMENT = ROOT / "tools/env/duckdb-source.txt"
TOOLS = ROOT / "tools/env/duckdb-source-tools.txt"
HEADERS = ENV / "include/duckdb-source"
# A copy of the requirement that the headers came from, written last.
STAMP = HEADERS / "requirement.txt"
FOLDER_IN_ARCHIVE = "/external/duckdb/src/include/"


def extract(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as members:
        for member in members:
            name = member.name.partition(FOLDER_IN_ARCHIVE)[2]
            if name and (content := members.extractfile(member)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content.read())
    if not folder.is_dir():
        raise Failure(f"{archive.name} has no folder {FOLDER_IN_ARCHIVE}")


def install() -> None:
    """pip checks the archive's hash, then reads its name with TOOLS. It compiles nothing."""
    if STAMP.exists() and STAMP.read_text() == REQUIREMENT.read_text():
        return
    say("Taking DuckDB's headers from its source package on PyPI")
    with tempfile.TemporaryDirectory() as scratch:
        run(
            *(PYTHON, "-m", "pip", "download", "--quiet", "--no-deps", "--no-binary=duckdb"),
            *("--require-hashes", f"--requirement={REQUIREMENT}"),
            *(f"--build-constraint={TOOLS}", f"--dest={scratch}"),
        )
        shutil.rmtree(HEADERS, ignore_errors=True)
        (archive,) = Path(scratch).glob("*.tar.gz")
        extract(archive, HEADERS)
    shutil.copy(REQUIREMENT, STAMP)
