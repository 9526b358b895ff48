"""Java's encrypted histories give the oracle's rows, by every way to read them."""

import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pytest

from tests.e2e.support import findings
from tests.e2e.support.encryption import run_key_service
from tests.e2e.support.footer import BLOOM_LENGTH, BLOOM_OFFSET, DATA_OFFSET, PHYSICAL_TYPE, Footer
from tests.oracle.support.checker import Checker
from tests.oracle.support.tables import NAMES, SEED, Json, Table
from tools.tables.encrypted import decrypt

ENCRYPTED = NAMES[:6]
NUMBERS = ("int", "long")
# In parquet.thrift: of a schema element, of a chunk's metadata, and of its statistics.
FIELD_ID, STATISTICS, MAX, MIN = 9, 12, 5, 6


@pytest.fixture(scope="module")
def encrypted_tables(request, tmp_path_factory) -> list[Table]:
    kept = os.environ.get("CALVE_ORACLE_TABLES")
    folder = (Path(kept).absolute() if kept else tmp_path_factory.mktemp("tables")) / "encrypted"
    if not folder.exists():
        request.getfixturevalue("java").run("encrypt", folder, SEED, len(ENCRYPTED))
    return [Table(folder / name) for name in ENCRYPTED]


@pytest.fixture(params=ENCRYPTED)
def table(request, encrypted_tables) -> Table:
    return encrypted_tables[ENCRYPTED.index(request.param)]


@pytest.fixture(scope="module")
def keys() -> Iterator[tuple[str, ...]]:
    with run_key_service() as service:
        yield service.options


def test_scans_with_every_kind_of_pruning(check: Checker, encrypted_tables, keys) -> None:
    unseen = {"row_groups_pruned_by_statistics", "row_groups_pruned_by_bloom_filter"}
    unseen |= {"rows_pruned_by_page_index", "slices", "delete_bytes_spilled"}
    ways = [(), ("--slice-rows=2", "--threads=4"), ("--memory-limit=64KiB",), ("--ordered",)]
    for table in encrypted_tables:
        dice = table.dice("encrypted")
        for case in table.cases:
            options = (*dice.choice(ways), "--metrics=metrics.json", *keys)
            check.rows(case, "scan", table.folder, *case["arguments"], *options)
            metrics = json.loads((check.calve.folder / "metrics.json").read_text())
            unseen -= {name for name in unseen if metrics[name]}
    assert not unseen


def test_tasks_and_shards(check: Checker, table: Table, keys, tmp_path) -> None:
    shards = ("--shards=2", "--planning=eager"), ("--shards=2", "--planning=lazy")
    for number, case in enumerate(table.some_cases(table.dice("tasks"), 3)):
        plan = ("plan", table.folder, *case["arguments"], *keys)
        tasks = tmp_path / f"{number}.jsonl"
        tasks.write_text(check.calve.text(*plan, "--split-size=5000"))
        check.rows(case, "run", tasks, *keys)
        check.calve.run(*plan, *shards[number % 2], f"--output={tmp_path}/{number}")
        check.rows(case, "run", *(tmp_path / str(number)).iterdir(), *keys)


def test_javas_own_tasks_need_no_key_service(check: Checker, table: Table) -> None:
    for name in ("splits", "slices"):
        if (tasks := table.task_sets[name])["tasks"]:
            check.rows(tasks, "run", tasks["file"])


def test_sql(check: Checker, table: Table, keys) -> None:
    case = table.cases[1]
    fields = [one for one in case["schema"]["fields"] if one["type"] in (*NUMBERS, "string")]
    names = [one["name"] for one in fields if one["name"] != "_pos"] + ["_pos"]
    columns = ", ".join('"{}"'.format(name.replace('"', '""')) for name in names)
    given = check.calve.arrow("sql", f"SELECT {columns} FROM '{table.folder}'", *keys)
    wanted = [[row[name] for name in names] for row in case["rows"]]
    assert sorted(json.dumps([*row.values()]) for row in given.to_pylist()) == sorted(
        map(json.dumps, wanted)
    )


def test_changes(check: Checker, table: Table, keys) -> None:
    for case in table.changes[:4]:
        check.changes(case, table.folder, *case["arguments"], "--memory-limit=100KiB", *keys)


def test_check(calve, table: Table, keys) -> None:
    report = findings.check(calve, table.folder, "--deep", *keys)
    assert "wrong_size" not in findings.kinds_in(report)
    live = sum(one["actual"] for one in report if one["kind"] == "live_rows")
    assert live == len(table.cases[0]["rows"])


