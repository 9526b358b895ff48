"""Runs and measures scans. A run that returns the wrong number of rows ends the benchmark."""

import json
import select
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from bench.harness.store import Store
from bench.tables.cache import Table
from tools.dev.process import Failure

LAUNCHER = Path(__file__).with_name("launcher.py")
# A scan that has asked the store for nothing in this long has filled all that it may.
QUIET_SECONDS = 2
ROUNDS = 5


@dataclass(frozen=True)
class Run:
    seconds: float
    """From the start of the process to its end."""
    peak_rss: int
    requests: Counter[str]
    """As the store counted them."""
    metrics: Mapping[str, Any] = field(default_factory=dict)
    processor_seconds: float = 0
    """In the program and in the kernel."""


def median_seconds(runs: Sequence[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def resident_bytes(process: int | str, key: str = "VmHWM") -> int:
    """A size in the kernel's status of a process: by default, its peak."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition(f"{key}:")[2].split()[0]) << 10


def check_rows(table: Table, rows: int) -> None:
    if rows != table.rows:
        raise Failure(f"{table.metadata}: the scan gave {rows} rows, not {table.rows}")


@dataclass(frozen=True)
class Choice:
    """Which part of a suite to run, and how. An empty tuple leaves it to the suite."""

    scales: tuple[int, ...] = ()
    queries: tuple[int, ...] = ()
    jobs: int = 1
    works: tuple[str, ...] = ()
    peers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Bench:
    """What a suite measures with."""

    program: Path
    store: Store
    scratch: Path
    quick: bool
    choice: Choice = field(default_factory=Choice)

    @property
    def variables(self) -> dict[str, str]:
        """The whole environment of a measured program."""
        return {"HOME": str(self.scratch), "TZ": "UTC", "DO_NOT_TRACK": "1", **self.store.variables}

    def measure(
        self, command: Sequence[str], consume: Callable[[IO[bytes]], object] | None = None
    ) -> Run:
        """Runs any program, named by its full path. `consume` must read its output to the end."""
        report = self.scratch / "cost.json"
        self.store.counts(reset=True)
        with subprocess.Popen(
            [sys.executable, "-I", "-S", str(LAUNCHER), str(report), *command],
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if consume else subprocess.DEVNULL,
        ) as process:
            if consume and process.stdout:
                consume(process.stdout)
        if process.returncode != 0:
            raise Failure(f"this command failed: {shlex.join(command)}")
        return Run(**json.loads(report.read_text()), requests=self.store.counts())

    def capture(self, command: Sequence[str]) -> tuple[Run, bytes]:
        """Gives the program's output too. Threads that do this at once share the counts."""
        output = bytearray()
        with tempfile.TemporaryDirectory(dir=self.scratch) as scratch:
            alone = replace(self, scratch=Path(scratch))
            run = alone.measure(command, lambda pipe: output.extend(pipe.read()))
        return run, bytes(output)

    def chosen_works[T](self, works: Mapping[str, T]) -> list[T]:
        return [work for name, work in works.items() if name in (self.choice.works or works)]

    def chosen_peers(self, peers: Sequence[str]) -> list[str]:
        chosen = self.choice.peers
        return [name for name in peers if not chosen or name.lower().split()[0] in chosen]

    def scan(self, table: Table, *options: str) -> Run:
        """Decodes the table and discards the rows."""
        path = self.scratch / "metrics.json"
        path.unlink(missing_ok=True)
        run = self.measure(self.scan_command(table, *options, "--format=null", f"--metrics={path}"))
        metrics = json.loads(path.read_text())
        check_rows(table, metrics["rows"])
        return replace(run, metrics=metrics)

    def wait_until_quiet(self) -> None:
        seen = None
        while seen != (seen := (self.store.counts(), self.store.bytes_sent())):
            time.sleep(QUIET_SECONDS)

    def stalled_scan(self, table: Table, *options: str) -> Run:
        """Scans into a pipe that is not read until the scan has come to a halt."""

        def stall_then_read(pipe: IO[bytes]) -> None:
            select.select([pipe], [], [])
            self.wait_until_quiet()
            check_rows(table, sum(batch.num_rows for batch in pa.ipc.open_stream(pipe)))

        return self.measure(self.scan_command(table, *options, "--format=arrow"), stall_then_read)

    def interleave(
        self, cases: Mapping[str, Callable[[], Run]], rounds: int
    ) -> dict[str, list[Run]]:
        """Runs the cases in turn, so that a change in the machine's load reaches them all."""
        runs: dict[str, list[Run]] = {name: [] for name in cases}
        for _ in range(1 if self.quick else rounds):
            for name, case in cases.items():
                run = case()
                runs[name].append(run)
                cost = f"{run.seconds:.2f} s" + (
                    f", {run.peak_rss >> 20} MiB" if run.peak_rss else ""
                )
                print(f"    {name}: {cost}", file=sys.stderr, flush=True)
        return runs

    def scan_command(self, table: Table, *options: str) -> list[str]:
        return [str(self.program), "scan", table.metadata, *options]
