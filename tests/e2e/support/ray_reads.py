"""Watching a read on Ray: its blocks, the processes that make them, and a store that stalls."""

import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import ray
from ray.data import Dataset, Datasource
from ray.thirdparty_files import psutil

import calve
from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import Request, serve_file


@dataclass(frozen=True)
class Block:
    rows: pa.Table
    node: str
    task: int
    """As Ray recorded them where the block was made."""


def blocks_of(dataset: Dataset) -> Iterator[Block]:
    for bundle in dataset.iter_internal_ref_bundles():
        for reference, metadata in zip(bundle.block_refs, bundle.metadata, strict=True):
            yield Block(ray.get(reference), metadata.node_id, metadata.exec_stats.task_idx)


def joined(blocks) -> pa.Table:
    return pa.concat_tables(block.rows for block in blocks)


def collect(dataset: Dataset) -> pa.Table:
    return joined(blocks_of(dataset))


def source_of(dataset: Dataset) -> Datasource:
    return dataset._logical_plan.dag.datasource


def live_nodes() -> list[str]:
    return [node["NodeID"] for node in ray.nodes() if node["Alive"]]


def cluster_processes(cluster) -> list[psutil.Process]:
    started = [
        psutil.Process(process.pid)
        for node in cluster.list_all_nodes()
        for _, process in node.live_processes()
    ]
    return started + [child for process in started for child in process.children(recursive=True)]


def sockets_of(process: psutil.Process) -> list:
    try:
        return process.net_connections("inet")
    except (psutil.NoSuchProcess, psutil.AccessDenied):  # It has ended, or is ending.
        return []


@dataclass
class Gate:
    """Serves a folder as the bucket `lake`, and can keep the readers of one file waiting."""

    folder: Path
    held: str = ""
    reached: threading.Event = field(default_factory=threading.Event)
    opened: threading.Event = field(default_factory=threading.Event)
    waiting: tuple = ()
    """Both ends of the waiting connection. Others, to other servers, may have its client's port."""
    reads: Counter[str] = field(default_factory=Counter)
    table: calve.Table = field(init=False)

    def answer(self, request: Request) -> Reply:
        name = Path(request.target).name
        self.reads[name] += 1
        if name == self.held and not self.opened.is_set():
            self.waiting = request.connection.getpeername(), request.connection.getsockname()
            self.reached.set()
            self.opened.wait(HANG_SECONDS)
        return serve_file(request, self.folder)
