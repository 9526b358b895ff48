"""Fixtures for tests of what ./dev package has left in dist."""

import tarfile

import pyarrow as pa
import pytest

from tests.packages.support import Venv
from tools.dev import environment, pins
from tools.dev.paths import DIST


def only(pattern):
    found = list(DIST.glob(pattern))
    assert len(found) == 1, f"expected one {pattern} in {DIST}: run ./dev package"
    return found[0]


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """A new venv with the wheel, and the pinned versions of what its extras name."""
    venv = Venv(tmp_path_factory.mktemp("venv"))
    # Not the indirect pins, which are for the Python of .env.
    versions = pins.select(environment.pip_pins(), ["frames", "ray"])
    versions |= pins.read_pins(environment.PINS / "wheel-test.txt")["frames"]
    constraints = tmp_path_factory.mktemp("pins") / "constraints.txt"
    constraints.write_text("".join(f"{name}=={version}\n" for name, version in versions.items()))
    venv.install(f"--constraint={constraints}", f"{only('*.whl')}[duckdb,pandas,polars,ray]")
    return venv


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
