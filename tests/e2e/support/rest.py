"""A stub that answers by path, and what it takes to make a catalog of one."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.e2e.support.servers import Certificate, Reply
from tests.e2e.support.stub import Request, run_stub

TABLE = "/v1/namespaces/db/tables/trips"
TABLE_ENDPOINT = "/v1/{prefix}/namespaces/{namespace}/tables/{table}"


def signer(request: Request, secret_key: str) -> list[str]:
    """The key, region and service of a SigV4 signature, which must equal botocore's."""
    headers = request.headers
    parts = headers["authorization"].removeprefix("AWS4-HMAC-SHA256 ").split(",")
    given = dict(part.strip().split("=") for part in parts)
    key, _, region, service, _ = given["Credential"].split("/")
    signed = {name: headers[name] for name in given["SignedHeaders"].split(";")}
    assert ("x-amz-security-token" in signed) == ("x-amz-security-token" in headers)
    url = f"http://{headers['host']}{request.target}"
    theirs = AWSRequest(request.method, url, signed, request.body)
    theirs.context["timestamp"] = headers["x-amz-date"]
    auth = SigV4Auth(Credentials(key, secret_key), service, region)
    text = auth.string_to_sign(theirs, auth.canonical_request(theirs))
    assert auth.signature(text, theirs) == given["Signature"]
    return [key, region, service]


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
            answer = self.routes.get(request.path, self.routes.get("*", error(404)))
            answer = answer(request) if callable(answer) else answer
        return answer if isinstance(answer, Reply) else Reply(200, answer)


@contextmanager
def run_server(
    certificate: Certificate | None = None, client: Certificate | None = None
) -> Iterator[Server]:
    server = Server()
    with run_stub(server.answer, certificate, client=client) as stub:
        server.url, server.requests = stub.url, stub.requests
        yield server


def config(*endpoints: str, **members: object) -> dict[str, Any]:
    """A reply to /v1/config. An endpoint is a method and a path below that of a table."""
    listed = [endpoint.replace(" ", f" {TABLE_ENDPOINT}") for endpoint in endpoints]
    return {"defaults": {}, "overrides": {}, **({"endpoints": listed} if listed else {}), **members}


def newest_metadata(folder: Path) -> Path:
    return max(folder.glob("metadata/*.metadata.json"), key=lambda path: (len(path.name), path))


def loaded(folder: Path, **members: object) -> dict[str, Any]:
    """The reply that loads the table in `folder`."""
    path = newest_metadata(folder)
    return {"metadata-location": str(path), "metadata": json.loads(path.read_text()), **members}
