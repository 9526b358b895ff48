"""./dev sanitize."""

from __future__ import annotations

from tools.dev import environment
from tools.dev.build import build
from tools.dev.paths import ENV, ROOT
from tools.dev.process import say
from tools.dev.testing import Tally

ASAN_BUILD = ROOT / "build-asan"
TSAN_BUILD = ROOT / "build-tsan"


def sanitizer_variables() -> dict[str, str]:
    # The sanitizers know a symbolizer by its file's name.
    symbolizer = ASAN_BUILD / "addr2line"
    if not symbolizer.is_symlink():
        symbolizer.symlink_to(ENV / "bin/x86_64-conda-linux-gnu-addr2line")
    common = f"external_symbolizer_path='{symbolizer}'"
    return {
        # Arrow's own allocator would hide its buffers' bounds and lifetimes.
        "ARROW_DEFAULT_MEMORY_POOL": "system",
        "ASAN_OPTIONS": f"{common}:max_allocation_size_mb=512:handle_abort=1",
        "UBSAN_OPTIONS": f"{common}:print_stacktrace=1",
        # TSan sees the calls of gRPC and Arrow to `free` and `memcpy`, but not what orders them.
        "TSAN_OPTIONS": f"{common}:halt_on_error=1:ignore_noninstrumented_modules=1",
    }


def sanitize() -> bool:
    environment.require("sanitize")
    build("calve_tests", preset="asan")
    build("calve_tests", preset="tsan")
    tally = Tally()
    say("Unit tests under ASan and UBSan")
    tally.run_gtest(ASAN_BUILD / "bin/calve_tests", sanitizer_variables())
    say("The tests with several threads under TSan")
    tally.run_gtest(TSAN_BUILD / "bin/calve_tests", sanitizer_variables())
    return tally.conclude()
