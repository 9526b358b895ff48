"""./dev package."""

from __future__ import annotations

import shutil
from pathlib import Path

from tools.dev import environment
from tools.dev.build import build
from tools.dev.paths import DIST, PYTHON
from tools.dev.process import run


def pack(folder: Path, *kinds: str) -> None:
    environment.require("package")
    build("calve_cli", "calve_python", "calve_program", "calve_duckdb_releases")
    run(PYTHON, "-m", "tools.package.main", folder, *kinds)


def package() -> None:
    shutil.rmtree(DIST, ignore_errors=True)
    pack(DIST, "wheel", "archive")
