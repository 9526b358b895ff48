"""Every example of the manual and of the help runs, or is listed here with the reason why not."""

from collections.abc import Iterator

import pytest

from tests.e2e.support.program import Calve
from tests.manual.support.desk import Desk, new_desk
from tests.manual.support.pages import PAGES, Example, examples_of, help_texts
from tests.manual.support.runners import COMMANDS, needs_ray, run_commands, run_cpp, run_python

# By how the block starts.
NOT_RUN = {
    "./dev demo ": "it builds the program and runs these tests",
    "./dev bench ": "it takes many minutes and an idle machine",
    "pip install ": "tests/packages/check_git_install.py runs it",
    "cmake -S examples/cpp ": "tests/packages builds it against the archive",
    "cmake --preset release ": "./dev release builds, installs and tests it",
    "Table ── Scan ": "it is a diagram",
}
RUNNERS = {"python": run_python, "cpp": run_cpp, "cmake": run_cpp}
RUNNERS |= dict.fromkeys(COMMANDS, run_commands)


def sessions() -> Iterator[object]:
    """For each page, its examples that one runner takes together."""
    for page in PAGES:
        wanted = [one for one in examples_of(page) if not one.code.startswith(tuple(NOT_RUN))]
        for runner in dict.fromkeys(RUNNERS.values()):
            if examples := [one for one in wanted if RUNNERS.get(one.language) is runner]:
                name = f"{page.stem}-{runner.__name__.removeprefix('run_')}"
                marks = [pytest.mark.ray] if needs_ray(examples) else []
                yield pytest.param(runner, examples, id=name, marks=marks)


@pytest.fixture
def desk(calve: Calve) -> Iterator[Desk]:
    with new_desk(calve) as ready:
        yield ready


@pytest.mark.parametrize(("runner", "examples"), list(sessions()))
def test_a_pages_examples(desk, runner, examples):
    runner(desk, examples)


def test_the_examples_of_the_help(desk):
    for command, text in help_texts(desk.calve).items():
        lines = [line.strip() for line in text.split("\nExamples:\n")[1].splitlines()]
        assert any(f"calve {command} " in line for line in lines)
        run_commands(desk, [Example(f"calve {command} --help", "sh", "\n".join(lines))])


def test_every_block_is_run_or_listed():
    examples = [one for page in PAGES for one in examples_of(page)]
    unlisted = [one for one in examples if not one.code.startswith(tuple(NOT_RUN))]
    assert [one.place for one in unlisted if one.language not in RUNNERS] == []
    for start in NOT_RUN:
        assert sum(one.code.startswith(start) for one in examples) == 1, start


def test_a_faulty_example_fails(desk, tmp_path):
    page = tmp_path / "page.md"
    for complaint, blocks in {
        "no column named": ["sh\ncalve scan build/sample/trips --columns fair | cat\ntrue"],
        "but prints:\n12000": ["console\n$ calve count build/sample/trips\n1"],
        "but prints:\nx\n1": ["sql\nselect 1 as x", "text\nx\n2"],
        "but prints:\n1": ["python\nprint(1)", "text\n2"],
        "has no stand-in": ["sh\necho https://elsewhere.example"],
    }.items():
        page.write_text("".join(f"```{block}\n```\n\n" for block in blocks))
        (example,) = examples_of(page)
        with pytest.raises(AssertionError, match=complaint):
            RUNNERS[example.language](desk, [example])
