"""How to reach a table's files."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from calve import _calve

Path = str | os.PathLike[str]
Properties = Mapping[str, object]
# The keys are paths too, but a mapping's type fixes its keys exactly.
Relocations = Mapping[Any, Path]

_SERVICE = re.compile(r"^(s3|gcs|adls|glue|sts|client|kms|encryption)_")
_UNDOTTED = frozenset(
    {"type", "uri", "warehouse", "prefix", "catalog-impl", "py-catalog-impl"}
    | {"token", "credential", "oauth2-server-uri", "scope", "audience", "resource"}
    | {"namespace-separator", "rest-page-size", "scan-planning-mode", "ugi"}
)
# These may be given as a mapping, such as `auth={"type": "basic", ...}`.
_GROUPS = frozenset(
    {"s3", "gcs", "adls", "glue", "sts", "client", "http-client", "auth", "header", "rest", "ssl"}
    | {"hive", "jdbc", "kms", "encryption"}
)


@dataclass(frozen=True)
class Storage:
    catalog: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict, repr=False)
    relocate: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def of(
        catalog: str | None, relocate: Relocations | None, *layers: Properties | None
    ) -> "Storage":
        """Later layers of properties win."""
        if not isinstance(catalog, str | None):
            raise TypeError(
                f"catalog must be a catalog's name, not a {type(catalog).__name__}; "
                "with a PyIceberg catalog, open what its load_table() returns"
            )
        properties = {key: text for layer in layers for key, text in _flatten("", layer or {})}
        moves = {os.fspath(old): os.fspath(new) for old, new in (relocate or {}).items()}
        return Storage(catalog, properties, moves)

    def native(self) -> _calve.StorageOptions:
        options = _calve.StorageOptions()
        options.catalog = self.catalog or ""
        options.properties = dict(self.properties)
        for old, new in self.relocate.items():
            options.relocate(old, new)
        return options


def from_keywords(keywords: Properties) -> Properties:
    """Spells out keys that were written as Python names, such as `s3_access_key_id`."""
    # An unknown property is ignored, so a misnamed argument would quietly give other rows.
    for key, value in keywords.items():
        name = _spell(key)
        known = _GROUPS if isinstance(value, Mapping) else _UNDOTTED
        if key.isidentifier() and "." not in name and name not in known:
            raise TypeError(
                f"{key} is neither an argument nor a known property; rows and snapshots are "
                "chosen in scan(), and any other property goes in properties="
            )
    return {_spell(key) if key.isidentifier() else key: value for key, value in keywords.items()}


def _spell(keyword: str) -> str:
    return _SERVICE.sub(r"\1.", keyword.replace("__", ".")).replace("_", "-")


def _flatten(prefix: str, properties: Properties) -> Iterator[tuple[str, str]]:
    for key, value in properties.items():
        if isinstance(value, Mapping):
            yield from _flatten(f"{prefix}{key}.", value)
        elif isinstance(value, bool):
            yield prefix + key, str(value).lower()
        elif isinstance(value, list | tuple) and key.endswith("scopes"):
            yield prefix + key, " ".join(value)
        elif value is not None:
            yield prefix + key, str(value)
