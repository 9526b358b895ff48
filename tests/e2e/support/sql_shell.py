"""Drives `calve sql` through a pseudo-terminal."""

from tests.e2e.support.program import Calve
from tests.e2e.support.terminal import Keyboard

PROMPT = "calve> "
UP, LEFT, CTRL_C, CTRL_D = "\x1b[A", "\x1b[D", "\x03", "\x04"


def open_shell(calve: Calve, *arguments: object) -> Keyboard:
    shell = Keyboard(calve, "sql", *arguments)
    shell.wait_for(PROMPT)
    return shell


def enter(shell: Keyboard, keys: str) -> str:
    """What a line gives, up to the next prompt."""
    return shell.type(keys + "\r", then="\n" + PROMPT)


def leave(shell: Keyboard) -> None:
    shell.type(CTRL_D, then="\n")
    shell.finish()
