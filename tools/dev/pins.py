"""The pinned versions in tools/env, and the versions that an environment holds."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path

from tools.dev.process import Failure

Versions = dict[str, str]
"""Package name to version."""


def read_pins(path: Path) -> dict[str, Versions]:
    """The pins under each `[group]` line."""
    groups: dict[str, Versions] = {}
    group = None
    for number, text in enumerate(path.read_text().splitlines(), 1):
        line = text.partition("#")[0].strip()
        if heading := re.fullmatch(r"\[(\w+)\]", line):
            group = groups.setdefault(heading[1], {})
        elif (pin := re.fullmatch(r"([\w.-]+)==?([\w.+!]+)", line)) and group is not None:
            group[pin[1]] = pin[2]
        elif line:
            raise Failure(f"{path}:{number}: expected a [group], or an exact version under one")
    return groups


def select(pins: dict[str, Versions], groups: Iterable[str]) -> Versions:
    return {name: version for group in groups for name, version in pins.get(group, {}).items()}


def conda_versions(prefix: Path) -> Versions:
    records = (path.stem.rsplit("-", 2) for path in prefix.glob("conda-meta/*-*-*.json"))
    return {name: version for name, version, _build in records}


def pip_versions(prefix: Path) -> Versions:
    folders = prefix.glob("lib/python3.*/site-packages/*-*.dist-info")
    return dict(path.stem.rsplit("-", 1) for path in folders)


def npm_versions(prefix: Path) -> Versions:
    files = prefix.glob("lib/node_modules/*/package.json")
    return {path.parent.name: json.loads(path.read_text())["version"] for path in files}


def _canonical(versions: Versions) -> Versions:
    return {re.sub(r"[-_.]+", "-", name).lower(): version for name, version in versions.items()}


def to_install(pins: dict[str, Versions], groups: Iterable[str], installed: Versions) -> Versions:
    """What to ask an installer for; nothing when the environment already meets the pins.

    Pinned packages of other groups are listed if present, so that the installer keeps them.
    """
    present = _canonical(installed)
    wanted = select(pins, groups)
    for name, version in select(pins, pins).items():
        if _canonical({name: version}).keys() <= present.keys():
            wanted[name] = version
    return {} if _canonical(wanted).items() <= present.items() else wanted
