"""Filters on a Parquet chunk's dictionary: what they save, and that they change no row."""

import itertools
import json
import random
from datetime import date
from decimal import Decimal
from uuid import UUID

import duckdb
import pyarrow as pa
import pytest

from tests.e2e.support.plain_table import PlainTable, as_keys, path_of
from tests.e2e.support.schemas import field, struct, table_of
from tests.e2e.support.stub import run_stub, serve_file

N, S = field(1, "n", "long"), field(2, "s", "string")
GROUP = 2000


def sql(calve, table, query, *options):
    path = calve.folder / "metrics.json"
    rows = calve.arrow("sql", query, f"--table=t={table}", f"--metrics={path}", *options)
    return rows.column(0).to_pylist(), json.loads(path.read_text())


def by_duckdb(rows, condition):
    query = f"SELECT n FROM rows WHERE {condition} ORDER BY n"
    return [n for (n,) in duckdb.connect().execute(query).fetchall()]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """Ten row groups of 200 KB with like bounds, of which only the eighth has the rare values."""
    chance = random.Random(1)
    fields = [N, S, field(3, "code", "int"), field(4, "at", struct(field(5, "city", "string")))]
    table = PlainTable(tmp_path_factory.mktemp("logs"), [*fields, field(6, "body", "binary")])
    count = 10 * GROUP
    text = [chance.choice(["alpha", "omega", None]) for _ in range(count)]
    codes = [chance.choice([100, 900]) for _ in range(count)]
    places = [chance.choice([{"city": "Aden"}, {"city": "Zug"}, None]) for _ in range(count)]
    text[15_000], codes[15_000], places[15_000] = "disk error", 503, {"city": "Lima"}
    bodies = [chance.randbytes(100) for _ in range(count)]
    table.commit([table.data(range(count), text, codes, places, bodies, row_group_size=GROUP)])
    return table


@pytest.mark.parametrize(
    "condition",
    [
        "s LIKE '%error%'",
        "s = 'disk error'",
        "s IN ('disk error', 'fire')",
        "s NOT LIKE '%a'",
        "s NOT IN ('alpha', 'omega')",
        "code = 503",
        "at.city LIKE '_im_'",
        "s LIKE '%fire%' OR code = 503",
        "n >= 0 AND s LIKE 'd%r'",
    ],
)
def test_a_row_group_whose_dictionary_has_no_match_is_not_fetched(calve, logs, condition):
    rows, metrics = calve.scan_with_metrics(logs, "--filter", condition)
    assert rows["n"].to_pylist() == [15_000]
    assert (metrics["row_groups_pruned_by_dictionary"], metrics["row_groups"]) == (9, 1)
    every, unpruned = calve.scan_with_metrics(logs, "--filter", condition, "--no-prune")
    assert every == rows
    assert (unpruned["row_groups_pruned_by_dictionary"], unpruned["row_groups"]) == (0, 10)
    assert metrics["bytes"] < unpruned["bytes"] / 5


@pytest.mark.parametrize(
    "condition",
    [
        "s LIKE '%error%'",
        "s ILIKE '%ERROR'",
        "regexp_matches(s, 'd.sk')",
        "length(s) > 5 AND upper(s) != 'X'",
        "code % 100 = 3",
        "lower(\"at\".city) = 'lima'",
        "code::VARCHAR::INT + 1 = 504 AND n + code > 0",
    ],
)
def test_whatever_duckdb_evaluates_on_one_column(calve, logs, condition):
    query = f"SELECT n, body FROM t WHERE {condition}"
    rows, metrics = sql(calve, logs, query)
    assert (rows, metrics["row_groups_pruned_by_dictionary"]) == ([15_000], 9)
    rows, unpruned = sql(calve, logs, query, "--no-prune")
    assert (rows, unpruned["row_groups"]) == ([15_000], 10)
    assert metrics["bytes"] < unpruned["bytes"] / 5


def from_afar(calve, table, condition):
    """The metrics of a scan through an object store, and its requests for data."""
    with run_stub(lambda request: serve_file(request, table.folder)) as store:
        settings = {"endpoint": store.url, "access-key-id": "id", "secret-access-key": "key"}
        # A hedge would be counted as a second request.
        settings |= {"retry.outage-timeout": "0", "hedge.enabled": "false"}
        options = [f"--set=s3.{key}={value}" for key, value in settings.items()]
        moved = f"--relocate=file://{table.folder}=s3://lake"
        version = max((table.folder / "metadata").glob("*.metadata.json"))
        metrics = calve.scan_with_metrics(version, "--filter", condition, moved, *options)[1]
    return metrics, sum(request.path.endswith(".parquet") for request in store.requests)


