"""Counts and extremes, and filters on dates and metadata columns, fetch only what they need."""

import json
import math
from collections import Counter
from datetime import timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from pyiceberg import types
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import IdentityTransform

from tests.e2e.support.avro_files import rewriting
from tests.e2e.support.hours import DAYS, FILES, ROWS_A_FILE, START, Hours, time_of
from tests.e2e.support.mixed_table import MixedTable
from tests.e2e.support.stub import run_stub, serve_file
from tools.tables.crafted import CraftedTable

ROWS = FILES * ROWS_A_FILE
TOTAL = "select count(*), sum(id)::bigint from t where "


@pytest.fixture(scope="module")
def hours(tmp_path_factory):
    return Hours(tmp_path_factory.mktemp("hours"))


@pytest.fixture
def ask(calve):
    """A command's output, and its requests for data files and for manifests."""

    def run(table, *command):
        with run_stub(lambda request: serve_file(request, table.folder)) as store:
            settings = {"endpoint": store.url, "access-key-id": "id", "secret-access-key": "key"}
            # A hedge would be counted as a second request.
            settings |= {"retry.outage-timeout": "0", "hedge.enabled": "false"}
            options = [f"--set=s3.{key}={value}" for key, value in settings.items()]
            output = calve.text(*command, *options, f"--relocate=file://{table.folder}=s3://lake")
        kinds = Counter(request.path.partition(".")[2] for request in store.requests)
        return output, kinds["parquet"], kinds["avro"]

    return run


@pytest.fixture
def sql(ask):
    def run(table, query, *options):
        text, *requests = ask(
            table, "sql", query, f"--table=t={table.latest}", "--format=jsonl", *options
        )
        return [list(json.loads(line).values()) for line in text.splitlines()], *requests

    return run


def total(first_hour, end_hour):
    ids = range(ROWS_A_FILE * first_hour, ROWS_A_FILE * end_hour)
    return [[len(ids), sum(ids)]]


def test_extremes_and_a_count_open_two_files(hours, sql):
    query = "select epoch(min(ts)), epoch(max(ts)), count(*), max(id) from t"
    expected = [[time_of(0).timestamp(), time_of(ROWS - 1).timestamp(), ROWS, ROWS - 1]]
    assert sql(hours, query) == (expected, 2, DAYS)
    assert sql(hours, query, "--no-prune") == (expected, FILES, DAYS)
    assert sql(hours, "select max(id) from t where ts < '2024-12-31 05:30'") == ([[117]], 1, 2)
    assert sql(hours, "select min(id), count(*) from t where id < 0") == ([[None, 0]], 0, DAYS)


def test_a_count_opens_the_file_at_its_boundary(hours, sql):
    query = "select count(*) from t where ts >= '2024-12-31 05:30'"
    assert sql(hours, query) == ([[ROWS - 118]], 1, DAYS - 1)


@pytest.mark.parametrize(
    ("key", "zone", "counts", "opened"),
    [
        ("ts::date", "UTC", [96] * 5, 0),
        ("_partition.d", "Asia/Kolkata", [96] * 5, 0),
        ("ts::date", "Europe/Paris", [92, *[96] * 4, 4], 0),
        ("ts::date", "Asia/Kolkata", [74, *[96] * 4, 22], 5),
        ("year(ts) + 1", "America/New_York", [212, 268], 0),
        ("date_trunc('month', ts)", "UTC", [192, 288], 0),
        ("date_trunc('hour', ts)", "UTC", [4] * FILES, 0),
        ("_file", "UTC", [4] * FILES, 0),
        ("id // 100", "UTC", [100] * 4 + [80], FILES),
    ],
)
def test_grouped_counts_open_the_files_that_span_groups(hours, sql, key, zone, counts, opened):
    query = f"select {key} as k, count(*) from t group by k order by k"
    rows, files, _ = sql(hours, query, f"--timezone={zone}")
    assert ([count for _, count in rows], files) == (counts, opened)
    assert sql(hours, query, f"--timezone={zone}", "--no-prune")[:2] == (rows, FILES)


