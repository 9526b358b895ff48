"""calve reads the oracle's tables through Java's REST handlers, and Java's JDBC catalog."""

import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.e2e.support.program import Calve
from tests.oracle.support.checker import Checker
from tests.oracle.support.java import JVM_OPTIONS, Java
from tests.oracle.support.rows import difference, multiset, plain_rows
from tests.oracle.support.tables import NAMES, Json, Table

AWKWARD_NAME = 'db.in ner+."a/b 100%"'
KNOWN_ERRORS = (
    "only appended rows is not supported",
    "needs the file's data sequence number",
    # Java cannot write a partition value whose source column was dropped.
    "HTTP 400 JsonMappingException: Type: unknown is not supported",
)


@dataclass(frozen=True)
class Catalogs:
    folder: Path
    port: int

    def options(self, kind: str) -> list[str]:
        """`kind` is a version of the JDBC schema, or says who plans for the REST catalog."""
        if kind.startswith("V"):
            return ["--catalog=java", f"--set=uri=jdbc:sqlite:{self.folder}/{kind}.db"]
        return [f"--set=uri=http://127.0.0.1:{self.port}", f"--set=warehouse={kind}"]


def current_metadata(table: Table) -> Path:
    version = (table.folder / "metadata/version-hint.text").read_text()
    [path] = table.folder.glob(f"metadata/v{version}.*json")
    return path


@pytest.fixture(scope="module")
def catalogs(
    java: Java, tables: list[Table], tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Catalogs]:
    folder = tmp_path_factory.mktemp("catalogs")
    command = ["java", *JVM_OPTIONS, "-Dsun.net.httpserver.nodelay=true"]
    command += ["-cp", os.pathsep.join(java.classpath), "calve.oracle.RestServer", str(folder)]
    command += [str(current_metadata(table)) for table in tables]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout
        port = server.stdout.readline()
        assert port, "the server did not start"
        yield Catalogs(folder, int(port))


@pytest.mark.parametrize("kind", ["V0", "V1", "client"])
def test_names(check: Checker, catalogs: Catalogs, tables: list[Table], kind: str) -> None:
    options = catalogs.options(kind)
    listed = check.calve.text("tables", *options).splitlines()
    assert listed == [AWKWARD_NAME, *(f"db.{name}" for name in NAMES)]
    assert check.calve.text("tables", "db.in ner+", *options) == AWKWARD_NAME + "\n"
    for name, table in zip(listed, [tables[0], *tables], strict=True):
        check.rows(table.cases[0], "scan", name, *options)


@pytest.mark.parametrize("kind", ["V1", "client"])
def test_what_is_no_table(calve: Calve, catalogs: Catalogs, kind: str) -> None:
    options = catalogs.options(kind)
    assert "db.v is a view" in calve.fails("count", "db.v", *options)
    assert "calve tables" in calve.fails("count", "db.nope", *options)
    assert "nope" in calve.fails("tables", "nope", *options)


def deletes_by_file(calve: Calve, arguments: list[str]) -> dict[str, set[str]]:
    """Of each file's equality deletes, those whose key is a UUID or is no top-level column."""
    found = {}
    for task in map(json.loads, calve.text("plan", *arguments).splitlines()):
        plain = {field["id"] for field in task["schema"]["fields"] if field["type"] != "uuid"}
        found[task["data-file"]["file-path"]] = {
            file["file-path"]
            for file in task["delete-files"]
            if not plain.issuperset(file.get("equality-ids", ()))
        }
    return found


def java_leaves_out_deletes(calve: Calve, by_path: list[str], by_java: list[str]) -> bool:
    own = deletes_by_file(calve, by_path)
    return any(
        own.get(file, set()) - given for file, given in deletes_by_file(calve, by_java).items()
    )


def gives_exact_rows(calve: Calve, table: Table, case: Json, options: list[str]) -> bool:
    """False where the protocol or Java is known to stand in the way; any other fault fails."""
    arguments = [f"db.{table.folder.name}", *options, *case["arguments"]]
    try:
        rows = plain_rows(calve.scan(*arguments), case["schema"])
    except AssertionError as error:
        if any(words in str(error) for words in KNOWN_ERRORS):
            return False
        raise
    if not (fault := difference(rows, case["rows"])):
        return True
    assert not multiset(case["rows"]) - multiset(rows), fault
    assert java_leaves_out_deletes(calve, [str(table.folder), *case["arguments"]], arguments), fault
    return False


def test_java_plans(check: Checker, catalogs: Catalogs, tables: list[Table]) -> None:
    exact = []
    for table in tables:
        for number, case in enumerate(table.some_cases(table.dice("catalog"), 10)):
            options = catalogs.options("sync" if number % 5 else "async")
            with check.about("scan", f"db.{table.folder.name}", *options, *case["arguments"]):
                exact.append(gives_exact_rows(check.calve, table, case, options))
    assert sum(exact) > len(exact) / 2
