"""The ten dearest rows of lineitem, which is not sorted by price."""

from collections.abc import Iterator
from functools import partial

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from bench.harness.duckdb_peer import NO_DOWNLOADS
from bench.harness.goals import OURS, Goal, ratio
from bench.harness.measure import ROUNDS, Bench, Run, median_seconds
from bench.peers.process import FOLDERS, python_with
from bench.peers.timing import check, time_process
from bench.production.exports import PEER
from bench.tables import iceberg
from bench.tables.lineitem import TINY
from bench.tables.production import JavaTable
from tools.dev.paths import APART

KEYS = ("l_extendedprice", "l_orderkey", "l_linenumber")
ROWS = 10
QUERY = f"SELECT * FROM t ORDER BY {KEYS[0]} DESC, {', '.join(KEYS[1:])} LIMIT {ROWS}"
# The most that Java puts in a page.
PAGE_ROWS = 20_000


def _needed_bytes(recipe: JavaTable) -> float:
    """The sort columns, and for each winner a page of every column, with the dictionaries."""
    keys = dictionaries = pages = 0
    for path in iceberg.local_path(recipe.local().metadata).parents[1].glob("data/*.parquet"):
        footer = pq.read_metadata(path)
        for group in map(footer.row_group, range(footer.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                start = chunk.dictionary_page_offset or chunk.data_page_offset
                keys += chunk.total_compressed_size if chunk.path_in_schema in KEYS else 0
                dictionaries += chunk.data_page_offset - start
                pages += chunk.total_compressed_size - (chunk.data_page_offset - start)
    return keys + dictionaries + pages * ROWS * PAGE_ROWS / recipe.rows


def _timed(bench: Bench, recipe: JavaTable, name: str, expected: object) -> Run:
    tables = [TINY.local().metadata, recipe.local().metadata]
    if name == OURS:
        folder, arguments = FOLDERS[OURS], ["calve", *tables]
    else:
        folder, arguments = APART / "duckdb2", ["duckdb", *map(iceberg.plain_read, tables)]
    command = [*python_with(folder), "-m", "bench.peers.query_rows", *arguments, QUERY]
    return time_process(bench, f"{name}'s top rows", command, repr(expected))


def unsorted(bench: Bench, recipe: JavaTable) -> Iterator[Goal]:
    connection = duckdb.connect()
    connection.execute(NO_DOWNLOADS)
    # This also brings the files into the page cache.
    expected = connection.execute(f"WITH t AS (FROM {recipe.plain_read()}) {QUERY}").fetchall()

    table = f"--table=t={recipe.in_store().metadata}"
    before = bench.store.bytes_sent()
    run, output = bench.capture([str(bench.program), "sql", QUERY, table, "--format=arrow"])
    fetched, needed = bench.store.bytes_sent() - before, _needed_bytes(recipe)
    rows = pa.ipc.open_stream(output).read_all().to_pylist()
    check("the top rows from the store", [tuple(row.values()) for row in rows], expected)
    basis = f"{fetched / 1e6:.1f} MB / {needed / 1e6:.1f} MB, in {run.seconds:.3f} s"
    subject = "top 10, unsorted: fetched over the sort columns and ten rows' pages"
    yield Goal(subject, ratio(fetched, needed), "at most", 1.25, "x", basis)

    if bench.chosen_peers(["DuckDB"]):
        cases = {name: partial(_timed, bench, recipe, name, expected) for name in (OURS, PEER)}
        ours, theirs = map(median_seconds, bench.interleave(cases, ROUNDS).values())
        basis = f"{ours:.3f} s / {theirs:.3f} s"
        subject = f"top 10, unsorted, local disk: over {PEER}"
        yield Goal(subject, ratio(ours, theirs), "at most", 1.25, "x", basis)
