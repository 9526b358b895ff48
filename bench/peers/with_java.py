"""Java Iceberg's planner, from the libraries of the oracle, on a JVM at its defaults."""

from dataclasses import replace

from bench.harness.java import compile_java
from bench.harness.measure import Bench, Run
from bench.peers.engine import Between, Planned
from bench.peers.timing import check

PLANS_TO_WARM_UP = 5


class JavaPlanner:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.java = compile_java("bench/peers/Plan.java", bench.scratch)
        self._warm: list[Run] = []

    def cold(self, metadata: str, between: Between, expected: Planned) -> Run:
        """The first plan in a new JVM, whose start is not counted. It goes on to plan warm."""
        arguments = map(str, (metadata, *between, PLANS_TO_WARM_UP + 1))
        whole, output = self.bench.capture([*self.java, "Plan", *arguments])
        _version, *lines = output.decode().splitlines()
        runs = []
        for seconds, files, rows in map(str.split, lines):
            check(f"Java's plan of {metadata}", Planned(int(files), int(rows)), expected)
            runs.append(replace(whole, seconds=float(seconds)))
        self._warm.append(runs[-1])
        return runs[0]

    def warm(self) -> Run:
        """The last plan in the JVM of the latest `cold`."""
        return self._warm.pop()
