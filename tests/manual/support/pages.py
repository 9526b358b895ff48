"""The manual's pages and the program's help, taken apart."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from tests.e2e.support.program import Calve
from tools.dev.paths import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# A text block straight after one of these is what it prints.
_PRINTING = ("sql", "python", "cpp")


@dataclass(frozen=True)
class Example:
    place: str
    language: str
    """Empty for an indented block, and for a fence that names none."""
    code: str
    output: str | None = None


def _tokens(page: Path) -> list[Token]:
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def _inline(page: Path) -> Iterator[Token]:
    return (child for token in _tokens(page) for child in token.children or ())


def examples_of(page: Path) -> list[Example]:
    examples: list[Example] = []
    awaits_output = False
    for token in _tokens(page):
        if awaits_output and token.info == "text":
            examples[-1] = replace(examples[-1], output=token.content)
        elif token.type in {"fence", "code_block"}:
            examples.append(Example(f"{page.name}:{token.map[0] + 1}", token.info, token.content))
        awaits_output = token.info in _PRINTING
    return examples


def links_of(page: Path) -> list[str]:
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in _inline(page))
    return [str(target) for target in targets if target]


def code_spans_of(page: Path) -> list[str]:
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def anchors_of(page: Path) -> list[str]:
    """As GitHub makes them from the headings."""
    tokens = _tokens(page)
    headings = (tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open")
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def help_texts(calve: Calve) -> dict[str, str]:
    """Each command's help, in the order of the overview."""
    listed = calve.text("--help").split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listed.splitlines()]
    return {command: calve.text(command, "--help") for command in commands}
