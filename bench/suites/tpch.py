"""The queries of TPC-H, each in a new process, beside DuckDB's own readers.

`auto` and the depths are `calve sql` over the 30 ms store with that --open-ahead, `local` is the
same from disk, and `extension` is PyPI's DuckDB with `calve.register`. Every answer must equal that
of `read_parquet`, DuckDB's program on the bare files. At scale factor 1 lineitem is in 929 files.
A case gives the median of three runs if it is short or a close call, and else runs once.
"""

import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from bench.harness import answers, duckdb_peer
from bench.harness.goals import Goal, aligned, ratio
from bench.harness.measure import Bench
from bench.peers.process import FOLDERS, python_with
from bench.tables import iceberg
from bench.tables.cache import BUCKET, tables_root
from bench.tables.tpch import tpch_tables
from tools.dev.process import Failure
from tools.tables.catalog import new_catalog

DEPTHS = {"depth 0": "0", "depth 1": "1", "auto": "auto"}
PEER, LOCAL, LOCAL_PEER = "DuckDB-Iceberg", "local", "read_parquet"
TUNED_PEER = f"{PEER} tuned"
# These two leave out the start of a process, which for the extension is Python's.
STATEMENT, EXTENSION = "auto, inside", "extension"
CASES = (*DEPTHS, EXTENSION, PEER, TUNED_PEER, LOCAL, LOCAL_PEER)
COLUMNS = (*DEPTHS, STATEMENT, *CASES[len(DEPTHS) :])
# What --works adds to auto and read_parquet.
WORKS = {
    "tpch-depths": ("depth 0", "depth 1"),
    "tpch-default": (PEER,),
    "tpch-tuned": (TUNED_PEER,),
    "tpch-extension": (EXTENSION,),
    "tpch-local": (LOCAL,),
}
# At scale factor 1 these take many seconds, nearly all of them the store's fixed delays.
WAITING = ("depth 0", "depth 1", PEER)
SPEED_UP_OVER_PEER = {1: 5, 10: 1.5}
MOST_SLOWDOWN = 1.05
ROUNDS = 3
# A query whose cases all take longer than this, in seconds, is run once, unless it is a close call.
SHORT = 1.5
CLOSE_CALL = 0.97
WARM = "Q6, warm"


