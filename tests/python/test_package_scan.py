"""Opening a table, and reading a scan in each way."""

import datetime
import pickle
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas
import pyarrow as pa
import pytest

import calve
from tests.e2e.support.rest import newest_metadata
from tests.e2e.support.rows import assert_same_rows
from tests.e2e.support.trips import LIVE_IDS, ids_of
from tests.python.support.gate import SECRET
from tests.python.support.tables import write_numbers


def test_every_way_of_reading_gives_the_same_rows_again(trips):
    scan = trips.scan(["id", "city"])
    for _ in range(2):
        assert ids_of(scan.to_arrow()) == LIVE_IDS
        assert pa.table(scan).equals(scan.to_arrow(), check_metadata=True)
        assert ids_of(pa.Table.from_batches(scan.to_batches())) == LIVE_IDS
        assert sorted(scan.to_pandas()["id"]) == LIVE_IDS
        assert scan.count() == len(LIVE_IDS)
    assert pa.schema(scan) == scan.schema == scan.to_arrow().schema


def test_every_type_arrives_as_from_the_program(every_type, program):
    rows = every_type.scan().to_arrow()
    rows.validate(full=True)
    assert rows.equals(program.scan(every_type.metadata_location), check_metadata=True)
    assert every_type.schema.equals(rows.schema, check_metadata=True)
    frame = every_type.scan().to_pandas()
    assert (list(frame.columns), len(frame)) == (rows.column_names, rows.num_rows)


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ({"columns": "city"}, ["--columns=city"]),
        ({"columns": iter(["_pos", "id"])}, ["--columns=_pos,id"]),
        ({"filter": "fare > 0 and city = 'Lima'"}, ["--filter=fare > 0 and city = 'Lima'"]),
        ({"limit": 7}, ["--limit=7"]),
        ({"limit": 0}, ["--limit=0"]),
        ({"snapshot_id": 2}, ["--snapshot=2"]),
        ({"ref": "main"}, ["--ref=main"]),
        ({"snapshot_id": 3, "since_snapshot_id": 1}, ["--snapshot=3", "--since-snapshot=1"]),
        (
            {"since_snapshot_id": 2, "skip_overwrites": True},
            ["--since-snapshot=2", "--skip-overwrites"],
        ),
    ],
)
def test_selection_means_what_it_does_to_the_program(trips, program, arguments, options):
    scan = trips.scan(**arguments)
    expected = program.scan(trips.metadata_location, "--ordered", *options)
    assert_same_rows(scan.to_arrow(), expected)
    assert scan.count() == expected.num_rows


def test_as_of_takes_each_form_of_a_time(catalog):
    theirs = catalog.create_table("db.t", pa.schema({"n": pa.int64()}))
    for n in range(2):
        theirs.append(pa.table({"n": [n]}))
    first = theirs.snapshots()[0]
    moment = datetime.datetime(1970, 1, 1) + datetime.timedelta(milliseconds=first.timestamp_ms)
    zoned = moment.replace(tzinfo=datetime.UTC)
    table = calve.open(theirs.metadata_location)
    east = datetime.timezone(datetime.timedelta(hours=5))
    for time in (first.timestamp_ms, moment, zoned.astimezone(east), zoned.isoformat()):
        assert table.scan(as_of=time).snapshot_id == first.snapshot_id
    local = moment + datetime.timedelta(hours=5)
    assert table.scan(as_of=local, timezone="+05:00").snapshot_id == first.snapshot_id
    later = moment.date() + datetime.timedelta(days=2)
    assert table.scan(as_of=later).snapshot_id == table.snapshot_id != first.snapshot_id


def test_a_table_with_no_snapshot_has_columns_and_no_rows(catalog):
    table = calve.open(catalog.create_table("db.t", pa.schema({"n": pa.int64()})))
    assert (table.snapshot_id, table.scan().count()) == (None, 0)
    assert table.scan().to_arrow().to_pydict() == {"n": []}
    assert table.scan().to_polars().collect().shape == (0, 1)


def test_a_scan_reads_nothing_until_it_is_asked(gate):
    table = calve.open(gate.location, **gate.options)
    scan = table.scan(filter="id >= 500")
    reader = scan.to_batches()
    assert (scan.schema, scan.table, scan.limit) == (reader.schema, table, None)
    scan.to_polars(), scan.to_duckdb()
    assert len(gate.targets) == 1
    assert reader.read_all().num_rows == 100


