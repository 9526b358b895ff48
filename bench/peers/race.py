"""Times calve and its peers on one question, and checks every answer."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bench.harness.checksums import ROWS
from bench.harness.goals import OURS, Goal, speed_up
from bench.harness.measure import Bench
from bench.peers import ask
from bench.peers.ask import Reply, Request
from bench.peers.question import Rows, same_rows
from tools.dev.process import Failure, say

Expected = Rows | Mapping[str, int]
"""The rows, or the checksums of a load."""

OUR_LIMIT = 120
# A peer's case that is further than this behind the best one is not run again.
WITHIN = 1.3


def is_right(answer: object, expected: Expected) -> bool:
    if isinstance(expected, Mapping):
        return answer in (expected, expected[ROWS])
    return isinstance(answer, list) and same_rows(answer, expected)


class Race:
    """Every case runs once. Then calve and the peers near the best take turns.

    A peer that fails or is wrong is left out. One that is stopped counts as right at its limit.
    """

    def __init__(
        self, bench: Bench, ours: Request, peers: Sequence[Request], expected: Expected
    ) -> None:
        self._bench, self._expected = bench, expected
        self._requests = {each.name: each for each in (replace(ours, limit=OUR_LIMIT), *peers)}
        self.replies: dict[str, list[Reply]] = {}
        self.left_out: dict[str, str] = {}
        for request in self._requests.values():
            self._run(request)

    def repeat(self) -> None:
        rivals = self.rivals()
        near = [name for name in rivals if rivals[name] <= WITHIN * min(rivals.values())]
        for name in OURS, *near:
            if self.replies[name][0].answer is not None:
                self._run(replace(self._requests[name], hashed=False))

    def median(self, name: str, figure: str = "seconds") -> float:
        return float(statistics.median(getattr(reply, figure) for reply in self.replies[name]))

    def rivals(self) -> dict[str, float]:
        return {name: self.median(name) for name in self.replies if name != OURS}

    def goal(self, subject: str, bound: float) -> Goal:
        return speed_up(subject, self.median(OURS), self.rivals(), bound)

    def _run(self, request: Request) -> None:
        reply = ask.send(self._bench, request)
        subject = f"{request.question}, {request.name}"
        stopped = reply.answer is None and not reply.fault and request.engine != OURS
        if stopped or is_right(reply.answer, self._expected):
            say(f"{subject}: {'stopped at ' * stopped}{reply.seconds:.3f} s")
            self.replies.setdefault(request.name, []).append(reply)
            return
        outcome = reply.fault or f"gave {str(reply.answer)[:300]}"
        if request.engine == OURS:
            raise Failure(f"{subject}: {outcome}")
        say(f"{subject}: left out: {outcome}")
        self.replies.pop(request.name, None)
        self.left_out[request.name] = "fails" if reply.fault else "wrong"
