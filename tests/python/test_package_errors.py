"""Failures reach Python as calve's own exceptions, wherever they arise."""

import json
import pickle

import pyarrow as pa
import pytest

import calve
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.schemas import field, struct, table_of
from tests.python.support.tables import write_numbers

READS = {
    "to_arrow": lambda scan: scan.to_arrow(),
    "to_batches": lambda scan: list(scan.to_batches()),
    "to_pandas": lambda scan: scan.to_pandas(),
    "to_polars": lambda scan: scan.to_polars().collect(),
    "count": lambda scan: scan.count(),
    "explain": lambda scan: scan.explain(analyze=True),
    "shard": lambda scan: scan.shards(1)[0].to_arrow(),
    "tasks": lambda scan: calve.run(scan.tasks()).read_all(),
}


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize(
    ("damage", "kind"),
    [
        (lambda file: file.unlink(), calve.NotFoundError),
        (lambda file: file.write_bytes(b"\xff" * 100), calve.InvalidError),
    ],
)
def test_a_failure_in_mid_stream_keeps_its_kind(tmp_path, read, damage, kind):
    scan = calve.open(write_numbers(tmp_path, 3, 10)).scan(filter="n != 25")
    last = max((tmp_path / "data").iterdir())
    damage(last)
    with pytest.raises(kind, match=last.name) as caught:
        READS[read](scan)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (kind, str(caught.value))


def test_a_failed_reader_keeps_failing_and_so_does_a_foreign_one(tmp_path):
    scan = calve.open(write_numbers(tmp_path, 3, 10)).scan()
    max((tmp_path / "data").iterdir()).unlink()
    reader = scan.to_batches()
    for _ in range(2):
        with pytest.raises(FileNotFoundError):
            reader.read_all()
    with pytest.raises(OSError, match="no such file"):
        pa.table(scan)


def test_failures_of_the_store(gate, closed_endpoint):
    scan = calve.open(gate.location, **gate.options).scan()
    gate.deny = "/data/"
    with pytest.raises(calve.AccessDeniedError) as caught:
        scan.to_arrow()
    assert isinstance(caught.value, PermissionError)
    with pytest.raises(calve.StorageError) as caught:
        calve.open(gate.location, s3_endpoint=closed_endpoint, s3_retry__num_retries=0)
    assert type(caught.value) is calve.StorageError


def test_what_is_not_supported(tmp_path):
    file = write_numbers(tmp_path, 1, 1)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format-version": 9}))
    with pytest.raises(calve.UnsupportedError, match="version"):
        calve.open(file)


def test_deletes_that_pass_the_memory_limit(trips_file):
    table = calve.open(trips_file, runtime=calve.Runtime(memory_limit=16))
    with pytest.raises(calve.CapacityError, match="memory"):
        table.scan().to_arrow()


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda t: calve.open("no/such/table"), calve.NotFoundError, "no/such/table"),
        (lambda t: calve.open(5), TypeError, "not a int"),
        (lambda t: calve.open("db.t", catalog=object()), TypeError, "load_table"),
        (lambda t: calve.open(t.metadata_location, snapshot_id=1), TypeError, r"of scan\(\)"),
        (lambda t: calve.open(t.metadata_location, memory_limit=1), TypeError, "Runtime"),
        (lambda t: t.scan(["fair"]), calve.InvalidError, "did you mean fare"),
        (lambda t: t.scan([1]), TypeError, "columns"),
        (lambda t: t.scan(filter="id >"), calve.InvalidError, "id >"),
        (lambda t: t.scan(filter=len), TypeError, "SQL text"),
        (lambda t: t.scan(limit=-1), calve.InvalidError, "negative"),
        (lambda t: t.scan(limit="1"), TypeError, "limit"),
        (lambda t: t.scan(snapshot_id=99), calve.InvalidError, "99"),
        (lambda t: t.scan().to_arrow(batch_size=0), calve.InvalidError, "batch size"),
        (lambda t: t.scan().to_arrow(planning="soon"), calve.InvalidError, "lazy, eager"),
        (lambda t: t.scan().to_arrow(thread=1), TypeError, "thread is not"),
        (lambda t: t.scan().to_arrow(catalog="x"), TypeError, r"calve\.open"),
        (lambda t: t.scan().shards(0), calve.InvalidError, "shard"),
        (lambda t: t.scan().shards(2, assign="fair"), calve.InvalidError, "round-robin"),
        (lambda t: t.scan().tasks("3 parsecs"), calve.InvalidError, "split_size"),
        (lambda t: t.inspect("rows"), calve.InvalidError, "snapshots"),
        (lambda t: calve.Shard.from_json("{}"), calve.InvalidError, "calve-shard"),
        (lambda t: calve.Task.from_json("{"), calve.InvalidError, "JSON"),
        (lambda t: calve.Runtime(threads=0), calve.InvalidError, "threads"),
        (lambda t: calve.Runtime(memory_limit=0), calve.InvalidError, "memory_limit"),
    ],
)
def test_a_bad_argument_is_named(trips, call, kind, cause):
    with pytest.raises(kind, match=cause):
        call(trips)


def test_every_exception_is_a_calve_error():
    errors = [getattr(calve, name) for name in calve.__all__ if name.endswith("Error")]
    assert calve.StorageError in errors
    assert all(issubclass(error, calve.CalveError) for error in errors)


def test_a_count_that_overflows_is_an_error(tmp_path):
    table = PlainTable(tmp_path, [field(1, "id", "long")], version=2)
    for _ in range(2):
        path = table.commit([table.data([1]) | {"record_count": 2**62}])
    with pytest.raises(calve.InvalidError, match="overflow"):
        calve.open(path).scan().count()


def test_a_column_too_deep_for_arrows_c_interface(tmp_path):
    kind = "long"
    for level in range(63):
        kind = struct(field(3 + level, "a", kind))
    fields = [field(1, "n", "long"), field(2, "deep", kind)]
    table = PlainTable(tmp_path, fields)
    table = calve.open(table.commit([table.parquet(table_of(fields[:1], [7]))]))
    scan = table.scan()
    for call in (
        *(scan.to_arrow, scan.to_batches, scan.to_polars, scan.to_duckdb, scan.__arrow_c_stream__),
        *(lambda: table.schema, scan.tasks()[0].to_arrow, lambda: scan.shards(1)[0].schema),
    ):
        with pytest.raises(calve.UnsupportedError, match="column deep is nested 64 levels deep"):
            call()
    assert (scan.count(), table.scan("n").to_arrow().to_pylist()) == (1, [{"n": 7}])
