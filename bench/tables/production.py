"""Tables that Java Iceberg writes at its defaults: 128 MB row groups, 512 MB files and zstd."""

import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bench.harness.java import compile_java
from bench.tables import iceberg
from bench.tables.cache import Table, cached
from bench.tables.lineitem import repeat_in_store
from tools.dev.process import Failure


@dataclass(frozen=True)
class JavaTable:
    """Each method generates the table the first time."""

    shape: Literal["lineitem", "embeddings", "events", "wide"]
    rows: int
    scale: str = ""
    """For lineitem, the scale factor of TPC-H that has these rows."""

    def local(self) -> Table:
        return cached(f"java-{self.shape}-{self.rows}-local", self._write)

    def in_store(self) -> Table:
        """The very files of `local`, under s3://."""
        name = f"java-{self.shape}-{self.rows}-store"
        return cached(name, lambda folder: repeat_in_store(self.local(), folder, 1))

    def plain_read(self) -> str:
        """The data files, for the FROM of a query in DuckDB."""
        return iceberg.plain_read(self.local().metadata)

    def _write(self, folder: Path) -> Table:
        with ExitStack() as stack:
            classes = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            java = compile_java("bench/tables/WriteTable.java", classes)
            text = None
            if self.scale:
                generate = [f"{sys.prefix}/bin/tpchgen-cli", "tbl", "--tables=lineitem", "--stdout"]
                generate += [f"--scale-factor={self.scale}", "--quiet"]
                generator = subprocess.Popen(generate, stdout=subprocess.PIPE, cwd=classes)
                text = stack.enter_context(generator).stdout
            main = ["calve.oracle.WriteTable", str(folder), self.shape, str(self.rows)]
            done = subprocess.run(
                [*java, "-XX:+UseParallelGC", *main],
                stdin=text or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                text=True,
                check=False,
            )
        if done.returncode != 0:
            raise Failure(f"Java could not write {folder}")
        metadata, rows, files = done.stdout.splitlines()
        if int(rows) != self.rows:
            raise Failure(f"Java wrote {rows} rows into {folder}, not {self.rows}")
        return Table(f"file://{metadata}", self.rows, int(files))


@dataclass(frozen=True)
class Production:
    lineitem: JavaTable
    exported: JavaTable
    embeddings: JavaTable
    events: JavaTable
    wide: JavaTable


def production(quick: bool) -> Production:
    if quick:
        small = JavaTable("lineitem", 600_572, scale="0.1")
        others = JavaTable("embeddings", 6000), JavaTable("events", 50_000), JavaTable("wide", 9000)
        return Production(small, small, *others)
    return Production(
        lineitem=JavaTable("lineitem", 23_996_604, scale="4"),
        exported=JavaTable("lineitem", 6_001_215, scale="1"),
        embeddings=JavaTable("embeddings", 130_000),
        events=JavaTable("events", 2_000_000),
        wide=JavaTable("wide", 400_000),
    )
