"""Tables with every kind of file in every format, and ways to damage them."""

import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import fastavro
from pyiceberg.manifest import DataFileContent

from tests.e2e.support.avro_files import AvroFile, local, rewriting
from tests.e2e.support.plain_table import PlainTable, as_keys
from tests.e2e.support.schemas import Field, field, table_of
from tools.tables.avro import Record
from tools.tables.crafted import data_entry

FORMATS = ("parquet", "orc", "avro")
ID, CITY, NOTE = field(1, "id", "long"), field(2, "city", "string"), field(3, "note", "string")
POSITIONS = [field(2147483546, "file_path", "string"), field(2147483545, "pos", "long")]


class MixedTable(PlainTable):
    """Partitioned by city. Its summaries have totals, as most writers' do.

    Each entry of a manifest has an Avro block of its own, so that there are blocks to cut between.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, [ID, CITY, NOTE], ["city"])
        self.files: list[Record] = []

    def rows(self, ids: Sequence[int], kind: str = "parquet", city: str = "Oslo") -> Record:
        columns = [ids, [city] * len(ids), [f"note {n}" for n in ids]]
        return self._write(kind, self.fields, columns, {"city": city})

    def keys(self, ids: Sequence[int], kind: str = "parquet", city: str = "Oslo") -> Record:
        return as_keys(self._write(kind, [ID], [ids], {"city": city}), ID["id"])

    def places(self, file: Record, rows: Iterable[int], kind: str = "parquet") -> Record:
        """Position deletes; a deletion vector where `kind` is "puffin"."""
        if kind == "puffin":
            return self.positions(file, rows, vector=True)
        numbers = list(rows)
        columns = [[file["file_path"]] * len(numbers), numbers]
        written = self._write(kind, POSITIONS, columns, file["partition"])
        return written | {"content": DataFileContent.POSITION_DELETES}

    def commit(self, files: Sequence[Record]) -> Path:
        self.files += files
        self.latest = super().commit(files)
        data, places, keys = (
            [file["record_count"] for file in self.files if file["content"] == content]
            for content in DataFileContent
        )
        self.summarise(
            {
                "total-data-files": len(data),
                "total-records": sum(data),
                "total-delete-files": len(places) + len(keys),
                "total-position-deletes": sum(places),
                "total-equality-deletes": sum(keys),
            }
        )
        return self.latest

    def summarise(self, totals: dict[str, int]) -> None:
        self.metadata["snapshots"][-1]["summary"] |= {k: str(v) for k, v in totals.items()}
        self.latest.write_text(json.dumps(self.metadata))

    @property
    def manifest_list(self) -> str:
        return self.metadata["snapshots"][-1]["manifest-list"]

    def _write_manifest(self, *arguments: Any) -> Record:
        manifest = super()._write_manifest(*arguments)
        with rewriting(manifest["manifest_path"]):
            pass
        return manifest | {"manifest_length": local(manifest["manifest_path"]).stat().st_size}

    def _write(
        self, kind: str, fields: list[Field], columns: list[Any], partition: Record
    ) -> Record:
        rows = table_of(fields, *columns)
        if kind == "parquet":
            return self.parquet(rows, partition, row_group_size=40, write_page_checksum=True)
        if kind == "orc":
            return self.orc(rows, partition)
        stored = [{"name": f["name"], "type": f["type"], "field-id": f["id"]} for f in fields]
        path = self._new_path("data", "avro")
        schema = {"type": "record", "name": "row", "fields": stored}
        AvroFile(schema, rows.to_pylist(), {}, "snappy").write(path, block_size=16)
        return data_entry(path, rows.num_rows, partition)


def write_mixed(folder: Path) -> tuple[MixedTable, list[int]]:
    """A healthy table with a file of each kind and format, and its live ids."""
    table = MixedTable(folder)
    data = [
        table.rows(range(100 * i, 100 * i + 100), kind, city=kind) for i, kind in enumerate(FORMATS)
    ]
    vectored = [table.rows(range(100 * i, 100 * i + 100)) for i in (3, 4)]
    table.commit(data)
    table.commit(vectored)
    table.commit([table.places(file, [0, 50], k) for file, k in zip(data, FORMATS, strict=True)])
    table.commit(
        [
            *(table.keys([100 * i + 50, 100 * i + 99], k, city=k) for i, k in enumerate(FORMATS)),
            *table.write_deletion_vectors([(file, [7, 8]) for file in vectored]),
        ]
    )
    with rewriting(table.manifest_list):
        pass
    gone = {100 * i + n for i in range(3) for n in (0, 50, 99)} | {307, 308, 407, 408}
    return table, sorted(set(range(500)) - gone)


def cut(uri: str, size: int) -> None:
    """Keeps this many bytes, or with a negative number drops so many."""
    local(uri).write_bytes(local(uri).read_bytes()[:size])


def block_starts(uri: str) -> list[int]:
    """The places where a cut leaves a valid, shorter Avro file."""
    return [block.offset for block in fastavro.block_reader(io.BytesIO(local(uri).read_bytes()))]


def flip(uri: str, place: int, bits: int = 0xFF) -> None:
    content = bytearray(local(uri).read_bytes())
    content[place] ^= bits
    local(uri).write_bytes(content)
