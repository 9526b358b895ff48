"""Shards as a datasource of Ray Data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
from ray.data import DataContext, Datasource, ReadTask
from ray.data.block import BlockMetadata

from calve import Shard
from calve.ray._sizes import Widths, exact_rows, likely_rows, size_in_memory
from calve.ray._worker import Job, as_block


@dataclass(frozen=True)
class Part:
    """A shard, as plain values."""

    json: str
    files: tuple[str, ...]
    likely_rows: int | None
    exact_rows: int | None

    @staticmethod
    def of(shard: Shard, has_limit: bool) -> "Part":
        # A recorded count of 0 may be false, and only reading shows where a limit falls.
        exact = None if has_limit else exact_rows(shard) or None
        return Part(shard.to_json(), tuple(shard.files), likely_rows(shard), exact)


class CalveDatasource(Datasource):
    """One read task for each part, whatever parallelism Ray asks for.

    It holds no table, and so no secret: Ray pickles a whole dataset to split it among trainers.
    """

    def __init__(self, parts: Sequence[Part], job: Job, widths: Widths) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._parts = parts
        self._job = job
        self._widths = widths

    def estimate_inmemory_data_size(self) -> int | None:
        sizes = [self._size(part) for part in self._parts]
        return None if None in sizes else sum(filter(None, sizes))

    def get_read_tasks(
        self,
        parallelism: int,
        per_task_row_limit: int | None = None,
        data_context: DataContext | None = None,
    ) -> list[ReadTask]:
        schema = as_block(pa.Table.from_batches([], self._job.schema), self._job.columns).schema
        return [self._task(part, schema, per_task_row_limit) for part in self._parts]

    def supports_projection_pushdown(self) -> bool:
        return True

    def get_projection_map(self) -> dict[str, str]:
        return {name: name for name in self._job.columns}

    def apply_projection(self, projection_map: dict[str, str] | None) -> "CalveDatasource":
        if projection_map is None:
            return self
        columns = self._job.columns
        if missing := [name for name in projection_map if name not in columns]:
            raise KeyError(f"the dataset has no column {missing[0]!r}, only {columns}")
        job = replace(self._job, columns=list(projection_map))
        return CalveDatasource(self._parts, job, self._widths)

    def _size(self, part: Part) -> int | None:
        return size_in_memory(part.likely_rows, self._widths, self._job.columns)

    def _task(self, part: Part, schema: pa.Schema, limit: int | None) -> ReadTask:
        # The function is pickled with what it names, which must not be every part.
        job, shard_json = self._job, part.json

        def read_shard() -> Iterator[pa.Table]:
            return job.blocks(shard_json)

        # Ray answers count() from these rows alone, so it gets none that may be wrong.
        metadata = BlockMetadata(
            num_rows=part.exact_rows,
            size_bytes=self._size(part),
            input_files=part.files,
            exec_stats=None,
        )
        return ReadTask(read_shard, metadata, schema, limit)
