"""Renames symbols, so that two copies of a library in one process never call each other."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from tools.dev.paths import ENV
from tools.package import elf


def _rename(names: set[str], suffix: str, binaries: Sequence[Path]) -> None:
    for binary in binaries:
        if used := sorted(names.intersection(elf.symbols(binary))):
            with tempfile.NamedTemporaryFile("w") as mapping:
                # With a suffix after a dot, debuggers and profilers still demangle a name.
                mapping.writelines(f"{name} {name}.{suffix}\n" for name in used)
                mapping.flush()
                elf.patch(binary, ["--rename-dynamic-symbols", mapping.name])


def hide_foreign_symbols(libparquet: Path) -> None:
    """pyarrow's libparquet exports its own simdjson and OpenSSL. In a program that links it, they
    would take the place of ours."""
    openssl = set(elf.exports(ENV / "lib/libcrypto.so"))
    foreign = {
        name
        for name in elf.exports(libparquet)
        if name in openssl or ("8simdjson" in name and "7parquet" not in name)
    }
    _rename(foreign, "parquet", [libparquet])


def make_private(libraries: Sequence[Path], users: Sequence[Path]) -> None:
    """Gives all that `libraries` export a name that only they and `users` know.

    A private soname is not enough: the loader looks first in whatever the process has loaded with
    RTLD_GLOBAL, which may be another release of Arrow, OpenSSL or Abseil.
    """
    names = {name for library in libraries for name in elf.exports(library)}
    # Libraries repeat parts of libstdc++, such as a facet's id, of which a process must have one.
    names -= set(elf.exports(ENV / "lib/libstdc++.so.6"))
    _rename(names, "calve", [*libraries, *users])
