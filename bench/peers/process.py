"""Runs one peer once, in a process of its own, so that no cache outlives a round.

The argument is a pickled `Job`, in hexadecimal. The answer goes to stdout.
"""

import importlib
import json
import pickle
import sys
import time
from dataclasses import dataclass, replace
from typing import Literal

import pyarrow as pa

from bench.harness.store import Store
from bench.peers.engine import Engine, Selection


@dataclass(frozen=True)
class Job:
    peer: str
    tuned: bool
    store: Store
    action: Literal["scan", "plan", "batches"]
    selection: Selection
    warm_up: str = ""
    """A tiny table on the same storage. Reading it first does the imports and the set-up."""

    @property
    def command(self) -> list[str]:
        return [sys.executable, "-m", "bench.peers.process", pickle.dumps(self).hex()]


def main(job: Job) -> None:
    module = importlib.import_module(f"bench.peers.with_{job.peer.lower()}")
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
