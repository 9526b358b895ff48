"""How a program's processor time is shared among its threads."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bench.harness.measure import Bench
from tools.dev.process import Failure

SAMPLE_SECONDS = 0.02


class ThreadTime(NamedTuple):
    seconds: float
    """In the program and in the kernel."""
    name: str


def _sample(process_id: int) -> Iterator[tuple[int, ThreadTime]]:
    for task in Path(f"/proc/{process_id}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):  # The thread has just ended.
            # The name is in brackets, and may itself hold brackets and spaces.
            name, _, rest = (task / "stat").read_text().partition("(")[2].rpartition(")")
            user, system = map(int, rest.split()[11:13])
            yield int(task.name), ThreadTime((user + system) / os.sysconf("SC_CLK_TCK"), name)


def thread_times(bench: Bench, command: Sequence[str]) -> tuple[list[ThreadTime], bytes]:
    """Runs a program. Gives each thread's time as it was last seen, and the program's output."""
    times: dict[int, ThreadTime] = {}
    with tempfile.TemporaryFile(dir=bench.scratch) as output:
        with subprocess.Popen(
            command, env=bench.variables, stdin=subprocess.DEVNULL, stdout=output
        ) as process:
            while process.poll() is None:
                times.update(_sample(process.pid))
                time.sleep(SAMPLE_SECONDS)
        if process.returncode != 0:
            raise Failure(f"this command failed: {shlex.join(command)}")
        output.seek(0)
        return list(times.values()), output.read()
