"""The machine as it is without .env."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from tools.dev.paths import ENV, ROOT

PATH = os.pathsep.join(
    folder
    for folder in os.environ["PATH"].split(os.pathsep)
    if not Path(folder).resolve().is_relative_to(ENV.resolve())
)


def plain_python():
    """The machine's own Python where the wheel supports it, and else the one of .env."""
    found = shutil.which("python3", path=PATH)
    is_supported = "import sys; sys.exit(sys.version_info < (3, 11))"
    if found and subprocess.run([found, "-c", is_supported], check=False).returncode == 0:
        return found
    return sys.executable


class Venv:
    def __init__(self, folder):
        subprocess.run([plain_python(), "-m", "venv", folder], check=True)
        self.python = folder / "bin/python"
        self.calve = folder / "bin/calve"

    def install(self, *requirements):
        command = [self.python, "-m", "pip", "install", "--quiet", "--no-compile", *requirements]
        variables = {**os.environ, "PATH": PATH, "PYTHONPATH": ""}
        subprocess.run(command, env=variables, cwd=self.python.parent, check=True)


def run_alone(calve, program, *arguments):
    """What a program prints, run outside the checkout and with no library from it."""
    logging = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": f"{calve.folder}/loader"}
    printed = replace(calve, program=program).with_env(**logging).text(*arguments)
    log = "".join(path.read_text() for path in calve.folder.glob("loader.*"))
    loaded = re.findall(r"calling init: (.*)", log)
    assert any("libcalve.so" in path for path in loaded)
    # A venv on the Python of .env loads that Python's own libraries from there.
    ours = (
        (f"{ROOT}/build",)
        if plain_python() == sys.executable
        else (f"{ROOT}/", f"{ENV.resolve()}/")
    )
    assert [path for path in loaded if path.startswith(ours)] == []
    return printed
