"""Cuts a scan into as many shards as suit a cluster."""

import math
from collections.abc import Callable
from functools import partial

from calve import Scan, Shard, _calve
from calve._arguments import choose, filled
from calve.ray._sizes import Widths, likely_rows, measure_widths, size_in_memory

# These bound what a retry repeats. The second also keeps a task under the 1 MiB that Ray warns at.
_MOST_BYTES_IN_MEMORY = 1 << 30
_MOST_FILES = 1500
# A smaller part of a file is not worth a worker of its own.
_LEAST_STORED_BYTES = 4 << 20


def make_shards(
    scan: Scan, count: int | None, slots: int, *, assign: str, planning: str, split: bool
) -> tuple[list[Shard], Widths]:
    """The shards that have work, or else one that has none. `slots` tasks can run at once."""
    policy = choose(_calve.Assignment, "assign", assign)
    mode = choose(_calve.Planning, "planning", planning)
    native = scan._unsorted("calve.ray")
    share_out: Callable[[_calve.ShardOptions], list[_calve.Shard]] = (
        _calve.Plan.make(native).assign
        if mode is _calve.Planning.eager
        else partial(native.shards, mode)
    )

    def cut(n: int) -> list[Shard]:
        options = filled(_calve.ShardOptions(), shards=n, assignment=policy, split=split)
        return [Shard(shard) for shard in share_out(options)]

    (whole,) = cut(1)
    widths = measure_widths(scan, whole)
    if count is None:
        count = _suitable_count(whole, widths, slots, split and policy is _calve.Assignment.greedy)
    shards = [whole] if count == 1 else cut(count)
    return [shard for shard in shards if shard.manifests or shard.files] or shards[:1], widths


def _suitable_count(whole: Shard, widths: Widths, slots: int, splits: bool) -> int:
    """As few rounds of a task for each slot as may be.

    Files open ahead only within a task, so each further round waits for the store again.
    """
    files = len(whole.files)
    size = size_in_memory(likely_rows(whole), widths, whole.schema.names) or 0
    needed = max(1, size / _MOST_BYTES_IN_MEMORY, files / _MOST_FILES)
    slots = max(slots, 1)
    pieces = files or len(whole.manifests)
    if splits and (stored := whole.statistics.bytes):
        pieces = max(pieces, stored.value // _LEAST_STORED_BYTES)
    return max(1, min(pieces, slots * math.ceil(needed / slots)))
