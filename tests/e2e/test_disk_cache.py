"""The disk cache, by what the store counts and what lies in the folder."""

import json
import os
import random
import shlex
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pytest

from bench.harness.store import Store, run_store
from tests.e2e.support.flight import SECRET, Servers
from tests.e2e.support.lake import run_lake
from tests.e2e.support.plain_table import PlainTable, as_keys, path_of
from tests.e2e.support.program import HANG_SECONDS, Calve
from tests.e2e.support.schemas import field, table_of
from tests.e2e.support.servers import Reply
from tests.e2e.support.small_files import write_small_files
from tests.e2e.support.stub import run_stub

FIELDS = [field(1, "id", "long"), field(2, "a", "binary"), field(3, "b", "binary")]


def write_table(folder: Path, seed: int = 0, large: int = 12_000) -> PlainTable:
    """Small files and one of several segments, in two formats, with each kind of delete."""
    chance = random.Random(seed)
    table = PlainTable(folder, FIELDS)

    def rows(ids):
        return table_of(FIELDS, ids, *([chance.randbytes(400) for _ in ids] for _ in "ab"))

    files = [
        table.parquet(rows(range(large)), row_group_size=5000, data_page_size=50_000),
        table.parquet(rows(range(20_000, 20_050))),
        table.orc(rows(range(30_000, 32_000))),
    ]
    table.commit(files)
    keys = as_keys(table.parquet(table_of(FIELDS[:1], [7, 30_001])), 1)
    deletes = [table.positions(files[0], [1, 9], True), table.positions(files[1], [2], False)]
    table.commit([keys, *deletes])
    return table


@dataclass(frozen=True)
class Lake:
    """A table in the store, and the program with a cache."""

    calve: Calve
    store: Store
    folder: Path
    cache: Path

    @property
    def table(self) -> list[str]:
        return ["s3://lake", f"--relocate={self.folder}=s3://lake"]

    def scan(self, *options) -> pa.Table:
        self.store.counts(reset=True)
        return self.calve.scan(*self.table, *options).sort_by("id")

    def expected(self, *options) -> pa.Table:
        return self.calve.scan(self.folder, *options).sort_by("id")

    def requests(self) -> int:
        return self.store.counts().total()

    def files(self) -> list[Path]:
        return sorted(path for path in self.cache.rglob("*") if path.is_file())

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.files())


def lake_at(calve, store, folder, cache) -> Lake:
    program = calve.with_env(**store.variables, CALVE_CACHE_DIR=str(cache))
    return Lake(program, store, folder, cache)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("store") / "lake").folder


@pytest.fixture
def lake(calve, folder, tmp_path):
    with run_store(folder.parent, delay_ms=0, mb_per_second=0) as store:
        yield lake_at(calve, store, folder, tmp_path / "the cache")


@pytest.mark.parametrize(
    "options",
    [[], ["--columns=id,b"], ["--filter=id = 6000"], ["--slice-rows=1000", "--columns=id,a"]],
    ids=" ".join,
)
def test_a_new_process_asks_only_for_the_current_version(lake, options):
    expected = lake.expected(*options)
    assert lake.scan(*options) == expected
    assert lake.requests() > 8
    assert lake.scan(*options) == expected
    assert lake.requests() == 2


def test_a_metadata_file_is_one_request(lake):
    table = ["s3://lake/metadata/v2.metadata.json", lake.table[1]]
    _, cold = lake.calve.scan_with_metrics(*table)
    lake.store.counts(reset=True)
    _, warm = lake.calve.with_env(UNRELATED="1").scan_with_metrics(*table)
    assert lake.requests() == 1
    assert (warm["requests"], warm["bytes"]) == (0, 0)
    assert warm["bytes_from_cache"] > 10_000_000 > cold["bytes_from_cache"]


def test_another_column_fetches_only_that_column(lake):
    lake.scan("--columns=id,a")
    before = lake.store.bytes_sent()
    assert lake.scan("--columns=id,b") == lake.expected("--columns=id,b")
    assert 4_800_000 < lake.store.bytes_sent() - before < 6_000_000
    before = lake.store.bytes_sent()
    assert lake.scan() == lake.expected()
    assert lake.store.bytes_sent() - before < 100_000


def test_nothing_is_written_unasked_or_for_a_local_table(lake):
    lake.expected()
    assert not lake.cache.exists()
    program = lake.calve.with_env(CALVE_CACHE_DIR=None)
    before = set(program.folder.rglob("*"))
    program.scan(*lake.table)
    assert set(program.folder.rglob("*")) == before


