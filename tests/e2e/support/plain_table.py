"""Tables whose manifests hold no statistics, so that the files alone decide what a scan gives."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc
from pyiceberg.manifest import DataFileContent
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import IdentityTransform

from tests.e2e.support.schemas import Field, table_of
from tools.tables.avro import Record
from tools.tables.crafted import CraftedTable, data_entry


def path_of(file: Record) -> Path:
    return Path(file["file_path"].removeprefix("file://"))


class PlainTable(CraftedTable):
    """`partition_by` names top-level columns, each for an identity transform."""

    def __init__(
        self,
        folder: Path,
        fields: list[Field],
        partition_by: Sequence[str] = (),
        version: Literal[2, 3] = 3,
    ) -> None:
        # PyIceberg is shown only the partition's sources: it does not know every type.
        sources = [one for one in fields if one["name"] in partition_by]
        spec = PartitionSpec(
            *(
                PartitionField(one["id"], 1000 + i, IdentityTransform(), one["name"])
                for i, one in enumerate(sources)
            )
        )
        super().__init__(folder, Schema.model_validate({"fields": sources}), spec, version)
        self.metadata |= {"schemas": [], "last-column-id": 999}
        self.evolve(fields)

    def __str__(self) -> str:
        return str(self.folder)

    def evolve(self, fields: list[Field]) -> None:
        """Makes this the schema, from the next commit on."""
        self.fields = fields
        number = len(self.metadata["schemas"])
        self.metadata["schemas"].append({"type": "struct", "schema-id": number, "fields": fields})
        self.metadata["current-schema-id"] = number
        self.schema = self.schema.model_copy(update={"schema_id": number})

    def map_names(self, mapping: list[Record]) -> None:
        self.metadata["properties"]["schema.name-mapping.default"] = json.dumps(mapping)

    def parquet(self, rows: pa.Table, partition: Record | None = None, **options: Any) -> Record:
        """Writes the rows as they are. `options` go to pyarrow's writer."""
        path = self._new_path("data", "parquet")
        pq.write_table(rows, path, **{"store_schema": False} | options)
        return data_entry(path, rows.num_rows, partition)

    def orc(self, rows: pa.Table, partition: Record | None = None, **options: Any) -> Record:
        path = self._new_path("data", "orc")
        orc.write_table(rows, path, **options)
        return data_entry(path, rows.num_rows, partition)

    def data(self, *columns: object, partition: Record | None = None, **options: Any) -> Record:
        """A Parquet file with one sequence of values for each of the current schema's fields."""
        return self.parquet(table_of(self.fields, *columns), partition, **options)

    def positions(self, file: Record, rows: Iterable[int], vector: bool) -> Record:
        if vector:
            return self.write_deletion_vectors([(file, rows)])[0]
        return self.write_position_deletes([(file, rows)])


def as_keys(file: Record, *field_ids: int) -> Record:
    """The file as an equality delete file."""
    return file | {"content": DataFileContent.EQUALITY_DELETES, "equality_ids": list(field_ids)}
