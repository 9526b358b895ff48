"""TPC-H lineitem, in the shapes that the suites scan."""

import copy
import random
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.parquet as pq

from bench.tables import iceberg
from bench.tables.cache import Table, cached
from tools.dev.process import run
from tools.tables.avro import Record
from tools.tables.crafted import CraftedTable, Positions, describe_parquet

Q1_COLUMNS = "l_returnflag,l_linestatus,l_quantity,l_extendedprice,l_discount,l_tax,l_shipdate"
KEY_COLUMNS = ["l_orderkey", "l_linenumber"]
LOCAL_FILES = 10
DELETED_SHARE = 0.05
EQUALITY_FILES = 100


@dataclass(frozen=True)
class Lineitem:
    """The tables of one scale factor. Each method generates its table the first time."""

    scale: str
    rows: int
    small_files: int
    equality_keys: int

    @property
    def updated_rows(self) -> int:
        return self.rows // 1000

    def in_store(self) -> Table:
        """In many small files under s3://."""
        return self._cached(
            "store", lambda folder: self._write(iceberg.store_uri(folder), self.small_files)
        )

    def small_local(self) -> Table:
        return self._cached(
            "local-small", lambda folder: self._write(f"file://{folder}", self.small_files)
        )

    def tenfold_in_store(self) -> Table:
        """Ten appends, each of hard links to the files of `in_store`."""
        return self._cached(
            "store-tenfold", lambda folder: repeat_in_store(self.in_store(), folder, 10)
        )

    def local(self) -> Table:
        return self._cached("local", lambda folder: self._write(f"file://{folder}", LOCAL_FILES))

    def large_in_store(self) -> Table:
        """The very files of `local`, under s3://."""
        return self._cached("store-large", lambda folder: repeat_in_store(self.local(), folder, 1))

    def large_tenfold_in_store(self) -> Table:
        return self._cached(
            "store-large-tenfold", lambda folder: repeat_in_store(self.local(), folder, 10)
        )

    def with_deletion_vectors(self) -> Table:
        return self._with_deletes(
            "vectors", 3, lambda table, files: table.write_deletion_vectors(_pick_positions(files))
        )

    def with_position_deletes(self) -> Table:
        """One delete file for each data file."""
        return self._with_deletes(
            "positions",
            2,
            lambda table, files: [
                table.write_position_deletes([p]) for p in _pick_positions(files)
            ],
        )

    def with_equality_deletes(self) -> Table:
        """Each delete file has keys from all over the table, so bounds rule none of them out."""

        def write(table: CraftedTable, files: list[Record]) -> list[Record]:
            paths = [iceberg.local_path(file["file_path"]) for file in files]
            keys = pq.read_table(paths, columns=KEY_COLUMNS).combine_chunks()
            picked = random.Random(1).sample(range(keys.num_rows), self.equality_keys)
            return [
                table.write_equality_deletes(keys.take(picked[number::EQUALITY_FILES]))
                for number in range(EQUALITY_FILES)
            ]

        return self._with_deletes("equality", 2, write)

    def with_rewrites(self) -> Table:
        """Snapshot 2 rewrites one file of `local` to update rows, and 3 renames every file."""

        def make(folder: Path) -> Table:
            table, files = self._crafted(folder, 2)
            rows = pq.read_table(iceberg.local_path(files[0]["file_path"]))
            comments = rows["l_comment"].to_pylist()
            for row in random.Random(1).sample(range(rows.num_rows), self.updated_rows):
                comments[row] += " (updated)"
            updated = rows.drop_columns("l_comment").append_column("l_comment", pa.array(comments))
            files[0] = table.write_data(updated)
            table.manifests.clear()
            table.commit(files)
            for number, file in enumerate(files):
                link = folder / f"data/moved-{number}.parquet"
                link.hardlink_to(iceberg.local_path(file["file_path"]))
                file["file_path"] = f"file://{link}"
            table.manifests.clear()
            return Table(f"file://{table.commit(files)}", self.rows, len(files))

        return self._cached("rewrites", make)

    def _crafted(self, folder: Path, version: Literal[2, 3]) -> tuple[CraftedTable, list[Record]]:
        """A table whose first snapshot has the very files of `local`, and those files."""
        plain = iceberg.open_table(self.local().metadata)
        files = [
            describe_parquet(iceberg.local_path(file.file_path), plain.schema())
            for file in iceberg.data_files(plain)
        ]
        table = CraftedTable(folder, plain.schema(), version=version)
        table.commit(files)
        return table, files

    def _cached(self, shape: str, make: Callable[[Path], Table]) -> Table:
        return cached(f"lineitem-sf{self.scale}-{shape}", make)

    def _write(self, location: str, files: int) -> Table:
        with tempfile.TemporaryDirectory() as scratch:
            options = [f"--scale-factor={self.scale}", f"--output-dir={scratch}", "--quiet"]
            run(Path(sys.prefix, "bin/tpchgen-cli"), "parquet", "--tables=lineitem", *options)
            path = Path(scratch, "lineitem.parquet")
            # Left as views, the strings would be noted so in each footer, and PyIceberg could not
            # filter them.
            plain = pa.schema(
                field.with_type(pa.string()) if field.type == pa.string_view() else field
                for field in pq.read_schema(path)
            )
            rows = pq.read_table(path).cast(plain)
        with iceberg.new_table(location, rows.schema) as table:
            iceberg.append_rows(table, rows, files)
        return Table(table.metadata_location, self.rows, files)

    def _with_deletes(
        self,
        shape: str,
        version: Literal[2, 3],
        write_deletes: Callable[[CraftedTable, list[Record]], list[Record]],
    ) -> Table:
        """The very files of `local`, then a snapshot whose every delete removes one row."""

        def make(folder: Path) -> Table:
            table, files = self._crafted(folder, version)
            deletes = write_deletes(table, files)
            deleted = sum(file["record_count"] for file in deletes)
            return Table(f"file://{table.commit(deletes)}", self.rows - deleted, len(files))

        return self._cached(shape, make)


def _pick_positions(files: list[Record]) -> Positions:
    chance = random.Random(1)
    counts = (file["record_count"] for file in files)
    picks = (chance.sample(range(count), round(count * DELETED_SHARE)) for count in counts)
    return list(zip(files, picks, strict=True))


def repeat_in_store(original: Table, folder: Path, times: int) -> Table:
    """A table under s3:// with this many appends, each of hard links to the original's files."""
    source = iceberg.open_table(original.metadata)
    schema: pa.Schema = source.schema().as_arrow()
    files = iceberg.data_files(source)
    (folder / "data").mkdir()
    with iceberg.new_table(iceberg.store_uri(folder), schema) as table:
        with table.update_spec() as update:
            for field in source.spec().fields:
                column = source.schema().find_field(field.source_id).name
                update.add_field(column, field.transform, field.name)
        for turn in range(times):
            links = copy.deepcopy(files)
            for number, file in enumerate(links):
                link = folder / f"data/{turn}-{number}.parquet"
                link.hardlink_to(iceberg.local_path(file.file_path))
                file[1] = iceberg.store_uri(link)  # file_path has no setter.
            iceberg.append_files(table, links)
    return Table(table.metadata_location, original.rows * times, original.data_files * times)


TINY = Lineitem(scale="0.001", rows=6005, small_files=1, equality_keys=0)


def lineitem(quick: bool) -> Lineitem:
    """The row counts are those that every TPC-H generator gives at these scale factors."""
    if quick:
        return Lineitem(scale="0.1", rows=600_572, small_files=93, equality_keys=30_000)
    return Lineitem(scale="1", rows=6_001_215, small_files=929, equality_keys=300_000)
