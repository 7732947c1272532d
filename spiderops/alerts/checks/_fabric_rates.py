"""Links that trained narrower or slower than they should."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

from spiderops.alerts.checks._fabric_cables import Cable, switch_key
from spiderops.alerts.checks._readings import as_of
from spiderops.alerts.results import Problem
from spiderops.alerts.rules import Context, Rule
from spiderops.inventory.models import Reading

LINK_DEGRADED = Rule(
    name="link-degraded",
    urgency="ticket",
    meaning="A link is up, but narrower or slower than its ends support, than it was, or than its peers are.",
    advice="Reseat the cable so that the link trains again, and replace it if it stays slow.",
    hold=60,
    # The rate that a link is meant to have. At 0, that is inferred.
    limits={"expected_gigabits": 0},
)

_SEEN_AT = re.compile(r"seen_at_([0-9.]+)_gbps")
# So many ports must agree before their rate counts as the usual one.
_FEWEST_PEERS = 3
# So many links, slow in just the same way, are no longer a matter of single cables.
_FEWEST_ALIKE = 4


@dataclass(frozen=True)
class Shortfall:
    cable: Cable
    reading: Reading
    #: Ends the sentence `... runs at this rate, but`.
    reason: str
    #: The rate that both ends support, where that is the reason.
    supported: str | None = None

    def problem(self, context: Context, also: str = "") -> Problem:
        text = f"{self.cable} runs at {self.reading.values['rate']}, but {self.reason}{also}"
        return LINK_DEGRADED.problem("warning", text + as_of(self.reading, context.now), self.cable.near.id)


def shortfalls(
    context: Context, own: list[Reading], swept: list[Reading], cables: Mapping[int, Cable]
) -> dict[Cable, Shortfall]:
    """`own` are from the ports' own hosts, which are asked more often and so have the last word on the rate."""
    current = {cables[each.component_id]: each for each in (*sorted(swept, key=lambda each: each.seen_at), *own)}
    supported = {cables[each.component_id]: each for each in swept if "supported_rate" in each.values}
    running = [reading for reading in (*own, *swept) if _is_running(reading)]
    usual = _usual_rates(running)
    found = (
        _judge(context, cable, reading, supported.get(cable), usual.get(_peer_group(reading), 0))
        for cable, reading in current.items()
        if _is_running(reading)
    )
    return {each.cable: each for each in found if each}


def _judge(context: Context, cable: Cable, reading: Reading, swept: Reading | None, usual: float) -> Shortfall | None:
    rate = _gigabits(reading)
    if expected := context.limit(LINK_DEGRADED, "expected_gigabits", cable.near):
        return Shortfall(cable, reading, f"is expected to run at {expected:g} Gb/sec") if rate < expected else None
    if swept and rate < _gigabits(swept, "supported_"):
        best = swept.values["supported_rate"]
        return Shortfall(cable, reading, f"both ends support {best}", best)
    past = [float(found[1]) for name in cable.near.attributes if (found := _SEEN_AT.fullmatch(name))]
    if rate < max(past, default=0):
        return Shortfall(cable, reading, f"has run at {max(past):g} Gb/sec")
    # Split cables give a switch some ports of half the width.
    if not swept and rate < (usual / 2 if reading.component.kind == "switch_port" else usual):
        return Shortfall(cable, reading, f"most ports like it run at {usual:g} Gb/sec")
    return None


def slow_alike(slow: Iterable[Shortfall]) -> dict[tuple[str, str], list[Shortfall]]:
    """The larger groups of links that have one rate and support another, by those two rates."""
    groups: dict[tuple[str, str], list[Shortfall]] = defaultdict(list)
    for each in slow:
        if each.supported:
            groups[each.reading.values["rate"], each.supported].append(each)
    return {rates: group for rates, group in groups.items() if len(group) >= _FEWEST_ALIKE}


def common_problem(context: Context, rate: str, supported: str, group: list[Shortfall]) -> Problem:
    first = min(group, key=lambda each: each.cable.near.name)
    return LINK_DEGRADED.problem(
        "warning",
        f"{len(group)} links run at {rate}, but their ends support {supported}; one is {first.cable}"
        + as_of(first.reading, context.now),
        part=f"{rate} of {supported}",
        advice="So many point at the type of cable or a setting. If it is meant, set the limit `expected_gigabits`.",
    )


def _is_running(reading: Reading) -> bool:
    # A port that is down still shows a rate.
    is_up = reading.values.get("state", "ACTIVE") == "ACTIVE" and not reading.missing_since
    return is_up and "rate_bytes_per_second" in reading.values


def _gigabits(reading: Reading, prefix: str = "") -> float:
    return float(reading.values[f"{prefix}rate_bytes_per_second"] * 8 / 1e9)


def _peer_group(reading: Reading) -> Hashable:
    """The same port of the same adapter in other hosts, or a switch's other ports at the same speed a lane."""
    port = reading.component
    if port.kind == "switch_port":
        return switch_key(port), _gigabits(reading) / reading.values["lanes"]
    names = tuple(port.attributes.get(name) for name in ("model", "board", "device", "port", "link_layer"))
    return names if port.attributes.get("model") else port.id


def _usual_rates(readings: list[Reading]) -> dict[Hashable, float]:
    rates: dict[Hashable, Counter[float]] = defaultdict(Counter)
    for reading in readings:
        rates[_peer_group(reading)][_gigabits(reading)] += 1
    # Three in four, so that a site with two kinds of cabling in like numbers has no usual rate.
    return {
        group: rate
        for group, counts in rates.items()
        for rate, number in counts.most_common(1)
        if number >= max(_FEWEST_PEERS, 0.75 * counts.total())
    }
