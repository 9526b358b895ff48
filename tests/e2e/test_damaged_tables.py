"""Removes, truncates and flips bytes in each kind of file of a table with deletes.

CALVE_SEED chooses the places, and CALVE_DAMAGES how many there are for each file.
"""

import os
import random
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField

from tests.e2e.support.avro_files import local
from tests.e2e.support.messages import assert_own_words
from tests.e2e.support.mixed_table import MixedTable, block_starts, cut, flip, write_mixed
from tests.e2e.support.program import HANG_SECONDS, Calve
from tools.tables.crafted import CraftedTable

SEED = int(os.environ.get("CALVE_SEED", "1"))
DAMAGES = int(os.environ.get("CALVE_DAMAGES", "6"))
# By their places in the table's `files`.
CONTENT_FILES = {
    **{f"{kind} data": i for i, kind in enumerate(("parquet", "orc", "avro"))},
    **{f"{kind} positions": 5 + i for i, kind in enumerate(("parquet", "orc", "avro"))},
    **{f"{kind} keys": 8 + i for i, kind in enumerate(("parquet", "orc", "avro"))},
    "vectors": 11,
}
KINDS = ["metadata", "manifest list", "data manifest", "delete manifest", *CONTENT_FILES]

Written = tuple[MixedTable, list[int]]


@pytest.fixture(scope="module")
def written(tmp_path_factory: pytest.TempPathFactory) -> Written:
    return write_mixed(tmp_path_factory.mktemp("table"))


def uri_of(table: MixedTable, kind: str) -> str:
    return {
        "metadata": str(table.latest),
        "manifest list": table.manifest_list,
        "data manifest": table.manifests[0]["manifest_path"],
        "delete manifest": table.manifests[3]["manifest_path"],
        **{name: table.files[place]["file_path"] for name, place in CONTENT_FILES.items()},
    }[kind]


@contextmanager
def restoring(uri: str) -> Iterator[None]:
    content = local(uri).read_bytes()
    try:
        yield
    finally:
        local(uri).write_bytes(content)


def checksummed(table: MixedTable, kind: str) -> range:
    """Bytes that a checksum or a marker covers. Elsewhere a flip can give other, valid values."""
    uri = uri_of(table, kind)
    if kind == "vectors":
        vector = table.files[CONTENT_FILES[kind]]
        return range(vector["content_offset"], table.files[-1]["content_offset"])
    if kind.startswith("avro"):
        return range(block_starts(uri)[0], local(uri).stat().st_size)
    chunk = pq.read_metadata(local(uri)).row_group(0).column(0)
    # The end of the chunk's last page.
    end = chunk.dictionary_page_offset + chunk.total_compressed_size
    return range(end - 4, end)


def finish(calve: Calve, *arguments: object) -> subprocess.CompletedProcess[bytes]:
    """A run that may fail, but must neither crash nor hang."""
    with calve.start(*arguments) as process:
        try:
            output, errors = process.communicate(timeout=HANG_SECONDS)
        finally:
            process.kill()
    assert process.returncode in (0, 1), errors
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)


@pytest.mark.parametrize("kind", KINDS)
def test_a_missing_or_truncated_file_is_named(calve: Calve, written: Written, kind: str) -> None:
    table = written[0]
    uri = uri_of(table, kind)
    name, size = local(uri).name, local(uri).stat().st_size
    dice = random.Random(f"{SEED} {kind}")
    sizes = {0, size - 1, *(dice.randrange(size) for _ in range(DAMAGES))}
    if uri.endswith(".avro"):
        starts = block_starts(uri)
        sizes |= {*starts[:4], starts[-1]}
    for kept in sorted(sizes):
        with restoring(uri):
            cut(uri, kept)
            message = calve.fails("scan", table.latest, "--format=null")
        assert name in message, kept
        assert_own_words(message)
    with restoring(uri):
        local(uri).unlink()
        assert name in calve.fails("scan", table.latest, "--format=null")


@pytest.mark.parametrize("kind", KINDS)
def test_a_flipped_byte_causes_no_crash(calve: Calve, written: Written, kind: str) -> None:
    table = written[0]
    uri = uri_of(table, kind)
    dice = random.Random(f"{SEED} {kind}")
    for _ in range(DAMAGES):
        damage = (dice.randrange(local(uri).stat().st_size), dice.choice([1, 0x10, 0x80, 0xFF]))
        with restoring(uri):
            flip(uri, *damage)
            scan = finish(calve, "scan", table.latest, "--format=arrow")
            check = finish(calve, "check", table.latest, "--format=arrow")
        assert_own_words(scan.stderr.decode(errors="replace"))
        # Damaged metadata may lead to another file, or to none, so only the others must be named.
        if scan.returncode == 0:
            pa.ipc.open_stream(scan.stdout).read_all().validate()
        elif kind in CONTENT_FILES:
            assert local(uri).name.encode() in scan.stderr, damage
        if kind != "metadata":
            verdict = pa.ipc.open_stream(check.stdout).read_all()["kind"][-1].as_py()
            assert (verdict == "damaged") == bool(check.returncode), damage


@pytest.mark.parametrize("kind", [kind for kind in CONTENT_FILES if not kind.startswith("orc")])
def test_a_failed_checksum_is_named(calve: Calve, written: Written, kind: str) -> None:
    table = written[0]
    uri = uri_of(table, kind)
    dice = random.Random(f"{SEED} {kind}")
    for place in dice.choices(checksummed(table, kind), k=DAMAGES):
        with restoring(uri):
            flip(uri, place)
            assert local(uri).name in calve.fails("scan", table, "--format=null"), place


@pytest.mark.parametrize("error", [-1, 1])
@pytest.mark.parametrize("kind", CONTENT_FILES)
def test_a_file_overrules_its_row_count(
    calve: Calve, written: Written, tmp_path: Path, kind: str, error: int
) -> None:
    original, live = written
    files = [dict(file) for file in original.files]
    wrong = files[CONTENT_FILES[kind]]
    wrong["record_count"] += error
    table = MixedTable(tmp_path)
    table.commit(files[:5])
    table.commit(files[5:])
    for options in ([], ["--set=read.record-counts=footer"]):
        assert sorted(calve.scan(table, *options)["id"].to_pylist()) == live
        assert calve.count(table, *options) == len(live)


def test_a_count_never_wraps_around(calve: Calve, tmp_path: Path) -> None:
    table = CraftedTable(tmp_path, Schema(NestedField(1, "n", LongType())))
    for _ in range(2):
        counts = {"record_count": 2**62, "value_counts": {1: 2**62}}
        latest = table.commit([table.write_data(pa.table({"n": [1]})) | counts])
    assert "row counts overflow 64 bits" in calve.fails("count", latest)
    assert calve.count(latest, "--set=read.record-counts=footer") == 2


def test_a_wrong_summary_can_be_read_past(calve: Calve, tmp_path: Path) -> None:
    table, live = write_mixed(tmp_path)
    table.summarise({"total-records": 501, "total-delete-files": 9})
    assert calve.count(table) == len(live)
    table.summarise({"total-data-files": 6})
    assert "read.record-counts=footer" in calve.fails("count", table)
    assert calve.count(table, "--set=read.record-counts=footer") == len(live)
    assert calve.arrow("inspect", table, "manifests").num_rows == 4