def test_only_the_files_that_deletes_touch_are_opened(tmp_path, sql):
    table = Hours(tmp_path)
    gone = [(table.files[-1], range(4)), (table.files[-2], [3]), (table.files[30], [0])]
    table.commit([table.write_position_deletes([one]) for one in gone])
    by_day = "select count(*) from t group by ts::date order by ts::date"
    # Three data files, and their three delete files.
    assert sql(table, by_day)[:2] == ([[96], [95], [96], [96], [91]], 6)
    assert sql(table, "select count(*) from t")[:2] == ([[ROWS - 6]], 6)
    assert sql(table, "select max(id) from t")[0] == [[ROWS - 6]]
    assert sql(table, "select min(id), max(id), count(*) from t")[0] == [[0, ROWS - 6, ROWS - 6]]


@pytest.mark.parametrize(
    ("test", "zone", "first", "end", "manifests"),
    [
        ("ts::date = '2024-12-31'", "UTC", 24, 48, 1),
        ("ts::date = '2024-12-31'", "Europe/Paris", 23, 47, 2),
        ("cast(ts as date) between '2024-12-31' and '2025-01-01'", "UTC", 24, 72, 2),
        ("date(ts) in ('2024-12-31', '2025-01-01', '1999-01-01')", "UTC", 24, 72, 2),
        ("ts::date > date '2025-01-03' - interval 1 day", "UTC", 96, 120, 1),
        ("not ts::date <> '2024-12-30'", "UTC", 0, 24, 1),
        ("year(ts) = 2024", "America/New_York", 0, 53, 3),
        ("year(ts) in (2001, 2003, 2005, 2007, 2009, 2011, 2024)", "UTC", 0, 48, 2),
        ("extract(year from ts) > 2024", "UTC", 48, 120, 3),
        ("date_trunc('month', ts) in ('2024-12-01', '2024-10-01')", "Asia/Tokyo", 0, 39, 2),
        ("date_trunc('hour', ts) = '2024-12-31 05:00'", "UTC", 29, 30, 1),
        ("_partition.d = '2024-12-31'", "Europe/Paris", 24, 48, 1),
        ("_partition.d > '2025-01-01' or _partition.d is null", "UTC", 72, 120, 2),
        ("_spec_id = 1 or ts::date = '2024-12-31'", "UTC", 24, 48, DAYS),
        ("_file = '{file}'", "UTC", 50, 51, DAYS),
    ],
)
def test_dates_and_metadata_columns_prune(hours, sql, ask, test, zone, first, end, manifests):
    test = test.format(file=hours.files[50]["file_path"])
    expected = total(first, end)
    assert sql(hours, TOTAL + test, f"--timezone={zone}") == (expected, end - first, manifests)
    count = ("count", hours.latest, f"--filter={test}", f"--timezone={zone}")
    assert ask(hours, *count) == (f"{expected[0][0]}\n", 0, manifests)


def test_no_prune_reads_every_file(hours, sql, ask):
    for test in ("ts::date = '2024-12-31'", "_partition.d = '2024-12-31'"):
        assert sql(hours, TOTAL + test, "--no-prune") == (total(24, 48), FILES, DAYS)
    assert ask(hours, "count", hours.latest, "--no-prune") == (f"{ROWS}\n", FILES, DAYS)


def test_a_date_prunes_through_a_view(hours, sql):
    query = "select count(*), sum(id)::bigint from (select *, year(ts) as y from t) where y = 2024"
    assert sql(hours, query) == (total(0, 48), 48, 2)


def test_the_latest_hours_open_only_their_files(hours, sql):
    rows, files, _ = sql(hours, TOTAL + "ts > (select max(ts) from t) - interval 3 hour")
    assert rows == total(FILES - 3, FILES)
    # The newest file twice, and the one that ends on the boundary.
    assert files <= 5


def test_a_count_of_many_files_reads_no_manifest(hours, sql, ask):
    assert ask(hours, "count", hours.latest) == (f"{ROWS}\n", 0, 0)
    assert ask(hours, "count", hours.latest, "--limit=100") == ("100\n", 0, 0)
    assert sql(hours, "select count(*) from t") == ([[ROWS]], 0, 0)
    assert ask(hours, "count", hours.latest, "--set=read.record-counts=footer")[1:] == (FILES, DAYS)


@pytest.mark.parametrize("fault", ["list", "summary", "files", "no summary", "uncounted"])
def test_a_list_that_is_not_borne_out_is_not_believed(tmp_path, calve, fault):
    table = Hours(tmp_path)
    if fault == "list":
        with rewriting(table.metadata["snapshots"][-1]["manifest-list"]) as listed:
            listed.records[0]["added_rows_count"] += 7
    elif fault == "uncounted":
        table.commit([table.hour(FILES) | {"record_count": 0}])
    elif fault == "no summary":
        table.metadata["snapshots"][-1]["summary"] = {"operation": "append"}
        table.summarise({})
    else:
        table.summarise({"total-records" if fault == "summary" else "total-data-files": 7})
    assert calve.count(table, "--metrics=metrics.json") == len(table.files) * ROWS_A_FILE
    metrics = json.loads((calve.folder / "metrics.json").read_text())
    assert metrics["manifests_read"] == len(table.manifests)


