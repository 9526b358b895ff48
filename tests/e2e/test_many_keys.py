"""Equality deletes of any size: how often they are loaded, what they hold, and when they spill."""

import json
import os
import random
import subprocess
from dataclasses import dataclass

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.e2e.support.plain_table import PlainTable, as_keys, path_of
from tests.e2e.support.schemas import field, table_of
from tools.tables import large

N, KEY, PART = field(1, "n", "long"), field(2, "key", "long"), field(3, "part", "int")
PARTS, COMMITS, KEYS, STEP = 8, 12, 4000, 3000
KEY_FILES = PARTS * (COMMITS - 1)
# The keys of one partition fit, and those of all do not.
ONE_FITS = "--memory-limit=4MiB"
NONE_FITS = "--memory-limit=1MiB"


def scattered(numbers):
    return np.asarray(numbers, np.int64) * 2654435761 % (1 << 32)


def bounded(file, values, field_id=2):
    ends = (int(end(values)).to_bytes(8, "little", signed=True) for end in (min, max))
    bounds = {name: {field_id: end} for name, end in zip(("lower", "upper"), ends, strict=True)}
    return (
        file
        | {f"{name}_bounds": end for name, end in bounds.items()}
        | {"null_value_counts": {field_id: 0}}
    )


@dataclass
class History:
    table: PlainTable
    live: list[set[int]]


def write_history(folder):
    """Each commit writes a quarter of the last one's keys again, in every partition."""
    table = PlainTable(folder, [N, KEY, PART], ["part"], version=2)
    newest, live = {}, []
    for commit in range(COMMITS):
        files = []
        for part in range(PARTS):
            keys = scattered(range(commit * STEP, commit * STEP + KEYS))
            numbers = np.arange(KEYS) + (commit * PARTS + part) * KEYS
            files.append(table.data(numbers, keys, [part] * KEYS, partition={"part": part}))
            files.append(as_keys(table.parquet(table_of([KEY], keys), {"part": part}), 2))
            newest.update(zip((keys * PARTS + part).tolist(), numbers.tolist(), strict=True))
        table.commit(files)
        live.append(set(newest.values()))
    return History(table, live)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    return write_history(tmp_path_factory.mktemp("keys"))


def measured(calve, *command, stdin=b""):
    """The values of `n` that a command gives, and its metrics."""
    rows = calve.arrow(*command, "--metrics=metrics.json", stdin=stdin)
    return rows["n"].to_pylist(), metrics_of(calve)


def metrics_of(calve):
    return json.loads((calve.folder / "metrics.json").read_text())


def as_java_writes(lines):
    tasks = [json.loads(line) for line in lines.splitlines()]
    for task in tasks:
        del task["calve"]
    return "\n".join(map(json.dumps, tasks)).encode()


@pytest.mark.parametrize("way", ["scan", "sql", "tasks", "java's tasks", "shard"])
def test_each_file_is_loaded_once_where_one_partition_fits(calve, history, way):
    table, stdin = history.table, b""
    if way == "scan":
        command = ("scan", table, ONE_FITS)
    elif way == "sql":
        command = ("sql", f"select n from '{table}'", "--memory-limit=24MiB", "--threads=1")
    else:
        stdin = calve.shard(table) if way == "shard" else calve.run("plan", table).stdout
        (calve.folder / "work").write_bytes(as_java_writes(stdin) if "java" in way else stdin)
        command = ("run", "work", ONE_FITS)
    numbers, metrics = measured(calve, *command)
    assert sorted(numbers) == sorted(history.live[-1])
    assert (metrics["delete_files_loaded"], metrics["delete_bytes_spilled"]) == (KEY_FILES, 0)


def test_count_and_check_load_each_file_once(calve, history):
    assert calve.count(history.table, ONE_FITS, "--metrics=metrics.json") == len(history.live[-1])
    assert metrics_of(calve)["delete_files_loaded"] == KEY_FILES
    findings = calve.arrow("check", history.table, "--memory-limit=8MiB", "--metrics=metrics.json")
    (live,) = (row for row in findings.to_pylist() if row["kind"] == "live_rows")
    assert live["actual"] == len(history.live[-1])
    # It reads the first commit's too, which reach no data.
    assert metrics_of(calve)["delete_files_loaded"] == PARTS * COMMITS


@pytest.mark.parametrize("limit", [ONE_FITS, NONE_FITS])
@pytest.mark.parametrize(("start", "end"), [(1, COMMITS), (6, COMMITS), (COMMITS, 9)])
def test_changes_load_a_file_at_most_once_for_each_side(calve, history, start, end, limit):
    numbers, metrics = measured(
        calve, "changes", history.table, f"--from={start}", f"--to={end}", limit
    )
    assert sorted(numbers) == sorted(history.live[start - 1] ^ history.live[end - 1])
    assert metrics["delete_files_loaded"] <= (2 if limit == ONE_FITS else 3) * KEY_FILES


