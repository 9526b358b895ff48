"""How many rows a shard has, and how much memory they take as Arrow."""

import math
from collections.abc import Iterable, Mapping

import pyarrow as pa

from calve import CalveError, Scan, Shard

Widths = Mapping[str, float]
"""The bytes that a row takes in each column."""

_SAMPLE_ROWS = 1024
_OFFSET_BYTES = 4
_GUESSED_TEXT_BYTES = 28
_GUESSED_LIST_LENGTH = 4


def likely_rows(shard: Shard) -> int | None:
    rows = shard.statistics.rows
    return rows.value if rows else None


def exact_rows(shard: Shard) -> int | None:
    rows = shard.statistics.rows
    return rows.value if rows and rows.exact else None


def size_in_memory(rows: int | None, widths: Widths, columns: Iterable[str]) -> int | None:
    return None if rows is None else math.ceil(rows * sum(widths[name] for name in columns))


def measure_widths(scan: Scan, whole: Shard) -> Widths:
    """Compression hides how long strings and lists are, so those are sampled from one file."""
    widths = {field.name: _width(field.type) for field in scan.schema}
    varying = [field.name for field in scan.schema if _varies(field.type)]
    if varying and (sample := _sample(scan, whole)):
        columns = dict(zip(sample.schema.names, sample.columns, strict=True))
        widths |= {name: columns[name].nbytes / sample.num_rows for name in varying}
    return widths


def _sample(scan: Scan, whole: Shard) -> pa.RecordBatch | None:
    tasks = sorted(whole.tasks, key=lambda task: task.size)
    if not tasks:
        return None
    storage = scan.table._storage
    try:
        with tasks[len(tasks) // 2].to_batches(
            batch_size=_SAMPLE_ROWS,
            full_batches=False,
            threads=1,
            open_ahead=0,
            runtime=scan.table._runtime,
            catalog=storage.catalog,
            properties=storage.properties,
        ) as batches:
            return next(batches, None)
    except CalveError:
        # Workers may have access that the driver lacks. If not, they report the fault.
        return None


def _stored(kind: pa.DataType) -> pa.DataType:
    return kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind


def _children(kind: pa.DataType) -> list[pa.DataType]:
    return [kind.field(i).type for i in range(kind.num_fields)]


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.binary())


def _varies(kind: pa.DataType) -> bool:
    kind = _stored(kind)
    if pa.types.is_struct(kind):
        return any(map(_varies, _children(kind)))
    return _is_text(kind) or kind.num_fields > 0


def _width(kind: pa.DataType) -> float:
    kind = _stored(kind)
    if pa.types.is_struct(kind):
        return sum(map(_width, _children(kind)))
    if kind.num_fields > 0:
        return _OFFSET_BYTES + _GUESSED_LIST_LENGTH * sum(map(_width, _children(kind)))
    if _is_text(kind):
        return _OFFSET_BYTES + _GUESSED_TEXT_BYTES
    return 0 if pa.types.is_null(kind) else float(kind.bit_width) / 8
