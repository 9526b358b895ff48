"""The wheel: the Python package, and the program, on an Arrow of their own and no DuckDB."""

import importlib.metadata
import shutil
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version
from pyproject_metadata import StandardMetadata

from tools.dev.paths import BUILD, PYTHON, ROOT
from tools.dev.process import Failure, capture
from tools.package import elf
from tools.package.bundle import PLATFORM, bundle, empty_icu_data
from tools.package.staging import install, licences_of, seal_for_good, version
from tools.package.symbols import hide_foreign_symbols, make_private

# One module serves every Python from 3.11 on, as src/python/CMakeLists.txt says.
TAG = f"cp311-abi3-{PLATFORM}"


def _metadata() -> StandardMetadata:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    metadata = StandardMetadata.from_pyproject(project, ROOT, metadata_version="2.4")
    metadata.version = Version(version())
    metadata.dependencies = [
        Requirement(f"nanobind-backend>={importlib.metadata.version('nanobind-backend')}"),
    ]
    return metadata


def _write_metadata(folder: Path) -> None:
    metadata = _metadata()
    (folder / "METADATA").write_bytes(bytes(metadata.as_rfc822()))
    wheel = ["Wheel-Version: 1.0", "Generator: calve", "Root-Is-Purelib: false", f"Tag: {TAG}"]
    (folder / "WHEEL").write_text("".join(f"{line}\n" for line in wheel))
    scripts = "".join(f"{name} = {target}\n" for name, target in metadata.scripts.items())
    (folder / "entry_points.txt").write_text(f"[console_scripts]\n{scripts}")
    shutil.copy(ROOT / "LICENSE", folder / "licenses")
    shutil.copytree(licences_of("nanobind"), folder / "licenses/nanobind")


def _copy_binaries(installed: Path, package: Path) -> None:
    shutil.copytree(installed / "bin", package / "bin")
    (package / "lib").mkdir()
    # A wheel holds no links, so libcalve goes in under the one name that it is loaded by.
    soname = "libcalve.so." + version().rpartition(".")[0]
    for library in [installed / "lib" / soname, *installed.glob("lib/libcalve_*.so")]:
        # DuckDB would double the wheel, and Python users have their own.
        if library.name != "libcalve_sql.so":
            shutil.copy(library, package / "lib")
    shutil.copytree(installed / "lib/duckdb", package / "lib/duckdb")
    shutil.copy(BUILD / "python/calve/_calve.abi3.so", package)


def make_wheel(folder: Path) -> Path:
    with tempfile.TemporaryDirectory() as scratch:
        installed, tree = Path(scratch, "installed"), Path(scratch, "tree")
        install(installed)
        shutil.copytree(ROOT / "python", tree, ignore=shutil.ignore_patterns("__pycache__"))
        _copy_binaries(installed, tree / "calve")
        information = tree / f"calve-{version()}.dist-info"
        own = elf.binaries_in(tree)
        copies = bundle(tree / "calve", information / "licenses")
        for copy in copies:
            if copy.name.startswith("libicudata"):
                empty_icu_data(copy)
            elif copy.name.startswith("libparquet"):
                hide_foreign_symbols(copy)
        make_private(copies, own)
        seal_for_good(tree / "calve/lib/duckdb")
        _write_metadata(information)
        done = capture(PYTHON, "-m", "wheel", "pack", tree, "--dest-dir", folder)
        if done.returncode != 0:
            raise Failure(f"the wheel could not be packed:\n{done.stderr}")
    return folder / f"calve-{version()}-{TAG}.whl"
