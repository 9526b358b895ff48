"""Times one query of a table `t`. Usage: query_rows.py calve|duckdb WARM_UP SOURCE QUERY

A source is a table for calve, and for DuckDB what follows FROM. `t` is first WARM_UP, untimed.
"""

import json
import sys
import time

import duckdb

from bench.harness.duckdb_peer import QUIET


def main(engine: str, warm_up: str, source: str, query: str) -> None:
    connection = duckdb.connect()
    connection.execute(QUIET)

    def rows_of(table: str) -> object:
        if engine == "duckdb":
            return connection.execute(f"WITH t AS (FROM {table}) {query}").fetchall()
        import calve  # Only now, so that DuckDB's process is without it.

        return calve.sql(query, tables={"t": calve.open(table)}).fetchall()

    rows_of(warm_up)
    start = time.perf_counter()
    rows = rows_of(source)
    json.dump({"seconds": time.perf_counter() - start, "answer": repr(rows)}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
