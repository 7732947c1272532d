"""The `[topology]` section: connections that cannot always be discovered."""

from collections import Counter
from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from spiderops.site._fields import ExistingFile, Nodes, Section


def _at_least_two(nodes: tuple[str, ...]) -> tuple[str, ...]:
    if len(nodes) < 2:
        raise ValueError(f'expected a node set of two or more servers, such as "oss[1-2]", not only {nodes[0]}')
    return nodes


class Topology(Section):
    #: The volume that holds each target, for those that cannot be discovered.
    volumes: dict[str, str] = Field(default_factory=dict)
    #: Servers that take over each other's targets. What is given here replaces what is discovered.
    failover_pairs: tuple[Annotated[Nodes, AfterValidator(_at_least_two)], ...] = ()
    #: By family and name: the nodes that share a router, a switch, a cabinet or anything else.
    groups: dict[str, dict[str, Nodes]] = Field(default_factory=dict)
    nodes_file: ExistingFile | None = None
    #: The size of each dimension of an interconnect that wraps around.
    torus: tuple[Annotated[int, Field(ge=1)], ...] = ()

    @field_validator("failover_pairs")
    @classmethod
    def _servers_are_listed_once(cls, pairs: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], ...]:
        for node, times in Counter(node for pair in pairs for node in pair).items():
            if times > 1:
                raise ValueError(f"expected each server once, but {node} is in {times} pairs")
        return pairs