class Workload:
    """Runs the queries of one scale factor, and checks every answer."""

    def __init__(self, bench: Bench, scale: int) -> None:
        self.bench = bench
        self.scale = scale
        chosen = {"auto", LOCAL_PEER}.union(*bench.chosen_works(WORKS))
        self.cases = [case for case in CASES if case in chosen]
        self.tables = tpch_tables(scale)
        self.queries = duckdb_peer.tpch_queries(scale)
        folder = Path(tempfile.mkdtemp(dir=bench.scratch))
        with new_catalog(folder, **bench.store.properties) as catalog:
            for name, table in self.tables.items():
                catalog.register_table(f"db.{name}", table.metadata)
            self.catalog_uri = catalog.properties["uri"]
        self.expected: dict[int, answers.Rows] = {}
        self.runs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def seconds(self, row: str, case: str) -> float:
        return median(self.runs[row][case])

    def time(self, number: int, case: str) -> None:
        """The first run of a query must be DuckDB's over the local files: that is its answer."""
        with tempfile.NamedTemporaryFile(dir=self.bench.scratch) as file:
            report = Path(file.name)
            if case == EXTENSION:
                _, output = self._run(self._extension_command(self.queries[number], report))
                seconds = float(report.read_text())
            else:
                metrics = [f"--metrics={report}"] if case == "auto" else []
                seconds, output = self._run([*self._command(self.queries[number], case), *metrics])
            if case == "auto":
                inside = json.loads(report.read_text())["time_elapsed"]
                self.runs[f"Q{number}"][STATEMENT].append(inside)
        if number not in self.expected and case == LOCAL_PEER:
            self.expected[number] = answers.parse(output)
        self._check(number, case, output)
        self._record(f"Q{number}", case, seconds)

    def time_warm(self, case: str) -> None:
        """The second of two runs in one process, as the program times it."""
        with tempfile.NamedTemporaryFile(dir=self.bench.scratch) as metrics:
            twice = duckdb_peer.Query(self.queries[6].text * 2, [])
            _, output = self._run([*self._command(twice, case), f"--metrics={metrics.name}"])
            self._check(6, case, output[len(output) // 2 :])
            self._record(WARM, case, json.loads(Path(metrics.name).read_text())["time_elapsed"])

    def time_start(self, case: str) -> None:
        self._record(
            "SELECT 1", case, self._run(self._command(duckdb_peer.Query("SELECT 1", []), case))[0]
        )

    def _extension_command(self, query: duckdb_peer.Query, report: Path) -> list[str]:
        script = [*python_with(FOLDERS["calve"]), "-m", "bench.peers.query_with_extension"]
        return [*script, self.catalog_uri, query.text, str(report)]

    def _command(self, query: duckdb_peer.Query, case: str) -> list[str]:
        uris = {name: table.metadata for name, table in self.tables.items()}
        if case in (PEER, TUNED_PEER):
            tuning = duckdb_peer.TUNED if case == TUNED_PEER else ""
            scans = {name: f"iceberg_scan('{uri}')" for name, uri in uris.items()}
            return duckdb_peer.iceberg_command(query.reading(scans), self.bench.store, tuning)
        if case == LOCAL_PEER:
            folders = {name: iceberg.local_path(uri).parents[1] for name, uri in uris.items()}
            scans = {name: f"read_parquet('{at}/data/*.parquet')" for name, at in folders.items()}
            return duckdb_peer.command(query.reading(scans))
        if case == LOCAL:
            option = f"--relocate=s3://{BUCKET}={tables_root() / BUCKET}"
            uris = {name: str(iceberg.local_path(uri)) for name, uri in uris.items()}
        else:
            option = f"--open-ahead={DEPTHS[case]}"
        tables = (f"--table={name}={uri}" for name, uri in uris.items())
        return [str(self.bench.program), "sql", query.text, *tables, option, "--format=csv"]

    def _run(self, command: list[str]) -> tuple[float, bytes]:
        run, output = self.bench.capture(command)
        return run.seconds, output

    def _check(self, number: int, case: str, output: bytes) -> None:
        fault = answers.difference(answers.parse(output), self.expected[number])
        if fault or not self.expected[number]:
            raise Failure(f"SF{self.scale} Q{number}, {case}: gave {fault or 'no rows'}")

    def _record(self, row: str, case: str, seconds: float) -> None:
        self.runs[row][case].append(seconds)
        print(f"    SF{self.scale} {row}, {case}: {seconds:.2f} s", file=sys.stderr, flush=True)


def _worth_repeating(load: Workload, row: str) -> list[str]:
    """The cases that noise could decide. Those that a goal compares are repeated together."""
    first = {case: runs[0] for case, runs in load.runs[row].items()}
    cases = {"auto", EXTENSION} if first["auto"] < SHORT else set()
    if "depth 0" in first and max(first["depth 1"], first["auto"]) > CLOSE_CALL * first["depth 0"]:
        cases |= DEPTHS.keys()
    if LOCAL in first and max(first[LOCAL], first[LOCAL_PEER]) < SHORT:
        cases |= {LOCAL, LOCAL_PEER}
    return [case for case in load.cases if case in cases and case in first]


def _measure(load: Workload, numbers: Sequence[int]) -> None:
    jobs = load.bench.choice.jobs if load.scale == 1 else 1
    together = [case for case in load.cases if case in WAITING and jobs > 1]
    warm = 6 in numbers and "depth 0" in load.cases
    for case in ("auto", PEER, LOCAL_PEER):
        load.time_start(case)
    for number in numbers:
        for case in reversed(load.cases):
            if case not in together:
                load.time(number, case)
    with ThreadPoolExecutor(jobs) as pool:
        runs = [pool.submit(load.time, number, case) for number in numbers for case in together]
        for done in runs:
            done.result()
    for case in DEPTHS if warm else ():
        load.time_warm(case)
    for _ in range(0 if load.bench.quick else ROUNDS - 1):
        for number in numbers:
            for case in _worth_repeating(load, f"Q{number}"):
                load.time(number, case)
        for case in _worth_repeating(load, WARM) if warm else ():
            load.time_warm(case)


def _table(load: Workload, rows: list[str], totals: dict[str, float]) -> str:
    def cells(row: str) -> list[str]:
        return [f"{load.seconds(row, c):.2f}" if c in load.runs[row] else "" for c in totals]

    lines = [[f"SF{load.scale}, seconds", *totals], *([row, *cells(row)] for row in rows)]
    lines.append(["total", *(f"{total:.2f}" for total in totals.values())])
    return aligned(lines + [[row, *cells(row)] for row in (WARM, "SELECT 1") if row in load.runs])


def _goals(load: Workload, rows: list[str], totals: dict[str, float]) -> Iterator[Goal]:
    def quotient(top: float, bottom: float) -> tuple[float, str]:
        return ratio(top, bottom), f"{top:.3f} s / {bottom:.3f} s"

    prefix = f"SF{load.scale}" + (
        "" if len(rows) == len(load.queries) else f", {len(rows)} queries"
    )
    for case in ("depth 1", "auto") if "depth 0" in totals else ():
        (value, basis), row = max(
            (quotient(load.seconds(row, case), load.seconds(row, "depth 0")), row)
            for row in [*rows, WARM]
            if row in load.runs
        )
        subject = f"{prefix}: {case} over depth 0, at worst"
        yield Goal(subject, value, "at most", MOST_SLOWDOWN, "x", f"{row}: {basis}")
    if load.scale == 1 and "depth 0" in totals:
        pairs = {"total": (totals["depth 1"], totals["depth 0"], 10)}
        if "Q1" in rows:
            pairs["Q1"] = (load.seconds("Q1", "depth 1"), load.seconds("Q1", "depth 0"), 29)
        for row, (after, before, bound) in pairs.items():
            value, basis = quotient(after, before)
            subject = f"{prefix}: time that depth 1 saves, {row}"
            yield Goal(subject, 100 * (1 - value), "at least", bound, "%", basis)
    for peer, least in (PEER, SPEED_UP_OVER_PEER.get(load.scale)), (TUNED_PEER, 2):
        if least and peer in totals:
            value, basis = quotient(totals[peer], totals["auto"])
            subject = f"{prefix}: speed-up of auto over {peer}, {duckdb_peer.VERSION}"
            yield Goal(subject, value, "at least", least, "x", basis)
    for case, other in (EXTENSION, STATEMENT), (LOCAL, LOCAL_PEER):
        if case in totals:
            value, basis = quotient(totals[case], totals[other])
            yield Goal(f"{prefix}: {case} over {other}", value, "at most", 1.1, "x", basis)


def run(bench: Bench) -> Iterator[Goal]:
    for scale in bench.choice.scales or ((1,) if bench.quick else (1, 10)):
        load = Workload(bench, scale)
        numbers = sorted(set(bench.choice.queries or load.queries))
        if unknown := set(numbers) - load.queries.keys():
            raise Failure(f"TPC-H has no query {min(unknown)}")
        _measure(load, numbers)
        rows = [f"Q{number}" for number in numbers]
        columns = (case for case in COLUMNS if case in load.runs[rows[0]])
        totals = {case: sum(load.seconds(row, case) for row in rows) for case in columns}
        print(_table(load, rows, totals))
        if scale == 1 and bench.choice.jobs > 1:
            print(f"{', '.join(WAITING)} ran {bench.choice.jobs} at a time.")
        print(flush=True)
        yield from _goals(load, rows, totals)
