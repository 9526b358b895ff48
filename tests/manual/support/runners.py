"""Runs the examples of each language, and compares what they print with what is shown.

`sh` must succeed in bash, and `console` must print what it shows. `sql` goes through `calve sql`,
as CSV. A page's `python` blocks are one program, as are its `cpp` ones, which its `cmake` block
builds. `yaml` is taken as .pyiceberg.yaml, and `json` as a task.
"""

import doctest
import itertools
import json
import os
import re
import shlex
import sys
from textwrap import indent

import yaml

from tests.manual.support.desk import Desk
from tests.manual.support.pages import Example
from tools.dev import duckdb_files
from tools.dev.paths import BUILD, ENV, ROOT

# Printed after each of the examples that make up one program.
END = "<end of example>"

ON_RAY = """
from tools.ray_cluster import run_cluster
with run_cluster({{}}, nodes=1, cpus=2):
{code}
"""
CPP_PROGRAM = """
#include <iostream>
{includes}
arrow::Status Examples() {{
{code}
  return arrow::Status::OK();
}}
int main() {{
  const arrow::Status status = Examples();
  std::cerr << status.ToString();
  return status.ok() ? 0 : 1;
}}
"""
CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(examples LANGUAGES CXX)
add_executable(my_program main.cc)
"""


def _compare(example: Example, shown: str | None, printed: str) -> None:
    if shown is not None and not doctest.OutputChecker().check_output(
        shown, printed, doctest.ELLIPSIS
    ):
        raise AssertionError(f"{example.place} shows:\n{shown}but prints:\n{printed}")


def _compare_each(examples: list[Example], printed: str) -> None:
    for example, part in zip(examples, printed.split(END)[:-1], strict=True):
        _compare(example, example.output, part)


def _shell(desk: Desk, example: Example) -> None:
    lines = example.code.replace("\\\n", "").splitlines()
    # The desk starts the servers, so as to choose their ports and to wait until they are ready.
    for are_servers, run in itertools.groupby(lines, lambda line: line.startswith("calve serve")):
        if are_servers:
            for line in run:
                desk.serve([word for word in shlex.split(line, comments=True)[2:] if word != "&"])
        else:
            desk.run("bash", "-euo", "pipefail", "-c", desk.localise("\n".join(run)))


def _console(desk: Desk, example: Example) -> None:
    assert example.code.startswith("$ "), f"{example.place} does not start with a prompt"
    for turn in re.split(r"^\$ ", example.code.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, shown = turn.split("\n", 1)
        _compare(example, shown, desk.run("bash", "-c", desk.localise(command), may_fail=True))


def _sql(desk: Desk, example: Example) -> None:
    _compare(example, example.output, desk.calve.text("sql", desk.localise(example.code)))


def _yaml(desk: Desk, example: Example) -> None:
    (desk.calve.folder / ".pyiceberg.yaml").write_text(desk.localise(example.code))
    for catalog in yaml.safe_load(example.code)["catalog"]:
        assert desk.calve.text("tables", "--catalog", catalog) == "db.trips\n"


def _json(desk: Desk, example: Example) -> None:
    rewritten = desk.calve.text("plan", "--tasks", "-", stdin=example.code.encode())
    assert json.loads(rewritten) == json.loads(example.code)


COMMANDS = {"sh": _shell, "console": _console, "sql": _sql, "yaml": _yaml, "json": _json}


def run_commands(desk: Desk, examples: list[Example]) -> None:
    for example in examples:
        COMMANDS[example.language](desk, example)


def needs_ray(examples: list[Example]) -> bool:
    return any("import calve.ray" in example.code for example in examples)


def run_python(desk: Desk, examples: list[Example]) -> None:
    code = desk.localise("".join(f"{one.code}print(end={END!r})\n" for one in examples))
    if needs_ray(examples):
        code = ON_RAY.format(code=indent(code, "    "))
    path = os.pathsep.join([str(BUILD / "python"), str(ROOT)])
    _compare_each(examples, desk.run(sys.executable, "-c", code, PYTHONPATH=path))


def run_cpp(desk: Desk, examples: list[Example]) -> None:
    """Builds the `cpp` examples by the `cmake` ones, against an installed copy of the build."""
    sources = [one for one in examples if one.language == "cpp"]
    code = desk.localise("".join(f'{one.code}std::cout << "{END}";\n' for one in sources))
    include = re.compile(r"^#include .*\n", re.MULTILINE)
    program = CPP_PROGRAM.format(
        includes="".join(include.findall(code)), code=include.sub("", code)
    )
    folder = desk.calve.folder
    (folder / "main.cc").write_text(program)
    recipe = "".join(one.code for one in examples if one.language == "cmake")
    (folder / "CMakeLists.txt").write_text(CMAKE_PROJECT + recipe)

    cmake, prefix = ENV / "bin/cmake", folder / "installed"
    desk.run(cmake, "--install", BUILD, "--prefix", prefix)
    desk.run(
        *(cmake, "-S.", "-Bbuilt", "-GNinja", f"-DCMAKE_MAKE_PROGRAM={ENV}/bin/ninja"),
        f"-DCMAKE_CXX_COMPILER={ENV}/bin/x86_64-conda-linux-gnu-g++",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        # conda's linker looks for a library's own dependencies only under its sysroot.
        f"-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath-link,{ENV}/lib:{duckdb_files.library_folder()}",
    )
    desk.run(cmake, "--build", "built")
    _compare_each(sources, desk.run(folder / "built/my_program"))
