"""An encrypted table takes every shortcut that a plain one of the same rows does."""

import json
import random
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pytest

from tests.e2e.support.avro_files import local
from tests.e2e.support.encryption import MARK, SCHEMA, bulky, in_store, rows, run_key_service
from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.stub import run_stub, serve_file
from tools.tables.crafted import CraftedTable
from tools.tables.encrypted import EncryptedTable

TOP = "SELECT id, note FROM t ORDER BY id DESC LIMIT 3"


@dataclass(frozen=True)
class Answer:
    rows: list[dict]
    metrics: dict
    requests: Counter[str]
    """By the suffix of their files."""


def ask_again(calve, table, query, times, *options, serve=serve_file) -> Iterator[Answer]:
    metrics = calve.folder / "metrics.json"
    with run_key_service() as keys, run_stub(lambda asked: serve(asked, table.folder)) as store:
        location, *settings = in_store(table, store.url)
        settings += ["--set=s3.hedge.enabled=false", f"--metrics={metrics}", *keys.options]
        for _ in range(times):
            store.requests.clear()
            given = calve.arrow("sql", query, f"--table=t={location}", *settings, *options)
            requests = Counter(request.path.rpartition(".")[2] for request in store.requests)
            yield Answer(given.to_pylist(), json.loads(metrics.read_text()), requests)


def ask(calve, table, query, *options, serve=serve_file) -> Answer:
    [answer] = ask_again(calve, table, query, 1, *options, serve=serve)
    return answer


def twins(folder, *parts: pa.Table, **options) -> tuple[CraftedTable, EncryptedTable]:
    both = (
        CraftedTable(folder / "plain", SCHEMA, version=3),
        EncryptedTable(folder / "encrypted", SCHEMA),
    )
    for table in both:
        table.commit([table.write_data(part, **options) for part in parts])
    return both


def with_winners(winners: list[int]) -> pa.Table:
    ids = [row * (row in winners) for row in range(60_000)]
    return bulky(len(ids)).set_column(0, "id", pa.array(ids))


UNINDEXED = {"max_rows_per_page": 1000, "write_page_index": False, "compression": "none"}


@pytest.mark.parametrize(
    ("options", "winners"),
    [
        ({}, [3, 21_000, 59_999]),
        ({"use_dictionary": False, "data_page_version": "2.0"}, [30_500, 30_501, 58_000]),
    ],
)
def test_winners_pages_are_found_with_no_page_index(calve, tmp_path, options, winners):
    written = with_winners(winners)
    table = EncryptedTable(tmp_path / "lake", SCHEMA)
    file = table.write_data(written, **UNINDEXED, **options)
    table.commit([file])
    answer = ask(calve, table, TOP)
    assert answer.rows == written.take(winners[::-1]).to_pylist()
    assert answer.metrics["bytes"] < file["file_size_in_bytes"] / 3


def test_an_altered_header_on_the_way_to_a_winner(calve, tmp_path):
    table = EncryptedTable(tmp_path / "lake", SCHEMA)
    written = with_winners([50_000, 55_000, 59_000])
    file = table.write_data(written, use_dictionary=False, **UNINDEXED)
    table.commit([file])
    path = local(file["file_path"])
    content = bytearray(path.read_bytes())
    at = 4
    # Past each header and page of `id`, and some of `note`.
    for _ in range(2 * (60 + 9)):
        at += 4 + int.from_bytes(content[at : at + 4], "little")
    content[at + 20] ^= 1
    path.write_bytes(content)
    with pytest.raises(AssertionError, match=f"{path.name}.*a page header fails authentication"):
        ask(calve, table, TOP)


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    """Only the dictionaries tell that no file but the second has a note "m"."""
    chance = random.Random(2)
    parts = [
        pa.table({"id": range(at, at + 20_000), "note": chance.choices(notes, k=20_000)})
        for at, notes in ((0, "abz"), (20_000, "amz"), (40_000, "ayz"))
    ]
    return twins(tmp_path_factory.mktemp("colours"), *parts, row_group_size=10_000)


@pytest.mark.parametrize(
    ("query", "shortcut"),
    [
        ("SELECT sum(id) FROM t WHERE note = 'm'", "row_groups_pruned_by_dictionary"),
        ("SELECT sum(id) FROM t WHERE note LIKE '%m%'", "row_groups_pruned_by_dictionary"),
        ("SELECT sum(id) FROM t WHERE note NOT IN ('a', 'z')", "rows_removed_by_filter"),
        ("FROM t WHERE id = 30000", "row_groups_pruned_by_statistics"),
        ("SELECT count(*) FROM t", None),
        ("SELECT count(*) FROM t WHERE id >= 20000", None),
    ],
)
def test_the_same_work_as_for_a_plain_table(calve, colours, query, shortcut):
    plain, encrypted = (ask(calve, table, query) for table in colours)
    assert encrypted.rows == plain.rows
    assert encrypted.requests == plain.requests
    if shortcut:
        assert encrypted.metrics[shortcut] == plain.metrics[shortcut] > 0
    else:
        assert encrypted.requests["parquet"] == 0


def test_extremes_need_only_the_files_that_hold_them(calve, colours):
    answer = ask(calve, colours[1], "SELECT min(id) AS least, max(id) AS most FROM t")
    assert answer.rows == [{"least": 0, "most": 59_999}]
    assert answer.requests["parquet"] == 2


def test_files_are_opened_ahead_all_at_once(calve, tmp_path):
    table = EncryptedTable(tmp_path / "lake", SCHEMA)
    table.commit([table.write_data(rows(range(at, at + 5))) for at in range(0, 40, 5)])
    everyone = threading.Barrier(8, timeout=HANG_SECONDS)

    def together(request, folder):
        if request.path.endswith(".parquet"):
            everyone.wait()
        return serve_file(request, folder)

    answer = ask(calve, table, "SELECT sum(id) AS total FROM t", "--threads=2", serve=together)
    assert answer.rows == [{"total": sum(range(40))}]
    assert answer.requests["parquet"] == 8


@pytest.mark.parametrize("query", [TOP, "SELECT max(note), sum(id) FROM t"])
def test_a_warm_run_of_a_large_file_is_from_the_disk_cache(calve, tmp_path, query):
    table = EncryptedTable(tmp_path / "lake", SCHEMA)
    table.commit([table.write_data(with_winners([3, 21_000, 59_999]), **UNINDEXED)])
    cache = tmp_path / "cache"
    cold, warm = ask_again(calve, table, query, 2, f"--cache-dir={cache}")
    assert warm.rows == cold.rows
    assert warm.requests.keys() <= {"json"}
    kept = b"".join(path.read_bytes() for path in cache.rglob("*") if path.is_file())
    assert len(kept) > 1 << 20
    assert kept.count(MARK.encode()) == 0
