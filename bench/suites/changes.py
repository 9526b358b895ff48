"""calve changes against two scans and a subtraction, and within a small memory limit."""

import json
from collections.abc import Iterator
from functools import partial

from bench.harness.goals import Goal, speed_up
from bench.harness.measure import Bench, Run, median_seconds
from bench.tables.cache import Table
from bench.tables.lineitem import KEY_COLUMNS, lineitem
from tools.dev.process import Failure

BY_KEY = f"--key={','.join(KEY_COLUMNS)}"
# One grouping, which reads each snapshot once; EXCEPT ALL both ways would read each twice.
SUBTRACTION = """
select sum(abs(net)) from (
  select * exclude (sign), sum(sign) as net
  from (select *, -1 as sign from calve_scan('t', snapshot => 1)
        union all select *, 1 from calve_scan('t', snapshot => {to}))
  group by all)"""
RIVAL = "two scans and a subtraction"
MIB = 1 << 20


def _check(what: str, rows: int, expected: int) -> None:
    if rows != expected:
        raise Failure(f"{what} gave {rows} changed rows, not {expected}")


def _changes(bench: Bench, table: Table, to: int, rows: int, *options: str) -> Run:
    metrics = bench.scratch / "metrics.json"
    command = [str(bench.program), "changes", table.metadata, "--from=1", f"--to={to}", *options]
    command += ["--format=null", f"--metrics={metrics}", f"--spill-dir={bench.scratch}"]
    measured = bench.measure(command)
    _check("calve changes", json.loads(metrics.read_text())["rows"], rows)
    return measured


def _subtraction(bench: Bench, table: Table, to: int, rows: int) -> Run:
    query = SUBTRACTION.format(to=to)
    measured, output = bench.capture(
        [str(bench.program), "sql", query, f"--table=t={table.metadata}"]
    )
    _check(RIVAL, int(output.split()[-1]), rows)
    return measured


def run(bench: Bench) -> Iterator[Goal]:
    tables = lineitem(bench.quick)
    rewrites, vectors = tables.with_rewrites(), tables.with_deletion_vectors()
    updates = 2 * tables.updated_rows
    histories = {
        "one file rewritten": ((rewrites, 2, updates), 10.0),
        "5% deleted by vectors": ((vectors, 2, tables.rows - vectors.rows), 5.0),
        "every file rewritten": ((rewrites, 3, updates), 1.5),
    }
    for name, (history, bound) in histories.items():
        own, rival = f"changes, {name}", f"{RIVAL}, {name}"
        cases = {
            own: partial(_changes, bench, *history, BY_KEY),
            rival: partial(_subtraction, bench, *history),
        }
        runs = bench.interleave(cases, rounds=3)
        rivals = {RIVAL: median_seconds(runs[rival])}
        yield speed_up(f"speed of {own}", median_seconds(runs[own]), rivals, bound)

    name = "changes at a 64 MiB limit, every file rewritten"
    spilling = partial(_changes, bench, rewrites, 3, updates, BY_KEY, "--memory-limit=64MiB")
    spilled = bench.interleave({name: spilling}, rounds=2)[name]
    peak = max(one.peak_rss for one in spilled) / MIB
    yield Goal(f"peak RSS of {name}", peak, "under", 264, " MiB", f"the highest of {len(spilled)}")
