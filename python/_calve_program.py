"""The `calve` command of the wheel. It stands outside the package, so as not to import that."""

import os
import signal
import sys

PACKAGE = os.path.join(os.path.dirname(__file__), "calve")


def _run_on_pythons_duckdb(words: list[str]) -> None:
    """That DuckDB works only inside a Python, so the program runs in this one. Without any, this
    returns, and the program says what it lacks."""
    import ctypes

    from calve import UnsupportedError, _extension

    try:
        _extension.prepare()
    except ImportError:
        return
    except UnsupportedError as error:
        sys.exit(f"calve: {error}")
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    program = ctypes.CDLL(os.path.join(PACKAGE, "lib/libcalve_program.so"))
    arguments = (ctypes.c_char_p * (len(words) + 1))(*map(os.fsencode, words), None)
    sys.exit(program.calve_main(len(words), arguments))


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    words = ["calve", *sys.argv[1:]]
    if words[1:2] == ["sql"]:
        _run_on_pythons_duckdb(words)
    os.execv(os.path.join(PACKAGE, "bin/calve"), words)
