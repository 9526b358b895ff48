"""A table's changes as steps, which go on where the last run stopped."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Generator
from typing import NoReturn

from calve import _calve
from calve._changes import Changes
from calve._from_table import OpenTable
from calve._served import local
from calve.errors import InvalidError

_LONGEST_INTERVAL = 365 * 86_400


class Step:
    """What changed from one checkpoint to the next. Made by `Table.follow`."""

    def __init__(self, table: OpenTable, native: _calve.Step, retry: Callable[[], None]) -> None:
        self._native = native
        self._retry = retry
        self._process = process = os.getpid()
        self._changes = Changes(table, lambda _: _in_process(process, native).changes())

    @property
    def changes(self) -> Changes:
        """The rows, which are read when they are asked for."""
        return self._changes

    @property
    def from_snapshot_id(self) -> int | None:
        """None where the step starts with no rows, as a first one does."""
        return self._changes.from_snapshot_id

    @property
    def to_snapshot_id(self) -> int | None:
        return self._changes.to_snapshot_id

    @property
    def number(self) -> int:
        """Counts from 0 over all runs. A step that comes again has the same number and rows."""
        return self._native.number

    @property
    def is_repeat(self) -> bool:
        """Whether it was given before, and not committed."""
        return self._native.is_repeat

    def commit(self) -> None:
        """Moves the checkpoint past this step now, and not when the next one is asked for."""
        _in_process(self._process, self._native).commit()

    def retry(self) -> None:
        """Has this step come again, in place of the next, as after a failure to use it."""
        self._retry()

    def __reduce__(self) -> NoReturn:
        self._changes.__reduce__()

    def __repr__(self) -> str:
        return f"<calve.Step {self.number}, from {self.from_snapshot_id} to {self.to_snapshot_id}>"


def _in_process(process: int, step: _calve.Step) -> _calve.Step:
    if os.getpid() != process:
        raise InvalidError("a step belongs to the process that follows, and not to a forked child")
    return step


def follow(
    table: OpenTable,
    options: _calve.ChangesOptions,
    checkpoint: str,
    interval: float | None,
    reload: Callable[[], OpenTable] | None,
) -> Generator[Step, None, None]:
    """`reload` is for a table whose later states only Python can find: one of PyIceberg's."""
    if interval is not None and not 0.001 <= interval <= _LONGEST_INTERVAL:
        raise InvalidError(f"interval is {interval!r}, but must be from 0.001 s to a year, or None")
    millis = None if interval is None or reload else round(interval * 1000)
    native = local(table._native.get(), "follow()")
    # Outside the generator, so that a fault shows at the call.
    follower = _calve.Follower.open(native, options, checkpoint, millis)

    process = os.getpid()

    def steps() -> Generator[Step, None, None]:
        try:
            while True:
                if reload:
                    follower.move_to(local(reload()._native.get(), "follow()"))
                while step := follower.next():
                    yield Step(table, step, follower.retry)
                if interval is None or reload is None:
                    return
                time.sleep(interval)
        finally:
            if os.getpid() == process:
                follower.close()

    return steps()
