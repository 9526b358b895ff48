"""The parts of a scan that travel to other processes."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Self, Unpack

from calve import _calve
from calve._readable import Readable
from calve._reader import Reader, ReadOptions, native_options
from calve._runtime import native_runtime
from calve._statistics import Statistics, statistics_of
from calve._storage import Storage


class _Portable(Readable):
    """Pickles and compares as its JSON, which holds no secret and no catalog's address."""

    @classmethod
    @abstractmethod
    def from_json(cls, json: str | bytes) -> Self: ...

    @abstractmethod
    def to_json(self) -> str: ...

    def __reduce__(self) -> tuple[object, ...]:
        return type(self).from_json, (self.to_json(),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Portable) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.to_json())


class Task(_Portable):
    """A byte range of one data file, with its deletes and what is left of the filter."""

    def __init__(self, native: _calve.Task) -> None:
        self._native = native

    @classmethod
    def from_json(cls, json: str | bytes) -> Self:
        """Reads a task that calve or Java Iceberg wrote."""
        return cls(_calve.Task.from_json(_text(json)))

    def to_json(self) -> str:
        return self._native.to_json()

    @property
    def uri(self) -> str:
        """The data file as the table records it, before any relocation."""
        return self._native.uri

    @property
    def size(self) -> int:
        """The bytes of the whole file."""
        return self._native.file_size

    @property
    def start(self) -> int:
        return self._native.start

    @property
    def length(self) -> int:
        return self._native.length

    @property
    def deletes(self) -> list[str]:
        """The URIs of its delete files."""
        return self._native.delete_uris

    def _no_rows(self) -> _calve.Rows:
        return self._execute({}).schema()

    def _execute(self, options: ReadOptions) -> _calve.Execution:
        return _calve.run_tasks([self._native], *_on_worker(options))

    def __repr__(self) -> str:
        return (
            f"<calve.Task of {self.uri!r}, start={self.start}, length={self.length}, "
            f"deletes={len(self.deletes)}>"
        )


class Shard(_Portable):
    """One worker's share of a scan: tasks, or if it is lazy, manifests that the worker plans."""

    def __init__(self, native: _calve.Shard) -> None:
        self._native = native

    @classmethod
    def from_json(cls, json: str | bytes) -> Self:
        return cls(_calve.Shard.from_json(_text(json)))

    def to_json(self) -> str:
        return self._native.to_json()

    @property
    def index(self) -> int:
        return self._native.index

    @property
    def count(self) -> int:
        """The number of shards of its scan."""
        return self._native.count

    @property
    def is_lazy(self) -> bool:
        return self._native.is_lazy

    def _no_rows(self) -> _calve.Rows:
        return self._native.schema()

    @property
    def groups(self) -> list[list[Task]]:
        """Its tasks, by partition. A lazy shard has none."""
        return [[Task(native) for native in group] for group in self._native.groups()]

    @property
    def tasks(self) -> list[Task]:
        return [task for group in self.groups for task in group]

    @property
    def files(self) -> list[str]:
        """The URIs of its data files, each once, as the table records them."""
        return list(dict.fromkeys(task.uri for group in self._native.groups() for task in group))

    @property
    def manifests(self) -> list[str]:
        """The URIs of a lazy shard's data manifests."""
        return self._native.manifest_uris()

    @cached_property
    def statistics(self) -> Statistics:
        return statistics_of(self._native)

    def _execute(self, options: ReadOptions) -> _calve.Execution:
        return self._native.run(*_on_worker(options))

    def __repr__(self) -> str:
        share = f"manifests={len(self.manifests)}" if self.is_lazy else f"files={len(self.files)}"
        return f"<calve.Shard {self.index} of {self.count}, {share}>"


def run(tasks: Iterable[Task], /, **options: Unpack[ReadOptions]) -> Reader:
    """Reads several tasks of one scan as one stream, which hides latency and shares deletes."""
    execution = _calve.run_tasks([task._native for task in tasks], *_on_worker(options))
    return Reader(execution, options.get("progress"))


def _on_worker(
    options: ReadOptions,
) -> tuple[_calve.Runtime, _calve.StorageOptions, _calve.ReadOptions]:
    read = native_options(options, on_worker=True)
    storage = Storage.of(options.get("catalog"), options.get("relocate"), options.get("properties"))
    return native_runtime(options.get("runtime")), storage.native(), read


def _text(json: str | bytes) -> str:
    return json.decode() if isinstance(json, bytes) else json
