"""The wheel beside any pyarrow, and with none."""

import pytest

from tests.packages.support import run_alone

# Both copies of Arrow, Parquet and OpenSSL get work to do, before and after each other.
BESIDE_PYARROW = """
import os, sys
table, order, flags = sys.argv[1:]
sys.setdlopenflags(os.RTLD_NOW | getattr(os, flags))
if order == "calve first":
    import calve
    calve.open(table).scan().count()
import ssl, pyarrow as pa, pyarrow.compute as pc, pyarrow.dataset, pyarrow.flight
import pyarrow.parquet as pq
import calve

rows = calve.open(table).scan(filter=pc.field("x").isin([2, 3, 4])).to_arrow()
pq.write_table(rows, "copy.parquet")
print(pq.read_table("copy.parquet")["x"].to_pylist(), calve.open(table).scan().count())
print(pa.__version__)
"""

# Both copies of gRPC, protobuf and Abseil call one server.
BESIDE_FLIGHT = """
import os, sys
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
import pyarrow.flight, calve

theirs = pyarrow.flight.connect(sys.argv[1])
for _ in range(2):
    print(len(list(theirs.list_flights())), calve.open(sys.argv[1] + "/t").to_arrow().to_pydict())
"""

BESIDE_DAFT = """
import os, sys
import daft, calve

rows = calve.open(sys.argv[1]).scan().to_arrow()
print(daft.from_arrow(rows).where(daft.col("x") > 1).to_pydict(), flush=True)
os._exit(0)  # Daft's threads can crash an interpreter that is ending.
"""

WITHOUT_PYARROW = """
import importlib.util, sys
import calve, duckdb, polars as pl

assert importlib.util.find_spec("pyarrow") is None
table = calve.open(sys.argv[1])
scan = table.scan(filter=calve.col("x").isin(pl.Series([2, 3])))
print(scan.count(), pl.DataFrame(scan)["x"].to_list(), pl.DataFrame(scan.tasks()[0]).height)
whole = table.scan(["x"])
print(whole.to_polars().filter(pl.col("x") > 2).collect().rows(), whole.metrics["rows"])
print(whole.filter(pl.col("x").is_in([1, 3])).count(), "1 data file" in repr(table))
print(duckdb.sql("select sum(x) from scan where x > 2").fetchall())
print(scan.to_duckdb().sum("x").fetchall())
for needy in scan.to_arrow, scan.to_pandas, table.check, lambda: next(scan.to_batches()):
    try:
        needy()
    except ImportError as error:
        print("pip install pyarrow" in str(error))
"""


@pytest.mark.parametrize("flags", ["RTLD_LOCAL", "RTLD_GLOBAL"])
@pytest.mark.parametrize("order", ["calve first", "pyarrow first"])
@pytest.mark.parametrize(
    ("venv", "major"), [("with_old_pyarrow", "18"), ("with_daft", "25"), ("wheel", "27")]
)
def test_a_scan_beside_pyarrow(calve, numbers, request, venv, major, order, flags):
    python = request.getfixturevalue(venv).python
    printed = run_alone(calve, python, "-c", BESIDE_PYARROW, numbers, order, flags)
    assert printed.startswith(f"[2, 3] 3\n{major}.")


@pytest.mark.parametrize("venv", ["with_old_pyarrow", "wheel"])
def test_a_served_table_beside_pyarrows_flight(calve, servers, numbers, request, venv):
    python, server = request.getfixturevalue(venv).python, servers.start(numbers)
    printed = run_alone(calve, python, "-c", BESIDE_FLIGHT, server.uri)
    assert printed == "1 {'x': [1, 2, 3]}\n" * 2


def test_a_scan_beside_daft(calve, with_daft, numbers):
    quiet = calve.with_env(DO_NOT_TRACK="1", DAFT_PROGRESS_BAR="0")
    assert run_alone(quiet, with_daft.python, "-c", BESIDE_DAFT, numbers) == "{'x': [2, 3]}\n"


def test_polars_and_duckdb_are_fed_without_pyarrow(calve, without_pyarrow, numbers):
    printed = run_alone(calve, without_pyarrow.python, "-c", WITHOUT_PYARROW, numbers)
    assert printed == "2 [2, 3] 2\n[(3,)] 1\n2 True\n[(3,)]\n[(5,)]\n" + "True\n" * 4


def test_the_wheel_is_under_60_mib(wheel_file):
    assert wheel_file.stat().st_size < 60 << 20