def test_read_options_reach_the_scan(trips):
    assert {len(batch) for batch in trips.scan(snapshot_id=1).to_batches(batch_size=5)} == {5}
    one = list(trips.scan("id").to_batches(ordered=True, threads=1, open_ahead=0))
    assert list(trips.scan("id").to_batches(ordered=True, threads=4, planning="eager")) == one
    unpruned = trips.scan(filter="id = 7", prune=False)
    assert (unpruned.count(), unpruned.metrics["files"]) == (1, 6)


def test_metrics_during_and_after_a_read(trips):
    scan = trips.scan(filter="id < 200")
    assert scan.metrics is None
    reader = scan.to_batches(batch_size=1)
    next(reader)
    assert 1 <= reader.metrics["rows"] <= 3
    rows = 1 + reader.read_all().num_rows
    assert scan.metrics == reader.metrics
    assert (scan.metrics["rows"], scan.metrics["files"]) == (rows, 2)
    assert scan.metrics["rows_removed_by_deletion_vectors"] == 3


def test_count_and_explain_open_no_needless_file(trips):
    scan = trips.scan(snapshot_id=3)
    assert (scan.count(), scan.metrics["row_groups"]) == (600, 0)
    scan = trips.scan(filter="id < 100")
    assert "6 considered -> 1 planned" in scan.explain()
    assert (scan.metrics["files_planned"], scan.metrics["rows"]) == (1, 0)
    assert "peak memory" in scan.explain(analyze=True)
    assert scan.metrics["rows"] == 97


@pytest.mark.parametrize(
    "name",
    ["schema", "snapshots", "history", "refs", "manifests", "files", "partitions", "properties"],
)
def test_inspect_gives_the_programs_tables(trips, program, name):
    assert_same_rows(trips.inspect(name), program.arrow("inspect", trips.metadata_location, name))


def test_inspect_an_older_snapshot(trips):
    assert trips.inspect("files", snapshot_id=1).num_rows == 2


def test_requested_schema_is_honoured(trips):
    wanted = pa.schema({"id": pa.float64(), "city": pa.large_string()})
    scan = trips.scan(["id", "city"])
    for source in (scan, scan.to_batches()):
        rows = pa.RecordBatchReader.from_stream(source, schema=wanted).read_all()
        assert (rows.schema, ids_of(rows)) == (wanted, LIVE_IDS)
    with pytest.raises(ValueError, match="field names"):
        scan.__arrow_c_stream__(pa.schema({"other": pa.int64()}).__arrow_c_schema__())


def test_pandas_changes_no_integer(edges):
    scan = edges.scan(["l", "null"])
    expected = scan.to_arrow()
    frame = scan.to_pandas()
    assert [None if n is pandas.NA else n for n in frame["l"]] == expected["l"].to_pylist()
    assert frame["null"].dtype == "float64"
    assert scan.to_pandas(types_mapper=pandas.ArrowDtype)["null"].dtype == "int64[pyarrow]"


def test_pandas_changes_no_nested_integer(catalog):
    big = 2**53 + 1
    rows = pa.table(
        {
            "list": [[big, None], [1], None],
            "struct": [{"x": -big}, {"x": None}, None],
            "deep": [[{"x": [big, None]}], [None], None],
            "map": pa.array([[(big, big), (1, None)], [], None], pa.map_(pa.int64(), pa.int64())),
        }
    )
    table = catalog.create_table("db.nested", rows.schema)
    table.append(rows)
    scan = calve.open(table).scan()
    frame = scan.to_pandas()
    for field in scan.schema:
        assert pa.array(frame[field.name], field.type).equals(scan.to_arrow()[field.name].chunk(0))
    assert isinstance(scan.to_pandas(pandas.ArrowDtype)["list"].dtype, pandas.ArrowDtype)


def test_snapshot_is_another_name_for_snapshot_id(trips):
    assert trips.scan(snapshot=2).snapshot_id == 2 != trips.snapshot_id
    with pytest.raises(TypeError, match="only one"):
        trips.scan(snapshot=2, snapshot_id=2)


@pytest.mark.parametrize(
    ("keyword", "value", "advice"),
    [
        ("snapshot", 2, "argument of scan"),
        ("branch", "main", "ref="),
        ("tag", "v1", "ref="),
        ("version", 2, "snapshot_id="),
        ("row_filter", "id < 3", "filter="),
        ("selected_fields", ["id"], "columns="),
        ("storage_options", {"region": "x"}, "properties="),
        ("anything_else", 1, "properties="),
        ("options", {"a.b": 1}, "properties="),
    ],
)
def test_no_keyword_is_ignored(trips_file, keyword, value, advice):
    with pytest.raises(TypeError, match=f"{keyword} .*{advice}"):
        calve.open(trips_file, **{keyword: value})
    with pytest.raises(TypeError, match=keyword):
        calve.tables(**{keyword: value})


