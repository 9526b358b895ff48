"""DuckDB on a scan gives what it gives on a table of its own with the same rows."""

import gc
import math
from itertools import pairwise

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import calve
from calve._dataset import Dataset
from calve._extension import is_registered
from calve._filter import quoted
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.schemas import field, stored, struct, table_of
from tests.e2e.support.trips import LIVE_IDS
from tests.python.support.tables import EDGES

OPERATORS = ["=", "!=", "<", "<=", ">", ">="]
PUSHED = {
    "i": ["0", "2147483647"],
    "l": ["9007199254740992"],
    "s": ["''", "'a%b'", "'it''s'", "'é'"],
    "bytes": ["'a'::BLOB"],
    "day": ["DATE '1970-01-01'"],
    "time": ["TIME '01:00'"],
    "ts": ["TIMESTAMP '1970-01-01'"],
    "tz": ["TIMESTAMPTZ '1970-01-01 09:00:00+09'"],
    '"at".x': ["1"],
    '"at.x"': ["1"],
    '"say ""it\'s"""': ["1"],
}
# Which of these DuckDB hands over depends on its version.
AWKWARD = {
    "f": ["0", "0.1::FLOAT", "'inf'::FLOAT"],
    "d": ["0", "0.1", "'-inf'::DOUBLE", "'inf'::DOUBLE"],
    "m": ["1", "1.255"],
    "i": ["1.5", "3000000000"],
    "b": ["true"],
    "ns": ["TIMESTAMP_NS '1970-01-01 00:00:00.000000999'"],
    "u": ["'00010203-0405-0607-0809-0a0b0c0d0e0f'"],
    "ts": ["'infinity'::TIMESTAMP"],
    "day": ["TIMESTAMP '1970-01-01 08:00'"],
}
OTHERS = [
    *("i IS NULL", "i IS NOT NULL", '"at" IS NULL', '"at".x IS NULL', "d IS NULL", "isnan(d)"),
    *("i IN (0, 2, 7)", "i NOT IN (0, 2)", "i IN (1, NULL)", "d IN (0.1, 2)", "s LIKE 'a%'"),
    *("i = 1 OR i > 1000", "d < 0 OR d > 1", "d BETWEEN 0 AND 2", "b", "NOT b", "NOT d < 0"),
    *("i > 0 AND s < 'b'", "i % 2 = 0", "i IS DISTINCT FROM 1", "n IN (SELECT 5 UNION SELECT 9)"),
]
JOINS = [("(3, 4, 7)", "="), ("(0, 2, 8)", "="), ("(1)", "="), ("(1, 3)", "<="), ("(3, 5)", ">")]


def comparisons(cases):
    return [
        f"{name} {op} {one}" for name, some in cases.items() for one in some for op in OPERATORS
    ]


def connect(*, registered):
    settings = {"autoinstall_known_extensions": False, "allow_unsigned_extensions": True}
    connection = duckdb.connect(config=settings)
    if registered:
        calve.register(connection)
    return connection


@pytest.fixture(params=[False, True], ids=["stock", "registered"])
def sql(request):
    with connect(registered=request.param) as connection:
        yield connection


def test_a_scan_is_a_table_even_twice_in_a_query(trips, sql):
    scan = trips.scan()
    pushed = scan.to_duckdb(sql)
    assert pushed.columns == scan.schema.names
    pairs = sum(n + 1 in LIVE_IDS for n in LIVE_IDS)
    for name in ("scan", "pushed"):
        for _ in range(2):
            join = f"SELECT count(*) FROM {name} a JOIN {name} b ON a.id + 1 = b.id"
            assert sql.sql(join).fetchall() == [(pairs,)]
        union = f"SELECT id FROM {name} WHERE id < 3 UNION ALL SELECT id FROM {name} WHERE id > 598"
        assert sorted(sql.sql(union).fetchall()) == [(1,), (2,), (599,)]


def test_filters_keep_duckdbs_meaning(edges, sql):
    # DuckDB does not tell i from I.
    scan = edges.scan(quoted(name) for name in edges.schema.names if name != "I")
    sql.from_arrow(scan.to_arrow()).create("own")
    scan.to_duckdb(sql).create_view("ours")
    whole = comparisons(PUSHED)
    for condition in [*whole, *comparisons(AWKWARD), *OTHERS]:
        query = f"SELECT n FROM {{}} WHERE {condition} ORDER BY n"
        expected = sql.sql(query.format("own")).fetchall()
        assert sql.sql(query.format("ours")).fetchall() == expected, condition
        if condition in whole and expected and is_registered(sql):
            assert scan.metrics["rows"] == len(expected), condition


