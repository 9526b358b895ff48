"""An HTTP server on loopback that a test scripts, and a REST catalog made of one."""

import json
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.e2e.support.servers import Certificate

TABLE = "/v1/namespaces/db/tables/trips"
TABLE_ENDPOINT = "/v1/{prefix}/namespaces/{namespace}/tables/{table}"


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    """As it was sent: escaped, and with its query."""
    headers: dict[str, str]
    """With names in lower case."""
    body: bytes

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    def signer(self, secret_key: str) -> list[str]:
        """The key, region and service of a SigV4 signature, which must equal botocore's."""
        parts = self.headers["authorization"].removeprefix("AWS4-HMAC-SHA256 ").split(",")
        given = dict(part.strip().split("=") for part in parts)
        key, _, region, service, _ = given["Credential"].split("/")
        signed = {name: self.headers[name] for name in given["SignedHeaders"].split(";")}
        assert ("x-amz-security-token" in signed) == ("x-amz-security-token" in self.headers)
        url = f"http://{self.headers['host']}{self.target}"
        request = AWSRequest(self.method, url, signed, self.body)
        request.context["timestamp"] = self.headers["x-amz-date"]
        auth = SigV4Auth(Credentials(key, secret_key), service, region)
        text = auth.string_to_sign(request, auth.canonical_request(request))
        assert auth.signature(text, request) == given["Signature"]
        return [key, region, service]


@dataclass(frozen=True)
class Reply:
    status: int
    body: Any
    """Bytes, or what to send as JSON."""
    headers: dict[str, str] = field(default_factory=dict)


def error(status: int, message: str = "no") -> Reply:
    return Reply(status, {"error": {"message": message, "type": "SomeException", "code": status}})


def in_turn(*answers: object) -> Callable[[Request], object]:
    """Gives each answer once, and the last one from then on."""
    left = list(answers)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


@dataclass
class Server:
    """Answers one request at a time."""

    url: str = ""
    routes: dict[str, Any] = field(default_factory=dict)
    """By path, or "*": a Reply, the body of a 200, or a function of the request that gives one."""
    requests: list[Request] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def option(self) -> str:
        return f"--set=uri={self.url}"

    def seen(self, path: str) -> list[Request]:
        return [request for request in self.requests if request.path == path]

    def answer(self, request: Request) -> Reply:
        with self.lock:
            self.requests.append(request)
            answer = self.routes.get(request.path, self.routes.get("*", error(404)))
            answer = answer(request) if callable(answer) else answer
        return answer if isinstance(answer, Reply) else Reply(200, answer)


@contextmanager
def run_server(certificate: Certificate | None = None) -> Iterator[Server]:
    server = Server()

    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            target = self.requestline.split()[1]
            reply = server.answer(Request(self.command, target, headers, body))
            data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            for name, value in {**reply.headers, "Content-Length": str(len(data))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST = do_DELETE = respond

        def log_message(self, *_: Any, **__: Any) -> None:
            pass

    class Listener(ThreadingHTTPServer):
        request_queue_size = 256

    with Listener(("127.0.0.1", 0), Handler) as listener:
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate.public, certificate.private)
            listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{listener.server_port}"
        thread = threading.Thread(target=listener.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            listener.shutdown()
            thread.join()


def config(*endpoints: str, **members: object) -> dict[str, Any]:
    """A reply to /v1/config. An endpoint is a method and a path below that of a table."""
    listed = [endpoint.replace(" ", f" {TABLE_ENDPOINT}") for endpoint in endpoints]
    return {"defaults": {}, "overrides": {}, **({"endpoints": listed} if listed else {}), **members}


def newest_metadata(folder: Path) -> Path:
    return max(folder.glob("metadata/*.metadata.json"))


def loaded(folder: Path, **members: object) -> dict[str, Any]:
    """The reply that loads the table in `folder`."""
    path = newest_metadata(folder)
    return {"metadata-location": str(path), "metadata": json.loads(path.read_text()), **members}
