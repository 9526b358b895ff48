"""Has an engine answer one question, in a process of its own so that no cache outlives a round.

The engine first reads a tiny table on the same storage, for its imports and set-up. It is then
timed from the metadata file to the last row. The argument is a pickled `Request`, in hexadecimal.
"""

import importlib
import json
import pickle
import resource
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.harness.measure import Bench, resident_bytes
from bench.harness.store import Store
from bench.peers.engine import Answerer
from bench.peers.jobs import JOBS, Q1
from bench.peers.process import FOLDERS, python_with
from bench.peers.question import as_rows, load
from bench.peers.questions import QUESTIONS

# For the imports before the clock starts, and the checksums after it stops.
SPARE_SECONDS = 120


@dataclass(frozen=True)
class Request:
    engine: str
    tuned: bool
    store: Store
    question: str
    metadata: str
    warm_up: str
    """A tiny lineitem."""
    limit: float
    """The seconds after which the engine is stopped."""
    file: str = ""
    hashed: bool = True
    """Whether a load answers with checksums, made after its time is taken, or with its length."""

    @property
    def name(self) -> str:
        return f"{self.engine} tuned" if self.tuned else self.engine


@dataclass(frozen=True)
class Reply:
    seconds: float
    answer: Any = None
    processor_seconds: float = 0
    memory: int = 0
    """What the work added to the peak resident size."""
    fetched: int = 0
    fault: str = ""


def send(bench: Bench, request: Request) -> Reply:
    """An engine that is stopped has the limit for its time, and neither an answer nor a fault."""
    folder = FOLDERS.get(request.engine)
    python = python_with(folder) if folder else [sys.executable]
    done = subprocess.run(
        [*python, "-m", "bench.peers.ask", pickle.dumps(request).hex()],
        env=replace(bench, store=request.store).variables | {"CALVE": str(bench.program)},
        capture_output=True,
        text=True,
        check=False,
        timeout=request.limit + SPARE_SECONDS,
    )
    if done.returncode == -signal.SIGALRM:
        return Reply(request.limit)
    if done.returncode != 0:
        return Reply(0, fault=done.stderr[-400:] or f"status {done.returncode}")
    return Reply(**json.loads(done.stdout))


def _processor_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def _answer(request: Request) -> Reply:
    module = request.engine.lower().replace(" ", "").replace(".0", "")
    peer = importlib.import_module(f"bench.peers.with_{module}").Peer
    engine: Answerer = peer(request.store, request.tuned)
    question = (JOBS | QUESTIONS)[request.question]
    question = replace(question, sql=question.sql.replace("{file}", request.file))
    output = Path.home() / f"{time.time_ns()}.parquet"
    engine.answer(load() if question.columns else Q1, request.warm_up)

    Path("/proc/self/clear_refs").write_text("5")  # Lowers the peak to the present size.
    resident, sent = resident_bytes("self", "VmRSS"), request.store.bytes_sent()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, request.limit)
    start, used = time.perf_counter(), _processor_seconds()
    if question.exports:
        engine.export(request.metadata, output)
    else:
        rows = engine.answer(question, request.metadata)
    seconds, used = time.perf_counter() - start, _processor_seconds() - used
    signal.setitimer(signal.ITIMER_REAL, 0)
    peak = max(resident_bytes("self") - resident, getattr(engine, "child_peak", 0))
    reply = Reply(seconds, None, used, peak, request.store.bytes_sent() - sent)
    if not question.columns:
        return replace(reply, answer=as_rows(rows))

    from bench.harness import checksums  # Only now, since it brings DuckDB into the process.

    if question.exports:
        written = f"{output}/*.parquet" if output.is_dir() else output
        columns = "*" if request.hashed else "1 AS one"
        sums = checksums.of_query(f"SELECT {columns} FROM read_parquet('{written}')")
        shutil.rmtree(output) if output.is_dir() else output.unlink()
    else:
        sums = checksums.of_batches([rows if request.hashed else rows.select([0])])
    return replace(reply, answer=sums if request.hashed else sums[checksums.ROWS])


if __name__ == "__main__":
    json.dump(vars(_answer(pickle.loads(bytes.fromhex(sys.argv[1])))), sys.stdout)
