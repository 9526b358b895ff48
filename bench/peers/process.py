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

from bench.harness.store import Store
from bench.peers.engine import Engine, Selection
from tools.dev.paths import APART, BUILD

# The engines that are not among the environment's own packages.
FOLDERS = {
    "calve": BUILD / "python",
    "Daft": APART / "daft",
    "DuckDB": APART / "duckdb1",
    "DuckDB 2.0": APART / "duckdb2",
    "DataFusion": APART / "datafusion",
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
    action: Literal["scan", "plan"]
    selection: Selection
    warm_up: str = ""
    """A tiny table on the same storage. Reading it first does the imports and the set-up."""

    @property
    def command(self) -> list[str]:
        python = python_with(FOLDERS[self.peer]) if self.peer in FOLDERS else [sys.executable]
        return [*python, "-m", "bench.peers.process", pickle.dumps(self).hex()]


def main(job: Job) -> None:
    module = importlib.import_module(f"bench.peers.with_{job.peer.lower()}")
    engine: Engine = module.Peer(job.store, job.tuned)
    act = engine.scan if job.action == "scan" else engine.plan
    act(replace(job.selection, metadata=job.warm_up))
    start = time.perf_counter()
    answer = act(job.selection)
    json.dump({"seconds": time.perf_counter() - start, "answer": answer}, sys.stdout)


if __name__ == "__main__":
    main(pickle.loads(bytes.fromhex(sys.argv[1])))
