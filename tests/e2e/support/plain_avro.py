"""Avro data files with no field ids."""

from tests.e2e.support.avro_files import AvroFile
from tests.e2e.support.plain_table import PlainTable
from tools.tables.avro import Record
from tools.tables.crafted import data_entry


def record(name: str, /, **fields: object) -> dict[str, object]:
    parts = [{"name": key, "type": kind} for key, kind in fields.items()]
    return {"type": "record", "name": name, "fields": parts}


def avro_file(table: PlainTable, name: str, schema: dict[str, object], rows: list) -> Record:
    path = table.folder / f"data/{name}.avro"
    AvroFile(schema, rows, {}, "null").write(path)
    return data_entry(path, len(rows))
