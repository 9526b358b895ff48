"""Parquet decoding, against pyarrow's."""

import os
import random
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.e2e.support import footer as thrift
from tests.e2e.support.footer import edit_footer
from tests.e2e.support.plain_table import PlainTable, path_of
from tests.e2e.support.program import Calve
from tests.e2e.support.samples import FIELDS, FILTERS, ROWS, assert_same_files, sample_rows
from tests.e2e.support.schemas import field, list_of, name_mapping, struct, table_of

SMALL_PAGES = {"max_rows_per_page": 97, "write_page_index": True}
V2 = {"data_page_version": "2.0"}
PLAIN = {"use_dictionary": False}
FALL_BACK = {"dictionary_pagesize_limit": 300, "write_batch_size": 50}
DELTA = dict.fromkeys(("INT32", "INT64"), "DELTA_BINARY_PACKED") | {"BOOLEAN": "RLE"}
SPLIT = dict.fromkeys(
    ("INT32", "INT64", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"), "BYTE_STREAM_SPLIT"
)
PREFIXED = dict.fromkeys(("BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"), "DELTA_BYTE_ARRAY")

# `encodings` goes by physical type.
LAYOUTS: dict[str, dict[str, Any]] = {
    "dictionary": {"compression": "none"},
    "dictionary v2": V2 | {"compression": "snappy", "row_group_size": 1777},
    "dictionary indexed": SMALL_PAGES | {"compression": "zstd", "store_decimal_as_integer": True},
    "fall-back": FALL_BACK | {"compression": "gzip", "data_page_size": 200},
    "fall-back indexed v2": FALL_BACK | SMALL_PAGES | V2 | {"compression": "lz4"},
    "plain": PLAIN | {"compression": "brotli", "compression_level": 1, "write_statistics": False},
    "plain indexed": PLAIN | SMALL_PAGES | {"row_group_size": 2500, "write_page_checksum": True},
    "uneven pages": PLAIN
    | {"data_page_size": 700, "write_batch_size": 13, "write_page_index": True},
    "plain v2": PLAIN | V2 | {"compression": "none", "store_decimal_as_integer": True},
    "delta": {"encodings": DELTA | {"BYTE_ARRAY": "DELTA_LENGTH_BYTE_ARRAY"}},
    "prefixed v2": V2 | SMALL_PAGES | {"encodings": DELTA | PREFIXED, "write_page_checksum": True},
    "prefixed": {"encodings": PREFIXED, "compression": "zstd"},
    "split": {"encodings": SPLIT, "max_rows_per_page": 1500},
}


def kept_by_deletes(place: int) -> list[bool]:
    """Files in turn lose a few rows, half of them, nearly all, and long stretches."""
    rng = random.Random(place)
    if place % 4 == 3:
        return [row // 700 % 2 == 1 for row in range(ROWS)]
    return [rng.random() < (0.99, 0.5, 0.01)[place % 4] for _ in range(ROWS)]


@pytest.fixture(scope="module")
def layouts(tmp_path_factory: pytest.TempPathFactory) -> tuple[PlainTable, dict[str, pa.Table]]:
    """A file for each layout, and what pyarrow reads from each. Snapshot 2 adds deletes."""
    table = PlainTable(tmp_path_factory.mktemp("layouts"), FIELDS)
    files: dict[str, Any] = {}
    for name, layout in LAYOUTS.items():
        options = dict(layout)
        if encodings := options.pop("encodings", None):
            leaves = pq.read_metadata(path_of(files["plain"])).schema
            chosen = {leaf.path: encodings.get(leaf.physical_type, "PLAIN") for leaf in leaves}
            options |= PLAIN | {"column_encoding": chosen}
        files[name] = table.parquet(sample_rows(), **options)
    table.commit(list(files.values()))
    table.commit(
        [
            table.positions(
                file, (row for row, kept in enumerate(kept_by_deletes(i)) if not kept), i % 3 == 0
            )
            for i, file in enumerate(files.values())
        ]
    )
    schema = sample_rows().schema
    return table, {name: pq.read_table(path_of(file)).cast(schema) for name, file in files.items()}


def test_the_layouts_hold_every_encoding(layouts: tuple[PlainTable, dict[str, pa.Table]]) -> None:
    groups = [
        pq.read_metadata(path).row_group(0) for path in layouts[0].folder.glob("data/*.parquet")
    ]
    chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
    assert {encoding for chunk in chunks for encoding in chunk.encodings} == {
        *("PLAIN", "RLE", "RLE_DICTIONARY", "BYTE_STREAM_SPLIT"),
        *("DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"),
    }
    assert all(rows.equals(sample_rows()) for rows in layouts[1].values())


@pytest.mark.parametrize("batch_size", [331, 32768])
@pytest.mark.parametrize("text", [None, *FILTERS])
@pytest.mark.parametrize("deletes", [False, True])
def test_rows_are_pyarrows(
    calve: Calve,
    layouts: tuple[PlainTable, dict[str, pa.Table]],
    deletes: bool,
    text: str | None,
    batch_size: int,
) -> None:
    table, expected = layouts
    options = ["--ordered", "--batch-size", batch_size, "--snapshot", 2 if deletes else 1]
    if deletes:
        expected = {
            name: rows.filter(kept_by_deletes(i)) for i, (name, rows) in enumerate(expected.items())
        }
    if text:
        options += ["--filter", text]
        wanted = sample_rows().select(["n", "dice", "deep"]).filter(FILTERS[text])["n"]
        expected = {
            name: rows.filter(pc.is_in(rows["n"], wanted)) for name, rows in expected.items()
        }
    assert_same_files(calve.scan(table, *options), expected)


@pytest.mark.parametrize("batch_size", [1, 7])
def test_tiny_batches(
    calve: Calve, layouts: tuple[PlainTable, dict[str, pa.Table]], batch_size: int
) -> None:
    table, expected = layouts
    columns = ["c0_bool", "c7_stri", "c15_deci", "grid", "mixed"]
    actual = calve.scan(
        *(table, "--snapshot", 1, "--ordered", "--batch-size", batch_size),
        *("--columns", ",".join(columns), "--filter", "n between 950 and 1049"),
    )
    assert max(batch.num_rows for batch in actual.to_batches()) == batch_size
    assert_same_files(
        actual, {name: rows.select(columns).slice(950, 100) for name, rows in expected.items()}
    )


@pytest.mark.parametrize("as_integer", [False, True])
def test_large_dictionaries_of_narrow_values(
    calve: Calve, tmp_path: Path, as_integer: bool
) -> None:
    rng = random.Random(1)
    numbers = [rng.choice([None, *rng.sample(range(-20_000, 20_000), 9)]) for _ in range(30_000)]
    types = {"long": pa.int32(), "double": pa.float32()}
    types |= {f"decimal({digits},0)": pa.decimal128(digits) for digits in (9, 18, 25)}
    fields = [field(i + 1, f"c{i}", name) for i, name in enumerate(types)]
    expected = table_of(fields, *[numbers] * len(types))
    stored = [
        one.with_type(kind) for one, kind in zip(expected.schema, types.values(), strict=True)
    ]
    table = PlainTable(tmp_path, fields)
    rows = expected.cast(pa.schema(stored))
    table.commit([table.parquet(rows, store_decimal_as_integer=as_integer)])
    assert calve.scan(table).to_pydict() == expected.to_pydict()
    for bound in (0, -19_900):
        kept = expected.filter(pc.field("c0") < bound)
        assert calve.scan(table, "--filter", f"c0 < {bound}").to_pydict() == kept.to_pydict()


@pytest.mark.parametrize("vector", [False, True])
def test_a_row_group_whose_deletes_stop_at_a_bitmap_container(
    calve: Calve, tmp_path: Path, vector: bool
) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "int")])
    file = table.data(range(140_000), row_group_size=10_000)
    # The container after the one that ends at 65,536 is missing, and the next one starts full.
    deleted = {*range(60_000, 1 << 16), *range(2 << 16, 139_000)}
    table.commit([file])
    table.commit([table.positions(file, deleted, vector)])
    kept = calve.scan(table, "--ordered")["n"].to_pylist()
    assert len(kept) == 140_000 - len(deleted)
    assert deleted.isdisjoint(kept)


