"""Small tables with huge metadata files: of many commits, or of many changes to a wide schema."""

import json
import random
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.tables import iceberg
from bench.tables.cache import Table, cached
from bench.tables.lineitem import TINY

Metadata = dict[str, Any]

_COUNTS = (
    *("added-data-files", "added-records", "added-files-size", "changed-partition-count"),
    *("total-records", "total-files-size", "total-data-files", "total-delete-files"),
    *("total-position-deletes", "total-equality-deletes"),
)
_COLUMNS = 1000


def _add_commit(metadata: Metadata, chance: random.Random) -> object:
    """One that came before the others, as Spark's streaming writes it."""
    number = chance.getrandbits(63)
    moment = {"snapshot-id": number, "timestamp-ms": 10**12 - len(metadata["snapshots"])}
    name = f"snap-{number}-1-{uuid.UUID(int=chance.getrandbits(128))}.avro"
    snapshot = moment | {
        "parent-snapshot-id": chance.getrandbits(63),
        "sequence-number": 0,
        "summary": {"operation": "append", "spark.app.id": "application_1700000000000_0001"}
        | {key: str(chance.getrandbits(24)) for key in _COUNTS},
        "manifest-list": f"{metadata['location']}/metadata/{name}",
        "schema-id": 0,
    }
    metadata["snapshots"].append(snapshot)
    metadata["snapshot-log"].append(moment)
    return [snapshot, moment]


def _add_schema(metadata: Metadata, _: random.Random) -> object:
    """A wide one, which has gained a column and lost one since the last."""
    first, number = metadata["schemas"][0], len(metadata["schemas"])
    more = [
        {"id": i, "name": f"feature_{i}", "required": False, "type": "double"}
        for i in range(100 + number, 100 + number + _COLUMNS)
    ]
    metadata["schemas"].append(first | {"schema-id": number, "fields": first["fields"] + more})
    metadata["last-column-id"] = more[-1]["id"]
    return metadata["schemas"][-1]


GROWTHS: dict[str, Callable[[Metadata, random.Random], object]] = {
    "snapshots": _add_commit,
    "schemas": _add_schema,
}


def with_history(growth: str, megabytes: int) -> Table:
    def make(folder: Path) -> Table:
        table = TINY.in_store()
        metadata = json.loads(iceberg.local_path(table.metadata).read_text())
        chance, size = random.Random(1), 0
        while size < megabytes * 10**6:
            size += len(json.dumps(GROWTHS[growth](metadata, chance), separators=(",", ":")))
        for key in ("snapshots", "snapshot-log"):
            metadata[key].reverse()
        # Under a name that does not rule out a change, so that every open fetches it.
        path = folder / "v1.metadata.json"
        path.write_text(json.dumps(metadata, separators=(",", ":")))
        return Table(iceberg.store_uri(path), table.rows, table.data_files)

    return cached(f"history-{growth}-{megabytes}", make)
