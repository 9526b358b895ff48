"""The memory that a huge metadata file costs a whole process."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from pyarrow import flight

from bench.harness.goals import Goal
from bench.harness.measure import Bench, check_rows
from bench.suites.flight import serve
from bench.tables import iceberg
from bench.tables.cache import Table
from bench.tables.history import GROWTHS, with_history

PLANS = 8
ROUNDS = 3


def peak_of_plans(bench: Bench, table: Table) -> float:
    start = threading.Barrier(PLANS)

    def plan() -> None:
        with server.connect() as client:
            start.wait()
            for _ in range(ROUNDS):
                info = client.get_flight_info(flight.FlightDescriptor.for_path("t"))
                check_rows(table, info.total_records)

    with serve(bench, table) as server, ThreadPoolExecutor(PLANS) as pool:
        for outcome in [pool.submit(plan) for _ in range(PLANS)]:
            outcome.result()
        return server.peak_rss_mib() * 2**20


def run(bench: Bench) -> Iterator[Goal]:
    for growth in GROWTHS:
        table = with_history(growth, 5 if bench.quick else 50)
        size = iceberg.local_path(table.metadata).stat().st_size
        peaks = {
            "one scan": bench.scan(table).peak_rss,
            f"{PLANS} Flight plans at once": peak_of_plans(bench, table),
        }
        for name, peak in peaks.items():
            subject = f"peak RSS over the size of a metadata file of {growth}, {name}"
            basis = f"{peak / 1e6:.0f} MB / {size / 1e6:.0f} MB"
            yield Goal(subject, peak / size, "under", 4, "x", basis)
