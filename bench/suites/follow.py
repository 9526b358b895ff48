"""Whether a follower's memory grows with the commits that it has seen."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField

from bench.harness.goals import Goal
from bench.harness.measure import Bench, resident_bytes
from tools.dev.process import Failure
from tools.tables.crafted import CraftedTable

COMMITS = 10_000
# As a table's maintenance leaves them. With more, each metadata file is itself larger.
SNAPSHOTS_KEPT = 50
ROWS = 100


class _Stream:
    """A table whose every commit replaces all of its rows."""

    def __init__(self, folder: Path) -> None:
        self.table = CraftedTable(folder, Schema(NestedField(1, "id", LongType())))
        for first in 0, ROWS:
            self.table.manifests.clear()
            rows = pa.table({"id": range(first, first + ROWS)})
            self._file = self.table.commit([self.table.write_data(rows)])

    def commit(self, number: int) -> None:
        metadata = self.table.metadata
        own = {"snapshot-id": number, "sequence-number": number, "parent-snapshot-id": number - 1}
        # The files of the last commit but one come back.
        kept = metadata["snapshots"][1 - SNAPSHOTS_KEPT :]
        metadata["snapshots"] = [*kept, kept[-2] | own]
        metadata["current-snapshot-id"] = metadata["refs"]["main"]["snapshot-id"] = number
        metadata["last-sequence-number"] = number
        earlier, self._file = self._file, self.table.publish()
        earlier.unlink()


def _follow(bench: Bench, scratch: Path) -> Goal:
    commits = COMMITS // 20 if bench.quick else COMMITS
    stream = _Stream(scratch / "stream")
    checkpoint, metrics = scratch / "stream.json", scratch / "metrics.json"
    command = [str(bench.program), "changes", str(stream.table.folder), "--by-commit", "--key=id"]
    command += ["--follow", "--interval=1ms", f"--checkpoint={checkpoint}", f"--metrics={metrics}"]
    peaks = {}
    with subprocess.Popen([*command, f"--output={scratch}/steps/"], env=bench.variables) as it:
        try:
            # One commit at a time, so that each is a look and an open of the table too.
            for step in range(1, commits + 1):
                while not checkpoint.exists() or json.loads(checkpoint.read_text())["steps"] < step:
                    if it.poll() is not None:
                        raise Failure("the follower ended")
                    time.sleep(0.001)
                if step in {commits // 10, commits}:
                    peaks[step] = resident_bytes(it.pid) / (1 << 20)
                if step < commits:
                    stream.commit(step + 2)
        finally:
            it.terminate()
    if (rows := json.loads(metrics.read_text())["rows"]) != (2 * commits - 1) * ROWS:
        raise Failure(f"the follower gave {rows} rows")
    early, late = peaks.values()
    subject = f"peak RSS of a follower, {commits:,} commits over a tenth"
    return Goal(subject, late / early, "at most", 1.2, "x", f"{late:.1f} / {early:.1f} MiB")


def run(bench: Bench) -> Iterator[Goal]:
    # On a disk, each step would wait some 25 ms until it is durable.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        yield _follow(bench, Path(scratch))
