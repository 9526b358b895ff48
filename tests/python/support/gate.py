"""A table in a loopback S3 whose requests a test can count, refuse and hold up."""

import re
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.harness.store import run_store
from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import Request, relay_to, run_stub

SECRET = "hush-hush-secret"


@dataclass
class Gate:
    location: str
    options: dict[str, Any] = field(default_factory=dict)
    """For `calve.open`, and for reading a task."""
    targets: list[str] = field(default_factory=list)
    hold: str | None = None
    """Requests that match wait until `opened` is set, or their client hangs up."""
    deny: str | None = None
    holding: threading.Event = field(default_factory=threading.Event)
    hung_up: threading.Event = field(default_factory=threading.Event)
    opened: threading.Event = field(default_factory=threading.Event)

    def data_files_asked_for(self) -> int:
        return len({target for target in self.targets if "/data/" in target})

    def wait_until_holding(self) -> None:
        assert self.holding.wait(HANG_SECONDS)

    def admit(self, request: Request) -> bool:
        self.targets.append(request.target)
        if self.hold and re.search(self.hold, request.target):
            self.holding.set()
            while not self.opened.is_set():
                if select.select([request.connection], [], [], 0.02)[0]:
                    self.hung_up.set()
                    return False
        return True


@contextmanager
def run_gate(metadata_file: Path) -> Iterator[Gate]:
    """The table's folder must lie in a bucket's, and that in a folder of its own."""
    folder = metadata_file.parents[1]
    root = folder.parents[1]
    gate = Gate(f"s3://{metadata_file.relative_to(root)}")
    with run_store(root, delay_ms=0) as store:
        relay = relay_to(f"http://127.0.0.1:{store.port}")

        def answer(request: Request) -> Reply | None:
            if gate.deny and re.search(gate.deny, request.target):
                return Reply(403, b"<Error><Code>AccessDenied</Code></Error>")
            return relay(request) if gate.admit(request) else None

        with run_stub(answer) as stub:
            gate.options["relocate"] = {str(folder): f"s3://{folder.relative_to(root)}"}
            gate.options["properties"] = {
                "s3.endpoint": stub.url,
                "s3.access-key-id": "someone",
                "s3.secret-access-key": SECRET,
                # So that nothing but the test ends a request that is held.
                "s3.request-timeout": 10 * HANG_SECONDS,
                "s3.hedge.enabled": False,
            }
            try:
                yield gate
            finally:
                gate.opened.set()
