"""Makes an installed calve independent of .env, by giving it copies of the libraries it needs."""

import json
import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from tools.dev import duckdb_files
from tools.dev.paths import ENV
from tools.dev.process import Failure, run
from tools.package import elf
from tools.package.staging import file_of, licences_of

PLATFORM = "manylinux_2_34_x86_64"
# What that platform promises: RHEL 9, Amazon Linux 2023, Ubuntu 22.04, Debian 12 and later.
NEWEST_VERSIONS = {"GLIBC": (2, 34), "GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13), "GCC": (7, 0, 0)}
SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)|ld-linux-x86-64)\.so\.")
ARROW_LIBRARY = re.compile(r"lib(arrow|arrow_flight|parquet)\.so\.")

LIBSTDCXX = "libstdc++.so.6"
GAP = "libstdcxx-gap-calve.so"
GAP_SOURCE = Path(__file__).with_name("libstdcxx_gap.cc")
COMPILER = ENV / "bin/x86_64-conda-linux-gnu-g++"


def _private_name(soname: str) -> str:
    """A name under which the copy cannot stand in for another user's, nor theirs for ours."""
    return soname.replace(".so", "-calve.so", 1)


def _copy_library(source: Path, target: Path) -> None:
    # conda writes its prefix into libraries as the place of their configuration. Anyone might later
    # make that folder, so the copy names one that only root can write, in as many bytes.
    prefix = os.fsencode(ENV.resolve())
    target.write_bytes(source.read_bytes().replace(prefix, b"/usr".ljust(len(prefix), b"/")))
    target.chmod(0o755)


def _provide(soname: str, target: Path) -> None:
    if ARROW_LIBRARY.match(soname):
        _copy_library(file_of("pyarrow", f"pyarrow/{soname}"), target)
        elf.strip(target)
    elif soname == "libduckdb.so":
        _copy_library(duckdb_files.library_folder() / soname, target)
    else:
        _copy_library(ENV / "lib" / soname, target)


def _copy_dependencies(own: Sequence[Path], folder: Path) -> dict[str, Path]:
    """Copies what `own` needs, directly or not. Gives the copies by their former names."""
    at_hand = {link.name for binary in own for link in binary.parent.iterdir()}
    copies: dict[str, Path] = {}
    waiting = list(own)
    while waiting:
        for name in elf.needed(waiting.pop()):
            if not (SYSTEM_LIBRARY.match(name) or name in at_hand or name in copies):
                copies[name] = folder / _private_name(name)
                _provide(name, copies[name])
                waiting.append(copies[name])
    return copies


def _is_too_new(version: str) -> bool:
    family, _, number = version.partition("_")
    if family not in NEWEST_VERSIONS or not number[:1].isdigit():
        return False
    return tuple(map(int, number.split("."))) > NEWEST_VERSIONS[family]


def _build_gap(binaries: Sequence[Path], gap: Path) -> None:
    """Builds the stand-in for libstdc++, and fails if a binary needs more than the platform has."""
    missing: dict[str, set[str]] = defaultdict(set)
    users = {}
    for binary in binaries:
        for symbol, version in elf.versioned_imports(binary):
            # The loader looks for each version in the file that a binary names: now the stand-in.
            if version.startswith(("GLIBCXX_", "CXXABI_")):
                missing.setdefault(version, set())
            if _is_too_new(version):
                missing[version].add(symbol)
                users[symbol] = binary.name
    with tempfile.NamedTemporaryFile("w") as script:
        for version, symbols in sorted(missing.items()):
            script.write(f"{version} {{ {''.join(f'{name}; ' for name in sorted(symbols))}}};\n")
        script.write("CALVE { local: *; };\n")
        script.flush()
        link = f"-Wl,--version-script={script.name},-soname={GAP}"
        run(COMPILER, "-std=c++20", "-O2", "-shared", "-fPIC", link, GAP_SOURCE, "-o", gap)
    users |= {symbol: GAP for symbol, version in elf.versioned_imports(gap) if _is_too_new(version)}
    if lacking := sorted(users.keys() - set(elf.exports(gap))):
        names = ", ".join(f"{symbol} ({users[symbol]})" for symbol in lacking)
        raise Failure(f"{PLATFORM} lacks these symbols, and so does {GAP_SOURCE.name}: {names}")
    elf.patch(gap, ["--remove-rpath"])
    _copy_library(gap, gap)


