"""Fixtures for tests of what ./dev package has left in dist."""

import tarfile

import pyarrow as pa
import pytest

from tests.packages.support import Venv
from tools.dev import environment, pins
from tools.dev.paths import DIST

OLDEST_PYARROW = "18.0.0"


def only(pattern):
    found = list(DIST.glob(pattern))
    assert len(found) == 1, f"expected one {pattern} in {DIST}: run ./dev package"
    return found[0]


@pytest.fixture(scope="session")
def wheel_file():
    return only("*.whl")


@pytest.fixture(scope="session")
def new_venv(tmp_path_factory, wheel_file):
    """Makes a venv with the wheel and the pinned versions of what its extras name."""
    # Not the indirect pins, which are for the Python of .env.
    pinned = pins.select(environment.pip_pins(), ["build", "frames", "ray"])
    pinned |= pins.read_pins(environment.PINS / "wheel-test.txt").get("frames", {})

    def make(extras, **beside):
        venv = Venv(tmp_path_factory.mktemp("venv"))
        constraints = tmp_path_factory.mktemp("pins") / "constraints.txt"
        constraints.write_text("".join(f"{k}=={v}\n" for k, v in (pinned | beside).items()))
        venv.install(f"--constraint={constraints}", f"{wheel_file}[{extras}]", *beside)
        return venv

    return make


@pytest.fixture(scope="session")
def wheel(new_venv):
    return new_venv("duckdb,pandas,polars,ray")


@pytest.fixture(scope="session")
def without_pyarrow(new_venv):
    notebook = pins.read_pins(environment.PINS / "wheel-test.txt")["notebook"]
    return new_venv("duckdb,polars", **notebook)


@pytest.fixture(scope="session")
def with_old_pyarrow(new_venv):
    return new_venv("pyarrow", pyarrow=OLDEST_PYARROW)


@pytest.fixture(scope="session")
def with_daft(new_venv):
    return new_venv("pyarrow", **environment.apart_pins()["daft"])


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """The folder of the unpacked archive, moved to a path with a space."""
    folder = tmp_path_factory.mktemp("archive")
    with tarfile.open(only("*.tar.gz")) as members:
        members.extractall(folder, filter="data")
    (unpacked,) = folder.iterdir()
    return unpacked.rename(folder / "some where")


@pytest.fixture
def numbers(catalog):
    """The metadata file of a table whose column x holds 1, 2 and 3."""
    rows = pa.table({"x": [1, 2, 3]})
    table = catalog.create_table("db.numbers", rows.schema)
    table.append(rows)
    return table.metadata_location
