"""Shards to nodes, by a callback."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from calve import InvalidError, Shard


@dataclass(frozen=True)
class Node:
    """A live node of the cluster."""

    id: str
    address: str = field(compare=False)
    hostname: str = field(compare=False)
    labels: Mapping[str, str] = field(compare=False)
    resources: Mapping[str, float] = field(compare=False)
    """All that it has, whether in use or not."""


Router = Callable[[Shard, Sequence[Node]], Node | str | None]


def nodes_with(needs: Mapping[str, float]) -> list[Node]:
    """The nodes that could run such a task, in an order that lasts as long as they do."""
    nodes = [
        Node(
            id=node["NodeID"],
            address=node["NodeManagerAddress"],
            hostname=node["NodeManagerHostname"],
            labels=node["Labels"],
            resources=node["Resources"],
        )
        for node in ray.nodes()
        if node["Alive"]
    ]
    return sorted(
        (node for node in nodes if slots(node.resources, needs) > 0),
        key=lambda node: (node.address, node.id),
    )


def slots(resources: Mapping[str, float], needs: Mapping[str, float]) -> int:
    """How many such tasks fit at once."""
    # Ray counts in ten-thousandths, so that ten tasks of 0.1 fit in one CPU.
    return min(int(round(resources.get(name, 0) / amount, 4)) for name, amount in needs.items())


def group_by_node(
    shards: Sequence[Shard], route: Router, nodes: Sequence[Node]
) -> dict[Node | None, list[Shard]]:
    if not nodes:
        raise InvalidError("there is no node to route to: none has the resources for a read task")
    by_id = {node.id: node for node in nodes}
    groups: dict[Node | None, list[Shard]] = {}
    for shard in shards:
        choice = route(shard, tuple(nodes))
        chosen = choice.id if isinstance(choice, Node) else choice
        if chosen is not None and not (isinstance(chosen, str) and chosen in by_id):
            raise InvalidError(
                f"route gave {choice!r} for shard {shard.index}, but must give one of the nodes "
                "that it was shown, the id of one, or None"
            )
        groups.setdefault(None if chosen is None else by_id[chosen], []).append(shard)
    return groups


def affinity(node: Node, needs: Mapping[str, float], known: Container[str]) -> dict[str, Any]:
    """The options, among those `known` to this Ray, that keep a read's tasks on the node."""
    # Tasks that queue for a full node would use up the CPUs that Ray Data allows the others.
    options: dict[str, Any] = {"concurrency": slots(node.resources, needs)}
    if "ray_remote_args" in known:
        # Soft affinity waits for a busy node, and gives up only on a dead one. A label with a
        # fallback strategy leaves a busy one too.
        strategy = NodeAffinitySchedulingStrategy(node.id, soft=True)
        return options | {"ray_remote_args": {"scheduling_strategy": strategy}}
    return options | {"label_selector": {"ray.io/node-id": node.id}}
