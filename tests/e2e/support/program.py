"""Runs the calve program as a user would, in an environment that reaches only loopback."""

import json
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pyarrow as pa

# Only ends a run that hangs; no test depends on how long a run takes.
HANG_SECONDS = 300


@dataclass(frozen=True)
class Calve:
    """The program. Arguments may be of any type and are passed through str()."""

    program: Path
    environment: Mapping[str, str]
    folder: Path
    """The working and home folder of each run."""

    def with_env(self, **variables: str | None) -> "Calve":
        """The same program with more environment variables; None removes one."""
        merged = {**self.environment, **variables}
        return replace(self, environment={k: v for k, v in merged.items() if v is not None})

    def start(self, *arguments: object, **options: Any) -> subprocess.Popen[bytes]:
        """Starts a run with its three streams piped, for tests of signals and closed pipes."""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [self.program, *map(str, arguments)]
        return subprocess.Popen(command, env=self.environment, cwd=self.folder, **streams | options)

    def run(
        self, *arguments: object, stdin: bytes = b"", status: int = 0
    ) -> subprocess.CompletedProcess[bytes]:
        """Runs to the end and asserts the exit status."""
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            input=stdin,
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            timeout=HANG_SECONDS,
            check=False,
        )
        assert done.returncode == status, (
            f"calve {' '.join(map(str, arguments))}: exit {done.returncode}, not {status}\n"
            + done.stderr.decode(errors="replace")
        )
        return done

    def text(self, *arguments: object, stdin: bytes = b"") -> str:
        """What a successful run prints."""
        return self.run(*arguments, stdin=stdin).stdout.decode()

    def fails(self, *arguments: object, stdin: bytes = b"", status: int = 1) -> str:
        """The message of a run that must fail: with status 1, or 2 for misuse."""
        message = self.run(*arguments, stdin=stdin, status=status).stderr.decode()
        assert message.strip(), "the run failed without a message"
        return message

    def arrow(self, *arguments: object, stdin: bytes = b"") -> pa.Table:
        """The output of any command that takes --format, fully validated."""
        output = self.run(*arguments, "--format", "arrow", stdin=stdin).stdout
        table = pa.ipc.open_stream(output).read_all()
        table.validate(full=True)
        return table

    def scan(self, *arguments: object) -> pa.Table:
        return self.arrow("scan", *arguments)

    def count(self, *arguments: object) -> int:
        return int(self.text("count", *arguments))

    def shard(self, *arguments: object) -> bytes:
        """A plan as one shard."""
        with tempfile.TemporaryDirectory() as folder:
            self.run("plan", *arguments, "--shards=1", f"--output={folder}/shards")
            return next(Path(folder, "shards").iterdir()).read_bytes()

    def scan_with_metrics(self, *arguments: object) -> tuple[pa.Table, dict[str, Any]]:
        """The rows of a scan and its --metrics object."""
        path = self.folder / "metrics.json"
        path.unlink(missing_ok=True)
        table = self.scan(*arguments, "--metrics", path)
        return table, json.loads(path.read_text())
