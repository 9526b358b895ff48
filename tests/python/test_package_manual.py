"""The manual's examples run, and it names every exception."""

import re

import pytest

import calve
from tools.dev.paths import ROOT
from tools.tables.sample import write_sample


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(page, python, program):
    write_sample(program.folder / "build/sample/trips")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert python("\n".join(examples)).finish()


def test_every_exception_is_in_the_manual():
    manual = (ROOT / "docs/python.md").read_text()
    for name in calve.__all__:
        if name.endswith("Error"):
            assert issubclass(getattr(calve, name), calve.CalveError)
            assert f"{name}`" in manual
