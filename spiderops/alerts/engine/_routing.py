"""Who is told of an alert, and when again."""

from collections.abc import Mapping, Sequence

from spiderops.site import Route, Site, matches

_DEFAULT_REPEAT_SECONDS = 4 * 3600


def due_receivers(
    site: Site,
    *,
    urgency: str,
    severity: str,
    rules: Sequence[str],
    subjects: Sequence[str],
    told: Mapping[str, float],
    now: float,
) -> dict[str, str]:
    """Each receiver that is due, with `first`, `repeat` or `escalation`. `told` has when each was last told.

    The empty name in `told` is when anyone first was.
    """
    routes = [
        route
        for route in site.alerts.routes
        if route.urgency in (None, urgency)
        and route.severity in (None, severity)
        and matches(route.rules, *rules)
        and matches(route.subjects, *subjects)
    ]
    # A page that no route takes goes to everyone, so that a gap in the routes cannot lose it.
    if not routes and (urgency == "page" or not site.alerts.routes):
        names = tuple(each.name for each in site.receivers if urgency == "page" or each.type != "pagerduty")
        routes = [Route(receivers=names)]
    due = {}
    for route in routes:
        repeat = route.repeat or (_DEFAULT_REPEAT_SECONDS if urgency == "page" else None)
        is_escalated = route.escalate_after is not None and now >= told.get("", now) + route.escalate_after
        for name in (*route.receivers, *(route.escalate_to if is_escalated else ())):
            if name not in told:
                due[name] = "first" if name in route.receivers else "escalation"
            elif repeat and now >= told[name] + repeat:
                due[name] = "repeat"
    return due
