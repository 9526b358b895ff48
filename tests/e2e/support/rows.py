"""Compares tables as multisets of rows."""

from collections import Counter

import pyarrow as pa


def _rows(table: pa.Table) -> Counter[str]:
    # repr tells 1 from 1.0 and 0.0 from -0.0, and makes NaN equal to itself.
    return Counter(map(repr, table.to_pylist()))


def assert_same_rows(actual: pa.Table, expected: pa.Table) -> None:
    """Asserts the same column names, and the same rows as often, in any order."""
    assert actual.column_names == expected.column_names, (
        f"columns {actual.column_names}, not {expected.column_names}"
    )
    got, wanted = _rows(actual), _rows(expected)
    assert got == wanted, (
        f"{actual.num_rows} rows, {expected.num_rows} expected\n"
        f"unexpected: {list((got - wanted).elements())[:5]}\n"
        f"missing: {list((wanted - got).elements())[:5]}"
    )
