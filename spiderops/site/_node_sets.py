"""ClusterShell's syntax for sets of nodes, at a cost that is known before anything is expanded."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

from collectors.text import excerpt

MAX_NODES = 50_000
#: Steps, overlaps and exclusions make a set smaller than the sum of its ranges.
_MAX_MENTIONED = 4 * MAX_NODES
_MAX_NAME = 253
_MAX_NUMBERS = 16
_TOO_MANY = f"expected at most {MAX_NODES:,} nodes"
_OPERATIONS: dict[str, Callable[[set[str], set[str]], object]] = {
    ",": operator.ior,
    "!": operator.isub,
    "&": operator.iand,
    "^": operator.ixor,
}
_TERM = re.compile(r"([,!&^])((?:\[[^][]*+\]|[^,!&^])*+)")
_RANGES = re.compile(r"\[([^][]*+)\]")
_SPAN = re.compile(r"\s*(-?[0-9]{1,30})\s*(?:-\s*(-?[0-9]{1,30})\s*(?:/\s*[0-9]{1,30}\s*)?)?")
_NUMBER = re.compile(r"[0-9]+")


def expand_nodes(value: Any) -> tuple[str, ...]:
    patterns = value if isinstance(value, list) else [value]
    expected = f'expected a node set such as "oss[001-288]", not {excerpt(str(value))}'
    if not all(isinstance(pattern, str) and pattern.strip() for pattern in patterns) or not patterns:
        raise ValueError(expected)
    terms = _TERM.findall("," + ",".join(patterns))
    if len(terms) > MAX_NODES or sum(_most_nodes(term, expected) for _, term in terms) > _MAX_MENTIONED:
        raise ValueError(_TOO_MANY)
    nodes: set[str] = set()
    try:
        # Term by term: ClusterShell would take minutes to join a few thousand names with two numbers each.
        for sign, term in terms:
            _OPERATIONS[sign](nodes, set(NodeSet(term, resolver=RESOLVER_NOGROUP)))
    except NodeSetException as error:
        raise ValueError(f"{expected}: {str(error)[:100]}") from None
    if len(nodes) > MAX_NODES:
        raise ValueError(_TOO_MANY)
    if not nodes or not all(re.fullmatch(r"[\w:][\w.:-]*", node) for node in nodes):
        raise ValueError(expected)
    return tuple(sorted(nodes, key=_natural_order))


def _most_nodes(term: str, expected: str) -> int:
    name = _RANGES.sub("0", term).strip()
    if not name:
        raise ValueError(expected)
    ranges = _RANGES.findall(term)
    if len(name) > _MAX_NAME or max(len(ranges), len(_NUMBER.findall(name))) > _MAX_NUMBERS:
        raise ValueError(f"{expected}: the limit for a name is {_MAX_NAME} characters and {_MAX_NUMBERS} numbers")
    return math.prod(sum(_length(span, expected) for span in each.split(",")) for each in ranges)


def _length(span: str, expected: str) -> int:
    found = _SPAN.fullmatch(span)
    if not found:
        raise ValueError(f"{expected}: {excerpt(span)} is not a range")
    return abs(int(found[2] or found[1]) - int(found[1])) + 1


def _natural_order(node: str) -> tuple[str, list[tuple[int, str]]]:
    return _NUMBER.sub("%s", node), [(len(number), number) for number in _NUMBER.findall(node)]
