"""The build backend (PEP 517) behind `pip install`: it does what ./dev package does.

calve needs newer C++ libraries than most systems have, so the build takes them, with the compiler,
from conda-forge into the source folder's .env. The wheel that comes out needs none of it.
"""

from __future__ import annotations

import platform
import shutil
import sys
import tempfile
from pathlib import Path

# On import, so that an installer's first question gets the refusal, and not a finished build.
if sys.version_info < (3, 11):
    raise SystemExit(f"calve: needs Python 3.11 or later, and this is {platform.python_version()}")
if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
    raise SystemExit(
        f"calve: needs Linux on x86-64, and this is {platform.system()} on {platform.machine()}"
    )

from tools.dev.package import pack
from tools.dev.process import Failure


class UnsupportedOperation(Exception):
    """The name by which an installer knows to go straight to the wheel."""


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        try:
            pack(Path(folder), "wheel")
        except Failure as failure:
            raise SystemExit(f"calve: {failure}") from None
        (wheel,) = Path(folder).iterdir()
        shutil.copy(wheel, wheel_directory)
        return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("calve's source is its git repository; build a wheel from that")
