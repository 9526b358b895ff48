"""A real MinIO server on loopback."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from pyarrow.fs import S3FileSystem

from tests.e2e.support.servers import Certificate, reserved_port, run_server, send

REGION = "us-east-1"


@dataclass(frozen=True)
class Minio:
    """A running server's address and keys, in each form that a client takes them."""

    port: int
    access_key: str
    secret_key: str
    certificate: Certificate | None = None

    @property
    def endpoint(self) -> str:
        return f"{'https' if self.certificate else 'http'}://127.0.0.1:{self.port}"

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
            tls_ca_file_path=str(self.certificate.public) if self.certificate else None,
        )

    def new_bucket(self) -> str:
        name = f"bucket-{secrets.token_hex(4)}"
        self.filesystem().create_dir(name)
        return name


@contextmanager
def run_minio(folder: Path, certificate: Certificate | None = None) -> Iterator[Minio]:
    """Serves `folder` until the block ends, over TLS if given a certificate."""
    keys = f"access{secrets.token_hex(4)}", f"secret{secrets.token_hex(12)}"
    with reserved_port() as port:
        server = Minio(port, *keys, certificate)
        environment = {
            "MINIO_ROOT_USER": server.access_key,
            "MINIO_ROOT_PASSWORD": server.secret_key,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }
        command = ["minio", "server", "--address", f"127.0.0.1:{server.port}", str(folder / "data")]
        if certificate:
            command += ["--certs-dir", str(certificate.public.parent)]

        def takes_writes() -> bool:
            health = f"{server.endpoint}/minio/health/cluster"
            return send("GET", health, certificate=certificate).status == HTTPStatus.OK

        with run_server(command, environment, folder, takes_writes):
            yield server
