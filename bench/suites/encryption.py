"""An encrypted table beside a plain one of the same rows, from disk and from the 30 ms store.

pyarrow writes both. The key service answers at once.
"""

import base64
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pyarrow.parquet as pq

from bench.harness.goals import Goal, ratio
from bench.harness.measure import ROUNDS, Bench, Run, median_seconds
from bench.suites.trips import POINT
from bench.tables import iceberg
from bench.tables.cache import Table, cached
from bench.tables.lineitem import lineitem
from tools.tables.crafted import CraftedTable
from tools.tables.encrypted import EncryptedTable, decrypt

KINDS: dict[str, type[EncryptedTable] | partial[CraftedTable]] = {
    "plain": partial(CraftedTable, version=3),
    "encrypted": EncryptedTable,
}


class _Decrypt(BaseHTTPRequestHandler):
    """Answers as AWS KMS does, and at once."""

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = decrypt(base64.b64decode(asked["CiphertextBlob"]))
        reply = json.dumps({"Plaintext": base64.b64encode(key).decode()}).encode()
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(reply), reply))


@contextmanager
def _key_service() -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), _Decrypt) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _rewritten(original: Table, kind: str, folder: Path) -> Table:
    source = iceberg.open_table(original.metadata)
    table = KINDS[kind](folder, source.schema())
    paths = (iceberg.local_path(file.file_path) for file in iceberg.data_files(source))
    files = [table.write_data(pq.read_table(path)) for path in paths]
    return replace(original, metadata=f"file://{table.commit(files)}")


def _compare(
    bench: Bench, subject: str, tables: dict[str, Table], in_store: bool, *options: str
) -> Iterator[Goal]:
    trips: dict[str, list[int]] = {kind: [] for kind in tables}

    def scan(kind: str) -> Run:
        table = tables[kind]
        if not in_store:
            return bench.scan(table, *options)
        metadata = iceberg.local_path(table.metadata)
        moved = f"--relocate=file://{metadata.parents[1]}={iceberg.store_uri(metadata.parents[1])}"
        run = bench.scan(replace(table, metadata=iceberg.store_uri(metadata)), moved, *options)
        trips[kind].append(bench.store.trips()["round trips"])
        return run

    runs = bench.interleave({kind: partial(scan, kind) for kind in tables}, ROUNDS)
    encrypted, plain = median_seconds(runs["encrypted"]), median_seconds(runs["plain"])
    basis = f"{encrypted:.3f} s / {plain:.3f} s"
    yield Goal(f"{subject}: against plain", ratio(encrypted, plain), "at most", 1.2, "x", basis)
    if in_store:
        # The fewest, since a busy machine only adds to them.
        fewest = {kind: min(counts) for kind, counts in trips.items()}
        requests = {kind: min(run.requests.total() for run in runs[kind]) for kind in runs}
        yield Goal(f"{subject}: requests", requests["encrypted"], "at most", requests["plain"])
        yield Goal(f"{subject}: round trips", fewest["encrypted"], "at most", fewest["plain"])


def run(bench: Bench) -> Iterator[Goal]:
    rows = lineitem(bench.quick)
    with _key_service() as endpoint:
        keys = "--set=encryption.kms-type=aws", f"--set=kms.endpoint={endpoint}"
        for size, original in (("large", rows.local()), ("small", rows.in_store())):
            name = f"lineitem-sf{rows.scale}-{size}"
            tables = {
                kind: cached(f"{name}-{kind}", partial(_rewritten, original, kind))
                for kind in KINDS
            }
            files = f"{original.data_files} {size} encrypted files"
            yield from _compare(bench, f"{files} on disk", tables, False, *keys)
            yield from _compare(bench, f"{files} in the store", tables, True, *keys)
            one = {kind: replace(table, rows=1) for kind, table in tables.items()}
            lookup = f"a point lookup in {files}"
            yield from _compare(bench, lookup, one, True, f"--filter={POINT}", *keys)