def empty_icu_data(library: Path) -> None:
    """SQLite and libpsl link ICU, for collations and cookies' domains, and calve uses neither. Its
    tables would be a quarter of the wheel. ICU takes these zeros for tables that are missing."""
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as source:
        source.write(f"alignas(16) char icudt{library.suffix[1:]}_dat[64];\n")
        source.flush()
        link = f"-Wl,-soname={library.name}"
        run(COMPILER, "-shared", "-nostdlib", link, source.name, "-o", library)
    elf.patch(library, ["--remove-rpath"])
    _copy_library(library, library)


def _copy_licences(libraries: Collection[str], folder: Path) -> None:
    wanted = {f"lib/{name}" for name in libraries}
    # These are compiled into calve from their headers.
    wanted |= {"include/CLI/CLI.hpp", "include/ankerl/unordered_dense.h"}
    lines = []
    folder.mkdir(parents=True, exist_ok=True)
    for path in sorted(ENV.glob("conda-meta/*.json")):
        record = json.loads(path.read_text())
        if wanted.isdisjoint(record["files"]):
            continue
        lines.append(f"{record['name']} {record['version']}: {record['license']}\n")
        texts = Path(record.get("extracted_package_dir") or os.devnull, "info/licenses")
        if texts.is_dir():
            shutil.copytree(texts, folder / record["name"])
    shutil.copytree(licences_of("pyarrow"), folder / "arrow")
    (folder / "duckdb").mkdir()
    shutil.copy(duckdb_files.library_folder() / "LICENSE", folder / "duckdb")
    head = (
        "This package includes code of DuckDB's, pyarrow's Arrow, and these libraries as "
        "conda-forge builds them.\n\n"
    )
    (folder / "THIRD-PARTY.txt").write_text(head + "".join(lines))


def _copy_terminal_descriptions(folder: Path) -> None:
    """For the SQL shell, on a machine that has none. It takes any other terminal for an xterm."""
    for name in ("xterm", "xterm-256color", "screen", "tmux-256color", "linux", "vt100", "dumb"):
        # In a folder named for the first letter, or for its code: as this ncurses expects it.
        source = next(ENV.glob(f"share/terminfo/*/{name}"))
        (folder / source.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / source.parent.name)


def bundle(prefix: Path, licence_folder: Path) -> list[Path]:
    """Ties each binary under `prefix` to libraries by relative paths alone, and gives the copies.

    An Arrow that is already there stays as it is, for programs to link.
    """
    folder = prefix / "lib/calve"
    folder.mkdir()
    own = [path for path in elf.binaries_in(prefix) if not ARROW_LIBRARY.match(path.name)]
    copies = _copy_dependencies(own, folder)
    binaries = [*own, *copies.values()]
    _build_gap(binaries, folder / GAP)
    new_names = {name: copy.name for name, copy in copies.items()} | {LIBSTDCXX: GAP}
    for binary in binaries:
        options = []
        for name in sorted(new_names.keys() & set(elf.needed(binary))):
            options += ["--replace-needed", name, new_names[name]]
        places = [folder, prefix / "lib"] if binary in own else [folder]
        relative = (f"$ORIGIN/{os.path.relpath(place, binary.parent)}" for place in places)
        if options:
            elf.patch(binary, options)
        if binary not in own:
            elf.patch(binary, ["--set-soname", binary.name])
        elf.patch(binary, ["--set-rpath", ":".join(dict.fromkeys(relative))])
    _copy_terminal_descriptions(prefix / "share/calve/terminfo")
    _copy_licences(copies, licence_folder)
    return list(copies.values())
