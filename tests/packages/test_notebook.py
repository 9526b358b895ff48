"""The wheel in Jupyter's own kernel."""

import json
import subprocess

import pytest

from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.rest import newest_metadata
from tests.e2e.support.trips import LIVE_IDS, write_trips
from tests.python.support.gate import run_gate

# Runs each line of its input as a cell, and prints the kernel's messages as they come.
CLIENT = f"""
import json, subprocess, sys
from jupyter_client import KernelManager

def relay(message):
    print(json.dumps([message["msg_type"], message["content"]]), flush=True)

manager = KernelManager(transport="ipc", ip="kernel")
manager.start_kernel(stdin=subprocess.DEVNULL)
try:
    client = manager.client()
    client.allow_stdin = False
    client.start_channels()
    client.wait_for_ready({HANG_SECONDS})
    for cell in sys.stdin:
        client.execute_interactive(cell, output_hook=relay, timeout={HANG_SECONDS})
finally:
    manager.shutdown_kernel(now=True)
"""


class Notebook:
    def __init__(self, client):
        self.client = client

    def outputs(self, cell):
        """Each as its kind and its forms, by their media types."""
        print(cell, file=self.client.stdin, flush=True)
        for kind, content in map(json.loads, self.client.stdout):
            assert kind not in ("error", "stream"), content
            if "data" in content:
                yield kind, content["data"]
            elif content.get("execution_state") == "idle":
                return
        pytest.fail("the kernel has gone")


@pytest.fixture
def notebook(calve, without_pyarrow):
    with subprocess.Popen(
        [without_pyarrow.python, "-c", CLIENT],
        env={**calve.environment, "HOME": str(calve.folder)},
        cwd=calve.folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as client:
        yield Notebook(client)


def test_a_session_in_a_notebook(notebook, tmp_path):
    with run_gate(newest_metadata(write_trips(tmp_path / "store/lake/trips"))) as gate:
        opening = f"calve.open({gate.location!r}, **{gate.options!r})"
        ((_, table),) = notebook.outputs(f"import calve; table = {opening}; table")
        assert "\n  partitioned by:" in table["text/plain"]
        assert ">partitioned by</td>" in table["text/html"]

        ((_, explained),) = notebook.outputs("table.scan().filter('id > 450').explain()")
        assert any("id > 450" in line for line in explained["text/plain"].splitlines()[1:])

        gate.hold = "/data/"
        for read in "table.count()", "table.to_polars().collect().height":
            gate.opened.clear()
            outputs = notebook.outputs(read)
            kind, bar = next(outputs)
            assert (kind, bar["text/html"][:9]) == ("display_data", "<progress")
            gate.opened.set()
            *_, erased, (_, result) = outputs
            assert erased == ("update_display_data", {"text/plain": "", "text/html": ""})
            assert result["text/plain"] == str(len(LIVE_IDS))
