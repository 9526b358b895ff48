"""Keeps generated tables in the user's cache folder."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from tools.dev.paths import cache_folder
from tools.dev.process import locked, say

# Raise this when a table's recipe changes.
GENERATION = 3
BUCKET = "bench"


@dataclass(frozen=True)
class Table:
    metadata: str
    """The URI of its metadata file."""
    rows: int
    """What a full scan must give: known from the recipe, never from reading the table."""
    data_files: int


def tables_root() -> Path:
    """The folder that the store serves: s3://bench/NAME is bench/NAME in it."""
    return cache_folder(f"tables-{GENERATION}")


def cached(name: str, make: Callable[[Path], Table]) -> Table:
    """The table of this name. The first time, `make` writes it into the empty folder it gets."""
    root = tables_root()
    record = root / f"{name}.json"
    with locked(root / f"{name}.lock"):
        if not record.exists():
            folder = root / BUCKET / name
            say(f"Generating {folder}")
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            record.write_text(json.dumps(asdict(make(folder))))
        return Table(**json.loads(record.read_text()))
