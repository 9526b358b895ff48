"""A catalog's namespaces and tables."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from calve import _calve
from calve._runtime import PerProcess, Runtime, native_runtime
from calve._storage import Properties, Relocations, Storage, from_keywords
from calve._table import Table
from calve.errors import CalveWarning

Name = str | Sequence[str]
"""With dots between its parts, as `calve.open` takes it, or as the parts themselves."""


class Catalog:
    """A REST, Glue, Hive or SQL catalog under one login. Each call asks it anew. Thread-safe.

    `name` is that of a configured catalog, or None for the default one. The other arguments are
    those of `calve.open`. Another process, forked or given a pickle, logs in for itself.
    """

    def __init__(
        self,
        name: str | None = None,
        /,
        *,
        relocate: Relocations | None = None,
        runtime: Runtime | None = None,
        properties: Properties | None = None,
        **keywords: object,
    ) -> None:
        storage = Storage.of(name, relocate, properties, from_keywords(keywords))
        native = _log_in(storage, runtime)
        self._name = native.name
        self._storage = replace(storage, catalog=native.name)
        self._runtime = runtime
        self._native = PerProcess(partial(_log_in, self._storage, runtime), native)

    @property
    def name(self) -> str:
        return self._name

    def namespaces(self, parent: Name = "") -> list[str]:
        """The sorted full names of the namespaces directly in `parent`, or at the top."""
        levels = _parts(parent)
        return _full_names(levels, self._native.get().namespaces(levels))

    def tables(self, namespace: Name = "", *, recursive: bool = True) -> list[str]:
        """The sorted full names of the tables in a namespace and, if `recursive`, below it."""
        levels = _parts(namespace)
        if not recursive:
            return _full_names(levels, self._native.get().tables(levels))
        names, notices = self._native.get().all_tables(levels)
        for notice in notices:
            warnings.warn(notice, CalveWarning, stacklevel=2)
        return names

    def open(self, table: Name, /) -> Table:
        """The table as of its latest commit. Its name is never taken for a path."""
        name = _calve.Catalog.join_name(_parts(table))
        native = self._native.get().open_table(name)
        return Table(native, name, self._storage, self._runtime, partial(self.open, name))

    def __reduce__(self) -> tuple[object, ...]:
        given = {"relocate": self._storage.relocate, "properties": self._storage.properties}
        return partial(Catalog, self._name, runtime=self._runtime, **given), ()

    def __repr__(self) -> str:
        return f"calve.Catalog({self._name!r})"


def _log_in(storage: Storage, runtime: Runtime | None) -> _calve.Catalog:
    return _calve.Catalog.open(native_runtime(runtime), storage.native())


def _parts(name: Name) -> list[str]:
    if isinstance(name, str):
        return _calve.Catalog.split_name(name)
    if not isinstance(name, Sequence) or not all(isinstance(part, str) for part in name):
        raise TypeError(f"a name is a string or a sequence of strings, not {name!r}")
    return list(name)


def _full_names(levels: list[str], names: list[str]) -> list[str]:
    return sorted(_calve.Catalog.join_name([*levels, name]) for name in names)