def assert_keys_match(scan, sql, keys, source=None):
    sql.from_arrow(scan.to_arrow()).create("own")
    (scan.to_duckdb(sql) if source is None else source).create_view("ours")
    for key in keys:
        queries = [
            f"SELECT a.n, b.n FROM {{0}} a JOIN (FROM own WHERE n IN {rows}) b "
            f"ON a.{key} {op} b.{key}"
            for rows, op in JOINS
        ]
        spelled = f"SELECT DISTINCT {key}::TEXT, typeof({key}) FROM own WHERE {key} IS NOT NULL"
        values = [
            f"{quoted(text, chr(39))}::{kind}" for text, kind in sorted(sql.sql(spelled).fetchall())
        ]
        conditions = [f"{op} {value}" for value in values for op in ("=", ">")]
        for pair in pairwise(values):
            conditions += [f"{op} ({', '.join(pair)})" for op in ("IN", "NOT IN")]
        queries += [f"SELECT n FROM {{0}} a WHERE a.{key} {one}" for one in conditions]
        for query in queries:
            ours, own = (sorted(sql.sql(query.format(t)).fetchall()) for t in ("ours", "own"))
            assert ours == own, query


@pytest.mark.parametrize("name", [name for name in EDGES if name != "I"])
def test_joins_and_lists_keep_duckdbs_meaning(edges, sql, name):
    sql.sql("SET TimeZone = 'America/New_York'")
    key = '"at".x' if name == "at" else quoted(name)
    assert_keys_match(edges.scan(["n", quoted(name)]), sql, [key])


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("timestamptz_ns", [-1001, -1, 0, 1, 999, 1000, 1001, 2500, None]),
        ("timestamp_ns", [-1001, -1, 0, 1, 999, 1000, 1001, 2500, None]),
        # Before standard time, and in the hour that New York's clocks repeat.
        ("timestamptz", [s * 10**6 for s in (-(2**32), 0, 5, 1730611800, 1730615400, 9, 7, 2**33)]),
        ("double", [math.nan, 1.0, -0.0, 0.0, -math.nan, 2.0, 5.0, 3.0, None]),
        ("uuid", [bytes([n * 30]) * 16 for n in range(8)]),
    ],
)
def test_awkward_keys_match_in_a_struct_too(tmp_path, sql, kind, values):
    sql.sql("SET TimeZone = 'America/New_York'")
    fields = [
        field(1, "n", "long"),
        field(2, "k", kind),
        field(3, "s", struct(field(4, "k", kind))),
    ]
    rows = table_of(fields[:2], range(len(values)), values)
    inner = stored(4, "k", rows["k"].type)
    nested = pa.StructArray.from_arrays(rows["k"].chunks, fields=[inner])
    rows = rows.append_column(stored(3, "s", nested.type), nested)
    table = PlainTable(tmp_path, fields)
    assert_keys_match(calve.open(table.commit([table.parquet(rows)])).scan(), sql, ["k", "s.k"])


@pytest.mark.parametrize("name", ["d", "d" * 300], ids=["short", "long"])
@pytest.mark.parametrize("terms", [1, 2, 1500])
def test_nan_is_kept_whatever_the_length_of_a_name_or_a_chain(tmp_path, sql, name, terms):
    table = PlainTable(tmp_path, [field(1, "n", "long"), field(2, name, "double")])
    scan = calve.open(table.commit([table.data(range(4), [-1.0, math.nan, 7.0, 0.0])])).scan()
    scan.to_duckdb(sql).create_view("ours")
    either = " OR ".join(f"{name} = {-2 * n - 1}" for n in range(terms))
    neither = " AND ".join(f"n != {2 * n + 2}" for n in range(terms))
    for condition, kept in (
        (f"{name} > 5 OR {either}", [0, 1, 2]),
        (f"{name} > 5 AND {neither}", [1]),
    ):
        rows = sql.sql(f"SELECT n FROM ours WHERE {condition} ORDER BY n").fetchall()
        assert [n for (n,) in rows] == kept


