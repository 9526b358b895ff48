"""An HTTP server on loopback that a test scripts: a token service, a proxy, a faulty store."""

import select
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from tests.e2e.support.servers import Certificate, Reply, send


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    """As it was sent: escaped, and with its query."""
    headers: dict[str, str]
    """With names in lower case."""
    body: bytes
    connection: socket.socket

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))


Script = Callable[[Request], Reply | None]
"""Gives None where it has used the connection itself, which is then closed."""


@dataclass(frozen=True)
class Stub:
    url: str
    requests: list[Request]


def encode(reply: Reply) -> bytes:
    framing = ("content-length", "transfer-encoding", "connection")
    content = reply.content
    lines = [f"HTTP/1.1 {reply.status} Stub", f"Content-Length: {len(content)}"]
    lines += [f"{k}: {v}" for k, v in reply.headers.items() if k.lower() not in framing]
    return "\r\n".join([*lines, "", ""]).encode() + content


def serve_file(request: Request, folder: Path) -> Reply:
    """Answers as the bucket `lake` would if it held this folder."""
    content = (folder / unquote(request.path).removeprefix("/lake/")).read_bytes()
    if "range" not in request.headers:
        return Reply(200, content, {"ETag": '"1"'})
    first, last = request.headers["range"].removeprefix("bytes=").split("-")
    if not first:
        first, last = max(len(content) - int(last), 0), None
    part = content[int(first) : int(last) + 1 if last else None]
    where = f"bytes {first}-{int(first) + len(part) - 1}/{len(content)}"
    return Reply(206, part, {"ETag": '"1"', "Content-Range": where})


def relay_to(endpoint: str) -> Script:
    """Passes every request on to this server alone, as a proxy or as a front for it."""

    def relay(request: Request) -> Reply | None:
        if request.method != "CONNECT":
            url = endpoint + request.target.removeprefix(endpoint)
            return send(request.method, url, request.body or None, request.headers)
        near = request.connection
        with socket.create_connection(("127.0.0.1", int(endpoint.rsplit(":", 1)[1]))) as far:
            near.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            while data := (source := select.select([near, far], [], [])[0][0]).recv(1 << 16):
                (far if source is near else near).sendall(data)
        return None

    return relay


@contextmanager
def run_stub(
    script: Script,
    certificate: Certificate | None = None,
    port: int = 0,
    client: Certificate | None = None,
) -> Iterator[Stub]:
    """Calls the script on a thread for each connection, over TLS if given a certificate.

    With `client`, it takes only those who show that one.
    """
    requests: list[Request] = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self) -> None:
            headers = {name.lower(): value for name, value in self.headers.items()}
            body = self.rfile.read(int(headers.get("content-length", 0)))
            # Not self.path, from which leading slashes have been tidied away.
            target = self.requestline.split()[1]
            request = Request(self.command, target, headers, body, self.connection)
            requests.append(request)
            reply = script(request)
            self.close_connection = reply is None
            if reply:
                self.connection.sendall(encode(reply))

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = do_CONNECT = answer

        def handle(self) -> None:
            # The client may hang up at any time.
            with suppress(ConnectionError, ssl.SSLError):
                super().handle()

    class Server(ThreadingHTTPServer):
        request_queue_size = 1024

        def shutdown_request(self, request: object) -> None:
            # A shutdown first would turn a scripted reset into an orderly end.
            assert isinstance(request, socket.socket)
            request.close()

    with Server(("127.0.0.1", port), Handler) as server:
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate.public, certificate.private)
            if client:
                tls.verify_mode = ssl.CERT_REQUIRED
                tls.load_verify_locations(client.public)
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield Stub(
                f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}", requests
            )
        finally:
            server.shutdown()
