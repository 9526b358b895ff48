"""Writes manifests and manifest lists from plain dictionaries keyed by the spec's field names."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import fastavro
from pyiceberg.manifest import (
    MANIFEST_LIST_FILE_SCHEMAS,
    ManifestContent,
    data_file_with_partition,
    manifest_entry_schema_with_data_file,
)
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.typedef import TableVersion
from pyiceberg.types import StructType
from pyiceberg.utils.schema_conversion import AvroSchemaConversion

Record = dict[str, Any]


def _avro_schema(schema: Schema, name: str) -> Any:
    return AvroSchemaConversion().iceberg_to_avro(schema, schema_name=name)


def _field(record_schema: Any, name: str) -> Any:
    return next(field for field in record_schema["fields"] if field["name"] == name)


def entry_schema(version: TableVersion, partition_type: StructType) -> Any:
    data_file = data_file_with_partition(partition_type, version)
    schema = _avro_schema(
        manifest_entry_schema_with_data_file(version, data_file), "manifest_entry"
    )
    # PyIceberg declares these ids as long; the spec has int.
    _field(_field(schema, "data_file")["type"], "equality_ids")["type"][1]["items"] = "int"
    return schema


def manifest_list_schema(version: TableVersion) -> Any:
    return _avro_schema(MANIFEST_LIST_FILE_SCHEMAS[version], "manifest_file")


def manifest_header(schema: Schema, spec: PartitionSpec, version: int, content: str) -> Record:
    return {
        "schema": schema.model_dump_json(),
        "schema-id": schema.schema_id,
        "partition-spec": json.dumps(json.loads(spec.model_dump_json())["fields"]),
        "partition-spec-id": spec.spec_id,
        "format-version": version,
        "content": content,
    }


def added_manifest(
    path: Path,
    spec: PartitionSpec,
    snapshot: int,
    files: int,
    rows: int,
    content: ManifestContent = ManifestContent.DATA,
) -> Record:
    """The list's record of a manifest of new files. `snapshot` is also their sequence number."""
    return {
        "manifest_path": f"file://{path}",
        "manifest_length": path.stat().st_size,
        "partition_spec_id": spec.spec_id,
        "content": content,
        "sequence_number": snapshot,
        "min_sequence_number": snapshot,
        "added_snapshot_id": snapshot,
        "added_files_count": files,
        "existing_files_count": 0,
        "deleted_files_count": 0,
        "added_rows_count": rows,
        "existing_rows_count": 0,
        "deleted_rows_count": 0,
    }


def with_maps_as_arrays(content_file: Record) -> Record:
    """Iceberg stores a map with integer keys as an array of pairs."""
    return {
        name: [{"key": key, "value": item} for key, item in value.items()]
        if isinstance(value, Mapping) and name != "partition"
        else value
        for name, value in content_file.items()
    }


def write(path: Path, schema: Any, records: Sequence[Record], header: Record, codec: str) -> None:
    metadata = {key: str(value) for key, value in header.items()}
    with path.open("wb") as file:
        fastavro.writer(file, schema, records, codec=codec, metadata=metadata)
