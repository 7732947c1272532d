"""Node sets such as `oss[001-288]`, from and for people."""

import re
from collections import defaultdict
from collections.abc import Iterable

from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet
from ClusterShell.RangeSet import RangeSet
from pydantic import ValidationError

from spiderops.site import ServerGroup

__all__ = ["expand", "fold"]

# ClusterShell's time to fold along several numbers at once grows faster than the square of the names.
_MOST_FOLDED_FULLY = 100
_LAST_NUMBER = re.compile(r"(.*[^0-9]|)([0-9]{1,30})([^0-9]*)")


def expand(text: str) -> tuple[str, ...]:
    """By the site file's rules and limits. Raises ValueError."""
    try:
        return ServerGroup.model_validate({"nodes": text}).nodes
    except ValidationError as error:
        raise ValueError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def fold(nodes: Iterable[str]) -> str:
    names = set(nodes)
    if sum(len(re.findall("[0-9]+", name)) > 1 for name in names) <= _MOST_FOLDED_FULLY:
        return str(NodeSet.fromlist(list(names), resolver=RESOLVER_NOGROUP))
    numbers: dict[tuple[str, str], list[str]] = defaultdict(list)
    plain = []
    for name in sorted(names):
        if found := _LAST_NUMBER.fullmatch(name):
            numbers[found[1], found[3]].append(found[2])
        else:
            plain.append(name)
    ranges = {ends: some[0] if len(some) == 1 else f"[{RangeSet(','.join(some))}]" for ends, some in numbers.items()}
    return ",".join([*plain, *(head + middle + tail for (head, tail), middle in ranges.items())])
