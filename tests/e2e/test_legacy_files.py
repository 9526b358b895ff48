"""Data files as old or unusual writers left them."""

import struct as packing
from decimal import ROUND_HALF_UP, Context, Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.e2e.support import footer as thrift
from tests.e2e.support import orc_footer
from tests.e2e.support.plain_avro import avro_file, record
from tests.e2e.support.plain_table import PlainTable, as_keys, path_of
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import field, list_of, map_of, name_mapping, stored, struct, table_of
from tools.tables.avro import Record

N = field(1, "n", "int")
PLAIN = {"use_dictionary": False, "compression": "none", "data_page_version": "1.0"}
# In parquet.thrift.
WRITER, DICTIONARY_OFFSET = 6, 11
STORED_PAGE_SIZE, DATA_HEADER, DEFINITION_ENCODING, REPETITION_ENCODING = 3, 5, 3, 4
BIT_PACKED = (thrift.I32, 4)


def from_top_bit(levels: list[int], width: int) -> bytes:
    bits = "".join(f"{level:0{width}b}" for level in levels)
    size = (len(bits) + 7) // 8
    return int(bits.ljust(8 * size, "0"), 2).to_bytes(size, "big")


def set_page(footer: thrift.Footer, leaf: int, body: bytes, encodings: thrift.Struct) -> None:
    header, _ = footer.page(0, leaf)
    header[DATA_HEADER][1].update(encodings)
    size = (thrift.I32, len(body))
    footer.replace_page(0, leaf, header | {thrift.PAGE_SIZE: size, STORED_PAGE_SIZE: size}, body)


def test_bit_packed_levels(calve: Calve, tmp_path: Path) -> None:
    times = 1001
    numbers = [None if i % 3 == 0 else i for i in range(4 * times)]
    deep = [{"all": [1, None, 2]}, None, {"all": None}, {"all": []}] * times
    table = PlainTable(tmp_path, [N, field(2, "s", struct(field(3, "all", list_of(4, "int"))))])
    file = table.data(numbers, deep, **PLAIN)
    both = {DEFINITION_ENCODING: BIT_PACKED, REPETITION_ENCODING: BIT_PACKED}
    with thrift.edit_footer(file) as footer:
        values = b"".join(packing.pack("<i", n) for n in numbers if n)
        set_page(footer, 0, from_top_bit([int(bool(n)) for n in numbers], 1) + values, both)
        repetition = from_top_bit([0, 1, 1, 0, 0, 0] * times, 1)
        definition = from_top_bit([4, 3, 4, 0, 1, 2] * times, 3)
        set_page(footer, 1, repetition + definition + packing.pack("<ii", 1, 2) * times, both)
    table.commit([file])
    expected = table_of(table.fields, numbers, deep).to_pylist()
    assert calve.scan(table, "--batch-size", 333).to_pylist() == expected
    assert calve.scan(table, "--filter", "n = 2000").to_pylist() == [expected[2000]]

    with thrift.edit_footer(file) as footer:
        set_page(footer, 0, bytes(9), both)
    assert "levels are damaged" in calve.fails("scan", table)


def test_chunk_sizes_without_the_dictionary_header(calve: Calve, tmp_path: Path) -> None:
    fields = [field(1, "all", list_of(3, "int")), field(2, "word", "string")]
    rows = table_of(fields, [[1, 2], [], [3]] * 4, list("abc") * 4)
    table = PlainTable(tmp_path, fields)
    file = table.parquet(rows, row_group_size=5)
    with thrift.edit_footer(file) as footer:
        footer.fields[WRITER] = (thrift.BINARY, b"parquet-mr")
        for metadata in (footer.metadata(group, leaf) for group in range(3) for leaf in range(2)):
            metadata[thrift.DATA_OFFSET] = metadata.pop(DICTIONARY_OFFSET)
            metadata[thrift.STORED_SIZE] = (thrift.I64, metadata[thrift.STORED_SIZE][1] - 13)
    table.commit([file])
    assert calve.scan(table, "--ordered").to_pylist() == rows.to_pylist()


def test_int96_that_wrapped_round_in_spark(calve: Calve, tmp_path: Path) -> None:
    day, julian_1970 = 86_400_000_000, 2_440_588
    micros = [9_089_380_393_200_000_000, 2**63 - 1]
    wrapped = [divmod(2**64 - (moment + julian_1970 * day), day) for moment in micros]
    values = b"".join(packing.pack("<qi", -rest * 1000, -days) for days, rest in wrapped)
    table = PlainTable(tmp_path, [field(1, "at", "timestamp", required=True)])
    file = table.data([0, 0], use_deprecated_int96_timestamps=True, **PLAIN)
    with thrift.edit_footer(file) as footer:
        set_page(footer, 0, values, {})
    table.commit([file])
    assert calve.scan(table)["at"].cast(pa.int64()).to_pylist() == micros

    with thrift.edit_footer(file) as footer:
        set_page(footer, 0, packing.pack("<qi", 0, -(2**31)) * 2, {})
    assert "does not fit" in calve.fails("scan", table)


