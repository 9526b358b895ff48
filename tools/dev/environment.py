"""Makes .env, and adds to it the groups of packages that a command needs.

It uses micromamba, mamba or conda where it finds one, and otherwise py-rattler, which it gets
through pip. It removes nothing, so to drop a package, also delete .env.
"""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from pathlib import Path

from tools.dev import duckdb_files, pins
from tools.dev.paths import APART, CONDA_ARROW, ENV, JAVA, PYTHON, ROOT, cache_folder
from tools.dev.process import Failure, capture, locked, run, say

PINS = ROOT / "tools/env"
BUILD_GROUPS = ["build", "libraries"]
# In place of a lock file: what the npm packages bring along is taken as it was on this day.
NPM_CUTOFF = "2026-12-24"


def conda_pins(file: str = "conda.txt") -> dict[str, pins.Versions]:
    return pins.read_pins(PINS / file)


def pip_pins() -> dict[str, pins.Versions]:
    return pins.read_pins(PINS / "pip.txt")


def apart_pins() -> dict[str, pins.Versions]:
    return pins.read_pins(PINS / "pip-apart.txt")


def npm_pins() -> dict[str, pins.Versions]:
    return pins.read_pins(PINS / "npm.txt")


def _specs(versions: pins.Versions) -> list[str]:
    return [f"{name}=={version}" for name, version in versions.items()]


def _pip_install(python: str | Path, *arguments: str) -> None:
    as_root = {"PIP_ROOT_USER_ACTION": "ignore"}  # Nothing goes into the system's Python.
    run(python, "-m", "pip", "install", "--quiet", *arguments, variables=as_root)


def _find_conda() -> str | None:
    # A shell that has run `micromamba shell init` or `conda init` names the program in a variable.
    names = ["micromamba", "mamba", "conda", os.getenv("MAMBA_EXE"), os.getenv("CONDA_EXE")]
    return next(filter(None, (shutil.which(name) for name in names if name)), None)


def _install_with_rattler(prefix: Path, specs: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        python: str | Path = sys.executable
        if capture(python, "-m", "pip", "--version").returncode != 0:
            if capture(python, "-m", "venv", f"{folder}/venv").returncode != 0:
                raise Failure(
                    "making .env takes one of micromamba, mamba, conda, or a Python with pip or "
                    "venv (on Debian: apt install python3-venv)"
                )
            python = Path(folder, "venv/bin/python")
        library = f"{folder}/library"
        installer = _specs(pip_pins()["installer"])
        _pip_install(python, "--target", library, *installer)
        script = ROOT / "tools/env/rattler_install.py"
        run(python, script, prefix.resolve(), *specs, variables={"PYTHONPATH": library})


def _install_conda_packages(prefix: Path, versions: pins.Versions) -> None:
    conda = _find_conda()
    installer = Path(conda or "py-rattler").name
    say(f"Installing conda-forge packages into {prefix.relative_to(ROOT)} with {installer}")
    if conda is None:
        _install_with_rattler(prefix, _specs(versions))
        return
    verb = "install" if (prefix / "conda-meta").is_dir() else "create"
    channel = ["--channel", "conda-forge", "--override-channels"]
    run(conda, verb, "--yes", "--quiet", "--prefix", prefix.resolve(), *channel, *_specs(versions))


def _install_pip_packages(versions: pins.Versions) -> None:
    say("Installing PyPI packages into .env")
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as constraints:
        constraints.write("\n".join(_specs(pip_pins()["indirect"])))
        constraints.flush()
        _pip_install(PYTHON, "--constraint", constraints.name, *_specs(versions))


def _install_apart(group: str, versions: pins.Versions) -> None:
    """Replaces the group's folder, unless it was made from these pins."""
    folder = APART / group
    stamp, specs = folder / "pins.txt", _specs(versions)
    if stamp.exists() and stamp.read_text().split() == specs:
        return
    say(f"Installing PyPI packages into {folder.relative_to(ROOT)}")
    shutil.rmtree(folder, ignore_errors=True)
    _pip_install(PYTHON, "--no-deps", f"--target={folder}", *specs)
    stamp.write_text("\n".join(specs))


def _install_npm_packages(versions: pins.Versions) -> None:
    say("Installing npm packages into .env")
    specs = [f"{name}@{version}" for name, version in versions.items()]
    quiet = ["--loglevel=error", "--no-audit", "--no-fund", "--no-update-notifier"]
    where = ["--global", f"--prefix={ENV.resolve()}", f"--before={NPM_CUTOFF}"]
    run(ENV / "bin/npm", "install", "--ignore-scripts", *quiet, *where, *specs)


def _copy_startup_file() -> None:
    source = PINS / "libstdcxx.pth"
    for folder in ENV.glob("lib/python3.*/site-packages"):
        if not (folder / source.name).exists():
            shutil.copy(source, folder)


def require(*groups: str) -> None:
    """Brings .env up to the pins of these groups and of a build; does nothing if it meets them."""
    if sys.platform != "linux" or os.uname().machine != "x86_64":
        raise Failure("./dev needs Linux on x86-64; elsewhere use `cmake --preset release`")
    wanted = [*BUILD_GROUPS, *groups]
    with locked(cache_folder("locks") / "environment"):
        if versions := pins.to_install(conda_pins(), wanted, pins.conda_versions(ENV)):
            _install_conda_packages(ENV, versions)
        if versions := pins.to_install(conda_pins("java.txt"), wanted, pins.conda_versions(JAVA)):
            _install_conda_packages(JAVA, versions)
        _copy_startup_file()
        duckdb_files.install(every_release="package" in wanted)
        if versions := pins.to_install(pip_pins(), wanted, pins.pip_versions(ENV)):
            _install_pip_packages(versions)
        for group, versions in apart_pins().items():
            if group in wanted:
                _install_apart(group, versions)
        if versions := pins.to_install(npm_pins(), wanted, pins.npm_versions(ENV)):
            _install_npm_packages(versions)


def require_conda_arrow() -> None:
    """Brings up to the pins a prefix with an Arrow and the other libraries, as a user has one."""
    with locked(cache_folder("locks") / "environment"):
        installed = pins.conda_versions(CONDA_ARROW)
        if versions := pins.to_install(conda_pins(), ["arrow", "libraries"], installed):
            _install_conda_packages(CONDA_ARROW, versions)
