"""./dev release."""

from tools.dev import environment
from tools.dev.build import CMAKE, build
from tools.dev.paths import ROOT
from tools.dev.process import run, say
from tools.dev.testing import Tally

RELEASE_BUILD = ROOT / "build-conda-arrow"
INSTALLED = RELEASE_BUILD / "installed"
# Beside its own check, those that lean most on Arrow and on the linker.
TESTS = (
    "tests/packages/check_conda_arrow.py",
    "tests/e2e/test_parquet_footers.py",
    "tests/e2e/test_types.py",
    "tests/tools/test_exports.py",
)


def release() -> bool:
    environment.require("tables", "frames", "test")
    environment.require_conda_arrow()
    build("all", preset="conda-arrow")
    run(CMAKE, "--install", RELEASE_BUILD, "--prefix", INSTALLED)
    say("Tests of the installed program")
    tally = Tally()
    tally.run_pytest(*TESTS, variables={"CALVE": str(INSTALLED / "bin/calve")})
    return tally.conclude()
