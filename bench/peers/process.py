"""Runs one peer once, in a process of its own, so that no cache outlives a round.

The argument is a pickled `Job`, in hexadecimal. The answer goes to stdout.
"""

import importlib
import json
import pickle
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import pyarrow as pa

from bench.harness.store import Store
from bench.peers.engine import Engine, Loader, Selection
from tools.dev.paths import APART, BUILD

# The engines that are not among the environment's own packages.
FOLDERS = {
    "calve": BUILD / "python",
    "Daft": APART / "daft",
    "DuckDB": APART / "duckdb1",
    "ClickHouse": APART / "chdb",
}


def python_with(folder: Path) -> list[str]:
    """The command for a Python that looks for packages in `folder` first."""
    return ["/usr/bin/env", f"PYTHONPATH={folder}", sys.executable]


@dataclass(frozen=True)
class Job:
    peer: str
    tuned: bool
    store: Store
    action: Literal["scan", "plan", "batches", "load"]
    selection: Selection
    warm_up: str = ""
    """A tiny table on the same storage. Reading it first does the imports and the set-up."""
    hashed: bool = False
    """Whether `load` answers with checksums, made after its time is taken, or with a row count."""

    @property
    def command(self) -> list[str]:
        python = python_with(FOLDERS[self.peer]) if self.peer in FOLDERS else [sys.executable]
        return [*python, "-m", "bench.peers.process", pickle.dumps(self).hex()]


def _load(loader: Loader, job: Job) -> None:
    loader.load(job.warm_up)
    start = time.perf_counter()
    rows = loader.load(job.selection.metadata)
    seconds = time.perf_counter() - start
    answer = rows.num_rows
    if job.hashed:
        from bench.harness import checksums  # Only now, since it brings DuckDB into the process.

        answer = checksums.of_batches([rows])
    json.dump({"seconds": seconds, "answer": answer}, sys.stdout)


def main(job: Job) -> None:
    module = importlib.import_module(f"bench.peers.with_{job.peer.lower()}")
    if job.action == "load":
        _load(module.Peer(job.store, job.tuned), job)
        return
    engine: Engine = module.Peer(job.store, job.tuned)
    if job.action == "batches":
        batches = iter(engine.batches(job.selection))
        first = next(batches)
        with pa.ipc.new_stream(sys.stdout.buffer, first.schema) as stream:
            stream.write_batch(first)
            for batch in batches:
                stream.write_batch(batch)
        return
    act = engine.scan if job.action == "scan" else engine.plan
    act(replace(job.selection, metadata=job.warm_up))
    start = time.perf_counter()
    answer = act(job.selection)
    json.dump({"seconds": time.perf_counter() - start, "answer": answer}, sys.stdout)


if __name__ == "__main__":
    main(pickle.loads(bytes.fromhex(sys.argv[1])))
