"""Just under each limit a table is read. Past it comes a refusal that names it, at little cost."""

import gzip
import json
import random
import zlib
from functools import reduce
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import fastavro
import pyarrow as pa
import pytest

from tests.e2e.support import footer as thrift
from tests.e2e.support.caps import capped
from tests.e2e.support.plain_table import PlainTable, path_of
from tests.e2e.support.schemas import field, list_of, map_of, stored, struct, table_of
from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import run_stub
from tools.tables import large

MIB = 1 << 20
FAR_TOO_DEEP = 100_000
IDS = [field(1, "id", "long")]
OPENERS = ["scan", "count", "plan", "explain", "inspect"]


@pytest.fixture
def calve(calve):
    return capped(calve, 1024, cpu_seconds=20)


@pytest.fixture
def ids(tmp_path):
    return large.many_ids(tmp_path / "ids", 4, 1)


def nested_type(kind, depth):
    makers = {
        "struct": lambda inner, n: struct(field(2 * n, "a", inner)),
        "list": lambda inner, n: list_of(2 * n, inner),
        "map": lambda inner, n: map_of(2 * n, "string", inner),
    }
    return reduce(makers[kind], range(1, depth + 1), "long")


def nested_value(kind, depth):
    return reduce(lambda inner, _: [inner] if kind == "list" else {"a": inner}, range(depth), 7)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("file_format", ["parquet", "orc"])
@pytest.mark.parametrize("kind", ["struct", "list", "map"])
def test_the_deepest_schema_is_read_by_every_way(calve, tmp_path, kind, file_format):
    fields = [field(1, "deep", nested_type(kind, 100))]
    table = PlainTable(tmp_path, fields)
    value = nested_value(kind, 100)
    table.commit([getattr(table, file_format)(table_of(fields, [value]))])
    wanted = [{"deep": value}]

    assert json_lines(calve.text("scan", table, "--format=jsonl")) == wanted
    tasks = calve.run("plan", table).stdout
    assert json_lines(calve.text("run", "--format=jsonl", stdin=tasks)) == wanted
    calve.run("plan", table, "--shards=1", "--output=shards")
    assert json_lines(calve.text("run", "shards/shard-00000.json", "--format=jsonl")) == wanted
    assert "deep" in calve.text("inspect", table, "schema")
    assert calve.run("scan", table, "--format=parquet").stdout.endswith(b"PAR1")
    assert "nested more than 63 deep" in calve.fails("scan", table, "--format=arrow", status=2)


@pytest.mark.parametrize("command", OPENERS)
@pytest.mark.parametrize("kind", ["struct", "list", "map"])
def test_a_deeper_schema_is_refused(calve, tmp_path, kind, command):
    table = PlainTable(tmp_path, [field(1, "deep", nested_type(kind, 101))])
    assert "the schema is nested more than 100 deep" in calve.fails(command, table.commit([]))


@pytest.mark.parametrize("command", [*OPENERS, "run"])
def test_deep_json_is_refused(calve, tmp_path, command):
    path = tmp_path / "v1.metadata.json"
    path.write_text('{"a":' * FAR_TOO_DEEP + "1" + "}" * FAR_TOO_DEEP)
    assert "the JSON is nested more than 512 deep" in calve.fails(command, path)


def nested_filter(depth):
    """True for the id 2 alone, and with no level that folds away."""
    levels = (f"id != {-n} AND (" if n % 2 else f"id = {100 + n} OR (" for n in range(depth))
    return "".join(levels) + "id = 2" + ")" * depth


def test_the_deepest_filter_travels_in_a_task(calve, ids):
    tasks = calve.run("plan", ids, "--no-prune", "--filter", nested_filter(128)).stdout
    assert calve.text("run", stdin=tasks) == "id\n2\n"


@pytest.mark.parametrize(
    "text",
    [nested_filter(129), "(" * FAR_TOO_DEEP, "NOT " * FAR_TOO_DEEP, "id = " + "- " * FAR_TOO_DEEP],
    ids=["one more", "brackets", "negations", "signs"],
)
def test_a_deeper_filter_is_refused(calve, ids, text):
    message = calve.fails("scan", ids, "--filter=@-", stdin=text.encode())
    assert "the filter is nested more than 128 deep" in message
    assert len(message) < 1000


@pytest.mark.parametrize(("depth", "message"), [(500, None), (FAR_TOO_DEEP, "more than 512 deep")])
def test_a_deep_residual(calve, ids, depth, message):
    task = json.loads(calve.text("plan", ids)) | {"residual-filter": "RESIDUAL"}
    test = '{"type":"lt","term":"id","value":1}'
    residual = '{"type":"not","child":' * depth + test + "}" * depth
    line = json.dumps(task).replace('"RESIDUAL"', residual).encode()
    if message:
        assert message in calve.fails("run", stdin=line)
    else:
        assert calve.text("run", stdin=line) == "id\n0\n"


def avro_bytes(content):
    return avro_long(len(content)) + content


def avro_long(number):
    return thrift.varint(number << 1)