@pytest.mark.parametrize("codec", ["zstd", "brotli", "gzip", "snappy", "lz4"])
def test_a_large_page_as_dense_as_its_codec_can(calve: Calve, tmp_path: Path, codec: str) -> None:
    table = PlainTable(tmp_path, [field(1, "blank", "binary")])
    values = [bytes(5 << 20)]
    table.commit([table.data(values, compression=codec, **PLAIN)])
    assert calve.scan(table)["blank"].to_pylist() == values


@pytest.mark.parametrize("indexed", [False, True])
def test_lists_longer_than_a_page(calve: Calve, tmp_path: Path, indexed: bool) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "int"), field(2, "items", list_of(3, "long"))])
    items = [
        None,
        list(range(10_000)),
        [],
        [None] * 5000,
        [1],
        list(range(4096)),
        list(range(9000)),
    ]
    pages = {"data_page_size": 500, "write_batch_size": 100, "write_page_index": indexed}
    table.commit([table.data(range(len(items)), items, **pages | PLAIN)])
    assert calve.scan(table, "--batch-size", 2)["items"].to_pylist() == items
    picked = calve.scan(table, "--batch-size", 1, "--filter", "n in (2, 5)")
    assert picked["items"].to_pylist() == [items[2], items[5]]


def test_legacy_lists(calve: Calve, tmp_path: Path) -> None:
    pair = struct(field(23, "a", "int"), field(24, "b", "string"))
    columns: dict[str, tuple[Any, list[Any]]] = {
        "bag": (list_of(20, "int"), [[1, None], None, []]),
        "two_level": (list_of(21, "int", True), [[1, 2], None, []]),
        "pairs": (list_of(22, pair, True), [[{"a": 1, "b": None}], [], None]),
        "avro": (list_of(25, struct(field(26, "a", "int")), True), [[{"a": None}], None, []]),
        "thrift": (list_of(27, struct(field(28, "a", "int")), True), [[{"a": 1}], None, []]),
        "nested": (list_of(29, list_of(30, "int", True), True), [[[1], [], [2, 3]], None, []]),
        "bare": (list_of(31, "int", True), [[1, 2], [], [3]]),
    }
    fields = [
        field(i + 1, name, kind, name == "bare")
        for i, (name, (kind, _)) in enumerate(columns.items())
    ]
    rows = table_of(fields, *(values for _, values in columns.values()), ids=False)
    table = PlainTable(tmp_path, fields)
    table.map_names(name_mapping(fields))
    file = table.parquet(rows)
    # Repeating a required element in place of its wrapper leaves every level as it is.
    with edit_footer(file) as footer:

        def repeat_element(wrapper: int, name: bytes) -> None:
            del footer.schema[wrapper]
            footer.schema[wrapper] |= {
                thrift.REPETITION: thrift.REPEATED,
                thrift.NAME: (thrift.BINARY, name),
            }

        footer.schema[footer.index_of("bag") + 2][thrift.NAME] = (thrift.BINARY, b"array_element")
        footer.schema[footer.index_of("bag") + 1][thrift.NAME] = (thrift.BINARY, b"bag")
        repeat_element(footer.index_of("two_level") + 1, b"element")
        repeat_element(footer.index_of("pairs") + 1, b"element")
        repeat_element(footer.index_of("avro") + 1, b"array")
        repeat_element(footer.index_of("thrift") + 1, b"thrift_tuple")
        repeat_element(footer.index_of("nested") + 1, b"array")
        repeat_element(footer.index_of("nested") + 2, b"array")
        bare = footer.index_of("bare")
        del footer.schema[bare]
        repeat_element(bare, b"bare")
    table.commit([file])
    assert calve.scan(table).to_pylist() == rows.to_pylist()