@pytest.mark.parametrize("condition", ["s = 'alpha'", "s NOT IN ('alpha', 'b')", "s LIKE 'om%'"])
def test_a_comparison_takes_no_round_trip_for_dictionaries(calve, logs, condition):
    # A range has no use for dictionaries.
    assert from_afar(calve, logs, condition)[1] == from_afar(calve, logs, "s < 'b'")[1] >= 10


def test_dictionaries_skip_from_afar(calve, logs, tmp_path):
    assert from_afar(calve, logs, "s LIKE '%error%'")[0]["row_groups_pruned_by_dictionary"] == 9
    chance = random.Random(3)
    table = PlainTable(tmp_path, [N, S, field(3, "body", "binary")])
    bodies = [chance.randbytes(1200) for _ in range(3000)]
    text = ["a", "z"] * 1499 + ["m", "z"]
    table.commit([table.data(range(3000), text, bodies, row_group_size=1000)])
    assert from_afar(calve, table, "s = 'm'")[0]["row_groups_pruned_by_dictionary"] == 2


@pytest.mark.parametrize("dictionary", [True, False])
def test_patterns_meet_tops_totals_and_deletes(calve, tmp_path, dictionary):
    table = PlainTable(tmp_path, [N, S, field(3, "k", "long")])
    text = [None if n % 11 == 0 else f"w{n % 7}x" for n in range(400)]
    rows = table_of(table.fields, range(400), text, [n % 13 for n in range(400)])
    table.commit([table.parquet(rows, use_dictionary=dictionary, row_group_size=100)])
    table.commit([as_keys(table.parquet(table_of([S], ["w6x", None])), 2)])
    live = duckdb.connect()
    live.execute("CREATE TABLE t AS FROM rows WHERE s != 'w6x'")
    for condition in ("s NOT LIKE '%1_'", "k % 5 = 2", "coalesce(s, '3') LIKE '%3%' AND k > 2"):
        for query in (
            "SELECT n FROM t WHERE {} ORDER BY s DESC, k, n LIMIT 5",
            "SELECT k FROM t WHERE {} ORDER BY k DESC LIMIT 3",
            "SELECT max(s) || min(k) || count(*) FROM t WHERE {}",
            "SELECT count(*) FROM t WHERE {} GROUP BY s ORDER BY s",
        ):
            text = query.format(condition)
            assert sql(calve, table, text)[0] == [one for (one,) in live.execute(text).fetchall()]


def test_a_null_is_in_no_dictionary(calve, logs):
    nulls = calve.count(logs, "--filter", "s IS NULL")
    assert nulls > GROUP
    assert calve.count(logs, "--filter", "(s LIKE '%a') IS NOT TRUE") == nulls + 1
    assert calve.count(logs, "--filter", "s LIKE '%error%' OR s IS NULL") == nulls + 1
    for condition in ("coalesce(s, 'error') LIKE '%error'", "length(s) IS NULL OR length(s) > 5"):
        assert sql(calve, logs, f"SELECT count(*) FROM t WHERE {condition}")[0] == [nulls + 1]


def test_a_volatile_condition_is_left_to_each_row(calve, logs):
    query = "SELECT count(*) FROM t WHERE code * random() > code / 2"
    [count], metrics = sql(calve, logs, query)
    assert 9000 < count < 11_000
    assert (metrics["rows_scanned"], metrics["rows_removed_by_filter"]) == (10 * GROUP, 0)