def avro_file(schema, codec, block, note=b""):
    sync = bytes(16)
    pairs = (b"avro.schema", schema.encode(), b"avro.codec", codec.encode(), b"note", note)
    header = b"Obj\x01" + avro_long(3) + b"".join(map(avro_bytes, pairs)) + avro_long(0) + sync
    return header + avro_long(1) + avro_bytes(block) + sync


def avro_file_of(metadata, role):
    listing = Path(json.loads(metadata.read_text())["snapshots"][0]["manifest-list"][7:])
    with listing.open("rb") as file:
        manifest = Path(next(fastavro.reader(file))["manifest_path"][7:])
    return listing if role == "list" else manifest


def schema_of(path):
    with path.open("rb") as file:
        return fastavro.reader(file).metadata["avro.schema"]


@pytest.mark.parametrize(("depth", "limit"), [(257, 256), (FAR_TOO_DEEP, 512)])
def test_a_deep_avro_schema_is_refused(calve, ids, depth, limit):
    path = avro_file_of(ids, "list")
    schema = '{"type":"array","items":' * depth + '"long"' + "}" * depth
    path.write_bytes(avro_file(schema, "null", b"\0"))
    message = calve.fails("scan", ids)
    assert f"nested more than {limit} deep" in message
    assert path.name in message


def test_an_avro_schema_that_doubles_at_each_level_is_refused(calve, ids):
    schema = "long"
    for n in range(60):
        again = f"r{n - 1}" if n else "long"
        pair = [{"name": "a", "type": schema}, {"name": "b", "type": again}]
        schema = {"type": "record", "name": f"r{n}", "fields": pair}
    path = avro_file_of(ids, "list")
    path.write_bytes(avro_file(json.dumps(schema), "null", b"\0"))
    message = calve.fails("scan", ids)
    assert "named types are reused too often" in message
    assert path.name in message


@pytest.mark.parametrize("mebibytes", [63, 64])
def test_a_long_avro_header(calve, tmp_path, mebibytes):
    table = PlainTable(tmp_path, IDS)
    file = table.data([1]) | {"file_format": "AVRO"}
    column = {"name": "id", "type": "long", "field-id": 1}
    schema = json.dumps({"type": "record", "name": "r", "fields": [column]})
    path_of(file).write_bytes(avro_file(schema, "null", avro_long(7), bytes(mebibytes * MIB)))
    table.commit([file | {"file_size_in_bytes": path_of(file).stat().st_size}])
    if mebibytes < 64:
        assert calve.text("scan", table) == "id\n7\n"
    else:
        assert f"longer than the limit of {64 * MIB} bytes" in calve.fails("scan", table)


def deflated_zeros(mebibytes):
    """A full flush makes each piece stand alone, so one can be repeated."""
    deflater = zlib.compressobj(wbits=-15)
    piece = deflater.compress(bytes(MIB)) + deflater.flush(zlib.Z_FULL_FLUSH)
    return piece * mebibytes + deflater.flush()


@pytest.mark.parametrize("role", ["list", "manifest"])
@pytest.mark.parametrize("codec", ["deflate", "zstandard"])
def test_an_avro_block_that_inflates_too_far_is_refused(calve, ids, role, codec):
    if codec == "deflate":
        block = deflated_zeros(8192)
    else:
        block = pa.compress(bytes(MIB), "zstd", asbytes=True) * 8192
    path = avro_file_of(ids, role)
    path.write_bytes(avro_file(schema_of(path), codec, block))
    message = calve.fails("scan", ids)
    assert f"a block inflates to more than {512 * MIB} bytes" in message
    assert path.name in message


def test_a_metadata_file_that_inflates_too_far_is_refused(calve, tmp_path):
    path = tmp_path / "v1.gz.metadata.json"
    path.write_bytes(gzip.compress(b"")[:10] + deflated_zeros(8192) + bytes(8))
    message = calve.fails("scan", path)
    assert f"more than the limit of {512 * MIB} bytes" in message
    assert path.name in message


def test_a_metadata_file_that_inflates_to_too_many_values_is_refused(calve, tmp_path):
    path = tmp_path / "v1.gz.metadata.json"
    zeros = gzip.compress(b"0," * MIB) * 100
    path.write_bytes(gzip.compress(b'{"a":[') + zeros + gzip.compress(b"0]}"))
    assert "more than the limit of 20000000 JSON values" in calve.fails("scan", path)


def test_an_endless_rest_reply_is_refused(calve):
    def pour(request):
        request.connection.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
        while True:
            request.connection.sendall(b" " * MIB)

    with run_stub(pour) as server:
        message = calve.fails("tables", f"--set=uri={server.url}")
    assert f"longer than the limit of {512 * MIB} bytes" in message
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("depth", "words"), [(251, "nested more than 250 deep"), (FAR_TOO_DEEP, "nested too deeply")]
)
def test_a_deep_parquet_schema_is_refused(calve, tmp_path, depth, words):
    table = PlainTable(tmp_path, IDS)
    file = table.data([1])
    group = {
        thrift.REPETITION: (thrift.I32, 0),
        thrift.NAME: (thrift.BINARY, b"a"),
        thrift.CHILD_COUNT: (thrift.I32, 1),
    }
    with thrift.edit_footer(file) as footer:
        footer.schema[1:1] = [group] * depth
    message = calve.fails("scan", table.commit([file]))
    assert words in message
    assert path_of(file).name in message


