"""Times DuckDB's COPY to a file. Usage: copy_with_duckdb.py WARM_UP SOURCE OUTPUT OPTIONS

It needs no extension, so it runs on a release for which PyPI has none.
"""

import json
import sys
import time
from pathlib import Path

import duckdb

from bench.harness.duckdb_peer import QUIET


def main(warm_up: str, source: str, output: str, options: str) -> None:
    connection = duckdb.connect()
    connection.execute(QUIET)
    connection.execute("SET preserve_insertion_order = false")
    connection.execute(f"COPY (FROM {warm_up}) TO '{output}' ({options})")
    Path(output).unlink()
    start = time.perf_counter()
    ((rows,),) = connection.execute(f"COPY (FROM {source}) TO '{output}' ({options})").fetchall()
    json.dump({"seconds": time.perf_counter() - start, "answer": rows}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
