"""A real MinIO server on loopback."""

import http.client
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyarrow.fs import S3FileSystem

REGION = "us-east-1"
START_SECONDS = 120


@dataclass(frozen=True)
class Minio:
    """A running server's address and keys, in each form that a client takes them."""

    port: int
    access_key: str
    secret_key: str

    @property
    def endpoint(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def properties(self) -> dict[str, str]:
        """Iceberg's storage properties, for PyIceberg."""
        return {
            "s3.endpoint": self.endpoint,
            "s3.region": REGION,
            "s3.access-key-id": self.access_key,
            "s3.secret-access-key": self.secret_key,
        }

    @property
    def options(self) -> list[str]:
        """The same properties as arguments for calve."""
        return [f"--set={key}={value}" for key, value in self.properties.items()]

    @property
    def variables(self) -> dict[str, str]:
        """The same again as environment variables."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": REGION,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
        }

    def filesystem(self) -> S3FileSystem:
        return S3FileSystem(
            endpoint_override=self.endpoint,
            region=REGION,
            access_key=self.access_key,
            secret_key=self.secret_key,
            allow_bucket_creation=True,
        )

    def new_bucket(self) -> str:
        name = f"bucket-{secrets.token_hex(4)}"
        self.filesystem().create_dir(name)
        return name


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _takes_writes(port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
            connection.request("GET", "/minio/health/cluster")
            return connection.getresponse().status == http.HTTPStatus.OK
    except OSError:
        return False


@contextmanager
def run_minio(folder: Path) -> Iterator[Minio]:
    """Serves `folder` until the block ends. Its log is minio.log in that folder."""
    program = shutil.which("minio", path=Path(sys.prefix, "bin")) or shutil.which("minio")
    if program is None:
        raise RuntimeError("minio is not installed: ./dev test installs it")
    server = Minio(_free_port(), f"access{secrets.token_hex(4)}", f"secret{secrets.token_hex(12)}")
    environment = {
        "HOME": str(folder),
        "MINIO_ROOT_USER": server.access_key,
        "MINIO_ROOT_PASSWORD": server.secret_key,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }
    log = folder / "minio.log"
    command = [program, "server", "--address", f"127.0.0.1:{server.port}", str(folder / "data")]
    with (
        log.open("wb") as output,
        subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _takes_writes(server.port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"MinIO did not start:\n{log.read_text()}")
                time.sleep(0.05)
            yield server
        finally:
            process.kill()
