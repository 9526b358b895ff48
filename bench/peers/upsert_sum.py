"""Has a peer count and sum a local table's rows. Usage: upsert_sum.py PEER default|tuned METADATA

It prints its answer and the seconds of the query alone, and ends itself after `SECONDS`.
"""

import importlib
import json
import os
import resource
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench.harness import duckdb_peer

SECONDS = 20
TIMED_OUT = -signal.SIGALRM
MOST_MEMORY = 12 << 30
SELECT = "SELECT count(*), sum(n) FROM"

Query = Callable[[Path], list[int]]


def _duckdb(tuned: bool) -> Query:
    connection = importlib.import_module("duckdb").connect()
    connection.execute(duckdb_peer.NO_DOWNLOADS + duckdb_peer.ICEBERG)
    connection.execute("SET enable_progress_bar = false")
    if tuned:
        connection.execute("SET preserve_insertion_order = false")

    def query(metadata: Path) -> list[int]:
        (row,) = connection.execute(f"{SELECT} iceberg_scan(?)", [str(metadata)]).fetchall()
        return list(row)

    return query


def _clickhouse(tuned: bool) -> Query:
    chdb = importlib.import_module("chdb")
    chdb.query("SELECT 1")
    settings = f" SETTINGS max_threads = {len(os.sched_getaffinity(0))}" if tuned else ""

    def query(metadata: Path) -> list[int]:
        source = (
            "icebergLocal({folder:String}, SETTINGS iceberg_metadata_file_path = {file:String})"
        )
        names = {"folder": str(metadata.parents[1]), "file": f"metadata/{metadata.name}"}
        text = str(chdb.query(f"{SELECT} {source}{settings}", "CSV", params=names))
        return [int(cell) for cell in text.split(",")]

    return query


PEERS = {"DuckDB": _duckdb, "ClickHouse": _clickhouse}


def main(peer: str, tuning: str, metadata: str) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    os.chdir(Path(metadata).parents[2])  # ClickHouse reads only what is under its working folder.
    query = PEERS[peer](tuning == "tuned")
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(SECONDS)
    start = time.perf_counter()
    answer = query(Path(metadata))
    json.dump({"seconds": time.perf_counter() - start, "answer": answer}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
