"""calve's extension for the DuckDB that this process has."""

from __future__ import annotations

import ctypes
import hashlib
import importlib.util
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from calve import _calve
from calve._filter import quoted
from calve.errors import UnsupportedError

if TYPE_CHECKING:
    import duckdb

LIBRARIES = Path(_calve.__file__).with_name("lib")
REPOSITORY = LIBRARIES / "duckdb"


@dataclass(frozen=True)
class Extension:
    file: Path
    """What DuckDB loads."""
    library: Path
    """The code, which that file finds in the process wherever DuckDB has copied it."""


@cache
def prepare() -> Extension:
    """Loads the code for the installed DuckDB. No database has it yet."""
    host = importlib.util.find_spec("_duckdb")
    if host is None or host.origin is None:
        raise ImportError("calve's SQL needs DuckDB 2.0: pip install 'calve[duckdb]'")
    ask = ctypes.CDLL(host.origin).duckdb_library_version
    ask.restype = ctypes.c_char_p
    release = ask().decode().removeprefix("v")
    files = sorted(REPOSITORY.glob("v*/*/calve.duckdb_extension"))
    built = {file.parts[-3].removeprefix("v"): file for file in files}
    if release not in built:
        raise UnsupportedError(
            f"calve's SQL is built for DuckDB {', '.join(built)}, and this is DuckDB {release}: "
            f"pip install duckdb=={list(built)[-1]}"
        )
    library = LIBRARIES / f"libcalve_duckdb_{release}.so"
    # The library links no DuckDB of its own, and the program looks for the library's functions.
    for path in host.origin, library:
        ctypes.CDLL(os.fspath(path), os.RTLD_GLOBAL)
    _calve.heed_sigint_in_sql(os.fspath(library))
    return Extension(built[release], library)


def literal(text: object) -> str:
    return quoted(str(text), "'")


def is_registered(connection: duckdb.DuckDBPyConnection) -> bool:
    # A cursor leaves the connection's transaction and its unread result alone.
    with connection.cursor() as cursor:
        found = cursor.execute("FROM duckdb_settings() WHERE name = 'calve_ordered'")
        return found.fetchone() is not None


def register(connection: duckdb.DuckDBPyConnection) -> None:
    """Gives the connection's database `calve_scan`, its like, and `ATTACH ... (TYPE calve)`.

    Unless that database takes unsigned extensions, the first call has DuckDB trust this build of
    calve: it stores a public key and a small file in DuckDB's folder, `~/.duckdb`.
    """
    import duckdb

    if not hasattr(connection, "cursor"):
        raise TypeError(
            f"register() takes a DuckDB connection, not a {type(connection).__name__}; to query a "
            "table there, use table.scan().to_duckdb(connection)"
        )
    extension = prepare()
    if is_registered(connection):
        return
    with connection.cursor() as cursor:
        unsigned = cursor.execute("SELECT current_setting('allow_unsigned_extensions')")
        if unsigned.fetchall() == [(True,)]:
            cursor.execute(f"LOAD {literal(extension.file)}")
            return
        key = (REPOSITORY / "key.txt").read_text()
        # Each build has a key of its own, and a user may have several builds.
        name = "calve_" + hashlib.sha256(key.encode()).hexdigest()[:16]
        try:
            cursor.execute(f"LOAD calve FROM {name}")
        except (duckdb.BinderException, duckdb.IOException):
            cursor.execute(
                "SET allow_extension_repositories = 'allowed';"
                f"CREATE OR REPLACE EXTENSION REPOSITORY {name} WITH PREFIX {literal(REPOSITORY)} "
                f"USING PUBLIC KEY {literal(key)};"
                f"FORCE INSTALL calve FROM {name}; LOAD calve FROM {name}"
            )
