"""A REST catalog of one table, which vends keys or signs requests, as slowly as the store answers.

It shares the cores with what is measured, so it does as little as it can: the store checks no
signature, and those that it gives are only of the usual size.
"""

import asyncio
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

from bench.harness.store import DELAY_MS, Store

_SIGNED = {
    "Authorization": [
        "AWS4-HMAC-SHA256 Credential=signer/20260101/us-east-1/s3/aws4_request, "
        f"SignedHeaders=host;x-amz-content-sha256;x-amz-date, Signature={'0' * 64}"
    ],
    "X-Amz-Content-SHA256": ["UNSIGNED-PAYLOAD"],
    "X-Amz-Date": ["20260101T000000Z"],
}


@dataclass
class Catalog:
    """Its tables are `db.vended` and `db.signed`."""

    store: Store
    metadata: dict[str, Any]
    url: str = ""
    signatures: int = 0

    def answer(self, path: bytes, body: bytes) -> dict[str, Any]:
        if path.endswith(b"/sign"):
            self.signatures += 1
            return {"uri": json.loads(body)["uri"], "headers": _SIGNED}
        if path.endswith(b"/signed"):
            return {"metadata": self.metadata, "remote-signing-config": {}}
        if path.endswith(b"/vended"):
            return {"metadata": self.metadata, "config": self.store.properties}
        return {"defaults": {}, "overrides": {}}


class _Connection(asyncio.Protocol):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._received = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)

    def data_received(self, data: bytes) -> None:
        self._received += data
        head, blank_line, body = self._received.partition(b"\r\n\r\n")
        length = head.lower().partition(b"content-length:")[2].partition(b"\r\n")[0]
        if not blank_line or len(body) < int(length or 0):
            return
        self._received = b""
        text = json.dumps(self._catalog.answer(head.split(maxsplit=2)[1], body)).encode()
        reply = b"HTTP/1.1 200 OK\r\nCache-Control: no-cache\r\nContent-Length: %d\r\n\r\n%b"
        loop = asyncio.get_running_loop()
        loop.call_later(DELAY_MS / 1000, self._transport.write, reply % (len(text), text))


@contextmanager
def run_catalog(store: Store, metadata: dict[str, Any]) -> Iterator[Catalog]:
    """Serves on loopback, from a thread of this process, until the block ends."""
    catalog = Catalog(store, metadata)
    loop = asyncio.new_event_loop()
    opening = loop.create_server(lambda: _Connection(catalog), "127.0.0.1", 0, backlog=4096)
    server = loop.run_until_complete(opening)
    catalog.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield catalog
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
        loop.close()
