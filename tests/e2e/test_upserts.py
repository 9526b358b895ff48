"""Tables of a streaming writer, whose many delete files each reach most of the older data."""

import random

import pytest

from tests.e2e.support.plain_table import PlainTable, as_keys
from tests.e2e.support.schemas import field, table_of

N, KEY, PART = field(1, "n", "long"), field(2, "key", "long"), field(3, "part", "int")
COMMITS = 40


def bounded(file, keys):
    low, high = (key.to_bytes(8, "little") for key in (min(keys), max(keys)))
    return file | {"lower_bounds": {2: low}, "upper_bounds": {2: high}, "null_value_counts": {2: 0}}


@pytest.fixture(scope="module")
def upserts(tmp_path_factory):
    """The table, and the live values of `n` after each commit."""
    table = PlainTable(tmp_path_factory.mktemp("upserts"), [N, KEY, PART], ["part"], version=2)
    chance = random.Random(1)
    live, written, history = {}, {0: [], 1: []}, []
    for commit in range(COMMITS):
        files = []
        for part, earlier in written.items():
            where = {"part": part}
            keys = chance.sample(range(200), 6)
            numbers = [100 * commit + 10 * part + row for row in range(len(keys))]
            data = bounded(table.data(numbers, keys, [part] * len(keys), partition=where), keys)
            earlier.append((data, numbers))
            files += [data, as_keys(bounded(table.parquet(table_of([KEY], keys), where), keys), 2)]
            live |= {(part, key): n for key, n in zip(keys, numbers, strict=True)}

            # A second key, and positions whose manifest entry does not tell their data files.
            by_key = chance.choice(chance.choice(earlier[:-1] or [(None, [-1])])[1])
            files.append(as_keys(table.parquet(table_of([N], [by_key]), where), 1))
            (target, held), row = chance.choice(earlier), chance.randrange(len(keys))
            positions = table.write_position_deletes([(target, [row])])
            files.append(positions | {"lower_bounds": {}, "upper_bounds": {}})
            live = {key: n for key, n in live.items() if n not in (by_key, held[row])}
        table.commit(files)
        history.append(set(live.values()))
    return table, history


def numbers(rows):
    return sorted(rows["n"].to_pylist())


@pytest.mark.parametrize("options", ["", "--open-ahead=0 --threads=1", "--memory-limit=1MiB"])
def test_a_scan_gives_the_live_rows(calve, upserts, options):
    table, history = upserts
    assert numbers(calve.scan(table, *options.split())) == sorted(history[-1])


def test_each_delete_file_is_loaded_once(calve, upserts):
    _, metrics = calve.scan_with_metrics(upserts[0], "--no-prune", "--open-ahead=0")
    # The keys of the first commit have no older data.
    assert metrics["delete_files_loaded"] == 2 * (3 * COMMITS - 2)


@pytest.mark.parametrize("planning", ["eager", "lazy"])
def test_shards_give_the_live_rows(calve, upserts, planning):
    table, history = upserts
    calve.run("plan", table, "--shards=2", "--output=shards", f"--planning={planning}")
    shards = sorted((calve.folder / "shards").iterdir())
    assert numbers(calve.arrow("run", *shards)) == sorted(history[-1])


def test_task_lines_give_the_live_rows(calve, upserts):
    table, history = upserts
    assert numbers(calve.arrow("run", stdin=calve.run("plan", table).stdout)) == sorted(history[-1])


@pytest.mark.parametrize(("start", "end"), [(39, 40), (15, 40), (40, 15)])
def test_changes_give_the_difference(calve, upserts, start, end):
    table, history = upserts
    rows = calve.arrow("changes", table, f"--from={start}", f"--to={end}")
    assert numbers(rows) == sorted(history[start - 1] ^ history[end - 1])


def test_a_delete_file_that_is_committed_twice_applies_twice(calve, tmp_path):
    table = PlainTable(tmp_path, [N, KEY], version=2)
    keys = as_keys(table.parquet(table_of([KEY], [7])), 2)
    for n in (0, 2):
        table.commit([table.data([n, n + 1], [7, 8])])
        table.commit([keys])
    assert numbers(calve.scan(table, "--threads=1", "--open-ahead=0")) == [1, 3]