def test_a_map_of_keys_alone(calve: Calve, tmp_path: Path) -> None:
    keys = [[1, 2], None, [], [3]]
    table = PlainTable(tmp_path, [field(1, "m", list_of(2, "int", required=True))])
    file = table.data(keys)
    with thrift.edit_footer(file) as footer:
        footer.schema[1][thrift.CONVERTED_TYPE] = (thrift.I32, 1)
        footer.schema[1][thrift.LOGICAL_TYPE] = (thrift.STRUCT, {2: (thrift.STRUCT, {})})
    table.commit([file])
    assert calve.scan(table)["m"].to_pylist() == keys
    table.evolve([field(1, "m", map_of(2, "int", "string"))])
    pairs = [[(1, None), (2, None)], None, [], [(3, None)]]
    assert calve.scan(table.commit([]))["m"].to_pylist() == pairs
    table.evolve([field(1, "m", map_of(2, "int", "string", required=True))])
    assert '"value"' in calve.fails("scan", table.commit([]))


@pytest.mark.parametrize("kind", ["float", "double"])
@pytest.mark.parametrize("dictionary", [False, True])
def test_half_floats(calve: Calve, tmp_path: Path, kind: str, dictionary: bool) -> None:
    values = [1.5, None, -0.0, 2.0**-24, 65504.0, float("-inf"), float("nan"), -2.0]
    table = PlainTable(tmp_path, [field(1, "x", kind)])
    rows = pa.table([pa.array(values).cast("float16")], pa.schema([stored(1, "x", pa.float16())]))
    file = table.parquet(rows, use_dictionary=dictionary, row_group_size=2)
    with thrift.edit_footer(file) as footer:
        footer.add_bloom_filter(0, 0, [packing.pack("<e", 1.5)])
    assert pq.read_schema(path_of(file)).types == [pa.float16()]
    table.commit([file])
    assert repr(calve.scan(table, "--ordered")["x"].to_pylist()) == repr(values)
    found, metrics = calve.scan_with_metrics(table, "--filter", "x = 1.5")
    assert (found["x"].to_pylist(), metrics["row_groups_pruned_by_statistics"]) == ([1.5], 2)


@pytest.mark.parametrize("dictionary", [0.0, 1.0])
def test_orc_char_loses_its_padding(calve: Calve, tmp_path: Path, dictionary: float) -> None:
    words = ["ab", "ab\t", "b c", None, "wxyz", " é", ""]
    padded = [word if word is None else word.ljust(4) for word in words]
    inner = struct(field(4, "c", "string"), field(5, "m", map_of(6, "string", "string")))
    fields = [field(1, "c", "string"), field(2, "s", inner), field(3, "kept", "string")]

    def rows(texts: list[str | None]) -> pa.Table:
        nested = [{"c": text, "m": [] if text is None else [(text, text)]} for text in texts]
        return table_of(fields, texts, nested, padded)

    table = PlainTable(tmp_path, fields)
    parts = [rows(padded)[first : first + 2] for first in range(0, len(words), 2)]
    files = [table.orc(part, dictionary_key_size_threshold=dictionary) for part in parts]
    for file in files:
        with orc_footer.edit_footer(file) as footer:
            for kind in footer[orc_footer.TYPES][:-1]:
                if kind[orc_footer.KIND] == [orc_footer.STRING]:
                    kind |= {orc_footer.KIND: [orc_footer.CHAR], orc_footer.MAXIMUM_LENGTH: [4]}
    table.commit(files)
    assert calve.scan(table, "--ordered").to_pylist() == rows(words).to_pylist()
    for word in filter(lambda word: word is not None, words):
        for column in ("c", "s.c"):
            found = calve.scan(table, "--filter", f"{column} = '{word}'")
            assert found["c"].to_pylist() == [word]
    assert calve.count(table, "--filter", "c = 'ab  '") == 0
    assert calve.count(table, "--filter", "c <= 'b c'") == 5


def without_precision(file: Record) -> Record:
    with orc_footer.edit_footer(file) as footer:
        for kind in footer[orc_footer.TYPES]:
            if kind[orc_footer.KIND] == [orc_footer.DECIMAL]:
                del kind[orc_footer.PRECISION], kind[orc_footer.SCALE]
    return file


