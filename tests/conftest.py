"""The fixtures that every folder of tests shares."""

import itertools
import os
import signal
import socket
from collections.abc import Iterator
from pathlib import Path

import pytest
from pyiceberg.catalog.sql import SqlCatalog

from tests.e2e.support.flight import Servers
from tests.e2e.support.minio import Minio, run_minio
from tests.e2e.support.postgres import Postgres, run_postgres
from tests.e2e.support.program import Calve
from tests.e2e.support.servers import Certificate, make_certificate
from tools.dev.paths import PROGRAM
from tools.tables.catalog import new_catalog

# pyarrow's S3 client, which writes the tables, runs in this process.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

# A shell starts a background job with SIGINT ignored, which every child would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

_FOLDER_NUMBERS = itertools.count()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        for server in {"minio", "azurite"}.intersection(getattr(item, "fixturenames", ())):
            item.add_marker(server)


@pytest.fixture
def tmp_path(tmp_path: Path) -> Iterator[Path]:
    """pytest's, under a name that says nothing.

    Messages quote paths, so a test of a truncated file would find "truncated" in any of them.
    """
    plain = tmp_path.rename(tmp_path.with_name(f"t{next(_FOLDER_NUMBERS):05}"))
    yield plain
    plain.rename(tmp_path)


@pytest.fixture(scope="session")
def closed_endpoint() -> Iterator[str]:
    """A loopback address that this run holds and that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def calve(tmp_path_factory: pytest.TempPathFactory, closed_endpoint: str) -> Calve:
    return new_calve(tmp_path_factory, closed_endpoint)


@pytest.fixture(scope="module")
def module_calve(tmp_path_factory: pytest.TempPathFactory, closed_endpoint: str) -> Calve:
    """For servers that a module's tests share."""
    return new_calve(tmp_path_factory, closed_endpoint)


def new_calve(tmp_path_factory: pytest.TempPathFactory, closed_endpoint: str) -> Calve:
    """$CALVE, or build/bin/calve. With no other endpoint given, requests are refused."""
    program = Path(os.environ.get("CALVE", PROGRAM)).absolute()
    if not os.access(program, os.X_OK):
        pytest.fail(f"no program at {program}: run ./dev build", pytrace=False)
    home = tmp_path_factory.mktemp("home")
    environment = {
        "HOME": str(home),
        "TZ": "UTC",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": closed_endpoint,
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "unused",
        "AWS_SECRET_ACCESS_KEY": "unused",
        "STORAGE_EMULATOR_HOST": closed_endpoint,
        "GCE_METADATA_HOST": closed_endpoint.removeprefix("http://"),
        "AZURE_STORAGE_CONNECTION_STRING": f"BlobEndpoint={closed_endpoint};AccountKey=unused",
        "AZURE_AUTHORITY_HOST": closed_endpoint,
        # With these two, Azure's chain asks no instance metadata service.
        "IDENTITY_ENDPOINT": closed_endpoint,
        "IDENTITY_HEADER": "unused",
    }
    return Calve(program, environment, home)


@pytest.fixture
def catalog(tmp_path: Path) -> Iterator[SqlCatalog]:
    """A PyIceberg catalog on a temporary folder, with an empty namespace `db`."""
    with new_catalog(tmp_path / "warehouse") as opened:
        yield opened


@pytest.fixture(scope="session")
def certificate(tmp_path_factory: pytest.TempPathFactory) -> Certificate:
    return make_certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture(scope="session")
def minio(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Minio]:
    with run_minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="module")
def postgres(certificate: Certificate) -> Iterator[Postgres]:
    with run_postgres(certificate) as server:
        yield server


@pytest.fixture
def s3_catalog(tmp_path: Path, minio: Minio) -> Iterator[SqlCatalog]:
    """Like `catalog`, with its tables in a new MinIO bucket."""
    with new_catalog(tmp_path, f"s3://{minio.new_bucket()}", **minio.properties) as opened:
        yield opened


@pytest.fixture
def servers(calve: Calve) -> Iterator[Servers]:
    with Servers(calve) as started:
        yield started
