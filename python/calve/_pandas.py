"""Rows as a pandas DataFrame."""

from collections.abc import Callable

import pandas
import pyarrow as pa
import pyarrow.compute as pc

_EXACT_IN_A_FLOAT = 2**53


def data_frame(
    rows: pa.Table, types_mapper: Callable[[pa.DataType], object] | None
) -> pandas.DataFrame:
    frame = rows.to_pandas(types_mapper=types_mapper)
    for name, column in zip(rows.column_names, rows.columns, strict=True):
        dtype = frame[name].dtype
        if isinstance(dtype, pandas.api.extensions.ExtensionDtype):
            continue
        if column.type == pa.int64() and dtype.kind == "f" and _has_long_integers(column):
            frame[name] = column.to_pandas(types_mapper=lambda _: pandas.Int64Dtype())
        elif pa.types.is_nested(column.type) and any(map(_has_long_integers, column.chunks)):
            frame[name] = column.to_pandas(integer_object_nulls=True)
    return frame


def _has_long_integers(values: pa.Array | pa.ChunkedArray) -> bool:
    """Whether there is, at any depth, an integer that a float might not hold."""
    if pa.types.is_struct(values.type):
        return any(map(_has_long_integers, values.flatten()))
    if pa.types.is_nested(values.type):
        return _has_long_integers(values.values)
    if values.type != pa.int64():
        return False
    return any(abs(bound or 0) > _EXACT_IN_A_FLOAT for bound in pc.min_max(values).as_py().values())
