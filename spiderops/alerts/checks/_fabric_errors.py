"""Links whose error counters grow, or have stopped at their maximum."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import timedelta

from spiderops.alerts.checks._fabric_cables import Cable, switch_key, switches_by_key
from spiderops.alerts.checks._readings import as_of
from spiderops.alerts.results import Problem
from spiderops.alerts.rules import Context, Rule
from spiderops.inventory.models import Reading
from spiderops.metrics.families import FAMILIES
from spiderops.sql import execute

LINK_ERRORS = Rule(
    name="link-errors",
    urgency="ticket",
    meaning="A link counted more errors in the last hour than a sound one does, and still counts them.",
    advice="Reseat the cable at both ends, and replace it if the errors go on.",
    # Growth in an hour.
    limits={
        # About the bit error rate of 1e-12 that the standard allows.
        "symbol_errors": 120,
        "link_recoveries": 10,
        # A reboot of either end drops the link once or twice.
        "link_downs": 2,
        "transmit_discards": 360_000,
        "receive_errors": 100,
        "link_integrity_errors": 0,
        "buffer_overruns": 0,
    },
)
COUNTER_SATURATED = Rule(
    name="counter-saturated",
    urgency="ticket",
    meaning="An error counter has stopped at its maximum, so new errors cannot be seen.",
    advice="Clear the port's counters with `perfquery -R`, and see whether they grow again.",
)

_HOUR = timedelta(hours=1)
# Three sweeps. Errors must still come at the limit's pace in this time, so a problem ends this long after they do.
_LATELY = timedelta(minutes=15)
_NO_ERRORS = ("transmit_bytes", "receive_bytes", "transmit_packets", "receive_packets", "transmit_wait")
_MOST_NAMED = 4

#: For each counter, its growth in the last hour, and its pace lately for an hour.
Growth = dict[str, tuple[float, float]]


def growing(context: Context) -> dict[int, Growth]:
    """The ports at which some counter may be past its limit."""
    own = list(LINK_ERRORS.limits)
    return _query(context, "port", own) | _query(context, "switch_port", own + [f"peer_{name}" for name in own])


def _query(context: Context, family: str, names: list[str]) -> dict[int, Growth]:
    table, share = FAMILIES[family].table(), _LATELY / _HOUR
    least = {name: share * context.lowest_limit(LINK_ERRORS, name.removeprefix("peer_")) for name in names}
    # After a gap in polling one row holds all of the gap, of which only a part lies in the window.
    sums = (
        f"coalesce(sum({name} * least(1, %(hour)s / seconds)), 0), "
        f"coalesce(sum({name} * least(1, %(lately)s / seconds)) FILTER (WHERE time >= %(split)s), 0)"
        for name in names
    )
    rows = execute(
        f"""
        SELECT component_id, {", ".join(sums)} FROM {table}
        WHERE time >= %(start)s AND seconds > 0 AND component_id = ANY(ARRAY(
            SELECT component_id FROM {table} WHERE time >= %(split)s AND greatest({", ".join(names)}) > 0
            GROUP BY 1 HAVING {" OR ".join(f"sum({name}) > %({name})s" for name in names)}
        )) GROUP BY 1
        """,
        least
        | {"start": context.now - _HOUR, "split": context.now - _LATELY}
        | {"hour": _HOUR.total_seconds(), "lately": _LATELY.total_seconds()},
    )
    return {
        port: {name: (hour, lately / share) for name, hour, lately in zip(names, found[::2], found[1::2], strict=True)}
        for port, *found in rows
    }


def errors_on(context: Context, cable: Cable, growth: Mapping[int, Growth]) -> Problem | None:
    near, far = growth.get(cable.near.id), growth.get(cable.far.id, {}) if cable.far else {}
    if cable.far and cable.near.kind == "port":
        # An adapter's host and the sweep read the same counters, so only one of them is heard.
        swept = {name.removeprefix("peer_"): each for name, each in far.items() if name.startswith("peer_")}
        near, far = near or swept, _cable_errors_at_switch(far)
    counted = [
        (end, name, f"{hour:,.0f} {name.replace('_', ' ')}")
        for end, counters in ((cable.near, near or {}), (cable.far, far))
        for name, (hour, pace) in counters.items()
        if name in LINK_ERRORS.limits and context.above(LINK_ERRORS, name, cable.near, min(hour, pace))
    ]
    if not counted:
        return None
    amounts = ", ".join(f"{amount} at {end}" if cable.far else amount for end, _, amount in counted)
    only_discards = all(name == "transmit_discards" for _, name, _ in counted)
    advice = "Discards alone point at congestion or a hung node, and not at the cable." if only_discards else None
    return LINK_ERRORS.problem("warning", f"{cable} had {amounts} in the last hour", cable.near.id, advice=advice)


def _cable_errors_at_switch(growth: Growth) -> Growth:
    """A node that reboots makes its switch port count drops, errors and discards, while its own counters restart."""
    if growth and growth["link_downs"][0] and not growth["peer_link_downs"][0]:
        return {}
    return {name: each for name, each in growth.items() if name not in ("link_downs", "transmit_discards")}


def saturation(context: Context, readings: list[Reading], cables: Mapping[int, Cable]) -> Iterator[Problem]:
    """One problem for each adapter's port, and one for each switch, whose counters are cleared together."""
    told = {reading.component_id for reading in readings if reading.component.kind == "port"}
    at_switches: dict[str, list[tuple[Reading, str]]] = defaultdict(list)
    for reading in readings:
        port, names = reading.component, reading.values["saturated"]
        if port.kind == "port":
            if stopped := [name for name in names if name not in _NO_ERRORS]:
                text = f"port {port} has stopped counting {_words(stopped)} at the counter's maximum"
                yield COUNTER_SATURATED.problem("warning", text + as_of(reading, context.now), port.id)
            continue
        places = at_switches[switch_key(port)]
        # A switch's other counters fill up in ordinary use, and no rule looks at them.
        if stopped := [name for name in LINK_ERRORS.limits if name in names]:
            places.append((reading, f"{_words(stopped)} at {port}"))
        adapter = cables[port.id].near
        if (stopped := [name for name in LINK_ERRORS.limits if f"peer_{name}" in names]) and adapter.id not in told:
            places.append((reading, f"{_words(stopped)} at {adapter}"))
    switches = switches_by_key(at_switches)
    for key, places in at_switches.items():
        if places:
            more = f", and {len(places) - _MOST_NAMED} more" if len(places) > _MOST_NAMED else ""
            listed = "; ".join(text for _, text in places[:_MOST_NAMED]) + more + as_of(places[0][0], context.now)
            text = f"counters on the links of switch {switches[key]} have stopped at their maximum: {listed}"
            yield COUNTER_SATURATED.problem("warning", text, switches[key].id)


def _words(names: list[str]) -> str:
    return ", ".join(names).replace("_", " ")