def test_every_file_is_encrypted_and_every_kind_is_there(encrypted_tables: list[Table]) -> None:
    kinds = set()
    for table in encrypted_tables:
        for path in table.folder.rglob("*.*"):
            if path.suffix in (".parquet", ".avro", ".puffin"):
                assert path.read_bytes()[:4] == (b"PARE" if path.suffix == ".parquet" else b"AGS1")
                kinds.add(path.name.rpartition("-")[2] if path.suffix != ".puffin" else "vectors")
    wanted = {f"{a}.{b}" for a in ("data", "equality", "position") for b in ("parquet", "avro")}
    assert wanted | {"vectors"} <= kinds


def parquet_tasks(tables: list[Table]) -> Iterator[tuple[Json, Path, Footer]]:
    """Java's tasks, each with its file and its decrypted footer."""
    for table in tables:
        for line in Path(table.task_sets["whole"]["file"]).read_text().splitlines():
            task = json.loads(line)
            path = Path(task["data-file"]["file-path"])
            if path.suffix != ".parquet":
                continue
            metadata, content = bytes.fromhex(task["data-file"]["key-metadata"]), path.read_bytes()
            key, prefix = metadata[2:18], metadata[20:36]
            # The algorithm, with the file's id, comes before the footer's length and its block.
            stored = content[-8 - int.from_bytes(content[-8:-4], "little") : -8]
            file_id, block = stored[4:12], stored[20:]
            plain = decrypt(block, key, prefix + file_id + b"\0")
            yield task, path, Footer(plain + len(plain).to_bytes(4, "little") + b"PAR1")


def lookups(tables: list[Table]) -> Iterator[tuple[bytes, Path, range]]:
    """Tasks for a value that their file has, each with where the Bloom filter for it lies."""
    for task, path, footer in parquet_tasks(tables):
        numbers = {f["id"]: f["name"] for f in task["schema"]["fields"] if f["type"] in NUMBERS}
        for leaf, node in enumerate(node for node in footer.schema if PHYSICAL_TYPE in node):
            chunk = footer.metadata(0, leaf)
            name = numbers.get(node.get(FIELD_ID, (0, 0))[1])
            bounds = chunk.get(STATISTICS, (0, {}))[1]
            if not name or BLOOM_OFFSET not in chunk or bounds.get(MIN) == bounds.get(MAX):
                continue
            least = int.from_bytes(bounds[MIN][1], "little", signed=True)
            wanted = {"residual-filter": {"type": "eq", "term": name, "value": least}}
            start = chunk[BLOOM_OFFSET][1]
            line = json.dumps(task | wanted | {"delete-files": []}).encode()
            yield line, path, range(start, start + chunk[BLOOM_LENGTH][1])


def with_a_flipped_bit(calve, task: bytes, path: Path, at: int) -> str:
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    (calve.folder / path.name).write_bytes(content)
    moved = f"--relocate={path}={calve.folder / path.name}"
    return calve.fails("run", moved, "--format=null", stdin=task)


def test_bloom_filters_which_only_java_encrypts(calve, encrypted_tables: list[Table]) -> None:
    found = list(islice(lookups(encrypted_tables), 10))
    for task, _, _ in found:
        assert calve.arrow("run", stdin=task).num_rows > 0
    task, path, place = found[0]
    # In its header, and in its bits.
    for at in (place[20], place[-20]):
        assert "a Bloom filter fails authentication" in with_a_flipped_bit(calve, task, path, at)


def test_a_flipped_bit_in_levels_that_java_leaves_plain(calve, encrypted_tables) -> None:
    for task, path, footer in parquet_tasks(encrypted_tables):
        content = path.read_bytes()
        ids = {field["id"] for field in task["schema"]["fields"]}
        for leaf, node in enumerate(node for node in footer.schema if PHYSICAL_TYPE in node):
            header = footer.metadata(0, leaf)[DATA_OFFSET][1]
            page = header + 4 + int.from_bytes(content[header : header + 4], "little")
            # A page with no levels before it starts with its length, which is small.
            if node.get(FIELD_ID, (0, 0))[1] in ids and content[page + 2 : page + 4] != bytes(2):
                message = with_a_flipped_bit(calve, json.dumps(task).encode(), path, page + 1)
                assert "a page fails authentication" in message
                return
    pytest.fail("no page of version 2 has levels")