def test_a_page_that_fails_its_checksum(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [field(1, "good", "int"), field(2, "text", "string")])
    file = table.data([1, 2], ["intact", "needle"], compression="none", write_page_checksum=True)
    path = path_of(file)
    path.write_bytes(path.read_bytes().replace(b"needle", b"noodle", 1))
    table.commit([file])
    message = calve.fails("scan", table)
    assert all(part in message for part in (path.name, '"text"', "checksum"))
    assert calve.scan(table, "--columns", "good")["good"].to_pylist() == [1, 2]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: content[:-20], "truncated"),
        (lambda content: b"", "too short"),
        (lambda content: content[:-4] + b"PARE", "encrypted"),
        (lambda content: content[:-8] + b"\xff\xff\xff\x7fPAR1", "damaged"),
        (lambda content: content[:-60] + b"\xff" * 52 + content[-8:], "footer"),
        (lambda content: content[:4] + b"\xff" * 8 + content[12:], "page header"),
    ],
)
def test_a_damaged_file_is_named(calve: Calve, tmp_path: Path, damage: Any, cause: str) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "int")])
    file = table.data(range(100))
    path_of(file).write_bytes(damage(path_of(file).read_bytes()))
    table.commit([file])
    message = calve.fails("scan", table)
    assert path_of(file).name in message
    assert cause in message


