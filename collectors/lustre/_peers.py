"""A router may know thousands of LNet peers, so it gets their sums, and the names of a few that are in trouble."""

import re

from collectors.lustre._node import Node, numbers
from collectors.lustre._parameters import Parameter
from collectors.records import Value

FULL_HEALTH = 1000
MAX_PEER_NAMES = 20

_SUMS = ("peers", "peers_down", "peers_congested", "peers_unhealthy", "peer_timeouts", "peer_errors", "peer_drops")
# Releases before 2.12 know no health.
_SUMS_ROW = re.compile(r"sums(?: [0-9]{1,20}){3}(?:(?: [0-9]{1,20}){4})?")
_TROUBLE_ROW = re.compile(r"(down|congested|unhealthy) ([^\s@]{1,64}@\w{1,16})")


def summarise(node: Node) -> None:
    if not (peers := node.of_kind("peer")):
        return
    values = node.record("lnet", {}).values
    values["peers"] = len(peers)
    troubled = {
        "down": [each for each in peers if each.values.get("state") == "down"],
        "congested": [each for each in peers if min(numbers([each], "credits"), default=0) < 0],
    }
    if rated := [each for each in peers if "health_value" in each.values]:
        troubled["unhealthy"] = [each for each in rated if numbers([each], "health_value")[0] < FULL_HEALTH]
        values["peer_timeouts"] = sum(numbers(rated, "timeouts") + numbers(rated, "network_timeouts"))
        values |= {"peer_errors": sum(numbers(rated, "errors")), "peer_drops": sum(numbers(rated, "drops"))}
    for name, some in troubled.items():
        values[f"peers_{name}"] = len(some)
        if some:
            values[f"some_peers_{name}"] = [str(each.id["nid"]) for each in some[:MAX_PEER_NAMES]]


def read_sums(node: Node, parameter: Parameter) -> None:
    """The same, as the poll's own filter prints it."""
    names: dict[str, list[str]] = {}
    sums: dict[str, Value] = {}
    for row in parameter.lines:
        is_cut = parameter.ends_abruptly and row is parameter.lines[-1]
        if not is_cut and (found := _TROUBLE_ROW.fullmatch(row[1])):
            names.setdefault(f"some_peers_{found[1]}", []).append(found[2])
        elif not is_cut and _SUMS_ROW.fullmatch(row[1]):
            sums = dict(zip(_SUMS, map(int, row[1].split()[1:]), strict=False))
        else:
            node.warn(parameter, row, "not a sum of peers")
    node.record("lnet", {}).values |= sums | names
