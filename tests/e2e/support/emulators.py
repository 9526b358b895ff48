"""Azurite and a GCS emulator on loopback, each with one container or bucket."""

import base64
import hmac
import json
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, urlencode

from tests.e2e.support.servers import Certificate, reserved_port, run_server, send

BUCKET = "lake"
ACCOUNT = "calvetest"
AZURE_HOST = f"{ACCOUNT}.dfs.core.windows.net"


@dataclass(frozen=True)
class Azurite:
    port: int
    key: str
    certificate: Certificate

    @property
    def endpoint(self) -> str:
        return f"https://127.0.0.1:{self.port}/{ACCOUNT}"

    def sas(self, permissions: str = "rl", expiry: str = "2100-01-01T00:00:00Z") -> str:
        """A shared access signature for the whole account."""
        fields = {"sp": permissions, "ss": "b", "srt": "sco", "se": expiry, "sv": "2019-12-12"}
        text = "\n".join([ACCOUNT, permissions, "b", "sco", "", expiry, "", "", fields["sv"], ""])
        signature = hmac.digest(base64.b64decode(self.key), text.encode(), "sha256")
        return urlencode(fields | {"sig": base64.b64encode(signature).decode()})

    def bearer_token(self) -> str:
        """Azurite checks a token's claims, but not its signature."""
        now = int(time.time())
        times = {"iat": now - 60, "nbf": now - 60, "exp": now + 3600}
        claims = {"aud": "https://storage.azure.com", "iss": "https://sts.windows.net/t/", **times}
        parts = [json.dumps(part).encode() for part in ({"alg": "RS256", "typ": "JWT"}, claims, 0)]
        return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)

    def create(self, target: str, content: bytes, headers: dict[str, str]) -> bool:
        url = f"{self.endpoint}/{target}{self.sas('rwc')}"
        return send("PUT", url, content, headers, self.certificate).status == HTTPStatus.CREATED

    def put(self, key: str, content: bytes) -> None:
        assert self.create(f"{BUCKET}/{quote(key)}?", content, {"x-ms-blob-type": "BlockBlob"})


@contextmanager
def run_azurite(folder: Path, certificate: Certificate) -> Iterator[Azurite]:
    """Over TLS, without which it takes no bearer token."""
    with reserved_port() as port:
        server = Azurite(port, base64.b64encode(secrets.token_bytes(64)).decode(), certificate)
        command = [
            "azurite-blob",
            *("--blobHost", "127.0.0.1", "--blobPort", str(port)),
            *("--cert", str(certificate.public), "--key", str(certificate.private)),
            *("--oauth", "basic", "--disableTelemetry", "--inMemoryPersistence", "--silent"),
        ]
        variables = {"AZURITE_ACCOUNTS": f"{ACCOUNT}:{server.key}"}
        make_container = partial(server.create, f"{BUCKET}?restype=container&", b"", {})
        with run_server(command, variables, folder, make_container):
            yield server


@dataclass(frozen=True)
class Gcs:
    endpoint: str

    def put(self, key: str, content: bytes) -> None:
        query = urlencode({"uploadType": "media", "name": key})
        url = f"{self.endpoint}/upload/storage/v1/b/{BUCKET}/o?{query}"
        reply = send("POST", url, content, {"Content-Type": "application/octet-stream"})
        assert reply.status == HTTPStatus.OK


@contextmanager
def run_gcs(folder: Path) -> Iterator[Gcs]:
    with reserved_port() as port:
        server = Gcs(f"http://127.0.0.1:{port}")
        command = ["gcp-storage-emulator", "start", "--host=127.0.0.1", f"--port={port}"]
        command += ["--in-memory", f"--default-bucket={BUCKET}"]
        with run_server(
            command, {}, folder, lambda: send("GET", f"{server.endpoint}/").status == HTTPStatus.OK
        ):
            yield server