@pytest.mark.parametrize("limit", [ONE_FITS, NONE_FITS])
def test_an_ordered_scan_keeps_its_order_and_loads_a_file_at_most_twice(calve, history, limit):
    expected, _ = measured(calve, "scan", history.table, "--ordered")
    numbers, metrics = measured(calve, "scan", history.table, "--ordered", limit)
    assert numbers == expected
    assert metrics["delete_bytes_spilled"] > 0
    assert metrics["delete_files_loaded"] <= 2 * KEY_FILES


def test_a_limit_waits_for_no_more_keys_than_its_rows_need(calve, history):
    numbers, metrics = measured(calve, "scan", history.table, "--limit=5", NONE_FITS)
    assert len(history.live[-1].intersection(numbers)) == 5
    assert metrics["delete_files_loaded"] < KEY_FILES / 4


def test_a_limit_joins_few_of_the_files(calve, tmp_path):
    table = PlainTable(tmp_path, [N, KEY], version=2)
    numbers = np.arange(200_000).reshape(40, -1)
    table.commit([table.data(some, scattered(some)) for some in numbers])
    table.commit([as_keys(table.parquet(table_of([KEY], scattered(range(0, 200_000, 2)))), 2)])
    rows, whole = measured(calve, "scan", table, NONE_FITS, "--limit=100000")
    assert sorted(rows) == list(range(1, 200_000, 2))
    _, first = measured(calve, "scan", table, NONE_FITS, "--limit=5", "--ordered")
    assert 0 < first["delete_bytes_spilled"] < whole["delete_bytes_spilled"] / 2


def test_a_task_that_comes_alone_is_not_held_for_others(calve, history):
    line = calve.run("plan", history.table).stdout.splitlines()[0]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with calve.start("run", "--format=csv", ONE_FITS, **pipes) as process:
        process.stdin.write(line + b"\n")
        process.stdin.flush()
        assert process.stdout.readline() == b"n,key,part\n"
        assert int(process.stdout.readline().split(b",")[0]) in history.live[-1]
        process.communicate()


@pytest.mark.parametrize("assign", ["greedy", "rendezvous"])
def test_shards_keep_a_partition_together_and_name_runs(calve, history, assign):
    calve.run("plan", history.table, "--shards=4", "--output=shards", f"--assign={assign}")
    numbers, loads = [], 0
    for path in (calve.folder / "shards").iterdir():
        entries = json.loads(path.read_text())["groups"][0]
        assert max(len(entry.get("deletes", [])) for entry in entries) < 8
        assert len(entries) <= 1.3 * PARTS * COMMITS / 4
        some, metrics = measured(calve, "run", path)
        numbers += some
        loads += metrics["delete_files_loaded"]
    assert sorted(numbers) == sorted(history.live[-1])
    assert loads <= (1 if assign == "greedy" else 1.5) * KEY_FILES


def test_one_partition_is_still_shared_out_evenly(calve, tmp_path):
    metadata = large.many_upserts(tmp_path / "table", 40)
    calve.run("plan", metadata, "--shards=4", "--output=shards")
    shards = [json.loads(path.read_text()) for path in (calve.folder / "shards").iterdir()]
    assert all(9 <= len(shard["groups"][0]) <= 11 for shard in shards)


@pytest.mark.parametrize(
    ("run", "words"),
    [([3, 1], "end before"), ([0], "first place and its last"), ([0, 999], "not a place")],
)
def test_a_damaged_run_is_refused(calve, history, run, words):
    shard = json.loads(calve.shard(history.table))
    assert shard["calve-shard"] == 2
    shard["groups"][0][0]["deletes"] = [run]
    assert words in calve.fails("run", stdin=json.dumps(shard).encode())


def text_of(number):
    return (
        None if number == 7 else "" if number == 8 else str(number) * (1 + 70 * (number % 100 == 0))
    )


