"""Runs the program under the kernel's caps on memory and processor time."""

import os
import shlex
from dataclasses import replace

from tests.e2e.support.program import Calve


def capped(calve: Calve, mebibytes: int, cpu_seconds: int = 30) -> Calve:
    """The same program. Processor time, unlike the clock's, does not grow with the machine's load.

    The cap on memory counts each thread's stack, so these are small and, where the processors are
    many, fewer.
    """
    script = calve.folder / f"capped-{mebibytes}-{cpu_seconds}"
    script.write_text(
        "#!/bin/sh\n"
        f"ulimit -d {mebibytes << 10} && ulimit -t {cpu_seconds} && ulimit -s 2048 || exit 99\n"
        f'exec /usr/bin/taskset -c {_two_processors()} {shlex.quote(str(calve.program))} "$@"\n'
    )
    script.chmod(0o755)
    return replace(calve, program=script)


def _two_processors() -> str:
    return ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
