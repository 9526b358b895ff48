"""Has PyIceberg write tables, with its default settings, into the folder that the store serves."""

import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
from pyiceberg.io import PY_IO_IMPL
from pyiceberg.io.pyarrow import PyArrowFileIO, write_file
from pyiceberg.manifest import DataFile
from pyiceberg.table import StaticTable, Table, WriteTask
from pyiceberg.typedef import EMPTY_DICT, Properties

from bench.tables.cache import tables_root
from tools.tables.catalog import NAMESPACE, new_catalog


def store_uri(path: Path) -> str:
    return f"s3://{path.relative_to(tables_root())}"


def local_path(uri: str) -> Path:
    if uri.startswith("s3://"):
        return tables_root() / uri.removeprefix("s3://")
    return Path(uri.removeprefix("file://"))


def plain_read(metadata: str) -> str:
    """Every data file in the table's folder, for the FROM of a query in DuckDB."""
    files = local_path(metadata).parents[1] / "data/**/*.parquet"
    return f"read_parquet('{files}', hive_partitioning = false)"


class StoreFileIO(PyArrowFileIO):
    """Lets a table record s3:// locations while its files are local."""

    @staticmethod
    def parse_location(location: str, properties: Properties = EMPTY_DICT) -> tuple[str, str, str]:
        return "file", "", str(local_path(location))


_PROPERTIES = {PY_IO_IMPL: f"{__name__}.{StoreFileIO.__name__}"}


def open_table(metadata: str) -> Table:
    return StaticTable.from_metadata(metadata, _PROPERTIES)


def data_files(table: Table) -> list[DataFile]:
    return [task.file for task in table.scan().plan_files()]


@contextmanager
def new_table(location: str, schema: pa.Schema) -> Iterator[Table]:
    """A table that can be committed to until the block ends."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        new_catalog(Path(scratch), location, **_PROPERTIES) as catalog,
    ):
        yield catalog.create_table(f"{NAMESPACE}.generated", schema, location=location)


def append_files(table: Table, files: Sequence[DataFile]) -> None:
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        for file in files:
            append.append_data_file(file)


def append_rows(table: Table, rows: pa.Table, files: int) -> None:
    """Appends the rows in order, in exactly this many files of equal length."""
    cuts = (rows.num_rows * number // files for number in range(files + 1))
    write_id = uuid.uuid4()
    tasks = (
        WriteTask(write_id, number, table.schema(), rows[start:end].combine_chunks().to_batches())
        for number, (start, end) in enumerate(pairwise(cuts))
    )
    append_files(table, list(write_file(table.io, table.metadata, tasks)))
