"""Batches are full and in order, however few rows a filter leaves."""

import pyarrow as pa
import pytest

import calve
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.schemas import field

ROWS = 100_000
RARE = list(range(0, 3 * ROWS, 17))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    made = PlainTable(
        tmp_path_factory.mktemp("rows"), [field(1, "id", "long"), field(2, "rest", "string")]
    )
    ranges = [range(first, first + ROWS) for first in range(0, 3 * ROWS, ROWS)]
    made.commit([made.data(ids, [str(n % 17) for n in ids]) for ids in ranges])
    return calve.open(made.folder)


@pytest.mark.parametrize("size", [1, 256, 5000, None])
@pytest.mark.parametrize("ordered", [True, False])
def test_short_batches_are_joined(table, size, ordered):
    scan = table.scan(filter="rest = '0'")
    batches = list(scan.to_batches(batch_size=size, ordered=ordered, threads=4, slice_rows=9000))
    full, rest = divmod(len(RARE), size or 32768)
    assert [batch.num_rows for batch in batches] == [size] * full + [rest] * (rest > 0)
    ids = pa.Table.from_batches(batches)["id"].to_pylist()
    assert (ids if ordered else sorted(ids)) == RARE


def test_small_batches_are_full_across_files(table):
    sizes = [batch.num_rows for batch in table.scan().to_batches(batch_size=256)]
    assert sizes == [256] * (3 * ROWS // 256) + [3 * ROWS % 256]


def test_joining_can_be_turned_off(table):
    batches = list(table.scan(filter="rest = '0'").to_batches(batch_size=256, full_batches=False))
    assert max(batch.num_rows for batch in batches) == 16
    assert sum(batch.num_rows for batch in batches) == len(RARE)


def test_every_type_can_be_joined(every_type):
    whole = every_type.scan().to_arrow(full_batches=False, slice_rows=1)
    joined = every_type.scan().to_arrow(slice_rows=1)
    assert len(joined.to_batches()) == 1 < len(whole.to_batches())
    assert repr(joined.to_pylist()) == repr(whole.to_pylist())


def test_to_arrow_restores_the_order_whatever_the_memory_limit(table):
    small = calve.open(table.metadata_location, runtime=calve.Runtime(memory_limit="32MiB"))
    rows = small.scan().to_arrow(threads=8, slice_rows=1000)
    assert rows["id"].to_pylist() == list(range(3 * ROWS))
