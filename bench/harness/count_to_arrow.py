"""Calls `to_arrow` and prints the number of rows. Usage: count_to_arrow.py METADATA THREADS"""

import os
import sys

import calve


def main(metadata: str, threads: str) -> None:
    rows = calve.open(metadata, runtime=calve.Runtime(threads=int(threads))).scan().to_arrow()
    print(rows.num_rows, flush=True)
    os._exit(0)  # Freeing the table is no part of the work.


if __name__ == "__main__":
    main(*sys.argv[1:])
