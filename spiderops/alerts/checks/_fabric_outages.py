"""Ports, cables and switches that were up and no longer are."""

from collections import Counter
from collections.abc import Mapping

from spiderops.alerts.checks._fabric_cables import Cable, switch_key, switches_by_key
from spiderops.alerts.checks._readings import ago, as_of
from spiderops.alerts.results import Problem, Urgency
from spiderops.alerts.rules import Context, Rule
from spiderops.inventory.identity import SERVED_BY
from spiderops.inventory.models import Component, Reading
from spiderops.inventory.topology import current_links

PORT_DOWN = Rule(
    name="port-down",
    urgency="page",
    meaning="A port of a server or router, a link between switches or a switch was up, and no longer is.",
    advice="Check the cable and the switch port. If it was taken out on purpose, retire it.",
    hold=30,
)

# With more switches gone at once, the sweep's own way into the fabric is the likelier fault.
_MOST_SWITCHES_NAMED = 3


def is_up(reading: Reading) -> bool:
    return reading.values.get("state") == "ACTIVE" and not reading.missing_since


def down_at_hosts(context: Context, own: list[Reading], cables: Mapping[int, Cable]) -> dict[Cable, Problem]:
    if all(map(is_up, own)):
        return {}
    working = Counter(reading.component.attributes["host"] for reading in own if is_up(reading))
    down = [reading for reading in own if not is_up(reading)]
    serving = Component.objects.filter(
        id__in=current_links(SERVED_BY).values("parent_id"),
        key__in={reading.component.attributes["host"] for reading in down},
    )
    cut_off = {host.key for host in serving if not (working[host.key] and _is_multi_rail(host))}
    problems = {}
    for reading in down:
        urgency: Urgency | None = None if reading.component.attributes["host"] in cut_off else "ticket"
        cable = cables[reading.component_id]
        problems[cable] = _down_at_host(context, reading, cable, urgency)
    return problems


def _is_multi_rail(host: Component) -> bool:
    """Only then is another port sure to carry Lustre's traffic. It could as well lead to the storage."""
    networks = [nid.partition("@")[2] for nid in host.attributes.get("nids", ()) if "@o2ib" in nid]
    return len(networks) > len(set(networks))


def _down_at_host(context: Context, reading: Reading, cable: Cable, urgency: Urgency | None) -> Problem:
    port, state, advice = reading.component, reading.values.get("state"), None
    if reading.missing_since:
        fault, advice = f"went missing {ago(reading.missing_since, context.now)}", "Check the adapter and its driver."
    elif not state:
        return Problem("unknown", f"port {port} gave no state{as_of(reading, context.now)}", "", port.id)
    else:
        fault = f"is {state}" + (f"; its cable goes to {cable.far}" if cable.far else "")
        if state in ("INIT", "ARMED"):
            advice = "The link is up, but not configured. Check the subnet manager."
    text = f"port {port} {fault}{as_of(reading, context.now)}"
    return PORT_DOWN.problem("critical", text, port.id, advice=advice, urgency=urgency)


def down_at_switches(
    context: Context, swept: list[Reading], own: list[Reading], cables: Mapping[int, Cable]
) -> dict[Cable, Problem]:
    """Links between switches, and those of hosts that cannot speak for themselves. Clients come and go."""
    lost = _lost_switches(swept)
    silent = {each.component_id for each in own if each.source.error or each.is_stale(context.now)}
    problems = {}
    for reading in swept:
        cable = cables[reading.component_id]
        if is_up(reading) or reading.missing_since or "state" not in reading.values or not cable.far:
            continue
        text = f"{cable} is {reading.values['state']}{as_of(reading, context.now)}"
        if cable.near.id in silent:
            # The host's silence is the fault. That its link is down too shows that it is not merely unreachable.
            problems[cable] = Problem("warning", text, "", cable.near.id, is_echo=True)
        elif cable.near.kind == "switch_port" and all(
            end.attributes.get("seen_active") and switch_key(end) not in lost for end in (cable.near, cable.far)
        ):
            problems[cable] = PORT_DOWN.problem("warning", text, cable.near.id, urgency="ticket")
    return problems


def lost_switches(context: Context, swept: list[Reading]) -> list[Problem]:
    lost = _lost_switches(swept)
    switches = sorted(switches_by_key(lost).values(), key=str) if lost else []
    if len(switches) > _MOST_SWITCHES_NAMED:
        text = f"{len(switches)} switches have left the fabric, among them {switches[0]} and {switches[1]}"
        advice = "Check what they share, and the links between them and the host that runs the sweep."
        return [PORT_DOWN.problem("critical", text, part="switches", advice=advice, urgency="ticket")]
    advice = "Check its power. If it was taken out on purpose, retire it."
    return [
        PORT_DOWN.problem(
            "critical",
            f"switch {switch} left the fabric {ago(lost[switch.key].missing_since or context.now, context.now)}",
            switch.id,
            advice=advice,
            urgency="ticket",
        )
        for switch in switches
    ]


def _lost_switches(swept: list[Reading]) -> dict[str, Reading]:
    """Each switch that the sweep no longer finds, by its key, with the reading of one of its ports."""
    ports = [reading for reading in swept if reading.component.kind == "switch_port"]
    gone = {switch_key(each.component): each for each in ports if each.missing_since}
    if not gone:
        return {}
    # One port alone goes missing when its query times out.
    found = Reading.objects.filter(
        component__kind="switch_port",
        aspect__in={each.aspect for each in gone.values()},
        source__in={each.source_id for each in gone.values()},
        missing_since=None,
        component__parent_links__parent__key__in=list(gone),
        component__parent_links__parent__kind="switch",
    )
    present = set(found.values_list("component__parent_links__parent__key", flat=True))
    return {key: reading for key, reading in gone.items() if key not in present}
