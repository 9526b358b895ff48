"""The package's modules import each other in one direction only."""

import ast
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

SOURCES = Path(__file__).parents[2] / "python"


def imports_of(path: Path, package: str, modules: set[str]) -> Iterator[str]:
    """Wherever they stand: in a function and under TYPE_CHECKING too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield child if (child := f"{parent}.{alias.name}") in modules else parent


def import_order(root: Path) -> list[str]:
    paths = {
        ".".join(path.relative_to(root).with_suffix("").parts): path
        for path in root.rglob("*.py*")
        if path.suffix in (".py", ".pyi")
    }
    modules = {name.removesuffix(".__init__") for name in paths}
    graph = {
        name.removesuffix(".__init__"): modules.intersection(
            imports_of(path, name.rpartition(".")[0], modules)
        )
        for name, path in paths.items()
    }
    return list(TopologicalSorter(graph).static_order())


def test_the_package_has_no_import_cycle():
    order = import_order(SOURCES)
    assert order.index("calve._reader") < order.index("calve") < order.index("calve.ray")


@pytest.mark.parametrize(
    "back", ["if TYPE_CHECKING:\n    from p.a import A", "def f():\n    from . import a"]
)
def test_a_hidden_cycle_is_found(tmp_path, back):
    (tmp_path / "p").mkdir()
    (tmp_path / "p/a.py").write_text("import p.b")
    (tmp_path / "p/b.py").write_text(back)
    with pytest.raises(CycleError):
        import_order(tmp_path)
