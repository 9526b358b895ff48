"""Types and constants of another engine's filter, as far as comparing them needs. No pyarrow."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import pyarrow as pa

    from calve._calve import Field

Fields: TypeAlias = "list[Field]"


class Family(Enum):
    """Each is a pattern of the names that Arrow gives its types."""

    NULL = "null"
    BOOLEAN = "bool"
    INTEGER = r"u?int\d+"
    DECIMAL = r"decimal\d+\(.*"
    FLOAT = "float"
    DOUBLE = "double"
    TEXT = "(large_)?string|string_view"
    BYTES = r"(large_)?binary|binary_view|fixed_size_binary\[\d+\]"
    UUID = r"extension<arrow\.uuid>"
    DATE = r"date32\[day\]"
    TIME = r"time\d+\[.*"
    TIMESTAMP = r"timestamp\[(?P<unit>\w+)(?P<zone>, tz=.*)?\]"
    OTHER = "(?s:.*)"


@dataclass(frozen=True)
class Kind:
    family: Family
    name: str = field(default="", compare=False)
    """For messages."""
    unit: str = ""
    """Of a timestamp, as is `has_zone`."""
    has_zone: bool = False

    @staticmethod
    def named(name: str) -> Kind:
        family, match = next((f, m) for f in Family if (m := re.fullmatch(f.value, name)))
        parts = match.groupdict()
        return Kind(family, name, parts.get("unit", ""), parts.get("zone") is not None)

    @property
    def is_float(self) -> bool:
        return self.family in (Family.FLOAT, Family.DOUBLE)

    @property
    def is_temporal(self) -> bool:
        return self.family in (Family.DATE, Family.TIME, Family.TIMESTAMP)

    @property
    def is_plain(self) -> bool:
        """Whether Python's own values are exact. Its times have no nanoseconds, and end in 9999."""
        return not self.is_temporal and self.family is not Family.OTHER


@dataclass(frozen=True)
class Constant:
    kind: Kind
    value: Any
    """What a `Column` can be compared with; None for a null."""

    @staticmethod
    def of_arrow(scalar: pa.Scalar) -> Constant:
        return Constant.all_of_arrow(scalar.type, [scalar])[0]

    @staticmethod
    def all_of_arrow(type: pa.DataType, scalars: Iterable[pa.Scalar]) -> list[Constant]:
        kind = Kind.named(str(type))
        return [
            Constant(kind, one.as_py() if kind.is_plain or not one.is_valid else one)
            for one in scalars
        ]

    @property
    def is_nan(self) -> bool:
        return isinstance(self.value, float) and math.isnan(self.value)
