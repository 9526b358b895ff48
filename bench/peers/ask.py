"""Has an engine answer one of `QUESTIONS`.

Usage: ask.py ENGINE PORT QUESTION METADATA FILE WARM_UP SECONDS

It first reads the tiny table WARM_UP, for the imports and the set-up. It prints its answer and
the seconds from the metadata file to the last row, or ends itself after SECONDS.
"""

import importlib
import json
import signal
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime

import pyarrow as pa

from bench.harness.store import Store
from bench.peers.engine import CONCURRENCY, Selection
from bench.peers.questions import QUESTIONS, Question

TIMED_OUT = -signal.SIGALRM

Ask = Callable[[Question, str, str], pa.Table]


def as_text(rows: pa.Table) -> list[list[str]]:
    """Sorted, and the same whichever types an engine chose."""

    def text(value: object) -> str:
        return str(value.astimezone(UTC) if isinstance(value, datetime) else value)

    columns = (map(text, column.to_pylist()) for column in rows.columns)
    return sorted(map(list, zip(*columns, strict=True)))


def _calve(store: Store) -> Ask:
    calve = importlib.import_module("calve")

    def ask(question: Question, metadata: str, file: str) -> pa.Table:
        table = calve.open(metadata, properties=store.properties)
        query = question.sql.format(t="events", file=file)
        return calve.sql(query, tables={"events": table}).to_arrow_table()

    return ask


def _duckdb(store: Store) -> Ask:
    connection = importlib.import_module("bench.peers.with_duckdb").Peer(store, True).connection

    def ask(question: Question, metadata: str, _: str) -> pa.Table:
        query = (question.plain or question.sql).format(t=f"iceberg_scan('{metadata}')")
        return connection.execute(query).to_arrow_table()

    return ask


def _polars(store: Store) -> Ask:
    peer = importlib.import_module("bench.peers.with_polars").Peer(store, True)

    def ask(question: Question, metadata: str, _: str) -> pa.Table:
        rows = question.frame(peer.query(Selection(metadata)))
        return rows.collect(engine="streaming").to_arrow()

    return ask


def _clickhouse(store: Store) -> Ask:
    chdb = importlib.import_module("chdb")
    settings = f" SETTINGS max_threads = {CONCURRENCY}, use_iceberg_partition_pruning = 1"

    def ask(question: Question, metadata: str, _: str) -> pa.Table:
        folder, _, name = metadata.removeprefix("s3://").rpartition("/metadata/")
        source = (
            f"icebergS3('{store.properties['s3.endpoint']}/{folder}', '{store.client}', "
            f"'unchecked', SETTINGS iceberg_metadata_file_path = 'metadata/{name}')"
        )
        query = (question.clickhouse or question.plain or question.sql).format(t=source)
        return chdb.query(query + settings, "ArrowTable")

    return ask


ENGINES = {"calve": _calve, "DuckDB": _duckdb, "Polars": _polars, "ClickHouse": _clickhouse}


def main(words: list[str]) -> None:
    engine, port, question, metadata, file, warm_up, limit = words
    ask = ENGINES[engine](Store(int(port)))
    as_text(ask(QUESTIONS["latest ten"], warm_up, ""))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, float(limit))
    start = time.perf_counter()
    rows = ask(QUESTIONS[question], metadata, file)
    seconds = time.perf_counter() - start
    signal.setitimer(signal.ITIMER_REAL, 0)
    json.dump({"seconds": seconds, "answer": as_text(rows)}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1:])
