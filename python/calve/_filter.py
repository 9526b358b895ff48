from collections.abc import Callable

import pyarrow as pa

Filter = str


def filter_text(filter: Filter | None, schema: Callable[[], pa.Schema]) -> str:
    return filter or ""
