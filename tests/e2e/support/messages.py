"""Tells calve's own messages from those of the libraries under it."""

import re

# What simdjson, Thrift, liborc, the codecs, Arrow and the C++ library say, and calve's last resort.
_FOREIGN = re.compile(
    r"[A-Z]_ERROR|[Tt]hrift|Exception|\w::\w|\berrno\b|ZSTD|zlib|Corrupt |Failed to|Unexpected end"
    r"|Bad |bad read|an unexpected failure"
)


def assert_own_words(message: str) -> None:
    assert not _FOREIGN.search(message), message
