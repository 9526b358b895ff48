"""Fixtures for tests of the Python package, which pytest finds in build/python."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from textwrap import dedent

import pytest

import calve
from tests.e2e.support.program import Calve
from tests.e2e.support.rest import newest_metadata
from tests.e2e.support.trips import write_trips
from tests.python.support.child import Child
from tests.python.support.gate import Gate, run_gate
from tests.python.support.tables import write_edges, write_every_type


@pytest.fixture
def program(calve: Calve) -> Calve:
    """The fixture `calve`, under a name that leaves that one to the package."""
    return calve


@pytest.fixture(autouse=True)
def _on_loopback(program: Calve, monkeypatch: pytest.MonkeyPatch) -> None:
    """This process gets the program's environment, in which no setting leads off the machine."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "PYICEBERG_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, value in program.environment.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def trips_file(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The metadata file of a table with every kind of delete, which no test may change."""
    return newest_metadata(write_trips(tmp_path_factory.mktemp("store") / "lake/trips"))


@pytest.fixture
def trips(trips_file: Path) -> calve.Table:
    return calve.open(trips_file)


@pytest.fixture(scope="session")
def edges(tmp_path_factory: pytest.TempPathFactory) -> calve.Table:
    return calve.open(write_edges(tmp_path_factory.mktemp("edges")))


@pytest.fixture(scope="session")
def every_type(tmp_path_factory: pytest.TempPathFactory) -> calve.Table:
    return calve.open(write_every_type(tmp_path_factory.mktemp("types")))


@pytest.fixture
def gate(trips_file: Path) -> Iterator[Gate]:
    with run_gate(trips_file) as running:
        yield running


@pytest.fixture
def python(program: Calve) -> Iterator[Callable[..., Child]]:
    """Starts a script, with `calve` imported and keywords as its variables, in a new Python."""
    children: list[Child] = []

    def start(script: str, **variables: object) -> Child:
        lines = ["import calve", *(f"{name} = {value!r}" for name, value in variables.items())]
        process = subprocess.Popen(
            [sys.executable, "-u", "-c", "\n".join([*lines, dedent(script)])],
            env={**program.environment, "PYTHONPATH": str(Path(calve.__file__).parents[1])},
            cwd=program.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        children.append(Child(process))
        return children[-1]

    yield start
    for child in children:
        with child.process:
            child.process.kill()
