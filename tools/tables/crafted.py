"""Writes from the spec what PyIceberg cannot: tables with deletes, v3 tables, odd tables.

    table = CraftedTable(folder, schema, version=3)
    data = table.write_data(pa.table({"id": [1, 2, 3]}))
    table.commit([data])
    metadata_file = table.commit(table.write_deletion_vectors([(data, [0, 2])]))

A file is described by a plain dictionary with the fields of a manifest's `data_file`. Nothing is
validated: change that dictionary, or `metadata`, before a commit to make a damaged table.
"""

import itertools
import json
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.io import pyarrow as iceberg_arrow
from pyiceberg.manifest import DataFileContent, ManifestContent, ManifestEntryStatus
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField, StringType

from tools.tables import avro, puffin
from tools.tables.avro import Record

Positions = Sequence[tuple[Record, Iterable[int]]]
"""Data files of one partition, each with the positions to delete."""

POSITION_DELETE_SCHEMA = Schema(
    NestedField(2147483546, "file_path", StringType(), required=True),
    NestedField(2147483545, "pos", LongType(), required=True),
)
FIRST_COMMIT_MS = 1_700_000_000_000
PARQUET_OPTIONS: Record = {"compression": "zstd", "store_decimal_as_integer": True}


def _uri(path: Path) -> str:
    return f"file://{path}"  # Iceberg's locations are not percent-encoded.


def data_entry(path: Path, rows: int, partition: Record | None = None) -> Record:
    """A data file of the format that its suffix names, with no metrics."""
    return {
        "content": DataFileContent.DATA,
        "file_path": _uri(path),
        "file_format": path.suffix[1:].upper(),
        "partition": partition or {},
        "record_count": rows,
        "file_size_in_bytes": path.stat().st_size,
    }


def describe_parquet(path: Path, schema: Schema, partition: Record | None = None) -> Record:
    """A Parquet file with the columns of `schema` as a data file, with untruncated bounds."""
    plan = iceberg_arrow.compute_statistics_plan(schema, {"write.metadata.metrics.default": "full"})
    statistics = iceberg_arrow.data_file_statistics_from_parquet_metadata(
        pq.read_metadata(path), plan, iceberg_arrow.parquet_path_to_id_mapping(schema)
    )
    return {
        "content": DataFileContent.DATA,
        "file_path": _uri(path),
        "file_format": "PARQUET",
        "partition": partition or {},
        "file_size_in_bytes": path.stat().st_size,
        **statistics.to_serialized_dict(),
    }


