"""A join waits for the store once for all of its tables, and not once for each."""

import pyarrow as pa

from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.rest import newest_metadata
from tests.e2e.support.schemas import field
from tests.e2e.support.stub import run_stub, serve_file


def join(calve, folder, commits):
    """The paths that a join of tables with so many manifests asks for, in order."""
    options = [f"--relocate=file://{folder}=s3://lake"]
    for name, count in commits.items():
        table = PlainTable(folder / name, [field(1, "n", "long")])
        for n in range(count):
            table.commit([table.data(pa.array([n]))])
        options.append(f"--table={name}={newest_metadata(table.folder)}")
    query = f"SELECT count(*) AS n FROM {' NATURAL JOIN '.join(commits)}"
    with run_stub(lambda request: serve_file(request, folder)) as store:
        # A hedge would be counted as a second request.
        settings = {"endpoint": store.url, "hedge.enabled": "false"}
        settings |= {"access-key-id": "id", "secret-access-key": "key"}
        options += [f"--set=s3.{key}={value}" for key, value in settings.items()]
        assert calve.arrow("sql", query, *options)["n"].to_pylist() == [min(commits.values())]
    return [request.path for request in store.requests]


def late_manifests(paths):
    """The tables whose manifests were still asked for after the first data file."""
    first = next(place for place, path in enumerate(paths) if path.endswith(".parquet"))
    return {path.split("/")[2] for path in paths[first:] if path.endswith(".avro")}


def test_the_manifests_of_small_tables_come_first_and_once(calve, tmp_path):
    paths = join(calve, tmp_path, {"a": 2, "b": 3, "c": 4})
    assert late_manifests(paths) == set()
    assert len(paths) == len(set(paths))


def test_a_table_of_many_manifests_waits_for_the_joins_keys(calve, tmp_path):
    assert late_manifests(join(calve, tmp_path, {"a": 2, "b": 3, "large": 17})) == {"large"}
