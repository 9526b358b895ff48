"""Running a follower, and replaying what it wrote."""

import json
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from tests.e2e.support.changes import MARK, Row
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.program import HANG_SECONDS, Calve
from tests.e2e.support.schemas import field

FIELDS = [field(1, "id", "long"), field(2, "city", "string")]
Process = subprocess.Popen[bytes]


def new_table(folder: Path) -> PlainTable:
    """Snapshot 1 has the ids 1 and 2."""
    table = PlainTable(folder, FIELDS)
    append(table, 1, 2)
    return table


def append(table: PlainTable, *ids: int) -> None:
    table.commit([table.data(ids, *(["a"] * len(ids) for _ in table.fields[1:]))])


def roll_back(table: PlainTable, snapshot: int) -> None:
    moment = {"snapshot-id": snapshot, "timestamp-ms": table.metadata["last-updated-ms"] + 500}
    table.metadata["snapshot-log"].append(moment)
    table.metadata["current-snapshot-id"] = snapshot
    table.metadata["refs"]["main"]["snapshot-id"] = snapshot
    table.manifests = [one for one in table.manifests if one["added_snapshot_id"] <= snapshot]
    table.publish()


def expire(table: PlainTable, *ids: int) -> None:
    for key in ("snapshots", "snapshot-log"):
        table.metadata[key] = [one for one in table.metadata[key] if one["snapshot-id"] not in ids]
    table.publish()


def place(checkpoint: Path) -> int | None:
    """None also before there is a checkpoint."""
    text = json.loads(checkpoint.read_text())["snapshot-id"] if checkpoint.exists() else None
    return text and int(text)


@contextmanager
def following(calve: Calve, *arguments: object, seconds: float = 0.005) -> Iterator[Process]:
    with calve.start("changes", *arguments, "--follow", f"--interval={seconds}") as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition: Callable[[], object], process: Process) -> None:
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert process.poll() is None or condition(), process.stderr.read().decode()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def stop(process: Process) -> tuple[bytes, str]:
    """What it had written and said, when SIGTERM ended it well."""
    process.terminate()
    output, errors = process.communicate(timeout=HANG_SECONDS)
    assert process.returncode == 0, errors.decode()
    return output, errors.decode()


def rows_in(folder: Path) -> list[Row]:
    files = sorted(folder.rglob("*.parquet"))
    return [row for file in files for row in pq.ParquetFile(file).read().to_pylist()]


def replayed(rows: Iterable[Row], key: Callable[[Row], Any] = lambda row: row["id"]) -> list[Any]:
    """The keys that are left. A delete must find its row."""
    counts: Counter[Any] = Counter()
    for row in rows:
        counts[key(row)] += 1 if row[MARK] in {"insert", "update_after"} else -1
    assert not -counts, f"deleted, but never inserted: {-counts}"
    return sorted(counts.elements())
