"""Starts the loopback S3 of bench/store and reads its counters."""

import http.client
import json
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.dev.paths import BUILD

DELAY_MS = 30


@dataclass(frozen=True)
class Store:
    port: int
    process_id: int

    @property
    def variables(self) -> dict[str, str]:
        """What points an S3 client here, and nowhere else."""
        return {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "unchecked",
            "AWS_SECRET_ACCESS_KEY": "unchecked",
        }

    @property
    def properties(self) -> dict[str, str]:
        """The same, as Iceberg's libraries name it."""
        return {
            "s3.endpoint": self.variables["AWS_ENDPOINT_URL"],
            "s3.region": self.variables["AWS_REGION"],
            "s3.access-key-id": self.variables["AWS_ACCESS_KEY_ID"],
            "s3.secret-access-key": self.variables["AWS_SECRET_ACCESS_KEY"],
        }

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)

    def counts(self, reset: bool = False) -> Counter[str]:
        """Requests since the last reset, by names such as "GET data"."""
        return self._report("DELETE" if reset else "GET", "/_counts")

    def trips(self) -> Counter[str]:
        """Since the last reset, the "round trips" one after another and the "data files" read."""
        return self._report("GET", "/_trips")

    def bytes_sent(self) -> int:
        """Of objects, since the start. The kernel counts `sendfile` as writing, but not `send`."""
        return int(re.findall(r"wchar: (\d+)", Path(f"/proc/{self.process_id}/io").read_text())[0])

    def _report(self, method: str, path: str) -> Counter[str]:
        with closing(self.connect()) as connection:
            connection.request(method, path)
            return Counter(json.load(connection.getresponse()))


@contextmanager
def run_store(folder: Path, delay_ms: int = DELAY_MS, mb_per_second: int = 90) -> Iterator[Store]:
    """Serves each folder in `folder` as a bucket until the block ends."""
    command = [str(BUILD / "bin/calve_store"), str(folder), str(delay_ms), str(mb_per_second)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            port = process.stdout.readline()
            if not port:
                raise RuntimeError("calve_store did not start")
            yield Store(int(port), process.pid)
        finally:
            process.kill()
