"""Sums of hashes, which tell whether two engines gave the same rows in any order."""

from collections import Counter
from collections.abc import Iterable

import duckdb
import pyarrow as pa

from bench.harness.duckdb_peer import QUIET
from tools.dev.process import Failure

ROWS = "rows"


def _of_relation(rows: duckdb.DuckDBPyRelation) -> Counter[str]:
    names = ", ".join(sorted(rows.columns))
    ((count, total),) = rows.aggregate(f"count(*), coalesce(sum(hash({names})), 0)").fetchall()
    return Counter({ROWS: count, names: total})


def of_batches(batches: Iterable[pa.RecordBatch | pa.Table]) -> Counter[str]:
    """The sum over whole rows under the columns' names, and the count under `ROWS`."""
    sums: Counter[str] = Counter()
    with duckdb.connect() as connection:
        connection.execute(QUIET)
        for batch in batches:
            sums.update(_of_relation(connection.from_arrow(batch)))
    return sums


def of_query(sql: str) -> Counter[str]:
    with duckdb.connect() as connection:
        return _of_relation(connection.execute(QUIET).sql(sql))


def differing(actual: Counter[str], expected: Counter[str]) -> list[str]:
    return [name for name in {**expected, **actual} if actual[name] != expected[name]]


def check(subject: str, actual: Counter[str], expected: Counter[str]) -> None:
    if wrong := differing(actual, expected):
        raise Failure(f"{subject} differs from the data files in: {'; '.join(wrong)}")
