"""The `calve` command of the wheel. It stands outside the package, so as not to import pyarrow."""

import importlib.util
import os
import signal
import sys


def _folder_of(package: str) -> str:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        sys.exit(f"calve: the package {package} is missing; install calve again")
    return os.path.dirname(spec.origin)


def main() -> None:
    calve, pyarrow = _folder_of("calve"), _folder_of("pyarrow")
    variables = dict(os.environ)
    # The program looks for Arrow beside its package.
    if os.path.dirname(calve) != os.path.dirname(pyarrow):
        places = [pyarrow, variables.get("LD_LIBRARY_PATH")]
        variables["LD_LIBRARY_PATH"] = ":".join(filter(None, places))
    # Python ignores these, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execve(os.path.join(calve, "bin/calve"), ["calve", *sys.argv[1:]], variables)
