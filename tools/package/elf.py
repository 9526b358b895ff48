"""Reads and edits ELF files."""

import re
from collections.abc import Iterable
from pathlib import Path

from tools.dev.paths import ENV
from tools.dev.process import Failure, capture

PATCHELF = ENV / "bin/patchelf"
NM = ENV / "bin/x86_64-conda-linux-gnu-nm"
STRIP = ENV / "bin/x86_64-conda-linux-gnu-strip"


def _output(*command: str | Path) -> str:
    done = capture(*command)
    if done.returncode != 0:
        raise Failure(f"{Path(command[0]).name} failed on {command[-1]}: {done.stderr}")
    return done.stdout


def binaries_in(folder: Path) -> list[Path]:
    def is_elf(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"

    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(filter(is_elf, files))


def needed(binary: Path) -> list[str]:
    return _output(PATCHELF, "--print-needed", binary).split()


def symbols(binary: Path, *options: str) -> list[str]:
    """Those that it exports or imports, without their versions."""
    lines = _output(NM, "--dynamic", "--just-symbols", "--no-sort", *options, binary).split()
    return [line.partition("@")[0] for line in lines]


def exports(binary: Path) -> list[str]:
    return symbols(binary, "--defined-only")


def versioned_imports(binary: Path) -> list[tuple[str, str]]:
    """Each symbol that the binary needs in a given version, with that version."""
    return re.findall(r" U (\S+)@(\S+)", _output(NM, "--dynamic", "--undefined-only", binary))


def strip(binary: Path) -> None:
    _output(STRIP, binary)


def patch(binary: Path, options: Iterable[str]) -> None:
    _output(PATCHELF, *options, binary)
