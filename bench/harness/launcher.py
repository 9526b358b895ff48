"""Runs a program and records its cost. Usage: launcher.py REPORT PROGRAM ARGUMENT...

Linux starts a child's peak RSS at that of its parent, so the parent must be as small as this.
"""

import json
import os
import sys
import time


def main(report: str, command: list[str]) -> int:
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    cost = {"seconds": time.perf_counter() - start, "peak_rss": usage.ru_maxrss * 1024}
    cost["processor_seconds"] = usage.ru_utime + usage.ru_stime
    with open(report, "w") as file:
        json.dump(cost, file)
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
