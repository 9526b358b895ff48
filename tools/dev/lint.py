"""./dev lint and ./dev format."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from tools.dev import environment, tidy
from tools.dev.includes import CPP_SUFFIXES
from tools.dev.layers import LayerCheck
from tools.dev.paths import ENV, PYTHON, ROOT
from tools.dev.process import Failure, run, say, succeeds

SOURCES = ("bench", "dev", "examples", "include", "python", "src", "tests", "tools")
PYTHON_SUFFIXES = (".py", ".pyi")
CLANG_FORMAT = ENV / "bin/clang-format"
RUFF = ENV / "bin/ruff"


class Files:
    """The C++ and Python files among the named files and folders; by default, all of them."""

    def __init__(self, names: Sequence[Path]) -> None:
        for name in names:
            if not name.exists() or not name.resolve().is_relative_to(ROOT):
                raise Failure(f"{name} is not a file or folder of this checkout")
        tops = [name.resolve() for name in names] or [ROOT]
        ours = (path for top in SOURCES for path in [ROOT / top, *(ROOT / top).rglob("*")])
        chosen = sorted(path for path in ours if any(path.is_relative_to(top) for top in tops))
        self.cpp = [path for path in chosen if path.suffix in CPP_SUFFIXES]
        self.python = [
            path for path in chosen if path.suffix in PYTHON_SUFFIXES or path == ROOT / "dev"
        ]
        self.typed = [path for path in self.python if not path.is_relative_to(ROOT / "tests")]
        if not self.cpp and not self.python:
            raise Failure(f"no C++ or Python source in {' '.join(map(str, names))}")


def _check_layers(files: Sequence[Path]) -> bool:
    layers = LayerCheck(ROOT)
    faults = [fault for path in files if layers.covers(path) for fault in layers.faults(path)]
    for fault in faults:
        print(fault, flush=True)
    return not faults


def _tool(*command: str | Path) -> Callable[[Sequence[Path]], bool]:
    return lambda files: succeeds(*command, *(path.relative_to(ROOT) for path in files))


def lint(names: Sequence[Path]) -> None:
    """Runs every check, the quick ones first, and fails at the end if any did."""
    files = Files(names)
    environment.require("lint", "tables", "frames", "package", "ray")
    checks = [
        ("clang-format", files.cpp, _tool(CLANG_FORMAT, "--dry-run", "--Werror")),
        ("layers", files.cpp, _check_layers),
        ("ruff check", files.python, _tool(RUFF, "check", "--quiet")),
        ("ruff format", files.python, _tool(RUFF, "format", "--diff", "--quiet")),
        ("mypy", files.typed, _tool(PYTHON, "-m", "mypy", "--no-error-summary")),
        ("clang-tidy", files.cpp, tidy.check),
    ]
    failed = []
    for name, paths, check in checks:
        if paths:
            say(f"{name}: {len(paths)} files")
            if not check(paths):
                failed.append(name)
    if failed:
        raise Failure(f"lint failed: {', '.join(failed)}")
    say("Lint is clean")


def reformat(names: Sequence[Path]) -> None:
    files = Files(names)
    environment.require("lint")
    if files.cpp:
        run(CLANG_FORMAT, "-i", *files.cpp)
    if files.python:
        run(RUFF, "check", "--quiet", "--select=I", "--fix", *files.python)
        run(RUFF, "format", "--quiet", *files.python)
