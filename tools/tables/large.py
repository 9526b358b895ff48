"""Writes tables that are large in one way and small in every other, in seconds.

Each function takes an empty folder and a size, and returns the table's metadata file.
"""

import io
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.manifest import DataFileContent, ManifestContent, ManifestEntryStatus
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField, StringType

from tools.tables import avro
from tools.tables.avro import Record
from tools.tables.crafted import FIRST_COMMIT_MS, POSITION_DELETE_SCHEMA, CraftedTable, data_entry

IDS = Schema(NestedField(1, "id", LongType()))
TEXTS = Schema(NestedField(1, "text", StringType()))
ROWS_A_FILE = 4
DeleteKind = Literal["position", "vector", "equality"]
Encoding = Literal["dictionary", "delta", "plain"]


def _write(table: CraftedTable, name: str, rows: pa.Table, **options: Any) -> Record:
    """Unlike `write_data`, this records no metrics, which take PyIceberg longer than the rows."""
    path = table.folder / f"data/{name}.parquet"
    pq.write_table(rows, path, store_schema=False, **options)
    return data_entry(path, rows.num_rows)


def _bounds(field_id: int, lower: bytes, upper: bytes) -> Record:
    return {"lower_bounds": {field_id: lower}, "upper_bounds": {field_id: upper}}


def _id_writer(table: CraftedTable) -> Callable[[str, Sequence[int]], Record]:
    schema = IDS.as_arrow()

    def write(name: str, ids: Sequence[int]) -> Record:
        file = _write(table, name, pa.table([pa.array(ids, pa.int64())], schema))
        bounds = _bounds(1, ids[0].to_bytes(8, "little"), ids[-1].to_bytes(8, "little"))
        return file | bounds | {"null_value_counts": {1: 0}}

    return write


def _id_files(table: CraftedTable, files: int, rows: int) -> list[Record]:
    """Together they hold the ids from zero up, in order."""
    write = _id_writer(table)
    return [write(f"rows-{n}", range(n * rows, (n + 1) * rows)) for n in range(files)]


def _avro_writer(schema: Any, header: Record) -> Callable[[Path, Iterable[Record]], None]:
    """Encodes the header once, for many files."""
    stream = io.BytesIO()
    metadata = {key: str(value) for key, value in header.items()}
    writer = fastavro.write.Writer(stream, schema, metadata=metadata)
    header_size = stream.tell()

    def write(path: Path, records: Iterable[Record]) -> None:
        stream.truncate(stream.seek(header_size))
        for record in records:
            writer.write(record)
        writer.flush()
        path.write_bytes(stream.getvalue())

    return write


def _entry(file: Record, **more: int) -> Record:
    return {"status": ManifestEntryStatus.ADDED, "data_file": avro.with_maps_as_arrays(file)} | more


def _manifest_writer(table: CraftedTable, content: str) -> Callable[[Path, Iterable[Record]], None]:
    return _avro_writer(
        avro.entry_schema(table.version, table.spec.partition_type(table.schema)),
        avro.manifest_header(table.schema, table.spec, table.version, content),
    )


def many_columns(folder: Path, columns: int) -> Path:
    """`ROWS_A_FILE` rows. Column `cN` counts up from N, as longs or, where N is odd, as strings."""
    kinds = (LongType(), StringType())
    schema = Schema(*(NestedField(n + 1, f"c{n}", kinds[n % 2]) for n in range(columns)))
    table = CraftedTable(folder, schema)
    arrow = schema.as_arrow()
    counts = pa.array(range(columns + ROWS_A_FILE), pa.int64())
    sources = (counts, counts.cast(arrow.field(1).type))
    rows = pa.table([sources[n % 2].slice(n, ROWS_A_FILE) for n in range(columns)], arrow)
    ids = range(1, columns + 1)
    metrics = {
        "value_counts": dict.fromkeys(ids, ROWS_A_FILE),
        "null_value_counts": dict.fromkeys(ids, 0),
    }
    return table.commit([_write(table, "rows", rows) | metrics])


def many_snapshots(folder: Path, snapshots: int) -> Path:
    """Snapshot N appends the id N - 1, in a manifest of its own.

    Only the last manifest list names every manifest, or the lists would grow as the square.
    """
    table = CraftedTable(folder, IDS)
    write_manifest = _manifest_writer(table, "data")
    write_list = _avro_writer(avro.manifest_list_schema(2), {"format-version": 2})
    *earlier, last = _id_files(table, snapshots, 1)
    for number, file in enumerate(earlier, 1):
        manifest, listing = (table.folder / f"metadata/{kind}-{number}.avro" for kind in "ml")
        write_manifest(manifest, [_entry(file)])
        table.manifests.append(avro.added_manifest(manifest, table.spec, number, 1, 1))
        write_list(listing, table.manifests[-1:])
        moment = {"snapshot-id": number, "timestamp-ms": FIRST_COMMIT_MS + 1000 * (number - 1)}
        parent = {"parent-snapshot-id": number - 1} if number > 1 else {}
        table.metadata["snapshot-log"].append(moment)
        table.metadata["snapshots"].append(
            moment
            | parent
            | {
                "sequence-number": number,
                "manifest-list": f"file://{listing}",
                "summary": {"operation": "append"},
                "schema-id": 0,
            }
        )
    table.metadata |= {"last-sequence-number": len(earlier), "current-snapshot-id": len(earlier)}
    return table.commit([last])


