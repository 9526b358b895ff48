"""Where things are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENV = ROOT / ".env"
PYTHON = ENV / "bin/python"
JAVA = ENV / "java"
CONDA_ARROW = ENV / "arrow"
APART = ENV / "apart"
BUILD = ROOT / "build"
DIST = ROOT / "dist"
PROGRAM = BUILD / "bin/calve"


def cache_folder(name: str) -> Path:
    """A folder in the user's cache, shared by all checkouts. Deleting it loses only time."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "calve", name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