@pytest.mark.parametrize("version", ["1.0", "2.6"])
def test_a_chunk_that_falls_back_to_plain_pages(calve, tmp_path, version):
    table = PlainTable(tmp_path, [N, S, field(3, "k", "long")])
    count = 20_000
    text = [None if n % 7 == 0 else f"item {n % 5 if n < 5000 else n}" for n in range(count)]
    keys = [n % 5 if n < 5000 else n for n in range(count)]
    options = {"dictionary_pagesize_limit": 512, "write_batch_size": 100, "version": version}
    rows = table_of(table.fields, range(count), text, keys)
    table.commit([table.parquet(rows, **options)])
    for condition in ("s LIKE '%19998'", "s = 'item 12345'", "k = 12345", "s LIKE '%m 3'"):
        found, metrics = calve.scan_with_metrics(
            table, "--filter", condition, "--ordered", "--batch-size=700"
        )
        assert found == rows.take(by_duckdb(rows, condition)).cast(found.schema), condition
        assert found.num_rows > 0 == metrics["row_groups_pruned_by_dictionary"]
    # The first passes few plain rows, and the second so many that DuckDB takes them back.
    for condition in ("k % 1000 = 3", "k % 1000 != 3", "reverse(s) LIKE '3%'"):
        found, _ = sql(calve, table, f"SELECT n FROM t WHERE {condition}", "--batch-size=700")
        assert sorted(found) == by_duckdb(rows, condition), condition


def test_the_dictionaries_of_another_writer(calve, tmp_path):
    table = PlainTable(tmp_path, [N, S])
    file = table.data([0], ["a"])
    duckdb.connect().execute(
        "COPY (SELECT n, CASE WHEN n = 5000 THEN 'mid' ELSE ['a', 'z'][n % 2 + 1] END AS s "
        f"FROM range(8192) t(n)) TO '{path_of(file)}' "
        "(FIELD_IDS {n: 1, s: 2}, ROW_GROUP_SIZE 2048)"
    )
    size = path_of(file).stat().st_size
    table.commit([file | {"record_count": 8192, "file_size_in_bytes": size}])
    rows, metrics = calve.scan_with_metrics(table, "--filter", "s LIKE '%i%'")
    assert (rows["n"].to_pylist(), metrics["row_groups_pruned_by_dictionary"]) == ([5000], 3)


@pytest.mark.parametrize("dictionary", [True, False])
def test_only_a_row_that_reaches_a_condition_can_make_it_fail(calve, tmp_path, dictionary):
    table = PlainTable(tmp_path, [N, S, field(3, "kind", "string")])
    text = ["1", "7", "by position", "by key", "word", "9"]
    file = table.data(
        range(6), text, ["number"] * 4 + ["word", "number"], use_dictionary=dictionary
    )
    table.commit([file])
    keys = as_keys(table.parquet(table_of([N], [3])), 1)
    table.commit([table.positions(file, [2], vector=True), keys])
    for guard in ("kind = 'number'", "n != 4", "length(kind) > 4", "length(kind) + n != 8"):
        query = f"SELECT n FROM t WHERE {guard} AND s::INT > 5 ORDER BY n"
        assert sql(calve, table, query)[0] == [1, 5], guard
    query = "SELECT n FROM t WHERE s::INT > 5"
    assert "'word'" in calve.fails("sql", query, f"--table=t={table}")


def test_every_type_is_tested_as_duckdb_has_it(calve, tmp_path):
    columns = {
        "int": [1, 22],
        "double": [-0.0, 0.0, 2.5, float("nan")],
        "decimal(9,2)": [Decimal("1.25"), Decimal("-3.00")],
        "decimal(30,2)": [Decimal("1.25"), Decimal("-3.00")],
        "date": [date(2020, 1, 2), date(1969, 1, 1)],
        "timestamp": [0, 2_000_000],
        "boolean": [True, False],
        "uuid": [UUID(int=2).bytes, UUID(int=1 << 127).bytes],
        "fixed[2]": [b"ab", b"-2"],
        "binary": [b"", b"2"],
    }
    fields = [field(2 + i, f"c{i}", kind) for i, kind in enumerate(columns)]
    table = PlainTable(tmp_path, [N, *fields])
    values = [list(itertools.islice(itertools.cycle([*one, None]), 60)) for one in columns.values()]
    rows = table_of(table.fields, range(60), *values)
    table.commit([table.parquet(rows, store_decimal_as_integer=True)])
    pattern = "'^-|2$|2.5|true'"
    for one in fields:
        condition = f"regexp_matches({one['name']}::VARCHAR, {pattern})"
        wanted = by_duckdb(rows, condition)
        found, metrics = sql(calve, table, f"SELECT n, {one['name']} FROM t WHERE {condition}")
        assert sorted(found) == wanted, one["type"]
        assert 0 < len(wanted) == 60 - metrics["rows_removed_by_filter"], one["type"]


