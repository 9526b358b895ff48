"""Starts the loopback S3 of bench/store and reads its counters."""

import http.client
import json
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.dev.paths import BUILD


@dataclass(frozen=True)
class Store:
    port: int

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

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)

    def counts(self, reset: bool = False) -> Counter[str]:
        """Requests since the last reset, by names such as "GET data"."""
        with closing(self.connect()) as connection:
            connection.request("DELETE" if reset else "GET", "/_counts")
            return Counter(json.load(connection.getresponse()))


@contextmanager
def run_store(folder: Path, delay_ms: int = 30, mb_per_second: int = 90) -> Iterator[Store]:
    """Serves each folder in `folder` as a bucket until the block ends."""
    command = [str(BUILD / "bin/calve_store"), str(folder), str(delay_ms), str(mb_per_second)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout is not None
            port = process.stdout.readline()
            if not port:
                raise RuntimeError("calve_store did not start")
            yield Store(int(port))
        finally:
            process.kill()
