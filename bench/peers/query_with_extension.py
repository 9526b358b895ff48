"""Times one query in PyPI's DuckDB, through ATTACH. Usage: query_with_extension.py URI QUERY TIME

It prints the rows as CSV, and writes to the file TIME the seconds from connecting to the last row.
"""

import csv
import sys
import time
from pathlib import Path

import duckdb

import calve

CATALOG, NAMESPACE = "default", "db"


def main(uri: str, query: str, time_file: str) -> None:
    start = time.perf_counter()
    config = {"allow_unsigned_extensions": True, "autoinstall_known_extensions": False}
    connection = duckdb.connect(config={**config})
    calve.register(connection)
    connection.execute(
        f"ATTACH '{CATALOG}' AS lake (TYPE calve, uri '{uri}'); USE lake.{NAMESPACE}"
    )
    rows = connection.execute(query).fetchall()
    Path(time_file).write_text(str(time.perf_counter() - start))
    csv.writer(sys.stdout).writerows([[column[0] for column in connection.description], *rows])


if __name__ == "__main__":
    main(*sys.argv[1:])
