"""`calve completions`, in the real shells."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.e2e.support.terminal import Keyboard
from tools.dev.paths import ENV

# What is typed, and the one word that it is completed to.
CASES = [
    ("calve ins", "inspect"),
    ("calve check t --de", "--deep"),
    ("calve scan t --format js", "jsonl"),
    ("calve scan t --format=js", "--format=jsonl"),
    ("calve plan t --assign ren", "rendezvous"),
    ("calve scan t --compression sn", "snappy"),
    ("calve scan t --output wareh", "warehouse/"),
    ("calve scan --limit 5 wareh", "warehouse/"),
    ("calve inspect --set a=b --filter 'a = 1' s3://lake/t all_man", "all_manifests"),
    ("calve completions fi", "fish"),
]


@pytest.fixture
def shell(calve):
    """Gives the shell of a name, in a folder that has its script."""

    def find(name):
        (calve.folder / "warehouse").mkdir()
        (calve.folder / "_calve").write_text(calve.text("completions", name))
        path = os.pathsep.join([str(calve.program.parent), str(ENV / "bin"), os.defpath])
        program = shutil.which(name, path=path)
        assert program, f"no {name}: run ./dev test"
        return replace(calve, program=Path(program)).with_env(PATH=path, TERM="dumb")

    return find


@pytest.mark.parametrize(
    ("name", "options", "setup"),
    [
        ("bash", ["--norc"], "source ./_calve"),
        ("zsh", ["-f"], "autoload compinit; compinit -uD; source ./_calve"),
        ("zsh", ["-f"], "fpath=($PWD $fpath); autoload compinit; compinit -uD"),
    ],
)
def test_tab_completes(shell, name, options, setup):
    terminal = Keyboard(shell(name).with_env(PS1="ready> "), *options)
    terminal.wait_for("ready> ")
    # In place of the program, this shows the last word that it is given.
    setup += '; calve() { echo "<${@: -1}>"; }'
    terminal.type(setup + "\r", then="\nready> " if name == "bash" else "\rready> ")
    for typed, word in CASES:
        shown = terminal.type(typed + "\t\r", then=">\r\n")
        assert re.findall("<(.*?)/?>\r\n", shown) == [word.rstrip("/")], shown
    terminal.type("exit\r", then="\n")
    terminal.finish()


def test_fish_completes_and_knows_every_option(calve, shell):
    fish = shell("fish")

    def offered(typed):
        printed = fish.text("--no-config", "-c", "source _calve; complete -C $argv[1]", typed)
        return [line.partition("\t")[0] for line in printed.splitlines()]

    for typed, word in CASES:
        assert offered(typed)[0] == word
    for command in offered("calve "):
        described = re.findall(r"^  (--[\w-]+)", calve.text(command, "--help"), re.MULTILINE)
        assert set(offered(f"calve {command} --")) == {*described, "--help"}
