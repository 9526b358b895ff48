"""Failures that a library finds are told in calve's words."""

import pyarrow.parquet as pq
import pytest

from tests.e2e.support.messages import assert_own_words
from tests.e2e.support.mixed_table import ID, NOTE
from tests.e2e.support.plain_table import PlainTable, path_of
from tests.e2e.support.schemas import table_of


def overwrite(file, start, length):
    content = bytearray(path_of(file).read_bytes())
    content[start : start + length] = b"\xff" * length
    path_of(file).write_bytes(content)


def failure_of(calve, table, file):
    """What is said after the file's name."""
    table.commit([file])
    message = calve.fails("scan", table, "--format=null")
    assert_own_words(message)
    return message.partition(path_of(file).name)[2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "it is empty"),
        (b'{"a": 1', "cut short"),
        (b'{"a": "b}', "no closing quote"),
        (b'{"a": "\xff"}', "not UTF-8"),
        (b'{"a": "\\q"}', "wrong escape"),
        (b'{"a": "\t"}', "control character"),
        (b'{"a": 1e}', "number is malformed"),
    ],
)
def test_json(calve, content, cause):
    (calve.folder / "v1.metadata.json").write_bytes(content)
    message = calve.fails("scan", "./v1.metadata.json")
    assert "v1.metadata.json" in message
    assert cause in message


@pytest.mark.parametrize("codec", ["zstd", "snappy", "gzip", "brotli", "lz4"])
def test_a_compressed_parquet_page(calve, tmp_path, codec):
    table = PlainTable(tmp_path, [ID])
    file = table.data(range(9000), compression=codec, use_dictionary=False, write_statistics=False)
    overwrite(
        file, 40, pq.read_metadata(path_of(file)).row_group(0).column(0).total_compressed_size - 40
    )
    assert "page" in failure_of(calve, table, file)


def test_a_delta_encoded_parquet_page(calve, tmp_path):
    table = PlainTable(tmp_path, [ID])
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    file = table.data([n**3 for n in range(900)], column_encoding="DELTA_BINARY_PACKED", **plain)
    overwrite(file, 40, 900)
    assert "damaged" in failure_of(calve, table, file)


@pytest.mark.parametrize(("start", "part"), [(3, "stripe"), (-101, "footer")])
def test_orc(calve, tmp_path, start, part):
    table = PlainTable(tmp_path, [ID, NOTE])
    file = table.orc(table_of(table.fields, range(9000), [f"note {n}" for n in range(9000)]))
    overwrite(file, start, 600 if start > 0 else 100)
    assert part in failure_of(calve, table, file)


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["scan", "t", "--limit"], 2, "--limit needs a value"),
        (["scan", "t", "--ordered=no"], 2, "--ordered takes no value"),
        (["sql", "--file=gone.sql"], 1, "cannot read gone.sql: No such file or directory"),
        (["sql", "--file=."], 1, "cannot read .: Is a directory"),
        (["sql", "select $a", "--param=a=\udcff"], 2, "the value of a is not UTF-8"),
        (["run", "[a,b]"], 1, "[a,b]"),
        (
            ["sql", "select interval 1 month as wait", "--output=a.parquet"],
            1,
            "Parquet cannot hold the column wait",
        ),
    ],
)
def test_the_command_line(calve, arguments, status, said):
    message = calve.fails(*arguments, status=status)
    assert said in message
    assert_own_words(message)
