"""Installs the last commit as the README says. It makes a second environment and builds again, so
./dev test leaves it to .ci/run."""

from tests.packages.support import Venv, run_alone
from tools.dev.paths import ROOT


def test_pip_installs_from_git(calve, numbers, tmp_path):
    venv = Venv(tmp_path / "venv")
    venv.install("pyarrow", f"git+file://{ROOT}")
    assert run_alone(calve, venv.calve, "count", numbers) == "3\n"
    script = "import calve, sys; print(calve.open(sys.argv[1]).scan().to_arrow().num_rows)"
    assert run_alone(calve, venv.python, "-c", script, numbers) == "3\n"
