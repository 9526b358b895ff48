"""The build backend refuses a machine that it cannot serve before it builds anything."""

import subprocess
import sys

import pytest

from tools.dev.paths import ROOT


@pytest.mark.parametrize(
    ("pretence", "message"),
    [
        ("pass", ""),
        ("sys.version_info = (3, 10, 0)", "calve: needs Python 3.11 or later"),
        ("platform.system = lambda: 'Darwin'", "calve: needs Linux on x86-64"),
        ("platform.machine = lambda: 'aarch64'", "calve: needs Linux on x86-64"),
    ],
)
def test_the_backend_loads_only_where_the_wheel_runs(pretence, message):
    script = f"import platform, sys; {pretence}; import tools.dev.backend"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr.partition(",")[0]) == (int(bool(message)), message)
