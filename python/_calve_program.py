"""The `calve` command of the wheel. It stands outside the package, so as not to import that."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "calve/bin/calve"), ["calve", *sys.argv[1:]])