@pytest.mark.parametrize(
    ("stored_scale", "scale", "texts"),
    [
        (2, 6, ["1.25", "-7.5", "0", "-0.01"]),
        (7, 6, ["12345678.6547456", "-0.0000005", "0.0000004", "9.9999995"]),
        (1, 0, ["0.5", "-2.5", "9" * 37 + ".4", "-" + "9" * 37 + ".9"]),
        (18, 18, ["9" * 20 + "." + "9" * 18, "-" + "9" * 20 + "." + "9" * 18, "1e-18", "5"]),
        (38, 38, ["0." + "9" * 38, "-0." + "9" * 38, "1e-38", "0"]),
        (38, 0, ["0." + "9" * 38, "-0." + "9" * 38, "1e-38", "0"]),
    ],
)
def test_orc_decimals_with_no_precision(
    calve: Calve, tmp_path: Path, stored_scale: int, scale: int, texts: list[str]
) -> None:
    def columns(kind: str, other: str, values: list[Decimal | None]) -> tuple[list, list]:
        fields = [N, field(2, "d", kind), field(3, "m", map_of(4, other, kind))]
        return fields, [range(len(values)), values, [[(Decimal("1.5"), one)] for one in values]]

    values = [*map(Decimal, texts), None] * 10
    fields, content = columns(f"decimal(38,{stored_scale})", "decimal(2,1)", values)
    table = PlainTable(tmp_path, fields)
    file = without_precision(table.orc(table_of(fields, *content), row_index_stride=8))
    unit, exact = Decimal(1).scaleb(-scale), Context(prec=99)
    rounded = [one and one.quantize(unit, ROUND_HALF_UP, exact) for one in values]
    fields, content = columns(f"decimal(38,{scale})", "decimal(12,10)", rounded)
    table.evolve(fields)
    table.commit([file])
    expected = table_of(fields, *content).to_pylist()
    assert calve.scan(table, "--batch-size", 7).to_pylist() == expected
    assert calve.scan(table, "--filter", "n >= 41").to_pylist() == expected[41:]
    assert calve.count(table, "--filter", f"d = {rounded[0]:f}") == rounded.count(rounded[0])


@pytest.mark.parametrize("value", [10**20, -(10**37), 2**120])
def test_an_orc_decimal_too_large_for_the_table(calve: Calve, tmp_path: Path, value: int) -> None:
    table = PlainTable(tmp_path, [field(1, "d", "decimal(38,18)")])
    file = table.orc(table_of([field(1, "d", "decimal(38,0)")], [Decimal(value)]))
    table.commit([without_precision(file)])
    assert "does not fit decimal(38, 18)" in calve.fails("scan", table)


@pytest.mark.parametrize("total", [0, 7, 10_000])
def test_orc_stripes_decide_over_the_total(calve: Calve, tmp_path: Path, total: int) -> None:
    table = PlainTable(tmp_path, [N])
    file = table.orc(table_of([N], range(100)), row_index_stride=8)
    with orc_footer.edit_footer(file) as footer:
        footer[orc_footer.ROW_COUNT] = [total]
    table.commit([file])
    assert calve.scan(table)["n"].to_pylist() == list(range(100))
    assert calve.scan(table, "--filter", "n = 90")["n"].to_pylist() == [90]


def test_avro_without_ids_is_matched_by_name(calve: Calve, tmp_path: Path) -> None:
    def point(first_id: int) -> dict[str, object]:
        return struct(field(first_id, "x", "long"), field(first_id + 1, "y", "long"))

    fields = [
        N,
        field(2, "s", point(10)),
        field(3, "all", list_of(20, point(21))),
        field(4, "m", map_of(30, "string", point(32))),
        field(5, "later", "int", default=9),
    ]
    schema = record(
        "row",
        extra="int",
        s=["null", record("point", y="int", x="int")],
        m={"type": "map", "values": "point"},
        all={"type": "array", "items": "point"},
        n="int",
    )
    one = {"x": 1, "y": 2}
    rows = [{"extra": 7, "n": n, "s": one, "m": {"k": one}, "all": [one]} for n in range(3)]
    table = PlainTable(tmp_path, fields, version=2)
    data = avro_file(table, "rows", schema, rows)
    table.commit([data])
    keys = avro_file(table, "keys", record("key", n="int"), [{"n": 1}])
    places = [{"file_path": data["file_path"], "pos": 0}]
    positions = avro_file(table, "places", record("place", file_path="string", pos="long"), places)
    table.commit([as_keys(keys, 1), positions | {"content": 1}])
    expected = {"n": 2, "s": one, "all": [one], "m": [("k", one)], "later": 9}
    assert calve.scan(table).to_pylist() == [expected]
    assert calve.count(table, "--filter", "s.y = 2") == 1

    table.map_names([*name_mapping([N]), {"field-id": 5, "names": ["extra"]}])
    mapped = calve.scan(table.commit([]), "--columns", "n,s,later")
    assert mapped.to_pylist() == [{"n": 2, "s": None, "later": 7}]
