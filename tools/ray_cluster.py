"""A real Ray cluster that stays on 127.0.0.1, for the tests and the benchmarks.

Left alone, Ray listens on every interface, finds its address by connecting to a public one, asks
cloud metadata services where it runs, and reports usage. No switch covers all of that.
"""

import logging
import os
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import ray
from ray._private import accelerators, ray_constants
from ray._private.node import Node
from ray.cluster_utils import Cluster
from ray.data import DataContext

from tools.dev.paths import BUILD

LOOPBACK = "127.0.0.1"
OBJECT_STORE_BYTES = 200 << 20

VARIABLES = {
    # Despite its name, this has Ray on Linux too take loopback as its address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Ray Data would ask a Prometheus on this machine for its part of the usage report.
    "RAY_DATA_USAGE_DISABLED": "1",
    "RAY_enable_metrics_collection": "0",
    # Other programs' memory, or a busy machine, is no reason to end a worker or a node.
    "RAY_memory_monitor_refresh_ms": "0",
    "RAY_health_check_failure_threshold": "60",
    "RAY_agent_register_timeout_ms": "300000",
    "RAY_worker_register_timeout_seconds": "300",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
}


def add_node(cluster: Cluster, cpus: int = 1) -> Node:
    """Its processes inherit this one's environment as it is now."""
    node: Node = cluster.add_node(
        num_cpus=cpus,
        object_store_memory=OBJECT_STORE_BYTES,
        node_ip_address=LOOPBACK,
        no_monitor=True,
        include_log_monitor=False,
    )
    return node


@contextmanager
def run_cluster(variables: Mapping[str, str], nodes: int = 2, cpus: int = 1) -> Iterator[Cluster]:
    """Starts nodes with `cpus` each and connects this process, until the block ends.

    Meanwhile this process and the workers have `variables` in place of any storage settings, and
    an empty home folder. The workers import calve from the build.
    """
    with ExitStack() as stack:
        # Not under TMPDIR, which may be too long for the path of a socket.
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ray", dir="/tmp"))
        foreign = ("RAY_", "AWS_", "AZURE_", "GOOGLE_", "PYICEBERG_")
        environment = {k: v for k, v in os.environ.items() if not k.startswith(foreign)}
        environment |= VARIABLES | dict(variables)
        environment |= {
            "HOME": folder,
            "RAY_TMPDIR": folder,
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "PYTHONPATH": str(BUILD / "python"),
        }
        for change in (
            patch.dict(os.environ, environment, clear=True),
            # Read from the first of VARIABLES when this process imported Ray.
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            # Even with no dashboard and no usage statistics, the API server asks three metadata
            # services, and reports that statistics are off.
            patch.object(Node, "start_api_server"),
            # A node that finds a TPU asks a metadata service about it.
            patch.object(accelerators, "get_all_accelerator_resource_names", return_value=set()),
        ):
            stack.enter_context(change)

        cluster = Cluster()
        # Both end only the processes that were started here.
        stack.callback(cluster.shutdown)
        stack.callback(ray.shutdown)
        for _ in range(nodes):
            add_node(cluster, cpus)
        ray.init(cluster.address, log_to_driver=False, logging_level=logging.WARNING)
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        DataContext.get_current().enable_progress_bars = False
        yield cluster
