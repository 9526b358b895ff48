"""What both packages start from."""

import importlib.metadata
import re
from pathlib import Path

from tools.dev.build import CMAKE
from tools.dev.paths import BUILD, ROOT
from tools.dev.process import Failure, capture


def version() -> str:
    (found,) = re.findall(r"project\(calve VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())
    return str(found)


def install(prefix: Path) -> None:
    done = capture(CMAKE, "--install", BUILD, "--prefix", prefix, "--strip")
    if done.returncode != 0:
        raise Failure(f"cmake --install failed:\n{done.stderr}")


def file_of(package: str, name: str) -> Path:
    """A file of a Python package in .env."""
    return Path(str(importlib.metadata.distribution(package).locate_file(name)))


def licences_of(package: str) -> Path:
    """The folder of licence texts of a Python package in .env."""
    files = importlib.metadata.files(package) or []
    return next(Path(file.locate()).parent for file in files if file.parent.name == "licenses")
