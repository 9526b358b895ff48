"""The instruments of the production suite."""

import sys
from contextlib import closing

import pyarrow as pa
import pytest

from bench.harness.measure import Bench
from bench.harness.store import run_store
from bench.harness.threads import thread_times
from bench.peers.jobs import JOBS
from bench.production.streams import check_order
from bench.suites import production, tpch
from tools.dev.bench_options import WORKS
from tools.dev.process import Failure

ONE_BUSY_THREAD = """
import pathlib, threading, time

def spin():
    pathlib.Path("/proc/thread-self/comm").write_text("a) (b c")
    while time.thread_time() < 0.5:
        pass

busy = threading.Thread(target=spin)
busy.start()
busy.join()
print("done")
"""


@pytest.fixture
def bench(tmp_path):
    with run_store(tmp_path, delay_ms=0) as store:
        yield Bench(tmp_path / "no program", store, tmp_path, quick=True)


def test_a_thread_that_has_ended_keeps_its_time(bench):
    times, output = thread_times(bench, [sys.executable, "-c", ONE_BUSY_THREAD])
    assert output == b"done\n"
    assert len(times) == 2
    assert max(times).name == "a) (b c"
    assert 0 < max(times).seconds < 0.6


def test_the_threads_of_a_failed_program_are_a_failure(bench):
    with pytest.raises(Failure, match="failed"):
        thread_times(bench, [sys.executable, "-c", "raise SystemExit(3)"])


def test_the_store_counts_the_bytes_of_objects_alone(bench, tmp_path):
    (tmp_path / "bucket").mkdir()
    (tmp_path / "bucket/key").write_bytes(bytes(5000))
    before = bench.store.bytes_sent()
    with closing(bench.store.connect()) as connection:
        # The answer to HEAD shows that the store is done with the GET.
        for method in "GET", "HEAD":
            connection.request(method, "/bucket/key", headers={"Range": "bytes=0-2999"})
            connection.getresponse().read()
    assert bench.store.bytes_sent() - before == 3000


@pytest.mark.parametrize(("order", "line"), [(1, 7), (2, 1), (2, 2)])
def test_a_key_that_does_not_ascend_between_batches_is_a_failure(order, line):
    first = pa.record_batch({"l_orderkey": [1, 2], "l_linenumber": [7, 2]})
    check_order("a scan", [first[:1], first[1:]])
    second = pa.record_batch({"l_orderkey": [order], "l_linenumber": [line]})
    with pytest.raises(Failure, match="out of order"):
        check_order("a scan", [first, second])


def test_every_work_can_be_chosen(bench):
    assert {*production.works(bench), *JOBS, *tpch.WORKS} <= set(WORKS)
