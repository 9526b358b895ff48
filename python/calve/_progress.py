"""A progress bar for a long read, where a person is watching."""

import json
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from calve import _calve
from calve._display import rounded

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2
_BAR_WIDTH = 20
# Bars of reads that run at once would draw over each other, so only one has a bar.
_screen = threading.Lock()


class _Line:
    def __init__(self) -> None:
        self._width = 0

    def draw(self, fraction: float | None, text: str) -> None:
        if fraction is not None:
            text = f"[{'=' * int(fraction * _BAR_WIDTH):{_BAR_WIDTH}}] {text}"
        room = 80
        with suppress(OSError):
            room = os.get_terminal_size(sys.stderr.fileno()).columns or room
        # A line that wraps cannot be drawn over.
        text = text.ljust(self._width)[: room - 1]
        self._width = len(text)
        print(f"\r{text}", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)


class _Cell:
    def __init__(self) -> None:
        self._output: Any = None

    def draw(self, fraction: float | None, text: str) -> None:
        value = "" if fraction is None else f' value="{fraction:.3f}"'
        forms = {"text/plain": text, "text/html": f"<progress{value}></progress> {text}"}
        if self._output is None:
            self._output = sys.modules["IPython.display"].display(forms, raw=True, display_id=True)
        else:
            self._output.update(forms, raw=True)

    def erase(self) -> None:
        if self._output is not None:
            self._output.update({"text/plain": "", "text/html": ""}, raw=True)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _in_terminal() -> bool:
    """Not so for a job in the background, or where stderr is closed or no file at all."""
    try:
        return os.tcgetpgrp(sys.stderr.fileno()) == os.getpgrp()
    except (AttributeError, OSError, ValueError):
        return False


def _describe(metrics: Mapping[str, int]) -> tuple[float | None, str]:
    read = f"{rounded(metrics['rows'])} rows, {rounded(metrics['bytes'], ' ')}B read"
    files = metrics["files_planned"]
    # A Flight server tells nothing of files.
    if not (metrics["planning_finished"] and files):
        return None, read
    # Rows that are pruned are never scanned, and one large file is long in finishing.
    by_rows = metrics["rows_scanned"] / max(metrics["rows_planned"], 1)
    fraction = min(max(by_rows, metrics["files_finished"] / files), 1)
    return fraction, f"{fraction:.0%} of {files:,} files, {read}"


@contextmanager
def progress_of(execution: _calve.Execution, wanted: bool | None) -> Iterator[None]:
    """Shows a bar if the block lasts, and takes it away at its end."""
    if wanted is None:
        wanted = os.environ.get("CALVE_PROGRESS") != "0" and (_in_notebook() or _in_terminal())
    if not wanted:
        yield
        return
    ended = threading.Event()

    def follow() -> None:
        if ended.wait(_QUIET_SECONDS) or not _screen.acquire(blocking=False):
            return
        bar = _Cell() if _in_notebook() else _Line()
        try:
            # A screen that has gone is no reason to disturb the read.
            with suppress(OSError, ValueError):
                while not ended.is_set():
                    bar.draw(*_describe(json.loads(execution.metrics())))
                    ended.wait(_REDRAW_SECONDS)
                bar.erase()
        finally:
            _screen.release()

    follower = threading.Thread(target=follow, name="calve progress", daemon=True)
    follower.start()
    try:
        yield
    finally:
        ended.set()
        follower.join()
