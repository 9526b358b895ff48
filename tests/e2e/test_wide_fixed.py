"""A `fixed` takes its full width in Arrow even where it is null."""

import json
import os
from pathlib import Path

import pyarrow as pa
import pytest

from tests.e2e.support import footer as thrift
from tests.e2e.support.caps import capped
from tests.e2e.support.plain_avro import avro_file, record
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import field, list_of, struct, table_of
from tools.tables.avro import Record

N = field(1, "n", "int")
MIB = 1 << 20
WIDTHS = [MIB, 64 * MIB, 2_000_000_000]
FORMATS = ["parquet", "orc", "avro"]


def write(table: PlainTable, file_format: str, width: int, values: list[bytes | None]) -> Record:
    """pyarrow would give each null its width too, so the file gets the true type afterwards."""
    if file_format == "avro":
        schema = record("row", n="int", f=["null", {"type": "fixed", "name": "f", "size": width}])
        return avro_file(table, "rows", schema, [{"n": n, "f": f} for n, f in enumerate(values)])
    if file_format == "orc":
        return table.orc(table_of([N, field(2, "f", "binary")], range(len(values)), values))
    kind = f"fixed[{width if any(values) else 1}]"
    file = table.parquet(table_of([N, field(2, "f", kind)], range(len(values)), values))
    with thrift.edit_footer(file) as footer:
        footer.schema[2][thrift.TYPE_LENGTH] = (thrift.I32, width)
    return file


def output_and_peak(calve: Calve, *arguments: object) -> tuple[str, int]:
    """The peak is the process's own: the kernel's total would count that of pytest, its parent."""
    with calve.start(*arguments) as process:
        assert process.stdout
        text, peak = b"", 0
        while part := os.read(process.stdout.fileno(), 4096):
            text += part
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                peak = int(line.split()[1]) << 10 if line.startswith("VmHWM") else peak
    assert process.returncode == 0
    return text.decode(), peak


@pytest.mark.parametrize("file_format", [*FORMATS, "absent"])
@pytest.mark.parametrize("width", WIDTHS)
def test_nulls_take_no_memory(calve: Calve, tmp_path: Path, file_format: str, width: int) -> None:
    # More text than a pipe holds, so that the program still runs when it is measured.
    rows = 6000
    table = PlainTable(tmp_path, [N, field(2, "f", f"fixed[{width}]")])
    if file_format == "absent":
        table.commit([table.parquet(table_of([N], range(rows)))])
    else:
        table.commit([write(table, file_format, width, [None] * rows)])
    text, peak = output_and_peak(calve, "scan", table, "--ordered", "--format=jsonl")
    assert list(map(json.loads, text.splitlines())) == [{"n": n, "f": None} for n in range(rows)]
    assert 0 < peak < 200 * MIB
    assert calve.count(table) == calve.count(table, "--filter", "f is null") == rows
    small = capped(calve, 512)
    assert small.scan(table, "--columns", "n", "--filter", "n = 2").to_pylist() == [{"n": 2}]
    assert (
        small.text("sql", f"select count(n) as c from '{table}'", "--format=csv") == f"c\n{rows}\n"
    )
    assert f"fixed[{width}]" in small.text("inspect", table, "schema")
    assert str(rows) in small.text("inspect", table, "files")


@pytest.mark.parametrize("file_format", FORMATS)
@pytest.mark.parametrize("width", [5000, MIB, 3 * MIB])
def test_values_are_read(calve: Calve, tmp_path: Path, file_format: str, width: int) -> None:
    values = [None, b"a" * width, None, os.urandom(width), bytes(width), None]
    table = PlainTable(tmp_path, [N, field(2, "f", f"fixed[{width}]")])
    table.commit([write(table, file_format, width, values)])
    found = calve.scan(table, "--ordered")["f"]
    assert found.type == pa.binary(width)
    assert found.to_pylist() == values
    assert calve.scan(table, "--filter", "n in (2, 3)")["f"].to_pylist() == values[2:4]


def test_a_row_of_too_many_nulls_is_refused(calve: Calve, tmp_path: Path) -> None:
    def fields(kind: str) -> list:
        return [N, field(2, "s", struct(field(3, "all", list_of(4, kind))))]

    table = PlainTable(tmp_path, fields(f"fixed[{MIB}]"))
    rows = table_of(fields("binary"), [0], [{"all": [None] * 100_000}])
    table.commit([table.parquet(rows), table.orc(rows)])
    assert "2 GiB" in capped(calve, 512).fails("scan", table)
    assert calve.scan(table, "--columns", "n")["n"].to_pylist() == [0, 0]
