"""The relocatable archive: the whole program, the libraries, headers and CMake package."""

import shutil
import tarfile
import tempfile
from pathlib import Path

from tools.dev.paths import ROOT
from tools.package import elf
from tools.package.bundle import bundle
from tools.package.staging import install, licences_of, version


def _hide_foreign_symbols(libparquet: Path, bundled: Path) -> None:
    """pyarrow's libparquet exports its own simdjson and OpenSSL. In a program that links it, they
    would take the place of ours."""
    (libcrypto,) = bundled.glob("libcrypto-*")
    openssl = set(elf.exports(libcrypto))
    foreign = [
        name
        for name in elf.exports(libparquet)
        if name in openssl or ("8simdjson" in name and "7parquet" not in name)
    ]
    with tempfile.NamedTemporaryFile("w") as names:
        names.writelines(f"{name} parquet_{name}\n" for name in foreign)
        names.flush()
        elf.patch(libparquet, ["--rename-dynamic-symbols", names.name])


def _as_nobody(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def make_archive(folder: Path) -> Path:
    name = f"calve-{version()}-linux-x86_64"
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, name)
        install(prefix)
        documents = prefix / "share/doc/calve"
        bundle(prefix, prefix / "lib", documents / "licenses")
        (libparquet,) = prefix.glob("lib/libparquet.so.*")
        _hide_foreign_symbols(libparquet, prefix / "lib/calve")
        shutil.copytree(licences_of("pyarrow"), documents / "licenses/arrow")
        shutil.copytree(ROOT / "docs", documents / "docs")
        for file in "LICENSE", "README.md":
            shutil.copy(ROOT / file, documents)
        path = folder / f"{name}.tar.gz"
        with tarfile.open(path, "w:gz", compresslevel=5) as archive:
            archive.add(prefix, name, filter=_as_nobody)
    return path
