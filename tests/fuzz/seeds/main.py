"""Writes a folder of seeds and a dictionary for each fuzz target into the given folder."""

import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from pyroaring import BitMap64

from tests.fuzz.seeds import avro_seeds, documents, encrypted, filters, parquet_seeds

SOURCE = Path(__file__).parents[3] / "src"
TYPE_NAMES = ["decimal(38,38)", "decimal(1,0)", "fixed[0]", "bucket[1]", "truncate[1]"]
# As varints, then as little-endian words.
EDGES = [b"\xff" * n + end for n in (1, 2, 4, 9) for end in (b"\x01", b"\x07", b"\x0f")]
EDGES += [b"\xfe" + edge[1:] for edge in EDGES] + [b"\xff\xff\xff\x7f", b"\0\0\0\x80"]


def vectors() -> Iterator[bytes]:
    for positions in (
        [],
        [0, 7, 299],
        range(1000),
        range(0, 9000, 2),
        [*range(65_000, 66_000), 2**32 - 1, 2**32, 2**63 - 200],
        [key << 16 for key in range(6)],
    ):
        bitmap = BitMap64(positions)
        yield bitmap.serialize()
        bitmap.run_optimize()
        yield bitmap.serialize()


def words_in(*folders: str) -> list[bytes]:
    """The short string constants of the parsers, so that a dictionary never falls behind them."""
    sources = (path for folder in folders for path in (SOURCE / folder).glob("*.cc"))
    found = {word for path in sources for word in re.findall(r'"([\w.-]{2,30})"', path.read_text())}
    return [word.encode() for word in [*sorted(found), *TYPE_NAMES]]


TARGETS = {
    "avro": (avro_seeds.seeds, words_in("avro", "plan", "read/avro") + EDGES),
    "encrypted": (encrypted.file_seeds, [b"AGS1", b"PARE", b"PAR1", *EDGES]),
    "filter": (filters.seeds, [b" %s " % word for word in words_in("expr")] + filters.PIECES),
    "keys": (encrypted.key_seeds, words_in("encryption", "format")),
    "metadata": (documents.metadata_seeds, words_in("format")),
    "parquet": (parquet_seeds.seeds, EDGES),
    "rest": (documents.rest_seeds, words_in("catalog/rest", "expr", "format")),
    "tasks": (documents.task_seeds, words_in("task", "expr", "format")),
    "vector": (vectors, [b"\x3a\x30\0\0", b"\x3b\x30", *EDGES]),
}


def main(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for target, (seeds, words) in TARGETS.items():
        (folder / target).mkdir(parents=True)
        for number, seed in enumerate(seeds()):
            (folder / target / str(number)).write_bytes(seed)
        escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in words)
        (folder / f"{target}.dict").write_text("".join(f'"{word}"\n' for word in escaped))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
