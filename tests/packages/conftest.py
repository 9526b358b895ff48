"""Fixtures for tests of what ./dev package has left in dist."""

import tarfile

import pyarrow as pa
import pytest

from tests.e2e.conftest import calve, catalog, closed_endpoint, minio
from tests.packages.support import Venv
from tools.dev.paths import DIST

__all__ = ["calve", "catalog", "closed_endpoint", "minio"]


def only(pattern):
    found = list(DIST.glob(pattern))
    assert len(found) == 1, f"expected one {pattern} in {DIST}: run ./dev package"
    return found[0]


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """A new venv with the wheel, and the newest DuckDB beside it."""
    venv = Venv(tmp_path_factory.mktemp("venv"))
    venv.install(f"{only('*.whl')}[pandas,polars,ray]", "duckdb==2.0.1")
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
