"""What the peers are compared on: the checksums, and the generated manifests."""

import fastavro
import pyarrow as pa
import pytest

from bench.harness import checksums
from bench.peers.engine import Between
from bench.tables import iceberg
from bench.tables.manifests import KEY, ManifestsOnly

ROWS = pa.record_batch({"n": [1, 2, 3], "s": ["a", "b", None]})


@pytest.mark.parametrize(
    ("other", "differing"),
    [
        ({"s": pa.array([None, "b", "a"], pa.string_view()), "n": [3, 2, 1]}, []),
        ({"n": [1, 2, 3], "s": ["a", "b", ""]}, ["s", "n, s"]),
        ({"n": [1, 2, 3], "s": ["b", "a", None]}, ["n, s"]),
        ({"n": [1, 2], "s": ["a", "b"]}, ["rows", "n", "s", "n, s"]),
    ],
)
def test_checksums_see_values_but_not_order_or_layout(other, differing):
    expected = checksums.of_batches([ROWS[:1], ROWS[1:]])
    actual = checksums.of_batches([pa.record_batch(other)])
    assert checksums.differing(actual, expected) == differing


@pytest.mark.parametrize(("layout", "blocks"), [("pyiceberg", [1000]), ("java", range(8, 13))])
def test_pyiceberg_plans_the_generated_manifests(layout, blocks, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    recipe = ManifestsOnly(2000, layout)
    table = iceberg.open_table(recipe.table().metadata)
    files = [task.file for task in table.scan(Between(KEY, 0, recipe.last_key).sql).plan_files()]
    assert len(files) == 20
    assert sum(file.record_count for file in files) == recipe.kept_rows()
    assert all(len(file.lower_bounds) == len(file.value_counts) == 16 for file in files)
    with next(tmp_path.rglob("m*.avro")).open("rb") as manifest:
        assert len(list(fastavro.block_reader(manifest))) in blocks
