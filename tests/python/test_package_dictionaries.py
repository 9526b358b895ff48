"""How often a filter is evaluated, and the tests of text and of variants that Python builds."""

import pickle

import duckdb
import pyarrow.compute as pc
import pytest

import calve
from calve import col
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.schemas import field
from tests.e2e.support.variants import write_shredded

ROWS, GROUPS = 40_000, 4
WORDS = ["50%", "a_b", "ab", "b!a", None]


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    fields = [field(1, "n", "long"), field(2, "s", "string"), field(3, "k", "long")]
    table = PlainTable(tmp_path_factory.mktemp("words"), fields)
    text, keys = [WORDS[n % 5] for n in range(ROWS)], [n % 4 for n in range(ROWS)]
    table.commit([table.data(range(ROWS), text, keys, row_group_size=ROWS // GROUPS)])
    return calve.open(str(table))


@pytest.mark.parametrize(
    ("column", "kind", "wanted", "rows"), [("s", str, "ab", ROWS // 5), ("k", int, 3, ROWS // 4)]
)
@pytest.mark.parametrize("volatile", [False, True])
def test_duckdb_evaluates_each_entry_once(words, column, kind, wanted, rows, volatile):
    seen = []

    def is_wanted(value):
        seen.append(value)
        return value == wanted

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    calve.register(connection)
    connection.create_function("is_wanted", is_wanted, [kind], bool, side_effects=volatile)
    relation = words.scan().to_duckdb(connection, batch_size=1000)
    assert relation.filter(f"is_wanted({column})").count("*").fetchall() == [(rows,)]
    assert len(seen) == (4 * rows if volatile else 4 * GROUPS)


def test_parts_of_text(words):
    for built, wanted in [
        (col("s").contains("_"), {"a_b"}),
        (col("s").ends_with("%"), {"50%"}),
        (~col("s").contains("!a"), {"50%", "a_b", "ab"}),
        (col("s").like("a_b") | col("s").like("%'%", escape="'"), {"a_b", "50%"}),
        (pc.match_substring(pc.field("s"), "0%"), {"50%"}),
        (pc.ends_with(pc.field("s"), "b"), {"a_b", "ab"}),
    ]:
        for filter in (built, pickle.loads(pickle.dumps(built))):
            assert set(words.scan(filter=filter).to_arrow()["s"].to_pylist()) == wanted


def test_paths_into_variants(tmp_path):
    table = PlainTable(tmp_path, [field(1, "n", "long"), field(2, "v", "variant")])
    query = "SELECT n, {a: n, 'b.c': n::VARCHAR}::VARIANT AS v FROM range(4) t(n)"
    table.commit([write_shredded(table, query, "STRUCT(a BIGINT)")])
    opened = calve.open(str(table))
    built = (col("v.a") > 0) & (col("v", "b.c") < "3") & col("v", "a").is_of("number", "date")
    assert opened.scan(filter=pickle.loads(pickle.dumps(built))).count() == 2
    # A query cannot reach the keys that the scan has cut off.
    cut = {"t": opened.scan(columns=["v.a"], filter="n = 1")}
    query = "SELECT v, v->>'b.c' FROM t WHERE (v->>'b.c') IS NULL"
    assert calve.sql(query, tables=cut).fetchall() == [('{"a":1}', None)]
