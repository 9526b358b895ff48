"""Paths into variants that DuckDB has shredded: what is read of them, and what they answer."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.e2e.support.plain_table import PlainTable, path_of
from tests.e2e.support.schemas import field, stored, struct
from tests.e2e.support.variants import GROUP, write_shredded

N, V = field(1, "n", "long"), field(2, "v", "variant")


def sql(calve, table, query, *options):
    path = calve.folder / "metrics.json"
    rows = calve.arrow("sql", query, f"--table=t={table}", f"--metrics={path}", *options)
    return [tuple(row.values()) for row in rows.to_pylist()], json.loads(path.read_text())


def variants(calve, table, *options):
    lines = calve.text("scan", table, "--format=jsonl", "--ordered", *options).splitlines()
    return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """Eight row groups, most of whose bytes are in `body` and in `rest`, which is not shredded."""
    table = PlainTable(tmp_path_factory.mktemp("events"), [N, V])
    event = """{
        id: n, day: DATE '2024-01-01' + (n // 200)::INT, price: n / 4,
        kind: CASE WHEN n = 9000 THEN 'crash' ELSE ['add', 'view'][n % 2 + 1] END,
        user: {name: printf('u%05d', n)},
        body: sha256(n::VARCHAR) || sha256((-n)::VARCHAR), rest: sha256(n || 'r')}"""
    shredding = (
        'STRUCT(id BIGINT, day DATE, price DOUBLE, kind VARCHAR, "user" STRUCT(name VARCHAR), '
        "body VARCHAR)"
    )
    query = f"SELECT n, {event}::VARIANT AS v FROM range({8 * GROUP}) t(n)"
    table.commit([write_shredded(table, query, shredding)])
    return table


@pytest.mark.parametrize(
    "condition",
    [
        "v.id = 9000",
        "v.id > 8999.5 AND v.id < 9001",
        "v.price BETWEEN 2250 AND 2250.1",
        "v.user.name IN ('u09000', 5)",
        "v.kind = 'crash' AND v.day = '2024-02-15'",
        "NOT v.id != 9000 OR v.id IS OF (string) OR v.id IS NULL",
    ],
)
def test_a_filter_prunes_by_the_shredded_columns(calve, events, condition):
    arguments = (events, "--columns=n", "--filter", condition)
    rows, metrics = calve.scan_with_metrics(*arguments)
    assert (rows["n"].to_pylist(), metrics["row_groups"]) == ([9000], 1)
    rows, unpruned = calve.scan_with_metrics(*arguments, "--no-prune")
    assert (rows["n"].to_pylist(), unpruned["row_groups"]) == ([9000], 8)
    assert metrics["bytes"] < unpruned["bytes"] / 10


@pytest.mark.parametrize(
    "condition",
    [
        "(v->>'$.id') = '9000'",
        "v->>'id' IN ('9000', '9000.5')",
        "(v->>'$.id')::INT BETWEEN 9000 AND 9000",
        "(v->'id')::BIGINT > 8999 AND TRY_CAST(v->>'id' AS DECIMAL(9, 1)) < 9000.5",
        "(v->>'price')::DOUBLE = 2250",
        "(v->'user'->>'name') = 'u09000'",
        "v->>'$.user.name' BETWEEN 'u09000' AND 'u09000x'",
    ],
)
def test_sql_prunes_by_the_shredded_columns(calve, events, condition):
    rows, metrics = sql(calve, events, f"SELECT n, v->>'kind' FROM t WHERE {condition}")
    assert (rows, metrics["row_groups"]) == ([(9000, "crash")], 1)
    assert metrics["bytes"] < 300_000


def test_a_shredded_column_has_a_dictionary(calve, events):
    rows, metrics = calve.scan_with_metrics(events, "--filter=v.kind LIKE '%ras%'")
    assert (rows["n"].to_pylist(), metrics["row_groups_pruned_by_dictionary"]) == ([9000], 7)
    query = """SELECT n, len(v->>'body') FROM t WHERE upper(v->>'$."kind"') LIKE '%RAS%'"""
    rows, metrics = sql(calve, events, query)
    assert (rows, metrics["row_groups_pruned_by_dictionary"]) == ([(9000, 128)], 7)


def test_sql_prunes_by_dates(calve, events):
    query = "SELECT min(n), max(n) FROM t WHERE (v->>'day')::DATE = DATE '2024-02-15'"
    rows, metrics = sql(calve, events, query)
    assert (rows, metrics["row_groups"]) == ([(9000, 9199)], 1)


def test_only_the_columns_of_a_path_are_fetched(calve, events):
    whole = calve.scan_with_metrics(events)[1]["bytes"]
    assert calve.scan_with_metrics(events, "--columns=v.kind,v.user")[1]["bytes"] < whole / 6
    assert whole / 6 < calve.scan_with_metrics(events, "--columns=v.rest")[1]["bytes"] < whole / 2
    for query, answer in {
        "SELECT sum((v->>'$.id')::INT) FROM t WHERE v IS NOT NULL": sum(range(8 * GROUP)),
        "SELECT max(w.user.name) FROM (SELECT v AS w, n FROM t ORDER BY n LIMIT 3)": '"u00002"',
        "SELECT count(*) FROM t JOIN range(5) r(n) USING (n) WHERE (v->>'kind') < 'b' || r.n": 3,
    }.items():
        rows, metrics = sql(calve, events, query)
        assert (rows, metrics["bytes"] < whole / 6) == ([(answer,)], True), query


@pytest.mark.parametrize(
    "query",
    [
        "SELECT v, v->>'id' FROM t WHERE n = 3",
        "SELECT len(json_keys(v)), v->>'id' FROM t WHERE n = 3",
        "SELECT v->>'$.*', v->>'id' FROM t WHERE n = 3",
        "SELECT v->>'/user/name', v->>['id', 'kind'], v->>'id' FROM t WHERE n = 3",
        "SELECT v FROM t WHERE n < 5 AND (v->>'id') = '3' UNION SELECT '1'::JSON ORDER BY 1",
        "WITH c AS MATERIALIZED (FROM t WHERE n < 5 AND (v->>'id') = '3') SELECT v->>'kind' FROM c",
        "SELECT v->>IF(n = 3, 'kind', 'id') FROM t WHERE n = 3 AND (v->>'id') > ''",
    ],
)
def test_a_query_that_needs_more_than_paths_gets_it(calve, events, query):
    rows, _ = sql(calve, events, query)
    assert rows == sql(calve, events, query, "--no-prune")[0]
    assert None not in rows[0]


MIXED = [
    "{a: 9::BIGINT, b: 1}",
    "{a: 10::BIGINT}",
    "{a: '9'}",
    "{a: '10', b: {c: 2}}",
    "{a: 9.6::DOUBLE}",
    "{a: 9.50::DECIMAL(5, 2)}",
    "{a: 0.1::FLOAT}",
    "{a: 'NaN'::DOUBLE}",
    "{a: true}",
    "{a: NULL}",
    "{a: [9]}",
    "{a: {x: 9::BIGINT, y: 'z'}}",
    "{a: DATE '2024-01-31'}",
    "{b: 1}",
    "9",
    "NULL",
]
SHREDDINGS = [
    "STRUCT(a BIGINT)",
    "STRUCT(a VARCHAR, b INTEGER)",
    "STRUCT(a DOUBLE)",
    "STRUCT(a STRUCT(x BIGINT))",
    "STRUCT(a INTEGER[])",
    "STRUCT(b INTEGER)",
    "INTEGER",
]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """The same values in files that are shredded in different ways, and in one without them."""
    table = PlainTable(tmp_path_factory.mktemp("mixed"), [N, V])
    rows = ", ".join(f"({n}::BIGINT, ({value})::VARIANT)" for n, value in enumerate(MIXED))
    files = [write_shredded(table, f"FROM (VALUES {rows}) t(n, v)", one) for one in SHREDDINGS]
    table.commit([*files, write_shredded(table, "SELECT -1::BIGINT AS n", None, "n: 1")])
    return table


def in_each_file(numbers):
    return sorted(n for n in numbers for _ in ([0] if n < 0 else SHREDDINGS))


@pytest.mark.parametrize(
    ("condition", "wanted"),
    [
        ("v.a = 9", [0]),
        ("v.a = '9'", [2]),
        ("9.5 <= v.a", [1, 4, 5]),
        ("v.a > '5'", [2]),
        ("v.a = 0.1", [6]),
        ("v.a < NUMBER 'Infinity'", [0, 1, 4, 5, 6]),
        ("v.a != 9", [1, 4, 5, 6, 7]),
        ("v.a NOT IN (9, '9')", [1, 3, 4, 5, 6, 7]),
        ("v.a NOT LIKE '%0'", [2]),
        ("v.a IS NAN", [7]),
        ("v.a", [8]),
        ("v.a = '2024-01-31' AND v.a > TIMESTAMP '2024-01-30 12:00'", [12]),
        ("v.a IS NULL", [-1, 9, 13, 14, 15]),
        ("v.a IS DISTINCT FROM 9 AND v.a IS OF (number) AND v.a < 9.6", [5, 6]),
        ("v.a IS OF (array, OBJECT)", [10, 11]),
        ("v.a.x = 9 AND v.a.y = 'z'", [11]),
        ("v.b.c = 2 OR v = 9", [3, 14]),
    ],
)
def test_a_test_holds_only_for_values_of_its_kind(calve, mixed, condition, wanted):
    for more in ([], ["--no-prune"], ["--columns=n,v.b"]):
        found = calve.scan(mixed, "--filter", condition, *more)["n"].to_pylist()
        assert sorted(found) == in_each_file(wanted), more
    tasks = calve.run("plan", mixed, "--filter", condition).stdout
    assert sorted(calve.arrow("run", "-", stdin=tasks)["n"].to_pylist()) == in_each_file(wanted)


def test_a_variant_is_cut_down_however_it_is_shredded(calve, mixed):
    kept = {0: {"b": 1}, 3: {"b": {"c": 2}}, 11: {"a": {"y": "z"}}, 13: {"b": 1}, -1: None}
    whole = {row["n"]: row["v"] for row in variants(calve, mixed)}
    arguments = ["--columns=n,v.a.y,v.b"]
    tasks = calve.run("plan", mixed, *arguments).stdout
    assert {json.loads(line)["calve"]["version"] for line in tasks.splitlines()} == {2}
    lines = calve.text("run", "-", "--format=jsonl", stdin=tasks).splitlines()
    for rows in (
        variants(calve, mixed, *arguments),
        variants(calve, mixed, *arguments, "--no-prune"),
        [json.loads(line) for line in lines],
    ):
        assert len(rows) == len(SHREDDINGS) * len(MIXED) + 1
        assert all(row["v"] == kept.get(row["n"], {}) for row in rows if row["n"] != 15)
    assert {row["n"]: row["v"] for row in variants(calve, mixed, "--columns=v.b,n,v")} == whole


def test_sql_keeps_the_meaning_of_text(calve, mixed):
    texts = ["'9'", "'10'", "'9.5'", "'0.1'", "'NaN'", "'true'", "'[9]'", "'2024-01-31'"]
    conditions = [f"(v->>'a') {op} {text}" for op in ("=", "<", ">=", "!=") for text in texts]
    conditions += [
        f"TRY_CAST(v{arrow}'a' AS {kind}) {op} {number}::{kind}"
        for arrow in ("->>", "->")
        for kind in ("INT", "DECIMAL(4, 1)", "FLOAT", "DOUBLE")
        for op, number in [("=", 10), (">", 9), ("<", 10), ("<=", 0.1), (">=", 9.6), ("=", 1)]
    ]
    conditions += ["(v->>'a') IS NULL", "(v->>'a') IS NOT NULL", "(v->>'$.a[0]') = '9'"]
    conditions += ["(v->>'a') LIKE '%9%'", "(v->>'$.a.x') = '9' OR (v->>'b') = '1'"]
    parts = (f"SELECT {i} AS i, n FROM t WHERE {one}" for i, one in enumerate(conditions))
    query = " UNION ALL ".join(parts) + " ORDER BY ALL"
    rows, metrics = sql(calve, mixed, query)
    every, unpruned = sql(calve, mixed, query, "--no-prune")
    assert rows == every
    assert metrics["rows_removed_by_filter"] > len(conditions) > unpruned["rows_removed_by_filter"]
    # As text, 10 comes before 9.
    assert {n for i, n in rows if conditions[i] == "(v->>'a') < '9'"} == {1, 3, 6, 12}


def test_a_variant_inside_a_struct(calve, tmp_path):
    table = PlainTable(tmp_path, [N, field(3, "s", struct(field(4, "k", "int"), V))])
    query = "SELECT n, {a: n, b: 'x'}::VARIANT AS v FROM range(3) t(n)"
    # DuckDB shreds only top-level columns.
    flat = pq.read_table(path_of(write_shredded(table, query, "STRUCT(a BIGINT)")))
    values = [{"k": 7, "v": row["v"]} if row["n"] > 0 else None for row in flat.to_pylist()]
    kind = flat["v"].type
    inner = [stored(4, "k", pa.int32()), stored(2, "v", getattr(kind, "storage_type", kind))]
    schema = pa.schema([stored(1, "n", pa.int64()), stored(3, "s", pa.struct(inner))])
    table.commit([table.parquet(pa.table([flat["n"], values], schema))])
    assert [row["s"] for row in variants(calve, table, "--columns=s.v.a", "--filter=n != 1")] == [
        None,
        {"v": {"a": 2}},
    ]
    assert calve.count(table, "--filter", "s.v.a = 1 OR s.v.b IS NULL") == 2
    query = "SELECT s.k, s.v->>'b' FROM t WHERE (s.v->>'a')::INT > 1"
    assert sql(calve, table, query)[0] == [(7, "x")]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("v.a IS OF (integer)", "a variant holds no 'integer'; the kinds are boolean, number"),
        ("n IS OF (number)", "IS OF needs a variant"),
        ("v.a = n", "only with a constant"),
        ("v.a LIKE 'a!' ESCAPE '!'", "ends with its escape"),
        ("n.a = 1", "no column named 'n.a'"),
    ],
)
def test_misuse_is_named(calve, mixed, condition, words):
    assert words in calve.fails("scan", mixed, "--filter", condition)
