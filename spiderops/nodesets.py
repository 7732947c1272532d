"""Node sets such as `oss[001-288]`, from and for people."""

from collections.abc import Iterable

from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet
from pydantic import ValidationError

from spiderops.site import ServerGroup

__all__ = ["expand", "fold"]


def expand(text: str) -> tuple[str, ...]:
    """By the site file's rules and limits. Raises ValueError."""
    try:
        return ServerGroup.model_validate({"nodes": text}).nodes
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def fold(nodes: Iterable[str]) -> str:
    return str(NodeSet.fromlist(list(nodes), resolver=RESOLVER_NOGROUP))
