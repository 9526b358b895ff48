"""Small Parquet files that decode to gigabytes are read in a fraction of that."""

import json
import subprocess

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from tests.e2e.support.caps import capped
from tests.e2e.support.footer import CHUNK_METADATA, SIZE_STATISTICS, edit_footer
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.schemas import field, list_of, stored
from tools.tables import large

GIB = 1 << 30
CAP_MIB = 768
DELTA = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}


def streamed(calve, *arguments):
    """The batches of a run, one at a time."""
    with calve.start(*arguments, "--format=arrow", stdin=subprocess.DEVNULL, stderr=None) as run:
        yield from pa.ipc.open_stream(run.stdout)
    assert run.returncode == 0


@pytest.mark.parametrize("encoding", ["dictionary", "delta", "plain"])
def test_four_gibibytes_of_strings(calve, tmp_path, encoding):
    length = 1 << 18
    rows = 4 * GIB // length
    table = large.repeated_text(tmp_path, rows, length, encoding)
    assert sum(path.stat().st_size for path in tmp_path.glob("data/*")) < 6_000_000
    calve = capped(calve, CAP_MIB)
    calve.run("scan", table, "--format=null", "--metrics=metrics.json")
    assert json.loads((calve.folder / "metrics.json").read_text())["rows"] == rows
    assert calve.count(table, "--filter", "text LIKE 'xx%'") == rows
    assert calve.scan(table, "--limit=3")["text"].to_pylist() == ["x" * length] * 3


@pytest.mark.parametrize("with_sizes", [True, False])
@pytest.mark.parametrize(
    "options", [DELTA, {"use_dictionary": False, "compression": "zstd"}], ids=["delta", "plain"]
)
def test_long_values_among_many_short_ones(calve, tmp_path, options, with_sizes):
    """The footer's mean, where it has one, is far below the size of a row in the long stretch."""
    short = pa.array(["a", None, "bc", ""] * 100_000)
    texts = pa.chunked_array([short, *[pa.repeat("x" * (1 << 18), 64)] * 16, short])
    table = PlainTable(tmp_path, [field(1, "text", "string")])
    rows = pa.table([texts], pa.schema([stored(1, "text", pa.string())]))
    file = table.parquet(rows, write_statistics=False, **options)
    if not with_sizes:
        with edit_footer(file) as footer:
            footer.chunk(0, 0)[CHUNK_METADATA][1].pop(SIZE_STATISTICS, None)
    table.commit([file])

    sizes = []
    done = 0
    for batch in streamed(capped(calve, CAP_MIB), "scan", table, "--ordered"):
        assert pa.chunked_array([batch["text"]]) == texts.slice(done, batch.num_rows)
        sizes.append(batch.nbytes)
        done += batch.num_rows
    assert done == len(texts)
    assert max(sizes) < 100 << 20
    assert len(sizes) < 400, "batches grow again after the long stretch"


def test_long_lists_among_many_empty_ones(calve, tmp_path):
    empty = pa.array([[]] * 900_000, pa.list_(pa.int64()))
    offsets = pa.array(range(0, 101 * 10_000, 10_000), pa.int32())
    long = pa.ListArray.from_arrays(offsets, pa.repeat(7, 1_000_000))
    lists = pa.chunked_array([*[long] * 5, empty])
    kind = pa.list_(stored(2, "element", pa.int64()))
    table = PlainTable(tmp_path, [field(1, "list", list_of(2, "long"))])
    table.commit(
        [table.parquet(pa.table([lists.cast(kind)], pa.schema([stored(1, "list", kind)])))]
    )

    options = ("--ordered", "--memory-limit=32MiB", "--filter=_pos != 250")
    batches = [batch["list"] for batch in streamed(calve, "scan", table, *options)]
    assert max(batch.nbytes for batch in batches) < 16 << 20
    lengths = pc.list_value_length(pa.chunked_array(batches)).to_pylist()
    assert lengths == [10_000] * 499 + [0] * len(empty)


def test_outsized_pages_count_against_the_budget(calve, tmp_path):
    table = large.repeated_text(tmp_path, 1, 50 << 20, "plain")
    _, metrics = calve.scan_with_metrics(table, "--filter=text = 'y'")
    assert metrics["peak_memory"] > 50 << 20
