"""What the manual refers to exists, and it names all of the program's options."""

import re
import subprocess
import sys

import pytest

import calve as package
from tests.manual.support.pages import (
    PAGES,
    anchors_of,
    code_spans_of,
    examples_of,
    help_texts,
    links_of,
)
from tools.dev.lint import SOURCES
from tools.dev.paths import ROOT

# Where a command has options that the page on the command line lacks.
OWN_PAGES = {
    "changes": "changes.md",
    "check": "check.md",
    "count": "clusters.md",
    "explain": "check.md",
    "plan": "clusters.md",
    "scan": "clusters.md",
    "serve": "clusters.md",
    "sql": "sql.md",
}
# Of CMake and GoogleTest.
OTHERS_OPTIONS = {"--build", "--install", "--parallel", "--prefix", "--preset", "--gtest_filter"}


def options_in(text: str) -> set[str]:
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))


def options_on(page) -> set[str]:
    code = [*code_spans_of(page), *(example.code for example in examples_of(page))]
    return options_in("\n".join(code))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_and_paths_lead_somewhere(page):
    for link in links_of(page):
        if not link.startswith("https://"):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            assert not anchor or anchors_of(target).count(anchor) == 1, link
    for span in code_spans_of(page):
        # Capitals mark a placeholder.
        if re.fullmatch(rf"({'|'.join(SOURCES)}|cmake|docs)/[a-z0-9_./-]+", span):
            assert (ROOT / span).exists(), span


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link for link in links_of(ROOT / "README.md")}
    assert set(PAGES[1:]) - linked == set()


def test_the_pages_that_the_source_names_exist():
    files = (path for top in SOURCES for path in (ROOT / top).rglob("*.*"))
    sources = (path for path in files if path.suffix in {".cc", ".h", ".md", ".py"})
    named = {name for path in sources for name in re.findall(r"docs/\w+\.md", path.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_command_and_option_is_in_the_manual(calve):
    for command, text in help_texts(calve).items():
        assert f"`calve {command}" in (ROOT / "docs/cli.md").read_text()
        pages = (ROOT / "docs" / name for name in ("cli.md", OWN_PAGES.get(command, "cli.md")))
        assert options_in(text) - set().union(*map(options_on, pages)) == set(), command


def test_every_option_in_the_manual_exists(calve):
    dev = [sys.executable, ROOT / "dev"]
    helps = [calve.text("--help"), *help_texts(calve).values()]
    for command in "test", "fuzz", "bench":
        helps.append(subprocess.check_output([*dev, command, "--help"], text=True))
    known = options_in("\n".join(helps)) | OTHERS_OPTIONS
    assert {page.name: unknown for page in PAGES if (unknown := options_on(page) - known)} == {}


def test_every_public_python_name_is_in_the_manual():
    named = set(re.findall(r"\w+", " ".join(code_spans_of(ROOT / "docs/python.md"))))
    assert set(package.__all__) - named == set()
