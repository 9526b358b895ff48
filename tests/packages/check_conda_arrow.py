"""What ./dev release has installed. Its name keeps it out of a plain run of pytest."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from tests.e2e.support.plain_table import PlainTable, as_keys
from tests.e2e.support.schemas import field, list_of, table_of
from tests.e2e.support.sql_shell import enter, leave, open_shell
from tools.dev.paths import CONDA_ARROW, ENV, ROOT
from tools.dev.release import INSTALLED
from tools.package.bundle import COMPILER

FIELDS = [field(1, "n", "long"), field(2, "words", list_of(3, "string"))]
ROWS = [{"n": n, "words": [str(n)] * (n % 3)} for n in range(100)]
LIVE = [row for row in ROWS if row["n"] not in (0, 7, 60)]


@pytest.fixture
def table(tmp_path):
    """A Parquet and an ORC file, with a deletion vector and equality deletes."""
    table = PlainTable(tmp_path / "table", FIELDS)
    rows = table_of(FIELDS, *zip(*(row.values() for row in ROWS), strict=True))
    first = table.parquet(rows[:50], row_group_size=20, write_page_index=True)
    table.commit([first, table.orc(rows[50:])])
    keys = as_keys(table.parquet(table_of(FIELDS[:1], [7, 60])), 1)
    table.commit([table.positions(first, [0], vector=True), keys])
    return table


def by_n(rows):
    return rows.sort_by("n").to_pylist()


def test_the_arrow_is_conda_forges(calve):
    log = calve.with_env(LD_DEBUG="libs").run("--version").stderr.decode()
    (arrow,) = re.findall(r"calling init: (.*/libarrow\.so.*)", log)
    assert Path(arrow).resolve().is_relative_to(CONDA_ARROW.resolve())


def test_a_scan_gives_the_rows(calve, table):
    assert by_n(calve.scan(table)) == LIVE
    assert by_n(calve.scan(table, "--filter", "n < 10")) == LIVE[:8]


def test_sql_gives_the_rows(calve, table):
    assert by_n(calve.arrow("sql", f"select * from '{table}'")) == LIVE


def test_the_shell_answers(calve, table):
    shell = open_shell(calve, f"--table=t={table}")
    assert str(sum(row["n"] for row in LIVE)) in enter(shell, "select sum(n) from t;")
    leave(shell)


def test_flight_gives_the_rows(calve, servers, table):
    server = servers.start(table)
    assert by_n(calve.scan(f"{server.uri}/t")) == LIVE


def test_a_project_finds_the_library(calve, table, tmp_path):
    configure = [
        *(f"-S{ROOT}/examples/cpp", "-Bbuilt", "-GNinja", f"-DCMAKE_MAKE_PROGRAM={ENV}/bin/ninja"),
        *(f"-DCMAKE_CXX_COMPILER={COMPILER}", f"-DCMAKE_PREFIX_PATH={INSTALLED};{CONDA_ARROW}"),
    ]
    for arguments in configure, ["--build", "built"]:
        subprocess.run([ENV / "bin/cmake", *arguments], cwd=tmp_path, check=True)
    assert replace(calve, program=tmp_path / "built/count_rows").text(table, "n < 10") == "8\n"


@pytest.mark.parametrize(("wanted", "fits"), [("{major}.{minor}", True), ("{major}.0", False)])
def test_the_package_fits_only_its_own_minor_version(calve, tmp_path, wanted, fits):
    major, minor = re.findall(r"\d+", calve.text("--version"))[:2]
    version = wanted.format(major=major, minor=minor)
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.25)\nproject(p CXX)\nfind_package(calve {version})\n"
        'message("found: ${calve_FOUND}")\n'
    )
    options = [f"-DCMAKE_CXX_COMPILER={COMPILER}", f"-DCMAKE_PREFIX_PATH={INSTALLED};{CONDA_ARROW}"]
    options += ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={ENV}/bin/ninja"]
    done = subprocess.run(
        [ENV / "bin/cmake", ".", *options], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert f"found: {int(fits)}" in done.stderr
