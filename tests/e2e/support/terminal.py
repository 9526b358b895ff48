"""A pseudo-terminal, for tests of what a person sees."""

import fcntl
import os
import select
import struct
import subprocess
import termios
from typing import Any

from tests.e2e.support.program import HANG_SECONDS, Calve


class Terminal:
    """One run of the program, with stdout and stderr on a terminal unless `streams` say else."""

    def __init__(self, calve: Calve, *arguments: object, columns: int = 80, **streams: Any) -> None:
        self._reader, device = os.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.process: subprocess.Popen[bytes] = calve.start(
            *arguments, **{"stdout": device, "stderr": device, **streams}
        )
        os.close(device)
        self.received = b""

    def wait_for(self, text: str) -> None:
        while text.encode() not in self.received:
            assert self._read(), f"the run ended without showing {text!r}: {self.received!r}"

    def finish(self, status: int = 0) -> list[str]:
        """The lines left on the screen, once carriage returns have had their effect."""
        while self._read():
            pass
        os.close(self._reader)
        self.process.communicate(timeout=HANG_SECONDS)
        assert self.process.returncode == status, self.received
        lines = []
        for written in self.received.decode().split("\n"):
            line = ""
            for part in written.split("\r"):
                line = part + line[len(part) :]
            lines.append(line.rstrip())
        return lines if lines[-1] else lines[:-1]

    def _read(self) -> bool:
        assert select.select([self._reader], [], [], HANG_SECONDS)[0], (
            f"hangs after {self.received!r}"
        )
        try:
            chunk = os.read(self._reader, 65536)
        except OSError:  # Linux's way to say that the other end has closed.
            return False
        self.received += chunk
        return bool(chunk)


class Keyboard(Terminal):
    """A run that the terminal controls, as a login's does, so that Ctrl-C is a signal."""

    def __init__(self, calve: Calve, *arguments: object) -> None:
        super().__init__(calve, *arguments, stdin=None, preexec_fn=lambda: os.login_tty(os.dup(1)))

    def type(self, keys: str, then: str) -> str:
        """What is shown from now up to the text `then`."""
        self.received = b""
        os.write(self._reader, keys.encode())
        self.wait_for(then)
        return self.received.decode()

    def echoes(self) -> bool:
        return bool(termios.tcgetattr(self._reader)[3] & termios.ECHO)
