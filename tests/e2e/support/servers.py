"""Starting servers on loopback, and talking to them."""

import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

START_SECONDS = 120
PATH = os.pathsep.join([str(Path(sys.prefix, "bin")), os.environ.get("PATH", "")])


@dataclass(frozen=True)
class Certificate:
    """Self-signed. The files have the names that MinIO looks for."""

    public: Path
    private: Path


@dataclass(frozen=True)
class Reply:
    status: int
    body: Any = b""
    """Bytes, or what to send as JSON."""
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def content(self) -> bytes:
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


def find_program(name: str) -> str:
    program = shutil.which(name, path=PATH)
    if program is None:
        raise RuntimeError(f"{name} is not installed: ./dev test installs it")
    return program


def make_certificate(
    folder: Path, names: str = "IP:127.0.0.1", kind: str = "rsa:2048"
) -> Certificate:
    made = Certificate(folder / "public.crt", folder / "private.key")
    key = ["-newkey", kind, "-nodes", "-keyout", str(made.private)]
    name = ["-subj", "/CN=test", "-addext", f"subjectAltName={names}"]
    command = [find_program("openssl"), "req", "-x509", *key, *name, "-out", str(made.public)]
    subprocess.run(command, check=True, capture_output=True)
    return made


@contextmanager
def reserved_port() -> Iterator[int]:
    """A port that the kernel gives to no one else, but that a server may still ask for."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def send(
    method: str,
    url: str,
    body: bytes | None = None,
    headers: Mapping[str, str] | None = None,
    certificate: Certificate | None = None,
) -> Reply:
    """One request, through no proxy, with the URL's path as it is."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=START_SECONDS)
    if certificate:
        trust = ssl.create_default_context(cafile=certificate.public)
        connection = http.client.HTTPSConnection(parts.netloc, timeout=START_SECONDS, context=trust)
    with closing(connection):
        target = url.removeprefix(f"{parts.scheme}://{parts.netloc}")
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        return Reply(response.status, response.read(), dict(response.getheaders()))


@contextmanager
def run_server(
    command: list[str], variables: Mapping[str, str], folder: Path, ready: Callable[[], bool]
) -> Iterator[None]:
    """Runs a program in `folder` until the block ends. Its log is server.log in that folder."""
    log = folder / "server.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            [find_program(command[0]), *command[1:]],
            env={"HOME": str(folder), "PATH": PATH, **variables},
            cwd=folder,
            stdout=output,
            stderr=output,
        ) as process,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while True:
                with suppress(OSError):
                    if ready():
                        break
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
                time.sleep(0.05)
            yield
        finally:
            process.kill()
