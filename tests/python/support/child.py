"""A Python process that a test has started."""

import subprocess
from dataclasses import dataclass

from tests.e2e.support.program import HANG_SECONDS


@dataclass(frozen=True)
class Child:
    process: subprocess.Popen[str]

    def finish(self, status: int = 0) -> list[str]:
        """The lines that it printed. It must end with this status, and with no complaint."""
        output, complaint = self.process.communicate(timeout=HANG_SECONDS)
        assert (self.process.returncode, complaint) == (status, ""), complaint
        return output.splitlines()