def test_partitions_are_tested_before_their_files(calve, tmp_path):
    table = PlainTable(tmp_path, [N, S], partition_by=["s"])
    names = ["north", "south", "east", None]
    table.commit([table.data([n], [name], partition={"s": name}) for n, name in enumerate(names)])
    rows, metrics = calve.scan_with_metrics(table, "--filter", "s LIKE '%ou%'")
    assert (rows["n"].to_pylist(), metrics["files"]) == ([1], 1)
    for condition, wanted in {"upper(s) = 'EAST'": 2, "coalesce(s, 'x') || 'y' = 'xy'": 3}.items():
        found, metrics = sql(calve, table, f"SELECT n FROM t WHERE {condition}")
        assert (found, metrics["files"]) == ([wanted], 1)


def test_patterns_match_as_in_duckdb(calve, tmp_path):
    chance = random.Random(2)
    words = ["".join(w) for size in range(5) for w in itertools.product("aé%🦭", repeat=size)]
    table = PlainTable(tmp_path, [N, S])
    rows = table_of(table.fields, range(len(words) + 1), [*words, None])
    table.commit([table.parquet(rows, use_dictionary=False)])
    parts = ["a", "é", "🦭", "%", "%", "_", "_", "!%"]
    for _ in range(40):
        pattern = "".join(chance.choices(parts, k=chance.randint(1, 5)))
        condition = f"s {chance.choice(['', 'NOT'])} LIKE '{pattern}' ESCAPE '!'"
        found = calve.scan(table, "--filter", condition)["n"].to_pylist()
        assert found == by_duckdb(rows, condition), condition


def test_text_tests_of_plain_strings_equal_duckdbs(calve, tmp_path):
    """A search runs over many values at once, so matches that span two must not count."""
    chance = random.Random(3)
    words = [
        None
        if chance.random() < 0.1
        else "".join(chance.choices("aaabé%\\", k=chance.randrange(40)))
        for _ in range(5000)
    ]
    table = PlainTable(tmp_path, [N, S])
    rows = table_of(table.fields, range(len(words)), words)
    table.commit([table.parquet(rows, use_dictionary=False)])
    forms = ["contains(s, '{}')", "ends_with(s, '{}')", "s LIKE '%{}%b_'", "s NOT LIKE '%{}%a%'"]
    forms += ["n > 4000 AND NOT contains(s, '{}')"]
    longest = max(filter(None, words), key=len)
    texts = ["", "b", "\\", "%é", "aab", "ébaa", "aaaaaaa", longest[:17], longest]
    conditions = [form.format(text) for form in forms for text in texts]
    counts = (
        f"(SELECT coalesce(sum(n + 1), 0)::BIGINT FROM t WHERE {each})" for each in conditions
    )
    found, _ = sql(calve, table, f"SELECT unnest([{', '.join(counts)}])")
    expected = [sum(n + 1 for n in by_duckdb(rows, each)) for each in conditions]
    assert dict(zip(conditions, found, strict=True)) == dict(zip(conditions, expected, strict=True))


def test_a_pattern_travels_in_tasks(calve, logs):
    for condition in (
        "s LIKE 'd%''%' OR s LIKE '%k!_%' ESCAPE '!' OR s LIKE '%k_e%'",
        "s NOT LIKE '%a'",
    ):
        tasks = calve.run("plan", logs, "--filter", condition).stdout
        for given in (tasks, calve.run("plan", "--tasks", "-", stdin=tasks).stdout):
            assert calve.arrow("run", "-", stdin=given)["n"] == pa.chunked_array([[15_000]])


def test_javas_part_of_a_task_has_only_what_java_knows(calve, logs):
    task = json.loads(calve.run("plan", logs, "--filter", "s LIKE 'd%r' AND n < 16000").stdout)
    assert task.pop("calve")["version"] == 2
    assert "passes" not in json.dumps(task)
    assert calve.arrow("run", "-", stdin=json.dumps(task).encode())["n"].to_pylist() == [15_000]
    plain = json.loads(calve.run("plan", logs, "--filter", "s LIKE 'd%'").stdout)["calve"]
    assert (plain["version"], "residual-filter" in plain) == (1, False)
