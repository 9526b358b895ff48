"""calve's Python package, so that its `to_arrow` is timed just as the peers' is."""

import pyarrow as pa

import calve
from bench.harness.store import Store


class Peer:
    def __init__(self, store: Store, tuned: bool) -> None:
        self.properties = store.properties

    def load(self, metadata: str) -> pa.Table:
        return calve.open(metadata, properties=self.properties).scan().to_arrow()
