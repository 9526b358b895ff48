"""Writes manifests and manifest lists from plain dictionaries keyed by the spec's field names."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import fastavro
from pyiceberg.manifest import (
    MANIFEST_LIST_FILE_SCHEMAS,
    data_file_with_partition,
    manifest_entry_schema_with_data_file,
)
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
