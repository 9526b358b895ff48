"""Position deletes that spell their data file's path otherwise than its manifest does."""

from pathlib import Path

import pytest

from tests.e2e.support.findings import check, only
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.program import Calve
from tests.e2e.support.schemas import field

PATH_ID = 2147483546
# The table's folder as the manifest has it, and as the deletes do. The first is relocated unless
# it is local, and the second too where only that makes them one place.
SPELLINGS = [
    ("file://{}", "file:{}", False),
    ("file:{}", "{}", False),
    ("{}", "file://localhost{}", False),
    ("s3://lake/t", "s3a://lake/t", False),
    ("s3n://lake/t", "S3://lake/t", False),
    ("gs://lake/t", "gcs://lake/t", False),
    ("abfss://c@a.dfs.core.windows.net/t", "wasbs://c@a.blob.core.windows.net/t", True),
    ("/warehouse/t", "hdfs://name:8020/warehouse/t", True),
]


def write(folder: Path, of_data: str, of_deletes: str, how: str) -> PlainTable:
    table = PlainTable(folder, [field(1, "n", "long")])
    files = [table.data(range(first, first + 3)) for first in (0, 3, 6)]

    def under(prefix: str) -> list[dict]:
        old, new = f"file://{folder}", prefix.format(folder)
        return [file | {"file_path": file["file_path"].replace(old, new)} for file in files]

    data, named = under(of_data), under(of_deletes)
    table.commit(data)
    targets = [(named[0], [0]), (named[1], [1])]
    if how == "vectors":
        deletes = table.write_deletion_vectors(targets)
    elif how == "one for each":
        deletes = [table.write_position_deletes([target]) for target in targets]
    elif how == "referenced":
        deletes = [
            table.write_position_deletes([target])
            | {"referenced_data_file": target[0]["file_path"]}
            for target in targets
        ]
    elif how == "both spellings":
        deletes = [table.write_position_deletes([(data[0], [0]), *targets])]
    else:
        deletes = [table.write_position_deletes(targets)]
    if how.startswith("cut"):
        length = int(how.split()[-1])
        for bounds in ("lower_bounds", "upper_bounds"):
            deletes[0][bounds] = {PATH_ID: deletes[0][bounds][PATH_ID][:length]}
    table.commit(deletes)
    return table


@pytest.mark.parametrize(
    "how", ["vectors", "one for each", "referenced", "shared", "both spellings", "cut 5", "cut 16"]
)
@pytest.mark.parametrize(("of_data", "of_deletes", "both"), SPELLINGS)
def test_deletes_apply_to_the_same_object(
    calve: Calve, tmp_path: Path, of_data: str, of_deletes: str, both: bool, how: str
):
    table = write(tmp_path, of_data, of_deletes, how)
    moved = [prefix for prefix in (of_data, of_deletes)[: 1 + both] if "{}" not in prefix]
    options = [f"--relocate={prefix}={tmp_path}" for prefix in moved]
    live = [1, 2, 3, 5, 6, 7, 8]
    assert sorted(calve.scan(table, *options)["n"].to_pylist()) == live
    plan = calve.run("plan", table, *options).stdout
    assert sorted(calve.arrow("run", "-", stdin=plan)["n"].to_pylist()) == live
    assert sorted(calve.arrow("changes", table, "--from=1", *options)["n"].to_pylist()) == [0, 4]
    assert only(check(calve, table, *options), "live_rows")["actual"] == len(live)


def test_another_object_keeps_its_rows(calve: Calve, tmp_path: Path):
    table = write(tmp_path, "s3://lake/t", "s3://other/t", "shared")
    assert calve.scan(table, f"--relocate=s3://lake/t={tmp_path}").num_rows == 9


def test_deletes_are_still_pruned_by_path(calve: Calve, tmp_path: Path):
    table = write(tmp_path, "file:{}", "file://{}", "shared")
    tasks = calve.text("plan", table).splitlines()
    assert ["delete-files" in task and '"delete-files":[]' not in task for task in tasks] == [
        True,
        True,
        False,
    ]


def test_a_workers_own_relocation_joins_two_spellings(calve: Calve, tmp_path: Path):
    table = write(tmp_path, "s3://lake/t", "hdfs://name/t", "cut 0")
    for planned, own in (
        ([], ["s3://lake/t", "hdfs://name/t"]),
        (["s3://lake/t", "hdfs://name/t"], ["s3://lake/t"]),
    ):
        plan = calve.run("plan", table, *(f"--relocate={old}=/elsewhere" for old in planned)).stdout
        options = [f"--relocate={old}={tmp_path}" for old in own]
        assert calve.arrow("run", "-", *options, stdin=plan).num_rows == 7