def test_every_command_that_reads_uses_it(lake):
    program = lake.calve.with_env(CALVE_CACHE_DIR=None)
    cache, relocate = f"--cache-dir={lake.cache}", lake.table[1]
    shard = program.shard(*lake.table)
    for command in (
        ["run", "--format=csv", "--ordered", "-"],
        ["count", *lake.table, "--filter=id > 5"],
        ["plan", *lake.table],
        ["inspect", *lake.table, "files"],
        ["changes", *lake.table, "--from=1", "--columns=id", "--threads=1"],
        ["sql", "SELECT sum(id) FROM calve_scan('s3://lake')", relocate],
    ):
        shutil.rmtree(lake.cache, ignore_errors=True)
        first = program.text(*command, cache, stdin=shard)
        lake.store.counts(reset=True)
        again = program.text(*command, cache, stdin=shard)
        assert sorted(again.splitlines()) == sorted(first.splitlines())
        assert lake.requests() <= 2, command


def test_a_top_n_keeps_its_search_and_its_winners(lake):
    query = "FROM t ORDER BY a DESC LIMIT 3"
    expected = lake.calve.arrow("sql", query, f"--table=t={lake.folder}")
    path = lake.calve.folder / "metrics.json"
    # One file at a time, so that both runs rule out the same.
    options = "--threads=1", "--open-ahead=0", "--table=t=s3://lake", lake.table[1]
    metrics = []
    for _ in range(2):
        lake.store.counts(reset=True)
        assert lake.calve.arrow("sql", query, *options, f"--metrics={path}") == expected
        metrics.append(json.loads(path.read_text()))
    assert lake.requests() == 2
    assert metrics[1]["bytes_from_cache"] >= metrics[0]["bytes"]


def test_a_new_flight_worker_finds_what_the_last_one_read(lake):
    expected = lake.expected()
    seen, secret = [], f"--secret={SECRET}"
    with Servers(lake.calve.with_env(CALVE_CACHE_DIR=None)) as servers:
        for _ in range(2):
            worker = servers.start(*lake.table, secret, f"--cache-dir={lake.cache}")
            coordinator = servers.coordinate(lake.table[0], [worker], lake.table[1], secret)
            plan = coordinator.plan()
            lake.store.counts(reset=True)
            assert coordinator.read(plan).sort_by("id").to_pydict() == expected.to_pydict()
            seen.append(lake.requests())
    assert seen[0] > 5
    assert seen[1] == 0


def test_it_is_closed_to_others(lake):
    lake.scan()
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [lake.cache, *lake.cache.rglob("*")]}
    assert modes == {0o700, 0o600}
    (own,) = lake.cache.iterdir()
    own.chmod(0o777)
    lake.store.counts(reset=True)
    done = lake.calve.run("scan", *lake.table, "--format=null")
    assert done.stderr.decode().count("must be yours, and closed to others") == 1
    assert lake.requests() > 8


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"CALVE_CACHE_DIR": "file"}, "Not a directory"),
        ({"CALVE_CACHE_SIZE": "big"}, "'big' is not"),
    ],
)
def test_a_cache_that_cannot_be_used_says_so_once(lake, variables, cause):
    (lake.calve.folder / "file").write_text("mine")
    done = lake.calve.with_env(**variables).run("scan", *lake.table, "--format=arrow")
    assert pa.ipc.open_stream(done.stdout).read_all().sort_by("id") == lake.expected()
    assert done.stderr.decode().count(cause) == 1


def flip_bits(files, chance):
    for path in files:
        content = bytearray(path.read_bytes())
        for at in chance.sample(range(len(content)), min(5, len(content))):
            content[at] ^= 1 << chance.randrange(8)
        path.write_bytes(content)


def scramble_indexes(files, chance):
    for path in files:
        with path.open("r+b") as file:
            file.write(chance.randbytes(chance.choice([8, 2048, 2056])))


def cut_short(files, chance):
    for path in files:
        os.truncate(path, chance.randrange(path.stat().st_size))


def swap(files, _):
    contents = [path.read_bytes() for path in files]
    for path, content in zip(files, [*contents[1:], contents[0]], strict=True):
        path.write_bytes(content)


@pytest.mark.parametrize("damage", [flip_bits, scramble_indexes, cut_short, swap])
@pytest.mark.parametrize("columns", ["id,a,b", "id,b"])
def test_damage_costs_a_fetch_and_is_mended(lake, damage, columns):
    expected = lake.scan(f"--columns={columns}")
    damage(lake.files(), random.Random(1))
    assert lake.scan(f"--columns={columns}") == expected
    assert lake.requests() > 2
    assert lake.scan(f"--columns={columns}") == expected
    assert lake.requests() == 2


def test_a_disk_that_takes_no_more_costs_only_fetches(lake):
    script = lake.calve.folder / "limited"
    script.write_text(f'#!/bin/sh\nulimit -f 100\nexec {shlex.quote(str(lake.calve.program))} "$@"')
    script.chmod(0o755)
    limited = replace(lake, calve=replace(lake.calve, program=script))
    assert limited.scan() == limited.scan() == lake.expected()
    assert max(path.stat().st_size for path in lake.files()) == 100 * 512
    assert lake.scan() == lake.expected()


