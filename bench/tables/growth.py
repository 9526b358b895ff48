"""Tables that are large in one way, each at any size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.tables.cache import Table, cached
from tools.tables import large
from tools.tables.large import ROWS_A_FILE

TEXT_LENGTH = 1 << 16
ROWS_A_MEBIBYTE = (1 << 20) // TEXT_LENGTH


@dataclass(frozen=True)
class Family:
    name: str
    """What the size counts."""
    size: int
    write: Callable[[Path, int], Path]
    rows: Callable[[int], int]
    """What a scan gives at a size, with the filter where there is one."""
    filter: Callable[[int], str] | None = None
    held_whole: bool = True
    """If not, its memory must not grow at all."""
    has_short_tasks: bool = True
    """If not, each task lists most of the delete files, so their lines grow as the square."""
    options: tuple[str, ...] = ()
    """For every command that reads rows."""

    def table(self, size: int) -> Table:
        def make(folder: Path) -> Table:
            metadata = self.write(folder, size)
            return Table(str(metadata), self.rows(size), len(list(folder.glob("data/rows*"))))

        return cached(f"growth-{size}-{self.name.replace(' ', '-')}", make)


def _deletes(name: str, kind: large.DeleteKind, spread: bool) -> Family:
    def write(folder: Path, size: int) -> Path:
        return large.many_deletes(folder, size, kind, data_files=size if spread else 1)

    return Family(name, 10_000, write, lambda size: size * (ROWS_A_FILE - 1))


def _texts(encoding: large.Encoding) -> Family:
    def write(folder: Path, size: int) -> Path:
        return large.repeated_text(folder, size * ROWS_A_MEBIBYTE, TEXT_LENGTH, encoding)

    name = f"MiB of {encoding} strings"
    return Family(name, 4096, write, lambda size: size * ROWS_A_MEBIBYTE, held_whole=False)


def _members(size: int) -> str:
    return f"id IN ({','.join(map(str, range(0, 2 * size, 2)))})"


_ENCODINGS: Sequence[large.Encoding] = ("dictionary", "delta", "plain")

FAMILIES = (
    Family("columns", 10_000, large.many_columns, lambda _: ROWS_A_FILE),
    Family("snapshots", 10_000, large.many_snapshots, int),
    _deletes("position deletes of one file", "position", spread=False),
    _deletes("position deletes of a file each", "position", spread=True),
    _deletes("deletion vectors", "vector", spread=True),
    _deletes("equality deletes of one file", "equality", spread=False),
    _deletes("equality deletes of a file each", "equality", spread=True),
    Family("upserts", 10_000, large.many_upserts, lambda _: ROWS_A_FILE, has_short_tasks=False),
    Family(
        "members of IN",
        100_000,
        lambda folder, size: large.many_ids(folder, 2 * size, files=10),
        int,
        _members,
    ),
    # A row group that fits the limit is read page by page, and so would be no base for the ratio.
    Family(
        "MiB in a row group",
        1024,
        large.large_row_group,
        lambda size: size * 1024,
        options=("--memory-limit=64MiB",),
    ),
    *map(_texts, _ENCODINGS),
)
