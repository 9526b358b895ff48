"""What the built libraries export, and what the modules copy."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.e2e.support.program import Calve
from tools.dev.paths import ENV, ROOT

NM = ENV / "bin/x86_64-conda-linux-gnu-nm"
MODULES = ["aws", "azure", "curl", "orc", "postgres", "sqlite"]
HEADERS = "".join(path.read_text() for path in ROOT.glob("include/calve/*.h"))
# Types and functions, as a public header declares them at the top level.
PUBLIC = {
    *re.findall(r"^(?:class|struct|enum class) (\w+)[^;\n]*\{", HEADERS, re.MULTILINE),
    *re.findall(r"^(?:\w.*? )?(\w+)\(", HEADERS, re.MULTILINE),
}
# By this the extension enters libcalve_sql, in a DuckDB that exports no C++ symbols.
DUCKDB_ENTRY = "calve_load_into_duckdb"


def symbols(calve: Calve, library: str, *options: str) -> list[tuple[str, str]]:
    """Each defined symbol's kind and readable name."""
    path = Path(calve.program).resolve().parents[1] / f"lib/lib{library}.so"
    command = [NM, "--demangle", "--defined-only", *options, path]
    return re.findall(r"^\w+ (.) (.*)", subprocess.check_output(command, text=True), re.MULTILINE)


def is_public(symbol: str) -> bool:
    name = re.match(r"(?:(?:vtable|typeinfo|typeinfo name) for )?(?:calve::)?(\w+)", symbol)
    return bool(name and name[1] in {*PUBLIC, "operator", DUCKDB_ENTRY})


@pytest.mark.parametrize(
    ("library", "entry"),
    [
        ("calve", "calve::Table::Open("),
        ("calve_flight", "calve::FlightServer::Start("),
        ("calve_sql", "calve::SqlSession::Open("),
    ],
)
def test_a_library_exports_the_public_api_alone(calve: Calve, library: str, entry: str) -> None:
    exported = [name for _, name in symbols(calve, library, "--dynamic")]
    assert any(name.startswith(entry) for name in exported)
    assert [name for name in exported if not is_public(name)] == []


@pytest.mark.parametrize("module", [*MODULES, "shell"])
def test_a_module_exports_its_entry_points_alone(calve: Calve, module: str) -> None:
    exported = [name for _, name in symbols(calve, f"calve_{module}", "--dynamic")]
    assert exported
    assert [name for name in exported if not re.fullmatch(r"calve_\w+", name)] == []


@pytest.mark.parametrize("module", MODULES)
def test_a_module_has_no_copy_of_the_librarys_state(calve: Calve, module: str) -> None:
    def variables(library: str) -> set[str]:
        writable = (name for kind, name in symbols(calve, library) if kind in "bBdDuV")
        ours = (name for name in writable if name.startswith("calve::"))
        return {name for name in ours if not re.search(r"::k[A-Z]\w*(\[abi:\w+\])?$", name)}

    assert any("recycler" in name for name in variables("calve"))
    assert variables("calve") & variables(f"calve_{module}") == set()