def test_a_table_made_again_never_meets_the_old_bytes(calve, tmp_path):
    with run_store(tmp_path, delay_ms=0) as store:
        lake = lake_at(calve, store, tmp_path / "lake", tmp_path / "cache")
        seen = []
        for seed in range(2):
            shutil.rmtree(lake.folder, ignore_errors=True)
            write_table(lake.folder, seed, large=100)
            seen.append(lake.scan())
            assert seen[-1] == lake.expected()
    assert seen[0] != seen[1]


def test_a_new_commit_is_seen_and_only_it_is_fetched(calve, tmp_path):
    table = write_table(tmp_path / "lake", large=100)
    with run_store(tmp_path, delay_ms=0) as store:
        lake = lake_at(calve, store, table.folder, tmp_path / "cache")
        lake.scan()
        table.commit([table.data([99_999], [b"a"], [b"b"])])
        # Its writer died before it moved the hint.
        (table.folder / "metadata/version-hint.text").write_text("2")
        assert lake.scan()["id"][-1].as_py() == 99_999
        # And the metadata file, the manifest list, the manifest and the data.
        assert lake.requests() == 2 + 4


def test_a_file_that_was_uploaded_short_is_not_kept(calve, tmp_path):
    table = PlainTable(tmp_path / "lake", FIELDS[:1])
    file = table.data(range(1000))
    table.commit([file])
    whole = path_of(file).read_bytes()
    with run_store(tmp_path, delay_ms=0) as store:
        lake = lake_at(calve, store, table.folder, tmp_path / "cache")
        path_of(file).write_bytes(whole[:-100])
        lake.calve.fails("scan", *lake.table)
        path_of(file).write_bytes(whole)
        assert lake.scan() == lake.expected()


def test_other_keys_get_none_of_it(lake):
    lake.scan()
    replace(lake, calve=lake.calve.with_env(AWS_SECRET_ACCESS_KEY="another")).scan()
    assert lake.requests() > 8


def test_a_catalog_s_other_user_or_endpoint_gets_none_of_it(calve, tmp_path):
    table = write_table(tmp_path / "lake", large=100)
    program = calve.with_env(CALVE_CACHE_DIR=str(tmp_path / "cache"))
    with run_lake(table.folder) as lake:
        rows = program.scan("db.trips", *lake.options("me"), "--ordered")
        lake.store.requests.clear()
        assert program.scan("db.trips", *lake.options("me"), "--ordered") == rows
        assert not lake.store.requests
        assert "AccessDenied" in program.fails("scan", "db.trips", *lake.options("you"))
        with run_stub(lambda _: Reply(404, b"")) as lake.store:
            program.fails("scan", "db.trips", *lake.options("me"))
            assert lake.store.requests


def test_a_check_finds_the_loss_of_a_cached_file(calve, tmp_path):
    table = write_table(tmp_path / "lake", large=100)
    with run_store(tmp_path, delay_ms=0) as store:
        lake = lake_at(calve, store, table.folder, tmp_path / "cache")
        expected = lake.scan()
        (lost,) = table.folder.rglob("*.orc")
        lost.unlink()
        assert lake.scan() == expected
        assert lost.name in lake.calve.run("check", *lake.table, status=1).stdout.decode()


def test_a_large_scan_keeps_to_the_size_and_leaves_the_manifests(calve, tmp_path):
    table = write_small_files(tmp_path, 200, 100_000, files_per_manifest=20)
    with run_store(tmp_path, delay_ms=0, mb_per_second=0) as store:
        lake = lake_at(calve, store, table.folder, tmp_path / "cache")
        lake.cache.mkdir()
        (lake.cache / "mine.data").write_text("not the cache's")
        assert lake.scan("--cache-size=2MiB")["id"].to_pylist() == table.ids
        assert 1 << 20 < lake.size() <= 2 << 20
        assert (lake.cache / "mine.data").exists()
        store.counts(reset=True)
        assert len(lake.calve.text("plan", *lake.table).splitlines()) == 200
        assert lake.requests() == 2


def test_eight_processes_share_a_small_cache_while_killed_and_cleared(lake):
    expected = {one: lake.expected(f"--columns={one}") for one in ("id,a", "id,b", "id,a,b")}
    limit = 9 << 20

    def work(seed):
        chance = random.Random(seed)
        for turn in range(4):
            columns = chance.choice(list(expected))
            options = f"--columns={columns}", f"--cache-size={limit}", "--format=arrow"
            with lake.calve.start("scan", *lake.table, *options) as scan:
                try:
                    wait = chance.uniform(0, 0.3) if turn % 2 == 0 else HANG_SECONDS
                    output, errors = scan.communicate(timeout=wait)
                except subprocess.TimeoutExpired:
                    scan.kill()
                    assert turn % 2 == 0
                    continue
            assert scan.returncode == 0, errors
            assert pa.ipc.open_stream(output).read_all().sort_by("id") == expected[columns]
            if (seed, turn) == (0, 1):
                shutil.rmtree(lake.cache, ignore_errors=True)

    for seeds in (range(8), range(1, 9)):
        shutil.rmtree(lake.cache, ignore_errors=True)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, seeds))
    assert 0 < lake.size() <= limit
