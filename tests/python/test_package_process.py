"""Living in a Python process: the GIL, signals, forks and the exit."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import calve
from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.trips import LIVE_IDS

OPEN = "calve.open(location, **options)"
# What blocks, and on which requests.
CALLS = {
    "open": (OPEN, "metadata.json"),
    "tables": ("calve.tables(uri=options['properties']['s3.endpoint'])", "config"),
    "inspect": (f"{OPEN}.inspect('files')", "avro"),
    "tasks": (f"{OPEN}.scan().tasks()", "avro"),
    "shards": (f"{OPEN}.scan().shards(2)", "avro"),
    "lazy shards": (f"{OPEN}.scan().shards(2, planning='lazy')", "avro"),
    "explain": (f"{OPEN}.scan().explain()", "avro"),
    "analyze": (f"{OPEN}.scan().explain(analyze=True)", "parquet"),
    "count": (f"{OPEN}.scan().count()", "parquet"),
    "to_arrow": (f"{OPEN}.scan().to_arrow()", "parquet"),
    "to_batches": (f"list({OPEN}.scan().to_batches())", "parquet"),
    "changes": (f"{OPEN}.changes(1).to_arrow()", "parquet"),
    "check": (f"{OPEN}.check()", "parquet"),
    "shard": (f"{OPEN}.scan().shards(1)[0].to_arrow(**options)", "parquet"),
}
THROUGH_OTHERS = {
    "pyarrow": f"__import__('pyarrow').table({OPEN}.scan())",
    "polars": f"{OPEN}.scan().to_polars().collect()",
    "duckdb": f"{OPEN}.scan().to_duckdb().fetchall()",
    "duckdb's stream": f"__import__('duckdb').from_arrow({OPEN}.scan()).fetchall()",
}


@pytest.mark.parametrize("name", THROUGH_OTHERS)
def test_ctrl_c_ends_another_librarys_read(gate, python, name):
    """Each has its own way to report it."""
    gate.hold = "parquet"
    child = python(THROUGH_OTHERS[name], location=gate.location, options=gate.options)
    gate.wait_until_holding()
    child.process.send_signal(signal.SIGINT)
    _, complaint = child.process.communicate(timeout=HANG_SECONDS)
    assert child.process.returncode in (1, -signal.SIGINT)
    assert "interrupt" in complaint.lower()


@pytest.mark.parametrize("name", CALLS)
def test_ctrl_c_ends_a_call_that_the_store_holds_up(gate, python, name):
    call, gate.hold = CALLS[name]
    script = f"""
        try:
            {call}
        except KeyboardInterrupt:
            print("interrupted")
        print(calve.open(local).scan().count())
    """
    (local,) = gate.options["relocate"]
    child = python(script, location=gate.location, options=gate.options, local=local)
    gate.wait_until_holding()
    child.process.send_signal(signal.SIGINT)
    assert child.finish() == ["interrupted", str(len(LIVE_IDS))]


@pytest.mark.parametrize("name", ["tasks", "explain", "analyze", "count", "to_batches"])
def test_ctrl_c_stops_the_work_too(gate, python, name):
    call, gate.hold = CALLS[name]
    script = f"""
        try:
            {call}
        except KeyboardInterrupt as error:
            kept = error
            input()
    """
    child = python(script, location=gate.location, options=gate.options)
    gate.wait_until_holding()
    child.process.send_signal(signal.SIGINT)
    assert gate.hung_up.wait(HANG_SECONDS)
    assert child.process.poll() is None


def test_a_handler_that_does_not_raise_leaves_the_read_alone(gate, python):
    gate.hold = "parquet"
    script = f"""
        import signal
        signal.signal(signal.SIGINT, lambda *_: print("noted"))
        print({OPEN}.scan().to_arrow().num_rows)
    """
    child = python(script, location=gate.location, options=gate.options)
    gate.wait_until_holding()
    child.process.send_signal(signal.SIGINT)
    assert child.process.stdout.readline() == "noted\n"
    gate.opened.set()
    assert child.finish() == [str(len(LIVE_IDS))]


@pytest.mark.parametrize("name", [name for name in CALLS if name != "tables"])
def test_other_threads_run_while_a_call_blocks(gate, name):
    """The store that answers is Python too, in this process."""
    call, gate.hold = CALLS[name]
    variables = {"calve": calve, "location": gate.location, "options": gate.options}
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(eval, call, variables)
        gate.wait_until_holding()
        assert not result.done()
        gate.opened.set()
        assert result.result(HANG_SECONDS)


def test_closing_a_reader_frees_the_thread_that_waits_for_it(gate):
    gate.hold = "parquet"
    reader = calve.open(gate.location, **gate.options).scan().to_batches()
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(reader.read_all)
        gate.wait_until_holding()
        reader.close()
        assert isinstance(result.exception(HANG_SECONDS), calve.CancelledError)


def test_a_dropped_reader_stops_though_its_scan_keeps_the_metrics(gate):
    scan = calve.open(gate.location, **gate.options).scan(snapshot_id=3)
    gate.hold = scan.tasks()[-1].uri.rpartition("/")[2]
    reader = scan.to_batches()
    next(reader)
    gate.wait_until_holding()
    del reader
    assert gate.hung_up.wait(HANG_SECONDS)
    assert scan.metrics["rows"] > 0


def test_a_clean_exit_with_work_under_way(gate, python):
    script = f"""
        import ctypes, sys, threading, pyarrow
        scan = {OPEN}.scan(snapshot_id=3)
        half_read = scan.to_batches(batch_size=1)
        leaked = pyarrow.RecordBatchReader.from_stream(scan.to_batches(batch_size=1))
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(leaked))
        next(half_read), next(leaked)

        def forever(call):
            while True:
                call()

        stuck = lambda: calve.open("s3://lake/stuck.metadata.json", **options)
        for call in (scan.to_arrow, scan.count, scan.tasks, stuck):
            threading.Thread(target=forever, args=[call], daemon=True).start()
        sys.stdin.read()
        sys.exit(3)
    """
    gate.hold = "stuck"
    child = python(script, location=gate.location, options=gate.options)
    gate.wait_until_holding()
    assert child.finish(status=3) == []


@pytest.mark.parametrize("call", ["to_arrow()", "to_batches()", "count()", "table.schema"])
def test_a_clean_exit_while_daemon_threads_keep_calling(gate, python, call):
    """The interpreter ends each such thread wherever it next asks for the GIL."""
    script = f"""
        import sys, threading, time
        scan = {OPEN}.scan()
        done = threading.Semaphore(0)

        def forever():
            while True:
                scan.{call}
                done.release()

        class SlowToExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)

        for _ in range(16):
            threading.Thread(target=forever, daemon=True).start()
        for _ in range(calls):
            done.acquire()
        sys.last_to_go = SlowToExit()
        sys.exit(3)
    """
    for calls in (1, 4, 8):
        child = python(script, location=gate.location, options=gate.options, calls=calls)
        assert child.finish(status=3) == []


def test_a_forked_child_reads_what_its_parent_opened(gate, python, catalog):
    theirs = catalog.create_table("db.t", pa.schema({"n": pa.int64()}))
    theirs.append(pa.table({"n": [1]}))
    script = f"""
        import multiprocessing, os, sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        scan = {OPEN}.scan()
        named = calve.open("db.t", uri=uri).scan()
        reader = scan.to_batches(batch_size=1)
        next(reader)
        print("open")
        input()

        if os.fork() == 0:
            print(scan.to_arrow().num_rows, {OPEN}.scan().count(), named.count())
            try:
                next(reader)
            except calve.InvalidError as error:
                print("fork" in str(error))
            sys.exit(0)
        print(os.wait()[1], 1 + reader.read_all().num_rows)

        def count(shard):
            return shard.to_arrow(**options).num_rows

        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(sum(pool.map(count, scan.shards(3))))
    """
    uri = catalog.properties["uri"]
    child = python(script, location=gate.location, options=gate.options, uri=uri)
    assert child.process.stdout.readline() == "open\n"
    theirs.append(pa.table({"n": [2]}))
    child.process.stdin.write("\n")
    rows = len(LIVE_IDS)
    assert child.finish() == [f"{rows} {rows} 1", "True", f"0 {rows}", str(rows)]


def test_only_pyarrow_is_needed(python, trips_file):
    script = """
        import sys
        print(calve.open(location).scan(filter="id < 9").to_arrow().num_rows)
        print({"duckdb", "pandas", "polars", "pyiceberg", "ray"} & sys.modules.keys())
    """
    assert python(script, location=str(trips_file)).finish() == ["8", "set()"]
