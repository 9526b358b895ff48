"""Starts the loopback S3 of bench/store and reads its counters."""

import http.client
import json
import subprocess
import tempfile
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
    ca_bundle: Path | None = None
    """If set, clients are pointed at TLS. The port takes plain HTTP as well."""
    client: str = "unchecked"
    """The access key id, by which the store tells clients apart."""

    @property
    def variables(self) -> dict[str, str]:
        """What points an S3 client here, and nowhere else."""
        trust = ("SSL_CERT_FILE", "AWS_CA_BUNDLE") if self.ca_bundle else ()
        return {
            **dict.fromkeys(trust, str(self.ca_bundle)),
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": f"{'https' if self.ca_bundle else 'http'}://127.0.0.1:{self.port}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": self.client,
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

    def traffic(self) -> Counter[str]:
        """Since the start: "bytes", requests "refused", "connections", and those "resumed"."""
        return self._report("GET", "/_traffic")

    def bytes_sent(self) -> int:
        """Of objects, since the start."""
        return self.traffic()["bytes"]

    def _report(self, method: str, path: str) -> Counter[str]:
        with closing(self.connect()) as connection:
            connection.request(method, path)
            return Counter(json.load(connection.getresponse()))


@contextmanager
def run_store(
    folder: Path,
    delay_ms: int = DELAY_MS,
    mb_per_second: int = 90,
    *,
    client_mb_per_second: int = 0,
    most_at_once: int = 0,
    tls: bool = False,
) -> Iterator[Store]:
    """Serves each folder in `folder` as a bucket until the block ends. Zero turns a limit off."""
    arguments = [folder, delay_ms, mb_per_second, client_mb_per_second, most_at_once]
    with tempfile.TemporaryDirectory() as scratch:
        bundle = None
        if tls:
            # Only now, since the peers' processes import this module.
            from bench.harness.certificates import make_chain

            server, bundle = make_chain(Path(scratch))
            arguments.append(server)
        command = [str(BUILD / "bin/calve_store"), *map(str, arguments)]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout is not None
                port = process.stdout.readline()
                if not port:
                    raise RuntimeError("calve_store did not start")
                yield Store(int(port), bundle)
            finally:
                process.kill()
