"""Reads a scan on a Ray cluster, as a Ray Data dataset."""

import inspect
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Literal

try:
    import ray
    from ray import cloudpickle
    from ray.data import Dataset, read_datasource
except ImportError as error:
    raise ImportError("calve.ray needs Ray Data: pip install 'ray[data]'") from error

from calve import InvalidError, Scan, Shard
from calve._arguments import Size, size_in_bytes
from calve._storage import Properties, Storage
from calve.ray._routing import Node, Router, affinity, group_by_node, nodes_with, slots
from calve.ray._settings import Settings
from calve.ray._sharding import make_shards
from calve.ray._source import CalveDatasource, Part
from calve.ray._worker import Job

__all__ = ["Node", "read"]

_MEMORY_FOR_A_THREAD = 512 << 20
_RAY_OPTIONS = frozenset(inspect.signature(read_datasource).parameters)
_BLOCK_COUNTS = ("parallelism", "override_num_blocks")
_PLACEMENTS = ("label_selector", "fallback_strategy", "ray_remote_args")


def read(
    scan: Scan,
    *,
    shards: int | None = None,
    assign: Literal["greedy", "round-robin", "rendezvous"] = "greedy",
    planning: Literal["eager", "lazy"] = "eager",
    split: bool = True,
    route: Router | None = None,
    properties: Properties | None = None,
    memory_limit: Size | None = None,
    num_cpus: float = 1,
    **options: Any,
) -> Dataset:
    """Plans the scan now, and gives a dataset with a read task for each shard that has work.

    `shards`, `assign`, `planning` and `split` are as in `Scan.shards`; by default the number of
    shards suits the cluster and the table. `route(shard, nodes)` is called here for each shard, and
    gives the node to read it on, that node's id, or None to leave the choice to Ray. A scan with a
    limit is one shard, so that every execution gives the same rows.

    Workers use their own credentials. They are sent the table's storage settings that hold no
    secret, and `properties` on top of those. A task decodes with a thread for each of its
    `num_cpus`, within `memory_limit`. Other options go to `ray.data.read_datasource`.

    `route` sees `shard.files`, or `shard.manifests` if the shard is lazy, and the live nodes that
    could run a task. Each has `id`, `address`, `hostname`, `labels` and `resources`. A routed
    dataset is a union of one read for each node, which Ray does not fuse with the next step.

    Ray is told estimated sizes, before filters and deletes, and row counts only where they are
    exact. If it is not running yet, this calls `ray.init()`.
    """
    _check(scan, num_cpus, route is not None, options)
    storage = scan.table._storage
    for_workers = Storage.of(None, None, properties).properties
    settings = Settings.of_driver(storage.properties, storage.catalog, for_workers)
    threads = max(1, int(num_cpus))
    budget = _budget(memory_limit, options.get("memory"), threads)
    disk_cache = runtime._disk_cache if (runtime := scan.table._runtime) else (None, None)
    unwrap_key = cloudpickle.dumps(runtime._unwrap_key if runtime else None)
    job = Job(settings, threads, budget, scan.schema, scan.schema.names, disk_cache, unwrap_key)

    if not ray.is_initialized():
        ray.init()
    needs = _needs(num_cpus, options)
    nodes = nodes_with(needs)
    room = sum(slots(node.resources, needs) for node in nodes)
    if scan.limit is not None:
        # Only so does every execution give the rows in the same order.
        shards = 1 if shards is None else min(shards, 1)
    chosen, widths = make_shards(scan, shards, room, assign=assign, planning=planning, split=split)

    def read_on(node: Node | None, group: Sequence[Shard]) -> Dataset:
        with warnings.catch_warnings():
            if node:
                warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
            dataset: Dataset = read_datasource(
                CalveDatasource(
                    [Part.of(shard, scan.limit is not None) for shard in group], job, widths
                ),
                # Given more, Ray would cut the blocks up, and not fuse the read with the next step.
                override_num_blocks=len(group),
                num_cpus=num_cpus,
                **(affinity(node, needs, _RAY_OPTIONS) if node else {}) | options,
            )
        return dataset

    if route is None or not (chosen[0].files or chosen[0].manifests):
        return read_on(None, chosen)
    # A read has one placement for all its tasks, so each node gets a read of its own.
    first, *others = (read_on(*pair) for pair in group_by_node(chosen, route, nodes).items())
    return first.union(*others) if others else first


def _check(scan: Scan, num_cpus: float, routed: bool, options: Mapping[str, Any]) -> None:
    if not isinstance(scan, Scan):
        raise TypeError(f"read() takes a scan, such as table.scan(), not a {type(scan).__name__}")
    if not num_cpus > 0:
        raise InvalidError(f"num_cpus is {num_cpus}, but must be above zero")
    for name in options:
        if name in _BLOCK_COUNTS:
            raise TypeError(f"{name} is not an option of read(); give shards")
        # Ray would ignore it.
        if name not in _RAY_OPTIONS:
            raise TypeError(f"{name} is an option of neither read() nor ray.data.read_datasource()")
        if routed and name in _PLACEMENTS:
            raise TypeError(f"{name} cannot be given with route, which places the tasks")


def _budget(memory_limit: Size | None, reserved: float | None, threads: int) -> int:
    if memory_limit is not None:
        return size_in_bytes("memory_limit", memory_limit)
    # The other half is for the block that Ray is gathering.
    return int(reserved) // 2 if reserved else threads * _MEMORY_FOR_A_THREAD


def _needs(num_cpus: float, options: Mapping[str, Any]) -> dict[str, float]:
    asked = {"CPU": num_cpus, "GPU": options.get("num_gpus"), "memory": options.get("memory")}
    asked |= options.get("resources") or {}
    return {name: amount for name, amount in asked.items() if amount}
