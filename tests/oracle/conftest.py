"""Fixtures for the tests against Java Iceberg.

CALVE_SEED chooses the tables. CALVE_ORACLE_TABLES names a folder to keep them in between runs;
empty it when the seed or the oracle changes.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.e2e.support.program import Calve
from tests.oracle.support.checker import Checker
from tests.oracle.support.java import Java
from tests.oracle.support.tables import NAMES, SEED, Table


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Function) -> Iterator[None]:
    """Fails a test with the faults that its checker gathered, so that no test can forget to."""
    try:
        return (yield)
    finally:
        if isinstance(checker := item.funcargs.get("check"), Checker):
            checker.finish()


@pytest.fixture(scope="session")
def java() -> Java:
    return Java.build()


@pytest.fixture(scope="session")
def tables(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> list[Table]:
    kept = os.environ.get("CALVE_ORACLE_TABLES")
    folder = Path(kept).absolute() if kept else tmp_path_factory.mktemp("tables")
    if not (folder / NAMES[0]).exists():
        request.getfixturevalue("java").run("generate", folder, SEED, len(NAMES))
    return [Table(folder / name) for name in NAMES]


@pytest.fixture(params=NAMES)
def table(request: pytest.FixtureRequest, tables: list[Table]) -> Table:
    return tables[NAMES.index(request.param)]


@pytest.fixture
def check(calve: Calve) -> Checker:
    return Checker(calve)