def test_a_deep_orc_schema_is_refused(calve, tmp_path):
    table = PlainTable(tmp_path, IDS)
    kind = reduce(lambda inner, _: pa.struct([("a", inner)]), range(251), pa.int64())
    file = table.orc(pa.table({"id": pa.nulls(1, kind)}))
    message = calve.fails("scan", table.commit([file]))
    assert "nested more than 250 deep" in message
    assert path_of(file).name in message


def test_endless_namespaces_are_refused(calve):
    def answer(request):
        parent = parse_qs(urlsplit(request.target).query).get("parent", [""])[0]
        child = ["a"] * (parent.count("a") + 1)
        body = {"defaults": {}, "overrides": {}, "identifiers": [], "namespaces": [child]}
        return Reply(200, json.dumps(body).encode(), {})

    with run_stub(answer) as server:
        assert "namespaces nest more than 64 deep" in calve.fails(
            "tables", f"--set=uri={server.url}"
        )


def test_a_long_fixed_type(calve, tmp_path):
    table = PlainTable(tmp_path, [*IDS, field(2, "f", f"fixed[{MIB}]")])
    table.commit([table.parquet(table_of(IDS, [1]))])
    assert calve.text("scan", table) == "id,f\n1,\n"
    table.evolve([*IDS, field(3, "g", f"fixed[{MIB + 1}]")])
    assert calve.text("scan", table.commit([])) == "id,g\n1,\n"


def test_a_row_of_over_two_gibibytes_is_refused(calve, tmp_path):
    table = PlainTable(tmp_path, [field(1, "texts", list_of(2, "string"))])
    texts = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), 8192), ["x" * MIB])
    kind = pa.list_(stored(2, "element", texts.type))
    row = pa.ListArray.from_arrays([0, len(texts)], texts, kind)
    rows = pa.table([row], pa.schema([stored(1, "texts", kind)]))
    file = table.parquet(rows, dictionary_pagesize_limit=2 * MIB, write_statistics=False)
    message = calve.fails("scan", table.commit([file]))
    assert "2 GiB" in message
    assert path_of(file).name in message


def nested_variant(depth):
    """Arrays of one element, with offsets of four bytes, around a null."""
    sizes = (1 + 10 * inside for inside in reversed(range(depth)))
    return b"".join(b"\x0f\x01" + bytes(4) + n.to_bytes(4, "little") for n in sizes) + b"\0"


@pytest.mark.parametrize("depth", [500, 501, FAR_TOO_DEEP])
def test_a_deep_variant_is_handed_on_but_not_shown(calve, tmp_path, depth):
    table = PlainTable(tmp_path, [field(1, "v", "variant")])
    kind = pa.struct([pa.field(name, pa.binary(), False) for name in ("metadata", "value")])
    value = {"metadata": b"\x01\x00\x00", "value": nested_variant(depth)}
    table.commit([table.parquet(pa.table([[value]], pa.schema([stored(1, "v", kind)])))])
    assert calve.scan(table)["v"].to_pylist() == [value]
    if depth == 500:
        assert calve.text("scan", table) == "v\n" + "[" * depth + "null" + "]" * depth + "\n"
        return
    for command in (["scan", table], ["sql", f"FROM '{table}'"]):
        assert "a variant is nested more than 500 deep" in calve.fails(*command)


@pytest.mark.parametrize(
    ("size", "words"), [(1 << 31, "a size under 2 GiB"), ((1 << 31) - 1, "the whole memory limit")]
)
def test_a_huge_deletion_vector_is_refused_unread(calve, tmp_path, size, words):
    table = PlainTable(tmp_path, IDS)
    data = table.data([1, 2])
    vector = table.positions(data, [0], vector=True) | {"content_size_in_bytes": size}
    message = calve.fails("scan", table.commit([data, vector]))
    assert words in message
    assert path_of(vector).name in message


def test_a_deletion_vector_larger_than_the_memory_limit_is_refused(calve, tmp_path):
    table = PlainTable(tmp_path, IDS)
    data = table.data([1, 2])
    table.commit([data, table.positions(data, range(0, 16 * MIB, 16), vector=True)])
    assert calve.count(table) == 1
    assert f"memory limit of {MIB}" in calve.fails("count", table, "--memory-limit=1MiB")


def test_pages_that_inflate_too_far_together_are_refused(calve, tmp_path):
    names = ["a", "b"]
    table = PlainTable(tmp_path, [field(n, name, "string") for n, name in enumerate(names, 1)])
    # Long enough that the declared size is not plainly impossible.
    noise = random.Random(1).randbytes(3 * MIB).hex()
    file = table.data(["x" * 5 * MIB], [noise], compression="zstd", use_dictionary=False)
    with thrift.edit_footer(file) as footer:
        footer.declare_page_size(0, 1, 2047 * MIB)
    message = calve.fails("scan", table.commit([file]))
    assert f"more than the limit of {2048 * MIB}" in message
    assert path_of(file).name in message
