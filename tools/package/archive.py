"""The relocatable archive: the whole program, the libraries, headers, CMake package and
DuckDB extension."""

import shutil
import tarfile
import tempfile
from pathlib import Path

from tools.dev.paths import ROOT
from tools.package.bundle import bundle
from tools.package.staging import install, seal_for_good, version
from tools.package.symbols import hide_foreign_symbols


def _as_nobody(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def make_archive(folder: Path) -> Path:
    name = f"calve-{version()}-linux-x86_64"
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, name)
        install(prefix)
        (prefix / "lib/libcalve_program.so").unlink()
        documents = prefix / "share/doc/calve"
        bundle(prefix, documents / "licenses")
        (libparquet,) = prefix.glob("lib/libparquet.so.*")
        hide_foreign_symbols(libparquet)
        seal_for_good(prefix / "lib/duckdb")
        shutil.copytree(ROOT / "docs", documents / "docs")
        for file in "LICENSE", "README.md":
            shutil.copy(ROOT / file, documents)
        path = folder / f"{name}.tar.gz"
        with tarfile.open(path, "w:gz", compresslevel=5) as archive:
            archive.add(prefix, name, filter=_as_nobody)
    return path
