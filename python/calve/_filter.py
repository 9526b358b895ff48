"""Whatever a caller may give as a filter, as an `Expression`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias, cast

from calve import _calve
from calve._expression import Expression, unchecked
from calve._pyarrow import load_pyarrow

if TYPE_CHECKING:
    import polars
    import pyarrow.compute
    from pyiceberg.expressions import BooleanExpression

Filter: TypeAlias = (
    "str | Expression | pyarrow.compute.Expression | polars.Expr | BooleanExpression"
)


def as_expression(filter: Filter | None, no_rows: Callable[[], _calve.Rows]) -> Expression:
    """It keeps the very rows that the filter's own library would."""
    if filter is None or isinstance(filter, str):
        return unchecked(_calve.Expression(filter or ""))
    if isinstance(filter, Expression):
        return filter
    if _is_a(filter, "pyarrow.compute", "Expression"):
        from calve import _arrow_filter

        return _arrow_filter.translate(filter, no_rows().fields())
    if _is_a(filter, "polars", "Expr"):
        from calve import _polars_filter

        return _polars_filter.translate(cast("polars.Expr", filter), no_rows().fields())
    if _is_a(filter, "pyiceberg.expressions", "BooleanExpression"):
        load_pyarrow()
        from calve import _pyiceberg_filter

        return _pyiceberg_filter.translate(cast("BooleanExpression", filter), no_rows())
    raise TypeError(
        "a filter is SQL text, or an expression of calve, pyarrow, Polars or PyIceberg, not a "
        f"{type(filter).__name__}"
    )


def _is_a(value: object, module: str, name: str) -> bool:
    """Imports nothing: a caller that has such a value has loaded its library."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def quoted(text: str, mark: str = '"') -> str:
    return mark + text.replace(mark, mark * 2) + mark