def test_one_open_file_discredits_the_counts_beside_extremes_and_groups(tmp_path, sql):
    table = Hours(tmp_path)
    more = [table.hour(FILES + n) | {"record_count": 9, "value_counts": {}} for n in range(3)]
    table.commit(more)
    assert sql(table, "select max(id), count(*) from t")[0] == [[ROWS + 11, ROWS + 12]]
    table.commit([table.write_position_deletes([(more[0], [0])])])
    by_day = "select count(*) from t group by ts::date order by ts::date"
    assert sql(table, by_day)[0] == [[96]] * DAYS + [[11]]


def test_a_partition_alone_places_a_file_in_its_group(tmp_path, sql):
    table = MixedTable(tmp_path)
    table.commit([table.rows(range(n), city=city) for n, city in enumerate(["a", "b", "a"], 1)])
    query = "select upper(city), count(*) from t group by 1 order by 1"
    assert sql(table, query)[:2] == ([["A", 4], ["B", 2]], 0)


def test_deletes_with_no_partition_outlast_a_test_of_the_partition(tmp_path, calve):
    table = Hours(tmp_path)
    table.spec = PartitionSpec(spec_id=1)
    table.metadata["partition-specs"].append({"spec-id": 1, "fields": []})
    table._write_manifest = lambda *given: CraftedTable._write_manifest(table, *given)
    table.commit([table.write_equality_deletes(pa.table({"id": [0, 1]}))])
    assert calve.count(table, "--filter=_partition.d = '2024-12-30'") == 94
    assert calve.count(table, "--filter=_spec_id = 0") == ROWS - 2
    assert calve.count(table, f"--filter=_file = '{table.files[0]['file_path']}'") == 2


def test_an_extreme_is_a_value_that_was_read(tmp_path, calve):
    columns = {"s": types.StringType(), "x": types.DoubleType(), "n": types.LongType()}
    schema = Schema(*(types.NestedField(i, *one) for i, one in enumerate(columns.items(), 1)))
    spec = PartitionSpec(PartitionField(3, 1000, IdentityTransform(), "n"))
    table = CraftedTable(tmp_path, schema, spec, version=3)
    stem = "sixteen letters:"

    def file(text, number):
        written = table.write_data(pa.table({"s": [text], "x": [number], "n": [1]}), {"n": 1})
        for end in ("lower_bounds", "upper_bounds"):
            written[end][1] = text[:16].encode()
        return written

    bare = {"lower_bounds": {}, "upper_bounds": {}, "null_value_counts": {}}
    table.commit([file(stem + "b", 1.0), file(stem + "z", math.nan), file("a", 0.5) | bare])
    table.commit([file(stem + "c", 2.0)])
    added = {"id": 4, "name": "d", "type": "long", "required": False, "initial-default": 7}
    table.metadata["schemas"][0]["fields"].append(added)
    table.commit([])

    def rows(query):
        return calve.text("sql", query, f"--table=t={tmp_path}", "--format=csv").splitlines()[1:]

    assert rows("select min(s), max(s), min(x), isnan(max(x)), max(d), count(*) from t") == [
        f"a,{stem}z,0.5,true,7,4"
    ]
    assert rows("select s from t group by s order by s") == ["a", *(stem + c for c in "bcz")]
    assert rows("select d, count(*) from t group by d") == ["7,4"]


def test_an_upper_bound_that_was_cut_and_not_raised(tmp_path, calve):
    table = CraftedTable(tmp_path, Schema(types.NestedField(1, "s", types.StringType())))
    stem = "sixteen letters:"
    files = [table.write_data(pa.table({"s": ["a", stem + end]})) for end in "bzc"]
    for file in files:
        file["upper_bounds"][1] = stem.encode()
    table.commit(files)
    query = ("sql", "select max(s) as s from t", f"--table=t={tmp_path}", "--format=csv")
    assert calve.text(*query).splitlines() == ["s", stem + "z"]


