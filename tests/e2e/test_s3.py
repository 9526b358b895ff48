"""Tables that PyIceberg wrote into MinIO."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

from tests.e2e.support.plain_table import PlainTable, path_of
from tests.e2e.support.rows import assert_same_rows
from tests.e2e.support.schemas import field

# PyIceberg escapes partition values, so these put %XX and + into keys, to be taken literally.
AWKWARD_VALUES = [
    "a b",
    "50%",
    "%2F",
    "a+b",
    "a/b",
    "é漢🧊",
    "k=v&w",
    "what?#",
    "12:30",
    "~*'(",
    None,
]
# These go into keys as they are.
AWKWARD_NAMES = ["a b", "50%", "%20", "a+b", "é漢🧊", "k=v&w", "what?", "#1", "12:30", "~*'(["]
# The metadata file, the manifest list and one manifest.
PLANNING_REQUESTS = 3
# Where requests are counted, a busy machine must not add any.
NO_HEDGES = "--set=s3.hedge.enabled=false"


def numbers(start, stop):
    return pa.table({"id": range(start, stop), "text": [f"row {n}" for n in range(start, stop)]})


def data_paths(table):
    return [task.file.file_path for task in table.scan().plan_files()]


def key_of(uri):
    return uri.removeprefix("s3://")


@pytest.fixture
def table(s3_catalog):
    """Rows 0 to 299, in three appends."""
    created = s3_catalog.create_table("db.t", numbers(0, 1).schema)
    for start in (0, 100, 200):
        created.append(numbers(start, start + 100))
    return created


@pytest.fixture
def partitioned(s3_catalog):
    """Writes rows in one append, with one file for each value of their column `part`."""

    def write(rows):
        created = s3_catalog.create_table("db.t", rows.schema)
        with created.update_spec() as spec:
            spec.add_identity("part")
        created.append(rows)
        return created

    return write


@pytest.fixture
def s3(calve, minio):
    return calve.with_env(**minio.variables)


def test_settings_win_over_variables(calve, minio, table):
    assert_same_rows(calve.scan(table.metadata_location, *minio.options), numbers(0, 300))


def test_settings_alone(calve, minio, table):
    # The endpoint stays, so that nothing could leave loopback if a setting were ignored.
    bare = calve.with_env(AWS_REGION=None, AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)
    assert bare.count(table.metadata_location, *minio.options) == 300


def test_variables_alone(s3, table):
    assert_same_rows(s3.scan(table.metadata_location), numbers(0, 300))


@pytest.mark.parametrize("ending", ["", "/"])
def test_a_folder_opens_at_its_highest_version_and_says_so(s3, table, ending):
    assert_same_rows(s3.scan(table.location() + ending), numbers(0, 300))
    notice = s3.run("count", table.location() + ending).stderr.decode()
    assert table.metadata_location.rsplit("/", 1)[1] in notice


@pytest.mark.parametrize("scheme", ["s3a", "s3n"])
def test_hadoop_schemes(s3, table, scheme):
    assert_same_rows(s3.scan(f"{scheme}://{key_of(table.metadata_location)}"), numbers(0, 300))


def test_awkward_partition_values(s3, partitioned):
    rows = pa.table({"id": range(len(AWKWARD_VALUES)), "part": AWKWARD_VALUES})
    assert_same_rows(s3.scan(partitioned(rows).metadata_location), rows)


def test_awkward_keys(s3, s3_catalog, minio):
    rows = numbers(0, len(AWKWARD_NAMES))
    table = s3_catalog.create_table("db.t", rows.schema)
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        for number, name in enumerate(AWKWARD_NAMES):
            uri = f"{table.location()}/data/{name}/{name}.parquet"
            row = rows[number : number + 1].cast(table.schema().as_arrow())
            pq.write_table(row, key_of(uri), filesystem=minio.filesystem())
            file = DataFile.from_args(
                content=DataFileContent.DATA,
                file_path=uri,
                file_format=FileFormat.PARQUET,
                partition=Record(),
                record_count=1,
                file_size_in_bytes=minio.filesystem().get_file_info(key_of(uri)).size,
            )
            append.append_data_file(file)
    assert_same_rows(s3.scan(table.metadata_location), rows)


def test_an_awkward_folder_is_listed(s3, s3_catalog):
    location = f"{s3_catalog.properties['warehouse']}/my table+50%é"
    s3_catalog.create_table("db.t", numbers(0, 1).schema, location=location).append(numbers(0, 5))
    assert_same_rows(s3.scan(location), numbers(0, 5))


@pytest.mark.parametrize(
    ("variable", "cause"),
    [
        ("AWS_ACCESS_KEY_ID", "InvalidAccessKeyId"),
        ("AWS_SECRET_ACCESS_KEY", "SignatureDoesNotMatch"),
        ("AWS_SESSION_TOKEN", "InvalidTokenId"),
    ],
)
def test_wrong_credentials_name_the_object_and_no_secret(s3, minio, table, variable, cause):
    wrong = "notTheRightValue"
    message = s3.with_env(**{variable: wrong}).fails("scan", table.metadata_location)
    assert table.metadata_location in message
    assert cause in message
    assert minio.secret_key not in message
    assert wrong not in message or variable == "AWS_ACCESS_KEY_ID"


@pytest.mark.parametrize("kind", ["data file", "manifest", "manifest list", "metadata file"])
def test_a_missing_object_is_named(calve, minio, table, kind, tmp_path):
    snapshot = table.current_snapshot()
    uri = {
        "data file": data_paths(table)[1],
        "manifest": snapshot.manifests(table.io)[1].manifest_path,
        "manifest list": snapshot.manifest_list,
        "metadata file": table.metadata_location,
    }[kind]
    minio.filesystem().delete_file(key_of(uri))
    output = tmp_path / "rows.csv"
    message = calve.fails("scan", table.metadata_location, *minio.options, "--output", output)
    assert uri in message
    assert minio.secret_key not in message
    assert not output.exists()


@pytest.mark.parametrize("folder", ["s3://no-such-bucket/t", "{warehouse}/no/such/table"])
def test_a_missing_table_is_named(s3, s3_catalog, folder):
    uri = folder.format(**s3_catalog.properties)
    assert uri in s3.fails("scan", uri)


def test_a_truncated_object_is_an_error(s3, minio, table):
    uri = data_paths(table)[0]
    content = minio.filesystem().open_input_file(key_of(uri)).read()
    with minio.filesystem().open_output_stream(key_of(uri)) as file:
        file.write(content[:-20])
    assert uri in s3.fails("scan", table.metadata_location, "--format=null")


@pytest.mark.parametrize("depth", ["0", "1", "auto"])
def test_a_small_file_takes_one_request(s3, partitioned, depth):
    files = 40
    rows = pa.table({"id": range(1000), "part": [n % files for n in range(1000)]})
    table = partitioned(rows)
    scanned, metrics = s3.scan_with_metrics(
        table.metadata_location, NO_HEDGES, "--open-ahead", depth
    )
    assert_same_rows(scanned, rows)
    assert (metrics["rows"], metrics["files"], metrics["retries"]) == (1000, files, 0)
    # The metadata may be read before the execution starts counting.
    assert files < metrics["requests"] <= files + PLANNING_REQUESTS


def test_of_a_large_file_only_the_wanted_columns_are_fetched(s3, s3_catalog):
    chance = random.Random(1)
    count = 30_000
    rows = pa.table({"id": range(count), "noise": [chance.randbytes(1000) for _ in range(count)]})
    limits = {"write.parquet.row-group-limit": "10000"}
    table = s3_catalog.create_table("db.t", rows.schema, properties=limits)
    table.append(rows)
    [size] = [task.file.file_size_in_bytes for task in table.scan().plan_files()]

    scanned, metrics = s3.scan_with_metrics(table.metadata_location, NO_HEDGES, "--ordered")
    assert scanned.equals(rows)
    assert metrics["row_groups"] == 3
    assert 0.99 * size < metrics["bytes"] < 1.1 * size

    scanned, metrics = s3.scan_with_metrics(
        table.metadata_location, NO_HEDGES, "--ordered", "--columns=id"
    )
    assert scanned.equals(rows.select(["id"]))
    assert metrics["bytes"] < size / 10
    # The footer, then one for each row group.
    assert metrics["requests"] <= PLANNING_REQUESTS + 1 + 3


@pytest.mark.parametrize("error", [0, -100_000, 3_000_000])
def test_a_file_that_is_wanted_whole_is_fetched_without_its_footer(s3, minio, tmp_path, error):
    rng = random.Random(1)
    table = PlainTable(tmp_path, [field(1, "noise", "binary")])
    values = [rng.randbytes(1000) for _ in range(2000)]
    file = table.data(values)
    size, uri = file["file_size_in_bytes"], f"s3://{minio.new_bucket()}/data.parquet"
    with minio.filesystem().open_output_stream(key_of(uri)) as stored:
        stored.write(path_of(file).read_bytes())
    table.commit([file | {"file_path": uri, "file_size_in_bytes": size + error}])
    rows, metrics = s3.scan_with_metrics(table, "--ordered", "--open-ahead=1", NO_HEDGES)
    assert rows["noise"].to_pylist() == values
    if error == 0:
        # The manifest list, the manifest and the file.
        assert metrics["requests"] == 3