def test_a_scan_that_is_named_directly_is_exact(edges):
    sql = connect(registered=False)
    scan = edges.scan(["n", "d", "ns", "u"])
    assert_keys_match(scan, sql, ["d", "ns", "u"], sql.from_arrow(scan))
    query = "SELECT count(*) FROM {} WHERE d <= 'nan'::DOUBLE"
    assert sql.sql(query.format("ours")).fetchall() == sql.sql(query.format("own")).fetchall()


def test_a_filter_spares_requests(gate):
    sql = connect(registered=True)
    relation = calve.open(gate.location, **gate.options).scan(snapshot_id=3).to_duckdb(sql)
    assert relation.filter("city = 'Lima' AND id > 450").sum("id").fetchall() == [(54_950,)]
    assert gate.data_files_asked_for() == 1


def test_only_the_columns_of_the_query_are_read(trips, monkeypatch):
    sql = connect(registered=False)
    read = []
    execute = calve.Scan._execute
    monkeypatch.setattr(calve.Scan, "_execute", lambda *a: read.append(a[0]) or execute(*a))
    assert trips.scan().to_duckdb(sql).filter("id > 5").max("id").fetchall() == [(599,)]
    assert [scan.schema.names for scan in read] == [["id"]]


def test_a_count_and_a_limit_read_little(tmp_path, sql):
    # A file is a batch. Each of DuckDB's threads takes one, and the reader is a few ahead of them.
    table = PlainTable(tmp_path, [field(1, "n", "long")])
    files = [table.data(pa.repeat(n, 32768)) for n in range(300)]
    scan = calve.open(table.commit(files)).scan()
    sql.execute("SET threads = 2")
    assert scan.to_duckdb(sql).count("*").fetchall() == [(300 * 32768,)]
    assert scan.metrics["row_groups"] == 0
    assert len(scan.to_duckdb(sql).limit(5).fetchall()) == 5
    assert scan.metrics["files"] < (10 if is_registered(sql) else 100)


def test_a_view_keeps_its_scan_and_nothing_else_does(trips_file):
    sql = connect(registered=True)
    scan = calve.open(trips_file).scan(filter="id < 3")
    scan.to_duckdb(sql).create_view("kept")
    name = scan._latest.name
    del scan
    gc.collect()
    assert sql.sql("SELECT id FROM kept ORDER BY id").fetchall() == [(1,), (2,)]
    sql.execute("DROP VIEW kept; CHECKPOINT")
    gc.collect()
    with pytest.raises(duckdb.Error, match=name):
        sql.execute("FROM calve_scan(?)", [name])


def test_a_filter_comes_after_the_scans_limit(trips, sql):
    scan = trips.scan(limit=150)
    expected = sum(city == "Lima" for city in scan.to_arrow()["city"].to_pylist())
    assert len(scan.to_duckdb(sql).filter("city = 'Lima'").fetchall()) == expected > 0


def test_every_type_arrives(every_type, sql):
    # The sample's maps repeat keys, which DuckDB refuses.
    scan = every_type.scan(n for n in every_type.schema.names if n not in ("lookup", "mixed"))
    expected = pa.table(sql.from_arrow(scan.to_arrow()).filter("n > 9"))
    assert pa.table(sql.from_arrow(scan).filter("n > 9")).equals(expected)
    assert pa.table(scan.to_duckdb(sql).filter("n > 9")).equals(expected)


def test_a_failure_names_its_cause(gate, sql):
    scan = calve.open(gate.location, **gate.options).scan()
    gate.deny = "parquet"
    for relation in (sql.from_arrow(scan), scan.to_duckdb(sql)):
        with pytest.raises(duckdb.Error, match="AccessDenied"):
            relation.fetchall()


def test_a_filter_that_duckdb_does_hand_over_is_applied(trips):
    dataset = Dataset(trips.schema, lambda names: trips.scan(names).to_batches())
    rows = dataset.scanner(["city"], ds.field("id") < 3).to_reader().read_all()
    assert rows == trips.scan(["city"], "id < 3").to_arrow()
    with pytest.raises(pa.ArrowInvalid):
        ds.Scanner.from_dataset(dataset).to_table()