def test_bounds_overrule_a_partition_that_they_contradict(tmp_path, sql):
    table = Hours(tmp_path)
    day = table.files[-1]["partition"]
    late = pa.table({"id": [0, 1], "ts": [time_of(ROWS - 1), time_of(ROWS + 1)]})
    blank = pa.table({"id": [0, 1], "ts": [time_of(ROWS - 1), None]})
    table.commit([table.write_data(late, day), table.write_data(blank, day)])
    by_day = "select count(*) from t group by ts::date order by ts::date"
    assert sql(table, by_day)[:2] == ([[96]] * 4 + [[98], [1], [1]], 2)
    latest = "select epoch(max(ts)) from t"
    assert sql(table, latest)[:2] == ([[time_of(ROWS + 1).timestamp()]], 1)


def test_zeros_of_two_signs_are_not_one_key(tmp_path, calve):
    table = CraftedTable(tmp_path, Schema(types.NestedField(1, "x", types.DoubleType())))
    zeros = {end: {1: bytes(8)} for end in ("lower_bounds", "upper_bounds")}
    file = table.write_data(pa.table({"x": [0.0, -0.0, 0.0]}))
    table.commit([file | zeros | {"nan_value_counts": {1: 0}}])
    query = "select signbit(x) as s, count(*) as n from t group by s order by s"
    text = calve.text("sql", query, f"--table=t={tmp_path}", "--format=csv")
    assert text.splitlines() == ["s,n", "false,2", "true,1"]


# Clocks that skip midnight, repeat it, go back over it, move by half an hour, and skip a day.
CHANGES = [
    ("America/Sao_Paulo", "2018-11-04"),
    ("America/Havana", "2023-11-05"),
    ("America/St_Johns", "2006-10-29"),
    ("Australia/Lord_Howe", "2024-04-07"),
    ("Pacific/Apia", "2011-12-30"),
]


@pytest.mark.parametrize(("zone", "day"), CHANGES)
def test_dates_around_a_change_of_clocks(tmp_path, calve, zone, day):
    table = CraftedTable(tmp_path, Schema(types.NestedField(1, "ts", types.TimestamptzType())))
    first = START.fromisoformat(f"{day} 00:00:00.5Z") - timedelta(hours=30)
    times = [first + timedelta(minutes=10 * n) for n in range(6 * 72)] + [None]
    table.commit([table.write_data(pa.table({"ts": times[n : n + 5]})) for n in range(0, 433, 5)])
    tests = [f"ts::date {op} '{day}'" for op in ("=", "<>", "<", "<=", ">", ">=")]
    tests += [f"ts::date not in ('{day}', '2000-01-01')", f"ts::date < timestamp '{day} 08:00'"]
    queries = [f"select count(*), sum(epoch(ts)) from t where {test}" for test in tests]
    queries += [f"select count(*) from (select ts::date as d from t) where d = '{day}'"]
    queries += [
        f"select count(*) from t where date_trunc('{unit}', ts) in ('{day} {time}', '2000-01-01')"
        for unit in ("day", "hour")
        for time in ("00:00", "01:00")
    ]
    for key in ("ts::date", "date_trunc('day', ts)", "date_trunc('hour', ts)", "hour(ts)"):
        queries.append(f"select {key}, count(*) from t group by 1 order by 1")
    command = ("sql", ";".join(queries), f"--table=t={tmp_path}", f"--timezone={zone}")
    # With no pruning, DuckDB evaluates the functions itself.
    expected = calve.text(*command, "--format=jsonl", "--no-prune")
    assert calve.text(*command, "--format=jsonl") == expected
    counts = [next(iter(json.loads(line).values())) for line in expected.splitlines()]
    for test, count in zip(tests, counts, strict=False):
        assert calve.count(tmp_path, f"--filter={test}", f"--timezone={zone}") == count, test
    on_day = sum(str(time.astimezone(ZoneInfo(zone)).date()) == day for time in times[:-1])
    assert counts[0] == counts[len(tests)] == on_day


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("month(ts) = 1", "no function but"),
        ("ts::time = '12:00'", "only to DATE"),
        ("year(id) = 1", "dates or timestamps"),
        ("date_trunc('eon', ts) = '2024-01-01'", "'quarter'"),
        ("year(ts) = 99999", "out of range"),
        ("year(ts)", "compare it"),
    ],
)
def test_a_date_function_that_is_refused(hours, calve, text, words):
    assert words in calve.fails("count", hours.latest, f"--filter={text}")
