"""Encrypted tables: their rows, what is caught, and where no key or row may be seen."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.e2e.support import findings, rest
from tests.e2e.support.avro_files import local
from tests.e2e.support.encryption import (
    IDS,
    MARK,
    SCHEMA,
    KeyService,
    assert_no_key_in,
    bulky,
    in_store,
    rows,
    run_key_service,
    write_avro,
    write_table,
)
from tests.e2e.support.flight import eventually, open_ticket
from tests.e2e.support.stub import run_stub, serve_file
from tools.tables.crafted import CraftedTable
from tools.tables.encrypted import BLOCK_SIZE, EncryptedTable, FileKey, decrypt

STORED_BLOCK = BLOCK_SIZE + 28


@pytest.fixture
def keys() -> Iterator[KeyService]:
    with run_key_service() as service:
        yield service


@pytest.fixture
def table(tmp_path) -> EncryptedTable:
    return write_table(tmp_path / "lake")


@pytest.fixture
def empty(tmp_path) -> EncryptedTable:
    return EncryptedTable(tmp_path / "lake", SCHEMA)


def ids_of(given: pa.Table) -> list[int]:
    return sorted(given["id"].to_pylist())


def flipped(content: bytes, at: int) -> bytes:
    return content[:at] + bytes([content[at] ^ 0x10]) + content[at + 1 :]


def refused(calve, table, keys, path: Path, content: bytes, *options: str) -> str:
    """The message of a scan that finds `content` at `path`."""
    original = path.read_bytes()
    path.write_bytes(content)
    message = calve.fails("scan", table.folder, "--format=null", *options, *keys.options)
    path.write_bytes(original)
    assert path.name in message
    assert_no_key_in(message.encode(), table)
    return message


def test_each_command_makes_one_call_for_all_files(calve, table, keys):
    def output(*command: object) -> pa.Table:
        keys.stub.requests.clear()
        given = calve.arrow(*command, *keys.options)
        assert len(keys.stub.requests) == 1
        return given

    assert ids_of(output("scan", table.folder)) == IDS
    assert (
        ids_of(output("sql", f"FROM '{table.folder}' SEMI JOIN '{table.folder}' b USING (id)"))
        == IDS
    )
    top = output("sql", f"FROM '{table.folder}' ORDER BY id DESC LIMIT 2")
    assert ids_of(top) == IDS[-2:]
    assert ids_of(output("changes", table.folder, "--from=1")) == [1, 102, 203, 304]
    assert output("inspect", table.folder, "all_manifests").num_rows == 3
    assert "fault" not in output("check", table.folder, "--deep")["severity"].to_pylist()


def test_a_checkpoint_follows_new_keys_and_holds_none(calve, table, keys, tmp_path):
    checkpoint = tmp_path / "checkpoint"
    command = ("changes", table.folder, f"--checkpoint={checkpoint}", *keys.options)
    assert ids_of(calve.arrow(*command)) == IDS
    table.commit([table.write_data(rows(range(500, 503)))])
    assert ids_of(calve.arrow(*command)) == [500, 501, 502]
    assert_no_key_in(checkpoint.read_bytes(), table)


def test_what_needs_no_key_asks_for_none(calve, table):
    assert calve.arrow("inspect", table.folder, "snapshots").num_rows == 2


@pytest.mark.parametrize(
    "options",
    [
        {"key": FileKey(bytes(24))},
        {"key": FileKey(bytes(32)), "compression": "none", "use_dictionary": False},
        {"data_page_version": "2.0", "write_page_checksum": True},
        {"write_page_index": True, "row_group_size": 700},
        {"encryption": {"store_aad_prefix": True}},
        {"encryption": {"plaintext_footer": True}},
    ],
)
def test_parquet_as_arrow_encrypts_it(calve, empty, keys, options):
    written = rows(range(2000))
    empty.commit([empty.write_data(written, max_rows_per_page=90, **options)])
    for way in ((), ("--slice-rows=40", "--threads=3")):
        scan = (empty.folder, "--ordered", *way, *keys.options)
        assert calve.scan(*scan).to_pylist() == written.to_pylist()
        some, metrics = calve.scan_with_metrics(*scan, "--filter=id >= 950 and id < 1250")
        assert some.to_pylist() == written[950:1250].to_pylist()
        assert bool(metrics["slices"]) == bool(way)
        assert bool(metrics["rows_pruned_by_page_index"]) == ("write_page_index" in options)


def test_pages_that_nothing_authenticates_are_refused(calve, empty, keys):
    algorithm = {"encryption_algorithm": "AES_GCM_CTR_V1"}
    empty.commit([empty.write_data(rows(range(9)), encryption=algorithm)])
    assert "AES_GCM_CTR_V1" in calve.fails("scan", empty.folder, *keys.options)


def test_a_long_stream_is_read_in_runs_and_in_splits(calve, empty, keys):
    file = write_avro(empty, range(2500), padding=2000)
    assert file["file_size_in_bytes"] > 4 * STORED_BLOCK
    empty.commit([file])
    assert ids_of(calve.scan(empty.folder, *keys.options)) == list(range(2500))
    empty.commit(empty.write_deletion_vectors([(file, [0, 2499])]))
    for snapshot, wanted in ((1, range(2500)), (2, range(1, 2499))):
        plan = ("plan", empty.folder, f"--snapshot={snapshot}", "--split-size=700KiB")
        tasks = calve.run(*plan, *keys.options).stdout
        assert len(tasks.splitlines()) > 5
        assert ids_of(calve.arrow("run", *keys.options, stdin=tasks)) == list(wanted)


def test_a_stream_that_is_altered_cut_or_reordered(calve, empty, keys):
    file = write_avro(empty, range(1200), padding=2000)
    empty.commit([file])
    path = local(file["file_path"])
    content = path.read_bytes()
    first, second = (content[at : at + STORED_BLOCK] for at in (8, 8 + STORED_BLOCK))
    rest = content[8 + 2 * STORED_BLOCK :]
    for changed, words in (
        (flipped(content, 1), "not encrypted"),
        (flipped(content, 5), "header gives blocks of"),
        (flipped(content, 8), "block 0 fails authentication"),
        (flipped(content, 8 + STORED_BLOCK + 500), "block 1 fails authentication"),
        (flipped(content, len(content) - 1), "block 2 fails authentication"),
        (content[:8] + second + first + rest, "block 0 fails authentication"),
        (content[:8] + first + second, "truncated"),
        (content[:-1], "truncated"),
        (content + b"\0", "altered"),
        (b"", "truncated"),
    ):
        assert words in refused(calve, empty, keys, path, changed)


def in_use(table: EncryptedTable) -> list[Path]:
    return [
        local(uri) for uri in table.keys if uri != table.metadata["snapshots"][0]["manifest-list"]
    ]


def test_a_flipped_bit_in_each_kind_of_file(calve, table, keys):
    paths = in_use(table)
    assert len(paths) == 10
    for path in paths:
        message = refused(calve, table, keys, path, flipped(path.read_bytes(), 30))
        assert "fails authentication" in message


def test_a_file_in_the_place_of_another(calve, table, keys):
    for path in in_use(table):
        key = table.keys[f"file://{path}"]
        if path.suffix == ".parquet":
            pq.write_table(rows(range(3)), path.with_name("plain"))
            plain = path.with_name("plain").read_bytes()
            other = FileKey(key.key).for_parquet()
            pq.write_table(rows(range(3)), path.with_name("other"), encryption_properties=other)
            swapped = path.with_name("other").read_bytes()
        else:
            plain = decrypt(path.read_bytes()[8:], key.key, key.prefix + bytes(4))
            swapped = FileKey(key.key).stream(plain)
        assert "it is not encrypted" in refused(calve, table, keys, path, plain)
        assert "fails authentication" in refused(calve, table, keys, path, swapped)


def modules_of(content: bytes) -> Iterator[slice]:
    """Those before the footer."""
    at, end = 4, len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    while at < end:
        yield slice(at, at := at + 4 + int.from_bytes(content[at : at + 4], "little"))


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_flipped_bit_in_each_module_of_parquet(calve, empty, keys, version):
    options = {"max_rows_per_page": 50, "write_page_index": True, "data_page_version": version}
    file = empty.write_data(pa.table({"id": range(100)}), **options)
    empty.commit([file])
    path = local(file["file_path"])
    content = path.read_bytes()
    names = ["a page header", "a dictionary page", *["a page header", "a page"] * 2]
    names += ["a column index", "an offset index", "the Parquet footer"]
    footer = slice(len(content) - 60, len(content) - 8)
    for name, module in zip(names, [*modules_of(content), footer], strict=True):
        for at in (module.start, module.start + 17, module.stop - 1):
            changed = flipped(content, at)
            message = refused(calve, empty, keys, path, changed, "--filter=id != 7")
            assert f"{name} fails authentication" in message


def test_a_signed_footer_that_is_altered(calve, empty, keys):
    file = empty.write_data(rows(range(9)), encryption={"plaintext_footer": True})
    empty.commit([file])
    path = local(file["file_path"])
    changed = flipped(path.read_bytes(), path.read_bytes().rindex(b"parquet-cpp"))
    assert "footer fails authentication" in refused(calve, empty, keys, path, changed)


def test_pages_that_change_places(calve, empty, keys):
    options = {"max_rows_per_page": 50, "row_group_size": 100, "compression": "none"}
    numbers = pa.table({"id": range(200)})
    file = empty.write_data(numbers, use_dictionary=False, write_statistics=False, **options)
    empty.commit([file])
    path = local(file["file_path"])
    content = path.read_bytes()
    pages = [content[module] for module in modules_of(content)][1::2]
    assert len(pages) == 4
    # Within a row group, and between two.
    for other in pages[1:3]:
        changed = content.replace(pages[0], other, 1)
        assert len(changed) == len(content)
        for way in ((), ("--slice-rows=10",)):
            assert "a page fails authentication" in refused(calve, empty, keys, path, changed, *way)


def test_no_row_of_an_altered_page_is_given(calve, empty, keys):
    options = {"max_rows_per_page": 50, "use_dictionary": False, "compression": "none"}
    file = empty.write_data(pa.table({"id": range(100)}), **options)
    empty.commit([file])
    path = local(file["file_path"])
    *_, last_page = modules_of(path.read_bytes())
    path.write_bytes(flipped(path.read_bytes(), last_page.stop - 1))
    options = ("--batch-size=10", "--ordered", "--columns=id", "--format=csv", *keys.options)
    given = calve.run("scan", empty.folder, *options, status=1).stdout.split()[1:]
    assert set(map(int, given)) <= set(range(50))


def test_a_check_reports_each_altered_file(calve, table, keys):
    altered = [path for path in in_use(table) if path.name in ("00001.parquet", "300.avro")]
    altered += table.folder.glob("data/*.puffin")
    for path in altered:
        path.write_bytes(flipped(path.read_bytes(), 30))
    report = findings.check(calve, table.folder, "--deep", *keys.options, status=1)
    assert {local(file) for _, file in findings.faults_in(report)} == set(altered)


def test_an_encrypted_file_whose_key_is_not_recorded(calve, empty, keys):
    parquet, avro = empty.write_data(rows(range(3))), write_avro(empty, range(3))
    signed = empty.write_data(rows(range(3)), encryption={"plaintext_footer": True})
    for file in (parquet, signed, avro):
        empty.manifests.clear()
        empty.commit([file | {"key_metadata": None}])
        assert "records no key" in calve.fails("scan", empty.folder, *keys.options)


def test_tasks_and_shards_carry_no_key(calve, table, keys):
    plan = (table.folder, *keys.options)
    tasks = calve.run("plan", *plan).stdout
    assert calve.run("plan", *plan).stdout == tasks
    for work in (tasks, *(calve.shard(*plan, f"--planning={how}") for how in ("eager", "lazy"))):
        assert b"key-metadata" in work
        assert_no_key_in(work, table)
        keys.stub.requests.clear()
        assert ids_of(calve.arrow("run", *keys.options, stdin=work)) == IDS
        assert len(keys.stub.requests) == 1
        assert "its key 'master' cannot be used" in calve.fails("run", stdin=work)


def test_a_task_whose_key_is_altered(calve, table, keys):
    task = json.loads(calve.text("plan", table.folder, *keys.options).splitlines()[0])
    file = task["data-file"]
    file["key-metadata"] = flipped(bytes.fromhex(file["key-metadata"]), 20).hex()
    message = calve.fails("run", *keys.options, stdin=json.dumps(task).encode())
    assert "'master'" in message
    assert file["file-path"] in message


def test_a_key_with_nothing_to_seal_it_stays_out_of_tasks(calve, empty, tmp_path):
    plain = CraftedTable(tmp_path / "plain", SCHEMA)
    plain.commit([empty.write_data(rows(range(3)))])
    assert ids_of(calve.scan(plain.folder)) == [0, 1, 2]
    tasks = calve.run("plan", plain.folder).stdout
    assert_no_key_in(tasks, empty)
    assert "scan the table itself" in calve.fails("run", stdin=tasks)


def test_keys_that_a_catalog_plans_with_are_sealed(calve, empty, keys):
    file = empty.write_data(rows(range(3)))
    empty.commit([file])
    described = json.loads(calve.text("plan", empty.folder, *keys.options))["data-file"]
    task = {"data-file": described | {"key-metadata": file["key_metadata"].hex()}}
    with rest.run_server() as server:
        server.routes = {
            "/v1/config": rest.config("POST /plan"),
            rest.TABLE: rest.loaded(empty.folder, config={"scan-planning-mode": "server"}),
            f"{rest.TABLE}/plan": {"status": "completed", "file-scan-tasks": [task]},
        }
        named = ("db.trips", server.option, *keys.options)
        assert ids_of(calve.scan(*named)) == [0, 1, 2]
        for work in (calve.run("plan", *named).stdout, calve.shard(*named)):
            assert_no_key_in(work, empty)
            assert ids_of(calve.arrow("run", *named[1:], stdin=work)) == [0, 1, 2]
        assert len(server.seen(f"{rest.TABLE}/plan")) == 3


def test_tickets_carry_no_key(table, keys, servers):
    server = servers.start(table.folder, *keys.options)
    for planning in ("eager", "lazy"):
        info = server.plan(planning=planning)
        for endpoint in info.endpoints:
            assert_no_key_in(json.dumps(open_ticket(endpoint.ticket)).encode(), table)
        assert ids_of(server.read(info)) == IDS
    assert len(keys.stub.requests) == 1


def test_no_output_or_log_shows_a_key(calve, table, keys):
    shown = b""
    inspected = ("files", "entries", "all_entries", "manifests", "snapshots", "properties")
    for command in (
        *(("inspect", table.folder, name, "--format=jsonl") for name in inspected),
        ("inspect", table.folder),
        ("explain", table.folder, "--analyze"),
        ("check", table.folder),
    ):
        done = calve.run(*command, "--verbose", *keys.options)
        shown += done.stdout + done.stderr
    assert keys.stub.url.encode() in shown
    assert_no_key_in(shown, table)


def test_the_disk_cache_holds_only_ciphertext(calve, table, keys, tmp_path):
    cache = tmp_path / "cache"
    with run_stub(lambda request: serve_file(request, table.folder)) as store:
        scan = (*in_store(table, store.url), f"--cache-dir={cache}")
        assert ids_of(calve.scan(*scan, *keys.options)) == IDS
        store.requests.clear()
        assert ids_of(calve.scan(*scan, *keys.options)) == IDS
        assert all(request.path.endswith(".json") for request in store.requests)
        assert "no key service is set" in calve.fails("scan", *scan)
    kept = b"".join(path.read_bytes() for path in cache.rglob("*") if path.is_file())
    assert all(path.read_bytes() in kept for path in in_use(table))
    assert_no_key_in(kept, table)
    for plain in (MARK.encode(), b"Obj\x01", b"PFA1"):
        assert plain not in kept


def test_no_file_takes_more_requests_and_vectors_share_theirs(calve, empty, keys):
    files = [empty.write_data(rows(range(at, at + 5))) for at in range(0, 100, 5)]
    empty.commit([*files, write_avro(empty, range(100, 105))])
    empty.commit(empty.write_deletion_vectors([(file, [0]) for file in files]))
    with run_stub(lambda request: serve_file(request, empty.folder)) as store:
        unhedged = "--set=s3.hedge.enabled=false"
        assert calve.scan(*in_store(empty, store.url), unhedged, *keys.options).num_rows == 85
    paths = [request.path for request in store.requests]
    assert len(paths) == len(set(paths)) == 1 + len(in_use(empty))


def spilled_by(process, folder: Path) -> bytes:
    """What lies in the files that a process has open in this folder, even with no name."""
    links = Path(f"/proc/{process.pid}/fd").iterdir()
    return b"".join(
        link.read_bytes() for link in links if os.readlink(link).startswith(str(folder))
    )


def assert_spills_are_encrypted(calve, keys, lines: int, *command: object) -> None:
    spill = calve.folder / "spill"
    spill.mkdir()
    options = ("--threads=1", f"--spill-dir={spill}", "--format=csv", *keys.options)
    with calve.start(*command, *options) as process:
        # It cannot get far with its output, which is not read yet.
        spilled = eventually(lambda: spilled_by(process, spill).strip(b"\0"), OSError)
        assert process.stdout.read().count(b"\n") == 1 + lines
        assert process.wait() == 0
    assert MARK.encode() not in spilled


def test_what_changes_spills_is_encrypted(calve, empty, keys):
    empty.commit([empty.write_data(bulky(20_000))])
    empty.manifests.clear()
    empty.commit([empty.write_data(bulky(20_000).drop_columns("id"))])
    command = ("changes", empty.folder, "--from=1", "--memory-limit=1MiB")
    assert_spills_are_encrypted(calve, keys, 40_000, *command)


def test_what_sql_spills_is_encrypted(calve, empty, keys):
    empty.commit([empty.write_data(bulky(250_000), row_group_size=5000)])
    query = f"SELECT note FROM '{empty.folder}' ORDER BY hash(id)"
    assert_spills_are_encrypted(calve, keys, 250_000, "sql", query, "--memory-limit=64MiB")
