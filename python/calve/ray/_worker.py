"""What a read task does on its worker."""

import json
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import pyarrow as pa
from ray.data import DataContext
from ray.data.block import BlockAccessor

from calve import Runtime, Shard
from calve.ray._settings import Settings

# Ray pays for each chunk of each column whenever it stores or loads a block, and small files give
# small batches. Joining those up to this size costs less.
_CHUNK_BYTES = 4 << 20


@dataclass(frozen=True)
class Job:
    """What the tasks of one read share.

    Ray replays a failed task and skips as many blocks as it already has, so a shard must give the
    same blocks on any node. Hence the order, and a memory limit that the driver fixes: batches are
    cut to suit it.
    """

    settings: Settings
    threads: int
    memory_limit: int
    schema: pa.Schema
    """That of the shards."""
    columns: list[str]
    """Those that the dataset wants."""
    disk_cache: tuple[str | None, int | None]
    """The folder and size that the table's runtime was given."""
    unwrap_key: bytes
    """That runtime's callback or None, pickled, so that a worker knows it again."""

    def blocks(self, shard_json: str) -> Iterator[pa.Table]:
        """At least one, so that Ray keeps the schema where there are no rows."""
        document = json.loads(shard_json)
        self._localise(document["context"])
        self._narrow(document)
        shard = Shard.from_json(json.dumps(document))
        properties = self.settings.on_worker("catalog" in document["context"])
        runtime = _warm_runtime(self.threads, self.memory_limit, *self.disk_cache, self.unwrap_key)
        with shard.to_batches(
            ordered=True, full_batches=False, runtime=runtime, properties=properties
        ) as batches:
            for chunk in _joined(batches, batches.schema):
                yield as_block(chunk, self.columns)

    def _localise(self, context: dict[str, Any]) -> None:
        # In the shard, these two yield to the scan's own relocations, and to a worker that has no
        # such catalog. As options of the run they would not.
        relocations = context.setdefault("relocations", [])
        relocations.insert(0, {"from": ".", "to": self.settings.folder})
        if self.settings.catalog:
            context.setdefault("catalog", {"name": self.settings.catalog, "table": ""})

    def _narrow(self, document: dict[str, Any]) -> None:
        # Planning again would need the table and its credentials, which a dataset does not hold.
        context = document["context"]
        every_column = [field["id"] for field in document["schema"]["fields"]]
        wanted = set(self.columns)
        unwanted = set(_field_ids(field for field in self.schema if field.name not in wanted))
        projection = context.get("projection", every_column)
        context["projection"] = [number for number in projection if number not in unwanted]


@lru_cache(maxsize=1)
def _warm_runtime(
    threads: int,
    memory_limit: int,
    cache_dir: str | None,
    cache_size: int | None,
    unwrap_key: bytes,
) -> Runtime:
    """Ray keeps a worker's process between tasks, and this its logins, connections and cache."""
    return Runtime(
        threads,
        memory_limit,
        cache=True,
        cache_dir=cache_dir,
        cache_size=cache_size,
        unwrap_key=pickle.loads(unwrap_key),
    )


def as_block(rows: pa.Table, columns: list[str]) -> pa.Table:
    """Ray has a way of its own to hold rows that have no columns."""
    if columns and rows.column_names == columns:
        return rows
    return BlockAccessor.for_block(rows).select([*columns])


def _field_ids(fields: Iterable[pa.Field]) -> Iterator[int]:
    for field in fields:
        if number := (field.metadata or {}).get(b"PARQUET:field_id"):
            yield int(number)
        yield from _field_ids(field.type.field(i) for i in range(field.type.num_fields))


def _joined(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.Table]:
    enough = min(_CHUNK_BYTES, DataContext.get_current().target_max_block_size or _CHUNK_BYTES)
    waiting: list[pa.RecordBatch] = []
    size = 0
    any_given = False
    for batch in batches:
        waiting.append(batch)
        size += batch.nbytes
        if size >= enough:
            yield _join(waiting, schema)
            waiting, size, any_given = [], 0, True
    if waiting or not any_given:
        yield _join(waiting, schema)


def _join(batches: list[pa.RecordBatch], schema: pa.Schema) -> pa.Table:
    return pa.Table.from_batches(batches, schema).combine_chunks()
