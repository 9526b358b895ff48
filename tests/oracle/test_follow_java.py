"""While Java commits a random history, a follower is killed at random and restarted."""

import json
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

from tests.e2e.support.changes import MARK
from tests.e2e.support.following import following, place, replayed, wait_for
from tests.e2e.support.program import Calve
from tests.oracle.support.java import Java
from tests.oracle.support.rows import multiset, plain_rows, with_mark
from tests.oracle.support.tables import SEED, Json

COMMIT_COLUMNS = ["_change_ordinal", "_commit_snapshot_id", "_commit_timestamp"]


def ids_in_arrow(fields: list[pa.Field]) -> Iterator[int]:
    for field in fields:
        if number := (field.metadata or {}).get(b"PARQUET:field_id"):
            yield int(number)
        yield from ids_in_arrow([field.type.field(i) for i in range(field.type.num_fields)])


def ids_in(kind: Any) -> Iterator[int]:
    if isinstance(kind, dict):
        for key, value in kind.items():
            if key in {"id", "element-id", "key-id", "value-id"}:
                yield value
            elif key in {"fields", "type", "element", "key", "value"}:
                for part in value if key == "fields" else [value]:
                    yield from ids_in(part)


def evolved(value: Any, old: Any, new: Any, defaults: Json) -> Any:
    """As a copy of the table has it once it has been altered too. A promotion changes no value."""
    if value is None or isinstance(new, str):
        return value
    if new["type"] == "list":
        return [evolved(item, old["element"], new["element"], defaults) for item in value]
    if new["type"] == "map":
        return {k: evolved(v, old["value"], new["value"], defaults) for k, v in value.items()}
    had = {field["id"]: field for field in old["fields"]}
    return {
        field["name"]: evolved(value[was["name"]], was["type"], field["type"], defaults)
        if (was := had.get(field["id"]))
        else defaults.get(str(field["id"]))
        for field in new["fields"]
    }


def final_rows(file: Path, end: Json) -> list[Json]:
    """A step's rows in the table's last schema, each with its mark."""
    rows = pa.ipc.open_file(file).read_all()
    rows = rows.drop_columns([name for name in COMMIT_COLUMNS if name in rows.column_names])
    for schema in end["schemas"]:
        if set(ids_in(schema)) == set(ids_in_arrow(list(rows.schema))):
            # It may still differ in a name or a type.
            with suppress(AssertionError):
                return [
                    {MARK: row[MARK], "row": evolved(row, schema, end["schema"], end["defaults"])}
                    for row in plain_rows(rows, with_mark(schema))
                ]
    raise AssertionError(f"{file} has none of the table's schemas")


# Format version 2, version 3, and from one to the other in every file format.
@pytest.mark.parametrize(
    ("index", "feature", "options"),
    [
        (0, "upsert", ()),
        (1, "upsert", ("--by-commit", "--max-file-size=20KB")),
        (24, "upgrade to v3", ("--by-commit", "--key=id")),
    ],
)
def test_the_folder_replays_to_the_table(
    calve: Calve, java: Java, tmp_path, index, feature, options
):
    dice = random.Random(f"{SEED} {index}")
    folder, checkpoint = tmp_path / "t", calve.folder / "c.json"
    command = (folder, "--checkpoint", checkpoint, "--output=out/", "--format=arrow", *options)
    kills = 0
    with java.start("play", folder, SEED, index) as writer, ExitStack() as running:
        follower = None
        # Java names the current snapshot after each commit, and waits for a line.
        for line in writer.stdout:
            follower = follower or running.enter_context(following(calve, *command))
            head = int(line) if line.strip() else None
            if dice.random() < 0.3:
                wait_for(lambda: place(checkpoint) == head, follower)  # noqa: B023
            elif dice.random() < 0.6:
                time.sleep(dice.uniform(0, 0.15))
                assert follower.poll() is None, follower.stderr.read().decode()
                running.close()
                follower, kills = None, kills + 1
            print(file=writer.stdin, flush=True)
        assert writer.wait() == 0
        running.close()
    calve.run("changes", *command)
    assert place(checkpoint) == head

    end = json.loads((folder / "end.json").read_text())
    assert {feature, "compaction", "rollback"} <= set(end["features"])
    assert len(end["schemas"]) > 3
    assert kills > 3
    steps = sorted((calve.folder / "out").iterdir())
    assert len(steps) > 3
    rows = [row for step in steps for file in step.iterdir() for row in final_rows(file, end)]
    copy = replayed(rows, lambda row: next(iter(multiset([row["row"]]))))
    assert copy == sorted(multiset(end["rows"]).elements())
