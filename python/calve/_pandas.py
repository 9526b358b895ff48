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
        if column.type == pa.int64() and frame[name].dtype.kind == "f":
            bounds = pc.min_max(column).as_py().values()
            if any(abs(bound or 0) > _EXACT_IN_A_FLOAT for bound in bounds):
                frame[name] = column.to_pandas(types_mapper=lambda _: pandas.Int64Dtype())
    return frame