def test_a_row_group_with_fewer_rows_than_declared(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "int"), field(2, "items", list_of(3, "int"))])
    file = table.data([1, 2], [[1], [2]]) | {"record_count": 3}
    with edit_footer(file) as footer:
        footer.fields[thrift.ROW_COUNT] = footer.row_groups[0][thrift.ROW_COUNT] = (thrift.I64, 3)
    table.commit([file])
    for column in ("n", "items"):
        assert "fewer rows" in calve.fails("scan", table, "--columns", column)


def test_wrong_recorded_sizes(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "long")])
    sizes = [0, 1, 4321, 10**6, 10**12]
    files = [
        table.data(range(rows), row_group_size=9000) | {"file_size_in_bytes": size}
        for rows in (10, 30_000)
        for size in sizes
    ]
    deletes = [table.positions(files[i], [0], vector=i == 0) for i in (0, 1)]
    table.commit(files + [file | {"file_size_in_bytes": 9} for file in deletes])
    expected = [*range(1, 10)] * 2 + [*range(10)] * 3 + [*range(30_000)] * 5
    assert calve.scan(table, "--ordered")["n"].to_pylist() == expected


def test_a_footer_longer_than_the_first_read(calve: Calve, tmp_path: Path) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "long")])
    file = table.data(range(3000), row_group_size=2)
    assert pq.read_metadata(path_of(file)).serialized_size > 128 << 10
    table.commit([file, table.data([])])
    assert calve.scan(table, "--ordered")["n"].to_pylist() == list(range(3000))


@pytest.mark.parametrize("offsets", [None, [], [4, 999, 20_000]])
def test_splits_give_each_row_group_once(
    calve: Calve, tmp_path: Path, offsets: list[int] | None
) -> None:
    table = PlainTable(tmp_path, [field(1, "n", "long")])
    file = table.data(range(5000), row_group_size=700) | {"split_offsets": offsets}
    with edit_footer(file) as footer:
        for i, group in enumerate(footer.row_groups):
            group[thrift.GROUP_OFFSET] = footer.chunk(i, 0)[thrift.CHUNK_OFFSET] = (thrift.I64, 4)
    table.commit([file, table.positions(file, range(0, 5000, 9), vector=True)])
    tasks = calve.run("plan", table, "--columns", "n,_pos", "--split-size", 1500).stdout
    assert tasks.count(b"\n") > 1
    live = [n for n in range(5000) if n % 9]
    assert calve.arrow("run", "--ordered", stdin=tasks).to_pydict() == {"n": live, "_pos": live}


@pytest.mark.parametrize("compression", ["none", "zstd"])
@pytest.mark.parametrize("is_cached", [False, True])
def test_local_pages_read_alike_fetched_and_in_place(calve, tmp_path, compression, is_cached):
    # Bounds this long make a page's header longer than what is first read of it.
    rng = random.Random(1)
    table = PlainTable(tmp_path, [field(1, "n", "long"), field(2, "text", "string")])
    rows = table_of(table.fields, range(400), [rng.randbytes(2000).hex() for _ in range(400)])
    file = table.parquet(rows, compression=compression, max_rows_per_page=7, **PLAIN)
    table.commit([file])
    if not is_cached:
        with path_of(file).open("rb") as stored:
            os.fsync(stored.fileno())
            os.posix_fadvise(stored.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    assert calve.scan(table, "--ordered").to_pydict() == rows.to_pydict()
    assert calve.scan(table, "--filter=n = 123").to_pydict() == rows[123:124].to_pydict()


@pytest.mark.parametrize("width", [1, 2, 3, 4, 8, 16, 32])
def test_a_dictionary_of_equally_long_strings(calve, tmp_path, width):
    rng = random.Random(width)
    codes = [None, *(rng.randbytes(width).hex()[:width] for _ in range(9))]
    table = PlainTable(tmp_path, [field(1, "code", "string")])
    values = rng.choices(codes, k=5003)
    table.commit([table.data(values)])
    assert calve.scan(table, "--batch-size=999", "--ordered")["code"].to_pylist() == values
