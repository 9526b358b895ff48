"""The SQL shell of each package, through a pseudo-terminal."""

import re
from dataclasses import replace

import pytest

from tests.e2e.support.sql_shell import CTRL_C, LEFT, PROMPT, UP, enter, leave, open_shell


@pytest.mark.parametrize("package", ["without_pyarrow", "archive"])
def test_the_shell_edits_completes_recalls_and_is_interrupted(calve, request, package, numbers):
    found = request.getfixturevalue(package)
    packaged = replace(calve, program=found / "bin/calve" if package == "archive" else found.calve)
    logging = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": f"{calve.folder}/loader"}
    shell = open_shell(packaged.with_env(TERM="xterm-256color", **logging), f"--table=t={numbers}")
    shell.type("selec", then="selec")
    shell.type("\t", then="t")
    shown = enter(shell, f" sum(x) * 11 from t;{LEFT * 8}1")
    assert "666" in shown
    assert "Time: " in shown
    assert "666" in enter(shell, UP)
    shell.type("select 6 * 7; select sum(range) from range(9_000_000_000_000_000);\r", then="42")
    assert "Interrupted" in shell.type(CTRL_C, then=PROMPT)
    leave(shell)

    log = "".join(path.read_text() for path in calve.folder.glob("loader.*"))
    editors = re.findall(r"calling init: .*/(lib(?:edit|ncurses|tinfo)[^/]*?)\.so", log)
    assert sorted(editors) == ["libedit-calve", "libncurses-calve", "libtinfo-calve"]
