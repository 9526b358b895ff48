"""A function as the key service."""

import pickle
import threading
from pathlib import Path

import pytest

import calve
from tests.e2e.support.encryption import (
    IDS,
    MARK,
    SCHEMA,
    assert_no_key_in,
    bulky,
    run_key_service,
    write_table,
)
from tests.e2e.support.program import HANG_SECONDS
from tools.tables.encrypted import EncryptedTable, decrypt


def unwrap(wrapped: bytes, key_id: str) -> bytes:
    assert key_id == "master"
    return decrypt(wrapped)


def ids_of(rows) -> list[int]:
    return sorted(rows["id"].to_pylist())


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("encrypted"))


def test_one_call_serves_every_scan_of_a_runtime(written):
    calls = []
    runtime = calve.Runtime(unwrap_key=lambda *asked: calls.append(asked) or unwrap(*asked))
    for _ in range(2):
        table = calve.open(written.folder, runtime=runtime)
        assert ids_of(table.scan().to_arrow()) == IDS
        assert calve.sql("SELECT sum(id) FROM t", tables={"t": table}).fetchall() == [(sum(IDS),)]
    assert len(calls) == 1


def test_a_worker_unwraps_by_its_own_runtime(written):
    runtime = calve.Runtime(unwrap_key=unwrap)
    [shard] = calve.open(written.folder, runtime=runtime).scan().shards(1)
    assert_no_key_in(pickle.dumps(shard), written)
    sent, own = pickle.loads(pickle.dumps((shard, runtime)))
    assert ids_of(sent.to_arrow(runtime=own)) == IDS
    with pytest.raises(calve.InvalidError, match="no key service is set"):
        sent.to_arrow(runtime=calve.Runtime())


def test_a_named_service_comes_first_and_shares_no_key_with_other_settings(written):
    runtime = calve.Runtime(unwrap_key=lambda *_: bytes(16))
    with run_key_service() as keys:
        named = {"encryption_kms_type": "aws", "kms_endpoint": keys.stub.url}
        assert ids_of(calve.open(written.folder, runtime=runtime, **named).scan().to_arrow()) == IDS
    with pytest.raises(calve.InvalidError, match="'master' unwraps does not decrypt"):
        calve.open(written.folder, runtime=runtime).scan().to_arrow()


def test_a_failure_names_the_key_and_is_not_remembered(written):
    answers = [lambda *_: {}["absent"], lambda *_: "text", unwrap]

    def in_turn(*asked):
        return answers.pop(0)(*asked)

    runtime = calve.Runtime(unwrap_key=in_turn)
    scan = calve.open(written.folder, runtime=runtime).scan()
    with pytest.raises(calve.StorageError, match=r"'master' .* raised KeyError\('absent'\)"):
        scan.to_arrow()
    with pytest.raises(calve.InvalidError, match="must return bytes, not str"):
        scan.to_arrow()
    assert ids_of(scan.to_arrow()) == IDS
    with pytest.raises(TypeError, match="must be a function"):
        calve.Runtime(unwrap_key=b"key")


def test_a_reader_is_closed_while_its_key_is_awaited(written):
    asked, may_answer = threading.Event(), threading.Event()

    def slowly(*arguments):
        asked.set()
        may_answer.wait(HANG_SECONDS)
        return unwrap(*arguments)

    scan = calve.open(written.folder, runtime=calve.Runtime(unwrap_key=slowly)).scan()
    batches = scan.to_batches()
    threading.Thread(target=lambda: asked.wait(HANG_SECONDS) and batches.close()).start()
    with pytest.raises(calve.CalveError):
        next(iter(batches))
    may_answer.set()
    assert ids_of(scan.to_arrow()) == IDS


def test_what_sql_spills_is_encrypted(tmp_path):
    written, rows = EncryptedTable(tmp_path, SCHEMA), bulky(250_000)
    written.commit([written.write_data(rows, row_group_size=5000)])
    table = calve.open(tmp_path, runtime=calve.Runtime(unwrap_key=unwrap))
    # A temporary table stays spilled for as long as its database lasts.
    kept = calve.sql(
        "SET threads = 1; SET memory_limit = '32MB'; CREATE TEMP TABLE kept AS FROM t; FROM kept",
        tables={"t": table},
    )
    files = kept.query("unused", "SELECT path FROM duckdb_temporary_files()").fetchall()
    spilled = b"".join(Path(path).read_bytes() for (path,) in files)
    assert len(spilled) > 1 << 20
    assert spilled.count(MARK.encode()) == 0
    assert kept.aggregate("max(note)").fetchall() == [(max(rows["note"].to_pylist()),)]