class CraftedTable:
    """A table in a local folder. Snapshot N has id and sequence number N, counting from 1."""

    uri = staticmethod(_uri)
    """What the table records for a file's place."""

    def __init__(
        self,
        folder: Path,
        schema: Schema,
        spec: PartitionSpec = UNPARTITIONED_PARTITION_SPEC,
        version: Literal[2, 3] = 2,
        avro_codec: str = "deflate",
    ) -> None:
        self.folder = folder.absolute()
        self.schema = schema
        self.spec = spec
        self.version = version
        self.avro_codec = avro_codec
        self.manifests: list[Record] = []
        self.metadata: Record = {
            "format-version": version,
            "table-uuid": str(uuid.uuid4()),
            "location": self.uri(self.folder),
            "last-column-id": schema.highest_field_id,
            "schemas": [json.loads(schema.model_dump_json())],
            "current-schema-id": schema.schema_id,
            "partition-specs": [json.loads(spec.model_dump_json())],
            "default-spec-id": spec.spec_id,
            "last-partition-id": spec.last_assigned_field_id,
            "sort-orders": [{"order-id": 0, "fields": []}],
            "default-sort-order-id": 0,
            "properties": {},
            "snapshots": [],
            "snapshot-log": [],
        }
        self._next_row_id = 0
        self._file_numbers = itertools.count()
        self._version_numbers = itertools.count(1)
        for name in ("data", "metadata"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)

    def write_data(self, rows: pa.Table, partition: Record | None = None, **options: Any) -> Record:
        """Writes some or all of the table's columns. `options` go to pyarrow's Parquet writer."""
        schema = self.schema.select(*rows.column_names)
        return self._write_parquet(rows, schema, partition, options)

    def write_equality_deletes(
        self, keys: pa.Table, partition: Record | None = None, **options: Any
    ) -> Record:
        """Every column of `keys` is part of the key."""
        return self.write_data(keys, partition, **options) | {
            "content": DataFileContent.EQUALITY_DELETES,
            "equality_ids": [self.schema.find_field(name).field_id for name in keys.column_names],
        }

    def write_position_deletes(self, deletes: Positions) -> Record:
        pairs = sorted((file["file_path"], row) for file, rows in deletes for row in rows)
        rows = pa.table({"file_path": [uri for uri, _ in pairs], "pos": [row for _, row in pairs]})
        file = self._write_parquet(rows, POSITION_DELETE_SCHEMA, deletes[0][0]["partition"], {})
        return file | {"content": DataFileContent.POSITION_DELETES}

    def write_deletion_vectors(self, deletes: Positions) -> list[Record]:
        """Writes one Puffin file, and describes each vector in it."""
        path = self._new_path("data", "puffin")
        blobs = puffin.write_vectors(path, {file["file_path"]: rows for file, rows in deletes})
        return [
            {
                "content": DataFileContent.POSITION_DELETES,
                "file_path": self.uri(path),
                "file_format": "PUFFIN",
                "partition": file["partition"],
                "record_count": int(blob["properties"]["cardinality"]),
                "file_size_in_bytes": path.stat().st_size,
                "referenced_data_file": file["file_path"],
                "content_offset": blob["offset"],
                "content_size_in_bytes": blob["length"],
            }
            for (file, _), blob in zip(deletes, blobs, strict=True)
        ]

    def commit(self, files: Sequence[Record]) -> Path:
        """Adds data and delete files in a new snapshot, and returns the new metadata file."""
        number = self.metadata.get("last-sequence-number", 0) + 1
        first_row_id = self._next_row_id
        data = [file for file in files if file["content"] == DataFileContent.DATA]
        deletes = [file for file in files if file["content"] != DataFileContent.DATA]
        for content, group in ((ManifestContent.DATA, data), (ManifestContent.DELETES, deletes)):
            if group:
                self.manifests.append(self._write_manifest(number, content, group))

        manifest_list = self._new_path("metadata", "list.avro")
        header = {"format-version": self.version, "snapshot-id": number, "sequence-number": number}
        schema = avro.manifest_list_schema(self.version)
        avro.write(manifest_list, schema, self.manifests, header, self.avro_codec)

        moment = {"snapshot-id": number, "timestamp-ms": FIRST_COMMIT_MS + 1000 * (number - 1)}
        operation = "append" if not deletes else "overwrite" if data else "delete"
        snapshot: Record = moment | {
            "sequence-number": number,
            "manifest-list": self.uri(manifest_list),
            "summary": {"operation": operation},
            "schema-id": self.schema.schema_id,
        }
        if number > 1:
            snapshot["parent-snapshot-id"] = self.metadata["current-snapshot-id"]
        if self.version == 3:
            added_rows = self._next_row_id - first_row_id
            snapshot |= {"first-row-id": first_row_id, "added-rows": added_rows}
            self.metadata["next-row-id"] = self._next_row_id
        self.metadata["snapshots"].append(snapshot)
        self.metadata["snapshot-log"].append(moment)
        self.metadata |= {
            "last-sequence-number": number,
            "last-updated-ms": moment["timestamp-ms"],
            "current-snapshot-id": number,
            "refs": {"main": {"snapshot-id": number, "type": "branch"}},
        }
        return self.publish()

    def publish(self) -> Path:
        """Writes `metadata` as the next metadata file. A reader never finds part of a file."""
        number = next(self._version_numbers)
        path, staged = self.folder / f"metadata/v{number}.metadata.json", self.folder / "staged"
        texts = {path: json.dumps(self.metadata), path.with_name("version-hint.text"): str(number)}
        for target, text in texts.items():
            staged.write_text(text)
            staged.replace(target)
        return path

    def _new_path(self, folder: str, suffix: str) -> Path:
        return self.folder / folder / f"{next(self._file_numbers):05}.{suffix}"

    def _write_parquet(
        self, rows: pa.Table, schema: Schema, partition: Record | None, options: Record
    ) -> Record:
        path = self._new_path("data", "parquet")
        with_ids = rows.select([field.name for field in schema.fields]).cast(schema.as_arrow())
        pq.write_table(with_ids, path, **PARQUET_OPTIONS | options)
        return describe_parquet(path, schema, partition) | {"file_path": self.uri(path)}

    def _write_manifest(self, number: int, content: ManifestContent, files: list[Record]) -> Record:
        path = self._new_path("metadata", "avro")
        entries = [
            {"status": ManifestEntryStatus.ADDED, "data_file": avro.with_maps_as_arrays(file)}
            for file in files
        ]
        header = avro.manifest_header(self.schema, self.spec, self.version, content.name.lower())
        schema = avro.entry_schema(self.version, self.spec.partition_type(self.schema))
        avro.write(path, schema, entries, header, self.avro_codec)
        rows = sum(file["record_count"] for file in files)
        manifest = avro.added_manifest(path, self.spec, number, len(files), rows, content)
        manifest["manifest_path"] = self.uri(path)
        if content == ManifestContent.DATA:
            manifest["first_row_id"] = self._next_row_id
            self._next_row_id += rows
        return manifest
