"""Checks that a layer includes only itself and the layers above it, and keeps to the seams."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from tools.dev.includes import CPP_SUFFIXES, includes_of, resolve

# Public headers of plain values and interfaces. They stand above all layers, so any may use them.
VALUES = "values"
# Plumbing with no state and nothing of Iceberg, which front ends may use too.
BASE = "base"

# From the top down. Layers in one row do not include each other.
ROWS = (
    (VALUES,),
    (BASE,),
    ("runtime",),
    ("format",),
    ("encryption", "expr"),
    ("task",),
    ("io",),
    ("stream",),
    ("avro",),
    ("plan",),
    ("read",),
    ("catalog",),
    ("scan",),
    ("inspect", "changes", "check", "output"),
)
FRONT_ENDS = ("cli", "sql", "flight", "python")

# The layer that implements each header of include/calve.
PUBLIC_HEADERS: Mapping[str, str] = {
    "expression.h": VALUES,
    "options.h": VALUES,
    "plan_options.h": VALUES,
    "metrics.h": VALUES,
    "period.h": VALUES,
    "reader.h": VALUES,
    "runtime.h": "runtime",
    "aggregate.h": "scan",
    "catalog.h": "scan",
    "plan.h": "scan",
    "scan.h": "scan",
    "table.h": "scan",
    "task.h": "scan",
    "top.h": "scan",
    "check.h": "check",
    "inspect.h": "inspect",
    "changes.h": "changes",
    "follow.h": "changes",
    "output.h": "output",
    "sql.h": "sql",
    "flight.h": "flight",
}

# Code that may stand only in the files of `src` whose paths start so, and why.
SEAMS = (
    (
        r"\b(ReadKeys|ReadPositions|PositionSource|KeyScope)\b",
        ("read/deletes/",),
        "read::DeleteLoader alone loads and matches deletes",
    ),
    (r"\bContrast\b", ("changes/",), "others choose rows through a read::RowSelector"),
    (r"\b(LocalFile|pread)\b", ("io/",), "reads pass through an io::Store"),
    (r"\w*Footer\w*", ("read/", "output/"), "only read and output know file formats"),
    (r"\bManifestReader::Open\b", ("plan/manifest_",), "plan::ManifestUnit walks manifests"),
    (r"\bsimdjson\b", ("base/",), "base reads and writes JSON"),
    (r'"[^"]*(?<![\w-])--[a-z]{2}', ("cli/",), "only the program names its flags"),
)

_DEPTH = {layer: depth for depth, row in enumerate(ROWS) for layer in row}


class LayerCheck:
    """Judges the files under `root`'s src and include folders."""

    def __init__(self, root: Path, public_headers: Mapping[str, str] = PUBLIC_HEADERS) -> None:
        self._root = root.resolve()
        self._source = self._root / "src"
        self._public = self._root / "include"
        self._public_headers = public_headers

    def covers(self, path: Path) -> bool:
        inside = path.is_relative_to(self._source) or path.is_relative_to(self._public)
        return inside and path.suffix in CPP_SUFFIXES

    def faults(self, path: Path) -> Iterator[str]:
        """One line for each breach in a file that the check covers."""
        name = path.relative_to(self._root)
        layer = self._layer_of(path)
        if layer is None:
            yield f"{name}: belongs to no layer; assign it in tools/dev/layers.py"
            return
        for include in includes_of(path):
            target = resolve(include, path, [self._source, self._public])
            if target is not None and (reason := self._objection(path, layer, target)):
                yield f"{name}:{include.line}: includes {include.name}, but {reason}"
        if path.is_relative_to(self._source):
            yield from self._breached_seams(path)

    def _breached_seams(self, path: Path) -> Iterator[str]:
        inside = path.relative_to(self._source).as_posix()
        for number, line in enumerate(path.read_text().splitlines(), 1):
            code = line.partition("// ")[0]
            for pattern, homes, reason in SEAMS:
                if not inside.startswith(homes) and (found := re.search(pattern, code)):
                    yield f"src/{inside}:{number}: has {found[0]}, but {reason}"

    def _layer_of(self, path: Path) -> str | None:
        if path.is_relative_to(self._public / "calve"):
            return self._public_headers.get(path.relative_to(self._public / "calve").as_posix())
        if path.is_relative_to(self._source):
            folder = path.relative_to(self._source).parts[0]
            if folder != VALUES and (folder in _DEPTH or folder in FRONT_ENDS):
                return folder
        return None

    def _objection(self, includer: Path, layer: str, target: Path) -> str | None:
        target_is_public = target.is_relative_to(self._public)
        if includer.is_relative_to(self._public) and not target_is_public:
            return "a public header includes only public headers"
        other = self._layer_of(target)
        if other is None:
            return "that belongs to no layer"
        if other == layer:
            return None
        if layer in FRONT_ENDS:
            allowed = target_is_public or other == BASE
            return None if allowed else "a front end uses only include/calve, base and itself"
        if other in FRONT_ENDS or _DEPTH[other] >= _DEPTH[layer]:
            return f"{other} is not above {layer}"
        return None
