"""Reads Apache Iceberg tables into Arrow."""

from calve import _calve
from calve._catalog import Catalog
from calve._changes import Changes
from calve._check import Report
from calve._display import Explanation
from calve._expression import Column, Expression, col
from calve._extension import register
from calve._follow import Step
from calve._open import open, tables
from calve._reader import Reader, ReadOptions
from calve._runtime import Runtime
from calve._sql import sql
from calve._statistics import ColumnStatistics, Estimate, Statistics
from calve._table import Scan, Table
from calve._tasks import Shard, Task, run
from calve.errors import (
    AccessDeniedError,
    CalveError,
    CalveWarning,
    CancelledError,
    CapacityError,
    InvalidError,
    NotFoundError,
    StorageError,
    UnsupportedError,
)

__version__: str = _calve.VERSION

__all__ = [
    "AccessDeniedError",
    "CalveError",
    "CalveWarning",
    "CancelledError",
    "CapacityError",
    "Catalog",
    "Changes",
    "Column",
    "ColumnStatistics",
    "Estimate",
    "Explanation",
    "Expression",
    "InvalidError",
    "NotFoundError",
    "ReadOptions",
    "Reader",
    "Report",
    "Runtime",
    "Scan",
    "Shard",
    "Statistics",
    "Step",
    "StorageError",
    "Table",
    "Task",
    "UnsupportedError",
    "col",
    "open",
    "register",
    "run",
    "sql",
    "tables",
]