def test_properties_pass_as_keywords(trips_file):
    keywords = {"warehouse": "w", "s3_region": "r", "ssl": {"x": 1}, "py-io-impl": "x"}
    assert calve.open(trips_file, **keywords).scan().count() == len(LIVE_IDS)


def test_threads_share_a_reader_or_a_scan(trips):
    scan = trips.scan("id")
    reader = scan.to_batches(batch_size=1)
    start = threading.Barrier(4)

    def read(_):
        start.wait()
        return reader.read_all(), scan.to_arrow()

    with ThreadPoolExecutor(4) as pool:
        shares, wholes = zip(*pool.map(read, range(4)), strict=True)
    assert ids_of(pa.concat_tables(shares)) == LIVE_IDS
    assert [ids_of(whole) for whole in wholes] == [LIVE_IDS] * 4


def test_a_closed_reader_returns_its_memory_and_never_looks_finished(tmp_path):
    runtime = calve.Runtime(threads=2, memory_limit="64MiB")
    scan = calve.open(write_numbers(tmp_path, 8, 10_000), runtime=runtime).scan()
    with scan.to_batches(batch_size=100) as reader:
        batch = next(reader)
        assert runtime.memory_in_use > 0
    assert (runtime.memory_in_use, len(batch["n"].to_pylist())) == (0, 100)
    for _ in range(2):
        with pytest.raises(calve.CancelledError, match="closed"):
            next(reader)
    with scan.to_batches() as finished:
        finished.read_all()
    assert list(finished) == []


def test_a_reader_refuses_a_second_consumer(trips):
    reader = trips.scan().to_batches()
    assert pa.table(reader).num_rows == len(LIVE_IDS)
    with pytest.raises(pa.ArrowInvalid, match="only once"):
        pa.table(reader)


def test_runtime_settings(trips_file):
    runtime = pickle.loads(pickle.dumps(calve.Runtime(3, "1.5 GB", cache=True)))
    assert (runtime.threads, runtime.memory_limit) == (3, 1_500_000_000)
    scan = calve.open(trips_file, runtime=runtime).scan()
    scan.to_arrow()
    first = scan.metrics["requests"]
    scan.to_arrow()
    assert scan.metrics["requests"] < first


def test_a_choice_made_for_the_caller_is_a_warning(trips_file, tmp_path):
    copy = shutil.copytree(trips_file.parents[1], tmp_path / "copy")
    with pytest.warns(calve.CalveWarning, match="copy") as caught:
        table = calve.open(newest_metadata(copy))
    assert caught[0].filename == __file__
    assert table.scan().count() == len(LIVE_IDS)


@pytest.mark.parametrize("spelling", ["s3.endpoint", "s3_endpoint", "s3__endpoint"])
def test_properties_as_keywords(gate, spelling):
    endpoint = {spelling: gate.options["properties"]["s3.endpoint"]}
    table = calve.open(gate.location, relocate=gate.options["relocate"], **endpoint)
    assert table.scan().count() == len(LIVE_IDS)


def test_names_in_a_catalog(catalog):
    catalog.create_table("db.t", pa.schema({"n": pa.int64()})).append(pa.table({"n": [4]}))
    uri = catalog.properties["uri"]
    assert calve.tables(uri=uri) == calve.tables("db", properties={"uri": uri}) == ["db.t"]
    assert calve.open("db.t", catalog="default", uri=uri).scan().to_arrow()["n"][0].as_py() == 4
    with pytest.raises(calve.NotFoundError, match=r"db\.other"):
        calve.open("db.other", uri=uri)


def test_no_secret_is_shown_or_pickled(gate):
    table = calve.open(gate.location, **gate.options)
    scan = table.scan()
    parts = [*scan.shards(1), *scan.shards(1, planning="lazy"), *scan.tasks()]
    shown = [table, scan, scan.to_batches(), vars(table), scan.explain(), *parts]
    assert gate.location in repr(shown)
    assert SECRET not in repr(shown) + repr(pickle.dumps(parts))
    for holder in (table, scan):
        with pytest.raises(TypeError, match="shards"):
            pickle.dumps(holder)
