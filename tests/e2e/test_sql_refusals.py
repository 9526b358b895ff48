"""What `calve sql` cannot do right, it refuses by name."""

import json

import pyarrow as pa
import pytest

from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.schemas import field, struct, table_of

MOMENTS = ["DATE", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMPTZ"]
UNFIT = {
    **{f"'{sign}infinity'::{kind}": "infinite" for kind in MOMENTS for sign in ("", "-")},
    f"{10**38}::HUGEINT": "39 digits",
    f"{-(10**38)}::HUGEINT": "39 digits",
    "TIME '24:00:00'": "24:00:00",
    "to_hours(3000000)": "interval",
}
NESTINGS = ["[NULL, v]", "{'a': 1, 'b': [v]}", "MAP {1: v}", "array_value(v, v)", "row(1, v)"]


def rows(calve, statements, *options):
    text = calve.text("sql", statements, "--format=jsonl", *options)
    return [list(json.loads(line).values()) for line in text.splitlines()]


@pytest.mark.parametrize(("value", "words"), UNFIT.items())
def test_a_value_that_arrow_cannot_hold(calve, value, words):
    message = calve.fails("sql", f"SELECT {value} AS odd")
    assert all(part in message for part in ("column odd", words, "VARCHAR"))


@pytest.mark.parametrize("nesting", [*NESTINGS, "union_value(a := v)"])
def test_such_a_value_at_any_depth_and_in_any_row(calve, nesting):
    dates = "SELECT range, if(range = 2500, 'infinity', '2024-01-31')::DATE AS v FROM range(3000)"
    query = f"SELECT {nesting} AS odd FROM ({dates})"
    assert "infinite date" in calve.fails("sql", query, "--format=arrow")
    for dropped in ("range != 2500", "range % 7 = 3"):
        assert calve.arrow("sql", f"{query} WHERE {dropped}").num_rows > 400
    hidden = f"SELECT [{nesting}][if(range = 2500, 2, 1)] FROM ({dates})"
    assert calve.arrow("sql", hidden).num_rows == 3000


@pytest.mark.parametrize("form", ["table", "csv", "jsonl", "arrow", "parquet"])
def test_such_a_value_in_any_format(calve, form):
    query = "SELECT 'infinity'::DATE"
    assert "infinite date" in calve.fails("sql", query, f"--format={form}", "--output=out")
    assert not (calve.folder / "out").exists()


def test_the_values_next_to_them_come_through(calve):
    most = 10**38 - 1
    query = f"SELECT {most}::HUGEINT, -{most}::HUGEINT, 'infinity'::DATE::VARCHAR"
    assert [one[0].as_py() for one in calve.arrow("sql", query)] == [most, -most, "infinity"]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz", "timestamp_ns"])
def test_a_stored_value_that_duckdb_would_take_for_infinity(calve, tmp_path, kind, sign):
    most = sign * (2 ** (31 if kind == "date" else 63) - 1)
    fields = [field(1, "n", "long"), field(2, "at", kind)]
    table = PlainTable(tmp_path, fields)
    path = table.commit([table.parquet(table_of(fields, range(3), [0, most, None]))])
    for query in ('SELECT "at"::VARCHAR FROM t', "SELECT n FROM t WHERE \"at\" != 'infinity'"):
        message = calve.fails("sql", query, f"--table=t={path}")
        assert "column at has a value that DuckDB would take for infinity" in message
    assert rows(calve, 'SELECT count("at") FROM t WHERE n != 1', f"--table=t={path}") == [[1]]


def test_a_column_too_deep_for_arrows_c_interface(calve, tmp_path):
    kind = "long"
    for level in range(63):
        kind = struct(field(3 + level, "a", kind))
    table = PlainTable(tmp_path, [field(1, "n", "long"), field(2, "deep", kind)])
    path = table.commit([table.parquet(table_of([field(1, "n", "long")], [7]))])
    message = calve.fails("sql", "FROM t", f"--table=t={path}")
    assert "column deep is nested 64 levels deep, and Arrow's C interface" in message
    assert rows(calve, "SELECT n, deep.a FROM t", f"--table=t={path}") == [[7, None]]


WRITES = [
    "INSERT INTO {} VALUES (1)",
    "UPDATE {} SET n = 1",
    "DELETE FROM {}",
    "TRUNCATE {}",
    "MERGE INTO {} USING (SELECT 1 AS n) s USING (n) WHEN MATCHED THEN DELETE",
    "COPY {} FROM 'rows.csv'",
    "ALTER TABLE {} ADD COLUMN m INT",
    "COMMENT ON TABLE {} IS 'x'",
    "COMMENT ON COLUMN {}.n IS 'x'",
    "CREATE INDEX i ON {} (n)",
    "CREATE OR REPLACE TABLE {} AS SELECT 1 AS n",
    "DROP TABLE {}",
    "DROP TABLE IF EXISTS {}",
    "EXPLAIN DELETE FROM {}",
    "PREPARE p AS INSERT INTO {} VALUES (?)",
]


@pytest.mark.parametrize("write", WRITES)
def test_a_write_to_an_iceberg_table(calve, catalog, write):
    path = catalog.create_table("db.t", pa.schema({"n": pa.int64()})).location()
    options = [f"--table=t={path}", f"--set=uri={catalog.properties['uri']}"]
    for name in ("T", "db.t", f'"{path}"'):
        message = calve.fails("sql", write.format(name), *options)
        assert "calve only reads Iceberg tables" in message, name


def test_duckdbs_own_tables_can_be_written(calve, catalog):
    path = catalog.create_table("db.t", pa.schema({"n": pa.int64()})).location()
    script = """
        DROP TABLE IF EXISTS s.x; CREATE SCHEMA s; ATTACH ':memory:' AS other;
        CREATE TABLE s.x AS FROM t; CREATE TABLE other.y (n INT); CREATE TEMP TABLE t (n INT);
        INSERT INTO s.x VALUES (1); INSERT INTO other.y VALUES (2);
        BEGIN; INSERT INTO t VALUES (3); UPDATE t SET n = 4; COMMIT;
        FROM s.x, other.main.y, t"""
    assert rows(calve, script, f"--table=t={path}") == [[1, 2, 4]]
    assert "does not exist" in calve.fails("sql", "CREATE SCHEMA s; INSERT INTO s.typo VALUES (1)")
