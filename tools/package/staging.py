"""What both packages start from."""

import importlib.metadata
import re
from pathlib import Path

from tools.dev import duckdb_files
from tools.dev.build import CMAKE
from tools.dev.paths import BUILD, ROOT
from tools.dev.process import Failure, capture
from tools.package.extension import seal


def version() -> str:
    (found,) = re.findall(r"project\(calve VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    return str(found)


def install(prefix: Path) -> None:
    done = capture(CMAKE, "--install", BUILD, "--prefix", prefix, "--strip")
    if done.returncode != 0:
        raise Failure(f"cmake --install failed:\n{done.stderr}")


def seal_for_good(repository: Path) -> None:
    """Turns the loaders into extensions. Nothing may edit them after this."""
    loaders = seal(repository, version())
    if {loader.parts[-3] for loader in loaders} != {f"v{one}" for one in duckdb_files.releases()}:
        raise Failure("the extension is not built for each release of DuckDB: run ./dev package")
    for loader in loaders:
        loader.unlink()


def file_of(package: str, name: str) -> Path:
    """A file of a Python package in .env."""
    return Path(str(importlib.metadata.distribution(package).locate_file(name)))


def licences_of(package: str) -> Path:
    """The folder of licence texts of a Python package in .env."""
    files = importlib.metadata.files(package) or []
    return next(Path(file.locate()).parent for file in files if file.parent.name == "licenses")