KINDS = {
    "long": [("long", lambda n: None if n == 7 else n - 8)],
    "double": [("double", lambda n: float("nan") if n == 7 else n / 4)],
    "string": [("string", text_of)],
    "two ints": [("int", lambda n: None if n % 50 == 7 else n % 50), ("int", lambda n: n // 50)],
    "mixed": [("boolean", lambda n: n % 2 == 0), ("string", lambda n: text_of(n // 2))],
}


@pytest.mark.parametrize("kind", KINDS)
def test_keys_that_outgrow_the_limit_give_exact_rows(calve, tmp_path, kind):
    parts = [field(2 + i, f"k{i}", name) for i, (name, _) in enumerate(KINDS[kind])]
    table = PlainTable(tmp_path / "table", [N, *parts], version=2)
    chance, live = random.Random(1), {}

    def columns(numbers):
        return [list(map(make, numbers)) for _, make in KINDS[kind]]

    for commit in range(3):
        written = [7, 8, *chance.sample(range(9, 60_000), 20_000)]
        deleted = chance.sample(range(9, 60_000), 25_000) + [7, 8][:commit]
        numbers = range(commit * 100_000, commit * 100_000 + len(written))
        keys = table.parquet(table_of(parts, *columns(deleted)), row_group_size=7000)
        data = table.data(numbers, *columns(written), row_group_size=9000)
        table.commit([data, as_keys(keys, *(part["id"] for part in parts))])
        gone = set(deleted)
        live = {n: key for n, key in live.items() if key not in gone}
        live.update(zip(numbers, written, strict=True))

    for limit in ("1GiB", "1MiB", "64KiB"):
        numbers, metrics = measured(calve, "scan", table, f"--memory-limit={limit}", "--columns=n")
        assert sorted(numbers) == sorted(live)
        assert metrics["rows_removed_by_equality_deletes"] == 3 * 20_002 - len(live)
        assert (metrics["delete_bytes_spilled"] > 0) == (limit != "1GiB")


@pytest.fixture(scope="module")
def one_large_file(tmp_path_factory):
    """Half a million keys reach a data file, and delete its even rows."""
    table = PlainTable(tmp_path_factory.mktemp("large"), [N, KEY], version=2)
    table.commit([table.data(range(1000), scattered(range(1000)))])
    keys = table_of([KEY], scattered(range(0, 1_000_000, 2)))
    table.commit([as_keys(table.parquet(keys, row_group_size=100_000), 2)])
    return table


def test_a_long_key_takes_at_most_twenty_bytes(calve, one_large_file):
    numbers, metrics = measured(calve, "scan", one_large_file)
    assert sorted(numbers) == list(range(1, 1000, 2))
    assert metrics["delete_keys_loaded"] == 500_000
    assert 8 * 500_000 < metrics["delete_keys_peak_memory"] <= 20 * 500_000


@pytest.mark.parametrize("count", [500_000, 1, -1])
def test_the_limit_holds_whatever_the_manifest_counts(calve, one_large_file, count):
    (task,) = map(json.loads, calve.run("plan", one_large_file).stdout.splitlines())
    task["delete-files"][0]["record-count"] = count
    numbers, metrics = measured(
        calve, "run", "--memory-limit=6MiB", stdin=json.dumps(task).encode()
    )
    assert sorted(numbers) == list(range(1, 1000, 2))
    assert metrics["delete_bytes_spilled"] > 0
    assert metrics["delete_keys_peak_memory"] < 4 << 20


def test_sql_spills_too(calve, one_large_file):
    query = f"select n from '{one_large_file}'"
    numbers, metrics = measured(calve, "sql", query, "--memory-limit=24MiB", "--threads=1")
    assert sorted(numbers) == list(range(1, 1000, 2))
    assert metrics["delete_bytes_spilled"] > 0


def test_a_spill_has_no_name_and_its_folder_is_named_if_it_fails(calve, one_large_file, tmp_path):
    folder = tmp_path / "spill"
    for way, options in (
        (calve.with_env(TMPDIR=str(folder)), ()),
        (calve, (f"--spill-dir={folder}",)),
    ):
        message = way.fails("count", one_large_file, NONE_FITS, *options)
        assert all(
            words in message for words in ("keys of equality deletes", str(folder), "--spill-dir")
        )
    folder.mkdir()
    os.utime(folder, ns=(0, 0))
    assert calve.count(one_large_file, NONE_FITS, f"--spill-dir={folder}") == 500
    assert folder.stat().st_mtime_ns == 0


def test_explain_says_what_the_deletes_cost(calve, one_large_file):
    def figures(*options):
        text = calve.text("explain", one_large_file, "--analyze", *options)
        section = text.split("\nDeletes\n")[1].split("\n\n")[0]
        return {line[:24].strip(): line[24:] for line in section.splitlines()}

    roomy = figures()
    assert (roomy["keys loaded"], roomy["by equality"]) == ("500,000", "500 rows")
    assert 4 < float(roomy["memory for keys"].split(" MiB")[0]) < 10
    assert roomy["spilled to disk"].startswith("0")
    assert figures(NONE_FITS)["spilled to disk"].startswith("6.")


def test_keys_that_repeat_are_held_once(calve, tmp_path):
    table = PlainTable(tmp_path, [N, KEY], version=2)
    table.commit([table.data(range(2000), range(2000))])
    keys = table_of([KEY], np.tile(np.arange(1000), 50))
    table.commit([as_keys(table.parquet(keys), 2) for _ in range(10)])
    numbers, metrics = measured(calve, "scan", table, ONE_FITS)
    assert sorted(numbers) == list(range(1000, 2000))
    assert measured(calve, "scan", table)[1]["delete_keys_peak_memory"] < 1_000_000
    assert metrics["delete_bytes_spilled"] == 0


@pytest.mark.parametrize("is_manifest_right", [True, False])
def test_keys_outside_the_datas_bounds_are_not_held(calve, tmp_path, is_manifest_right):
    table = PlainTable(tmp_path, [N, KEY], version=2)
    keys = [*range(5000, 6000), None]
    recorded = keys[:-1] if is_manifest_right else keys[:500]
    data = bounded(table.data(range(1001), keys), recorded)
    table.commit([data | {"null_value_counts": {2: 1}}])
    deleted = [*np.random.default_rng(1).permutation(300_000) * 2, None]
    table.commit([as_keys(table.parquet(table_of([KEY], deleted)), 2)])
    numbers, metrics = measured(calve, "scan", table, ONE_FITS)
    assert sorted(numbers) == list(range(1, 1000, 2))
    assert (metrics["delete_bytes_spilled"] == 0) == is_manifest_right
    assert metrics["delete_keys_peak_memory"] < 100_000
    _, metrics = measured(calve, "run", ONE_FITS, stdin=calve.shard(table))
    assert (metrics["delete_bytes_spilled"] == 0) == is_manifest_right


def test_keys_that_rise_with_time_are_let_go_in_turn(calve, tmp_path):
    table = PlainTable(tmp_path, [N, KEY], version=2)
    for first in range(0, 400_000, 10_000):
        keys = range(first, first + 12_000)
        deletes = bounded(table.parquet(table_of([KEY], keys)), keys)
        table.commit([bounded(table.data(keys, keys), keys), as_keys(deletes, 2)])
    numbers, metrics = measured(calve, "scan", table, ONE_FITS)
    assert sorted(numbers) == list(range(402_000))
    assert (metrics["delete_files_loaded"], metrics["delete_bytes_spilled"]) == (39, 0)


@pytest.mark.parametrize("limit", ["1GiB", "64KiB"])
def test_tasks_without_sequence_numbers_keep_their_own_lists(calve, tmp_path, limit):
    table = PlainTable(tmp_path, [N, KEY], version=2)
    table.commit([table.data(range(10 * i, 10 * i + 6), range(6)) for i in range(40)])
    table.commit([as_keys(table.parquet(table_of([KEY], [key])), 2) for key in range(6)])
    chance, lines, expected = random.Random(1), [], []
    for i, line in enumerate(as_java_writes(calve.run("plan", table).stdout).splitlines()):
        task = json.loads(line)
        listed = chance.sample(range(6), chance.randrange(7)) if i % 2 else range(i % 7)
        task["delete-files"] = [task["delete-files"][key] for key in listed]
        lines.append(json.dumps(task))
        expected += [10 * i + key for key in range(6) if key not in listed]
    numbers, _ = measured(calve, "run", f"--memory-limit={limit}", stdin="\n".join(lines).encode())
    assert sorted(numbers) == expected


def test_a_check_that_spills_finds_the_same(calve, tmp_path):
    table = PlainTable(tmp_path, [N, KEY], version=2)

    def keys(values):
        return as_keys(table.parquet(table_of([KEY], values)), 2)

    dangling, idle, useful = (
        keys(range(50_000)),
        keys(range(1, 99_999, 2)),
        keys(range(0, 50_000, 4)),
    )
    files = [table.data(range(20_000), range(first, first + 40_000, 2)) for first in (0, 40_000)]
    table.commit([*files, dangling])
    # Its key is only in data that is no older than it.
    too_old = keys([-1])
    table.commit([idle, useful, too_old, table.data([0], [-1])])
    table.commit([keys([2])])

    def findings(limit, status=0):
        options = ("--format=jsonl", f"--memory-limit={limit}", "--metrics=metrics.json")
        lines = calve.run("check", table, *options, status=status).stdout.splitlines()
        return sorted(lines), metrics_of(calve)["delete_bytes_spilled"]

    roomy, _ = findings("1GiB")
    advised = {
        row["file"]: row["kind"] for row in map(json.loads, roomy) if "_deletes" in row["kind"]
    }
    kinds = [(dangling, "dangling"), (idle, "idle"), (too_old, "idle")]
    assert advised == {file["file_path"]: f"{kind}_deletes" for file, kind in kinds}
    tight, spilled = findings("64KiB")
    assert (tight, spilled > 0) == (roomy, True)
    for path in map(path_of, (files[0], useful)):
        whole, group = path.read_bytes(), pq.read_metadata(path).row_group(0)
        key_page = group.column(group.num_columns - 1).data_page_offset
        path.write_bytes(whole[:key_page] + bytes(50) + whole[key_page + 50 :])
        assert findings("64KiB", status=1)[0] == findings("1GiB", status=1)[0]
        path.write_bytes(whole)
