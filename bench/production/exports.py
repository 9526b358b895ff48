"""Writing a table on local disk to one CSV or Parquet file, beside DuckDB 2.0.

DuckDB copies from the bare files, without insertion order, and writes zstd as calve does. Its
start-up is not timed, while calve's is.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.harness import checksums
from bench.harness.goals import OURS, Goal, speed_up
from bench.harness.measure import ROUNDS, Bench, Run, median_seconds
from bench.peers.process import python_with
from bench.peers.timing import time_process
from bench.tables import iceberg
from bench.tables.lineitem import TINY
from bench.tables.production import JavaTable
from tools.dev.paths import APART

PEER = "DuckDB 2.0"


@dataclass(frozen=True)
class Format:
    name: str
    speed_up: float
    duckdb_options: str
    reader: str
    """Reads a written file back, in DuckDB."""
    columns: str
    """Gives the table's columns the types that `reader` finds."""

    def output(self, bench: Bench, writer: str = OURS) -> Path:
        return bench.scratch / f"{writer}.{self.name.lower()}"

    def command(self, bench: Bench, recipe: JavaTable) -> list[str]:
        return bench.scan_command(recipe.local(), f"--output={self.output(bench)}")

    def check_and_remove(self, recipe: JavaTable, *outputs: Path) -> None:
        expected = checksums.of_query(f"SELECT {self.columns} FROM {recipe.plain_read()}")
        for path in outputs:
            actual = checksums.of_query(f"FROM {self.reader.format(path)}")
            checksums.check(path.name, actual, expected)
            path.unlink()


CSV = Format(
    "CSV",
    1.5,
    "FORMAT csv",
    "read_csv('{}', header = true, all_varchar = true)",
    "COLUMNS(*)::TEXT",
)
PARQUET = Format("Parquet", 1.25, "FORMAT parquet, COMPRESSION zstd", "read_parquet('{}')", "*")


def _with_duckdb(bench: Bench, recipe: JavaTable, form: Format) -> Run:
    script = [*python_with(APART / "duckdb2"), "-m", "bench.peers.copy_with_duckdb"]
    sources = iceberg.plain_read(TINY.local().metadata), recipe.plain_read()
    command = [*script, *sources, str(form.output(bench, PEER)), form.duckdb_options]
    return time_process(bench, f"{PEER}'s copy to {form.name}", command, recipe.rows)


def export(bench: Bench, recipe: JavaTable, form: Format) -> Iterator[Goal]:
    writers = {OURS: partial(bench.measure, form.command(bench, recipe))}
    if bench.chosen_peers(["DuckDB"]):
        writers[PEER] = partial(_with_duckdb, bench, recipe, form)
    outputs = {name: form.output(bench, name) for name in writers}

    def write_anew(name: str) -> Run:
        outputs[name].unlink(missing_ok=True)
        return writers[name]()

    bench.scan(recipe.local())  # Brings the files into the page cache.
    runs = bench.interleave({name: partial(write_anew, name) for name in writers}, ROUNDS)
    sizes = {name: path.stat().st_size for name, path in outputs.items()}
    form.check_and_remove(recipe, *outputs.values())

    title = f"lineitem to {form.name}, local disk"
    times = {name: median_seconds(each) for name, each in runs.items()}
    if PEER in times:
        yield speed_up(f"{title}: against {PEER}", times[OURS], {PEER: times[PEER]}, form.speed_up)
        basis = f"{sizes[OURS]:,} / {sizes[PEER]:,} bytes"
        larger = sizes[OURS] / sizes[PEER]
        yield Goal(f"{title}: size over {PEER}'s", larger, "at most", 1, "x", basis)
