"""The threads and memory that scans share, and what becomes of them in a forked child."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from calve import _calve
from calve._arguments import Size, size_in_bytes
from calve.errors import InvalidError

Native = TypeVar("Native")
UnwrapKey = Callable[[bytes, str], bytes]


class PerProcess(Generic[Native]):
    """A native object that needs threads. A forked child has none, and so makes its own."""

    def __init__(self, make: Callable[[], Native], made: Native | None = None) -> None:
        self._make = make
        self._by_process = {} if made is None else {os.getpid(): made}

    def get(self) -> Native:
        process = os.getpid()
        if process not in self._by_process:
            self._by_process.setdefault(process, self._make())
        return self._by_process[process]


class Runtime:
    """A memory budget, threads and logins, shared by every scan that is given it. Thread-safe.

    `threads` defaults to one for each core. `memory_limit` defaults to 256 MiB a thread and at
    least 1 GiB, or a quarter of the memory available if that is less. A size is a number of bytes,
    or text such as "256MiB". With `cache`, manifests, footers and delete files are kept from one
    scan to the next. What is read of remote tables is kept on disk in `cache_dir`, up to
    `cache_size`; these default to `CALVE_CACHE_DIR` or no cache, and `CALVE_CACHE_SIZE` or 10 GiB.
    Another process, forked or given a pickle, gets a new runtime with the same settings.

    `unwrap_key(wrapped, key_id)` is the key service of encrypted tables, unless
    `encryption.kms-type` names one. It returns the key, and is called on a thread of its own.
    """

    def __init__(
        self,
        threads: int | None = None,
        memory_limit: Size | None = None,
        cache: bool = False,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_size: Size | None = None,
        unwrap_key: UnwrapKey | None = None,
    ) -> None:
        if threads is not None and not 1 <= threads < 2**16:
            raise InvalidError(f"threads is {threads}, but must be from 1 to {2**16 - 1}")
        limit = None if memory_limit is None else size_in_bytes("memory_limit", memory_limit)
        if unwrap_key is not None and not callable(unwrap_key):
            raise TypeError(f"unwrap_key must be a function, not a {type(unwrap_key).__name__}")
        self._unwrap_key = unwrap_key
        if cache_dir == "":
            raise InvalidError("cache_dir is empty")
        folder = None if cache_dir is None else str(Path(cache_dir).expanduser().absolute())
        size = None if cache_size is None else size_in_bytes("cache_size", cache_size)
        self._settings = (threads, limit, cache, folder, size, unwrap_key)
        self._disk_cache = (folder, size)
        self._native = PerProcess(
            lambda: _calve.Runtime.make(
                threads or 0, limit or 0, cache, folder or "", size or 0, unwrap_key
            )
        )

    @property
    def threads(self) -> int:
        return self._native.get().threads

    @property
    def memory_limit(self) -> int:
        return self._native.get().memory_limit

    @property
    def memory_in_use(self) -> int:
        """Bytes of the budget that reads and the cache hold now."""
        return self._native.get().memory_in_use

    def __reduce__(self) -> tuple[object, ...]:
        return Runtime, self._settings

    def __repr__(self) -> str:
        folder, size = self._disk_cache
        on_disk = f", cache_dir={folder!r}, cache_size={size}" if folder else ""
        return (
            f"calve.Runtime(threads={self.threads}, memory_limit={self.memory_limit}, "
            f"cache={self._settings[2]}{on_disk})"
        )


_DEFAULT = Runtime()


def native_runtime(runtime: Runtime | None) -> _calve.Runtime:
    """That of `runtime`, or else this process's default one."""
    return (_DEFAULT if runtime is None else runtime)._native.get()