def _position_deletes(table: CraftedTable, targets: Sequence[tuple[Record, int]]) -> list[Record]:
    schema = POSITION_DELETE_SCHEMA.as_arrow()
    path_id = POSITION_DELETE_SCHEMA.find_field("file_path").field_id
    return [
        _write(table, f"positions-{n}", pa.table([[file["file_path"]], [position]], schema))
        | _bounds(path_id, file["file_path"].encode(), file["file_path"].encode())
        | {"content": DataFileContent.POSITION_DELETES}
        for n, (file, position) in enumerate(targets)
    ]


def _equality_deletes(table: CraftedTable, keys: Iterable[range]) -> list[Record]:
    write = _id_writer(table)
    kind = {"content": DataFileContent.EQUALITY_DELETES, "equality_ids": [1]}
    return [write(f"deletes-{n}", ids) | kind for n, ids in enumerate(keys)]


def many_deletes(folder: Path, deletes: int, kind: DeleteKind, data_files: int) -> Path:
    """The ids below `ROWS_A_FILE * deletes`. Each delete removes one multiple of `ROWS_A_FILE`."""
    table = CraftedTable(folder, IDS, version=3 if kind == "vector" else 2)
    gone = range(0, deletes * ROWS_A_FILE, ROWS_A_FILE)
    rows = deletes * ROWS_A_FILE // data_files
    data = _id_files(table, data_files, rows)
    table.commit(data)
    if kind == "equality":
        return table.commit(_equality_deletes(table, (range(n, n + 1) for n in gone)))
    targets = [(data[n // rows], n % rows) for n in gone]
    if kind == "position":
        return table.commit(_position_deletes(table, targets))
    return table.commit(table.write_deletion_vectors([(file, [row]) for file, row in targets]))


def many_upserts(folder: Path, commits: int) -> Path:
    """What a streaming writer leaves: each commit deletes by key, then writes, the same few ids.

    It writes one id twice, and takes the first back with a position delete that has no bounds. So
    every delete file reaches every earlier data file, and `ROWS_A_FILE` rows are left.
    """
    table = CraftedTable(folder, IDS)
    ids = range(ROWS_A_FILE)
    write = _id_writer(table)
    data = [write(f"rows-{n}", [0, *ids]) for n in range(commits)]
    keys = _equality_deletes(table, [ids] * commits)
    no_bounds: Record = {"lower_bounds": {}, "upper_bounds": {}}
    positions = [one | no_bounds for one in _position_deletes(table, [(file, 0) for file in data])]
    groups = {"data": data, "keys": keys, "positions": positions}
    for name, files in groups.items():
        content = ManifestContent.DATA if files is data else ManifestContent.DELETES
        path = table.folder / f"metadata/{name}.avro"
        entries = [_entry(file, sequence_number=n) for n, file in enumerate(files, 1)]
        _manifest_writer(table, content.name.lower())(path, reversed(entries))
        rows = sum(file["record_count"] for file in files)
        added = avro.added_manifest(path, table.spec, 1, commits, rows, content)
        table.manifests.append(added | {"sequence_number": commits})
    path = table.commit([])
    table.metadata["last-sequence-number"] = commits
    table.metadata["snapshots"][0]["sequence-number"] = commits
    path.write_text(json.dumps(table.metadata))
    return path


def many_ids(folder: Path, ids: int, files: int) -> Path:
    """The ids from zero up, for long filters to choose from."""
    table = CraftedTable(folder, IDS)
    return table.commit(_id_files(table, files, ids // files))


def repeated_text(folder: Path, rows: int, length: int, encoding: Encoding) -> Path:
    """A file of next to no size, in which every row has the same long string."""
    value = "x" * length
    if encoding == "dictionary":
        indices = pa.repeat(pa.scalar(0, pa.int32()), rows)
        chunks = [pa.DictionaryArray.from_arrays(indices, pa.array([value]))]
        return one_row_group(folder, pa.chunked_array(chunks), compression="zstd")
    at_once = min(rows, max(1, (16 << 20) // length))
    chunks = [pa.repeat(value, at_once)] * -(-rows // at_once)
    return one_row_group(
        folder,
        pa.chunked_array(chunks).slice(0, rows),
        compression="zstd",
        use_dictionary=False,
        column_encoding={"plain": "PLAIN", "delta": "DELTA_BYTE_ARRAY"}[encoding],
    )


def large_row_group(folder: Path, mebibytes: int) -> Path:
    """Strings of a kibibyte each, stored as they are."""
    chunks = [pa.repeat("x" * 1024, 1024)] * mebibytes
    return one_row_group(folder, pa.chunked_array(chunks), compression="none", use_dictionary=False)


def one_row_group(folder: Path, rows: pa.ChunkedArray, **options: Any) -> Path:
    """The column `text`. `options` go to pyarrow's Parquet writer."""
    table = CraftedTable(folder, TEXTS)
    schema = pa.schema([TEXTS.as_arrow().field(0).with_type(rows.type)])
    options = {"row_group_size": len(rows), "write_statistics": False} | options
    return table.commit([_write(table, "rows", pa.table([rows], schema), **options)])
