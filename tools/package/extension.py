"""Makes DuckDB's extension files of the loaders that CMake built, and signs them.

The key is new each time, and its private half is never written anywhere.
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from pathlib import Path

MIB = 1 << 20
# It makes the footer a custom section of WebAssembly, as DuckDB's own build does everywhere.
FOOTER_START = b"\x00\x93\x04\x10duckdb_signature\x80\x04"


def _openssl(*arguments: str, given: bytes = b"", key: bytes = b"") -> bytes:
    """`{key}` in an argument is a path from which the key is read, once."""
    readable, writable = os.pipe()
    os.write(writable, key)
    os.close(writable)
    try:
        words = ["openssl", *(word.format(key=f"/dev/fd/{readable}") for word in arguments)]
        done = subprocess.run(
            words, input=given, stdout=subprocess.PIPE, pass_fds=[readable], check=True
        )
    finally:
        os.close(readable)
    return done.stdout


def _footer(release: str, platform: str, version: str) -> bytes:
    fields = ["", "", "", "CPP", version, release, platform, "4"]
    return FOOTER_START + b"".join(field.encode().ljust(32, b"\0") for field in fields)


def _signature(content: bytes, key: bytes) -> bytes:
    pieces = (content[start : start + MIB] for start in range(0, len(content), MIB))
    digest = hashlib.sha256(b"".join(hashlib.sha256(piece).digest() for piece in pieces)).digest()
    sign = ["pkeyutl", "-sign", "-inkey", "{key}", "-pkeyopt", "digest:sha256"]
    return _openssl(*sign, given=digest, key=key)


def seal(repository: Path, version: str) -> list[Path]:
    """Writes each vRELEASE/PLATFORM/calve.duckdb_extension, and key.txt. Gives the loaders."""
    key = _openssl("genpkey", "-quiet", "-algorithm", "RSA", "-pkeyopt", "rsa_keygen_bits:2048")
    loaders = sorted(repository.glob("v*/*/calve.so"))
    for loader in loaders:
        release, platform = loader.parts[-3:-1]
        content = loader.read_bytes() + _footer(release, platform, version)
        loader.with_suffix(".duckdb_extension").write_bytes(content + _signature(content, key))
    (repository / "key.txt").write_bytes(_openssl("pkey", "-pubout", given=key))
    return loaders


if __name__ == "__main__":
    seal(Path(sys.argv[1]), sys.argv[2])
