"""Sums of hashes, which tell whether two engines gave the same rows in any order."""

from collections import Counter
from collections.abc import Iterable

import duckdb
import pyarrow as pa

from bench.harness.duckdb_peer import NO_DOWNLOADS
from tools.dev.process import Failure

ROWS = "rows"


def of_batches(batches: Iterable[pa.RecordBatch | pa.Table]) -> Counter[str]:
    """One sum for each column, one over whole rows, and the count under `ROWS`."""
    sums: Counter[str] = Counter()
    with duckdb.connect() as connection:
        connection.execute(NO_DOWNLOADS)
        for batch in batches:
            names = sorted(batch.schema.names)
            hashed = [*names, ", ".join(names)]
            terms = ", ".join(f"coalesce(sum(hash({columns})), 0)" for columns in hashed)
            (row,) = connection.from_arrow(batch).aggregate(terms).fetchall()
            sums.update({ROWS: batch.num_rows, **dict(zip(hashed, row, strict=True))})
    return sums


def of_query(sql: str) -> Counter[str]:
    with duckdb.connect() as connection:
        return of_batches(connection.execute(NO_DOWNLOADS + sql).to_arrow_reader() or ())


def differing(actual: Counter[str], expected: Counter[str]) -> list[str]:
    return [name for name in {**expected, **actual} if actual[name] != expected[name]]


def check(subject: str, actual: Counter[str], expected: Counter[str]) -> None:
    if wrong := differing(actual, expected):
        raise Failure(f"{subject} differs from the data files in: {'; '.join(wrong)}")
