"""Times one `to_batches` loop. Usage: time_batches.py METADATA [COLUMN...]"""

import json
import sys
import time

import pyarrow  # noqa: F401 - calve would import it on the clock.

import calve


def main(metadata: str, *columns: str) -> None:
    scan = calve.open(metadata).scan(columns or None)
    start = time.perf_counter()
    rows = sum(batch.num_rows for batch in scan.to_batches())
    print(json.dumps({"rows": rows, "time_elapsed": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
