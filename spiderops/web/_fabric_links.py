"""The fabric's links that have a problem, or that count errors."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Q

from spiderops.alerts.results import RANKS, Problem, Status
from spiderops.inventory.identity import CABLED_TO
from spiderops.inventory.models import Component, Reading
from spiderops.inventory.topology import current_links
from spiderops.metrics.families import FAMILIES
from spiderops.sql import execute
from spiderops.times import floor_time
from spiderops.web._problems import worst
from spiderops.web._time_range import TimeRange

PORT_KINDS = ("port", "switch_port")
_ERRORS = (
    *("symbol_errors", "link_recoveries", "link_downs", "receive_errors"),
    *("transmit_discards", "link_integrity_errors", "buffer_overruns"),
)
_MOST_PORTS = 500
# The newest errors matter most, and are not yet in the rollups.
_ROLLUP_LAG = timedelta(minutes=10)


@dataclass(frozen=True)
class LinkEnd:
    id: int
    name: str
    #: What each counter grew by in the range, if it did.
    errors: dict[str, int]


@dataclass(frozen=True)
class BadLink:
    #: The adapter's end first. The other is there once a sweep has shown where the cable goes.
    ends: list[LinkEnd]
    state: str | None
    rate: str | None
    #: None where it counts errors, but too few for a problem.
    status: Status | None
    problem: str | None

    @property
    def error_count(self) -> int:
        return sum(count for end in self.ends for count in end.errors.values())


def bad_links(problems: Mapping[int, Problem], time_range: TimeRange, now: datetime) -> list[BadLink]:
    """Those with a problem first, and then by their errors. Raises ValueError for a bad range."""
    errors = _errors("port", "", time_range, now) | _errors("switch_port", "", time_range, now)
    swept = _errors("switch_port", "peer_", time_range, now)
    found = Component.objects.filter(id__in=[*errors, *swept, *problems], kind__in=PORT_KINDS, retired_at=None)
    cables = _cables(list(found))
    readings = Reading.objects.filter(component__in=[end for ends in cables for end in ends], values__has_key="state")
    latest = {each.component_id: each for each in readings.select_related("source").order_by("seen_at")}
    links = []
    for ends in cables:
        counted = [errors.get(end.id, {}) for end in ends]
        # An adapter whose host is not polled is known only through the sweep.
        counted[0] = counted[0] or swept.get(ends[-1].id, {})
        problem = worst(problems.get(end.id) for end in ends)
        reading = max((latest[end.id] for end in ends if end.id in latest), key=lambda each: each.seen_at, default=None)
        values = reading.values if reading and not reading.missing_since and not reading.is_stale(now) else {}
        links.append(
            BadLink(
                [LinkEnd(end.id, end.name, its) for end, its in zip(ends, counted, strict=True)],
                values.get("state"),
                # A port that is down still shows a rate.
                values.get("rate") if values.get("state") == "ACTIVE" else None,
                problem.status if problem else None,
                problem.text if problem else None,
            )
        )
    return sorted(links, key=lambda link: (-RANKS[link.status or "ok"], -link.error_count, link.ends[0].name))


def _cables(ports: list[Component]) -> set[tuple[Component, ...]]:
    cables: dict[int, tuple[Component, ...]] = {port.id: (port,) for port in ports}
    links = current_links(CABLED_TO).filter(Q(child__in=ports) | Q(parent__in=ports))
    for link in links.select_related("child", "parent"):
        # An adapter that was replaced keeps its link, but the switch port knows who is there now.
        if link.parent.attributes.get("peer", link.child.key) == link.child.key:
            cables[link.child_id] = cables[link.parent_id] = (link.child, link.parent)
    return set(cables.values())


def _errors(family: str, prefix: str, time_range: TimeRange, now: datetime) -> dict[int, dict[str, int]]:
    window, columns = time_range.summary_window(FAMILIES[family], now), [prefix + name for name in _ERRORS]
    listed = ", ".join(columns)
    rows = execute(
        f"""
        SELECT component_id, {", ".join(f"sum({name})" for name in columns)}
        FROM (
            SELECT component_id, {listed} FROM {FAMILIES[family].table(window.tier)}
            WHERE time >= %(start)s AND time < least(%(split)s, %(end)s)
            UNION ALL
            SELECT component_id, {listed} FROM {FAMILIES[family].table()}
            WHERE time BETWEEN greatest(%(split)s, %(start)s) AND %(end)s
        ) AS samples
        WHERE greatest({listed}) > 0 GROUP BY 1 ORDER BY sum(greatest({listed})) DESC LIMIT {_MOST_PORTS}
        """,
        {"start": window.start, "split": floor_time(now - _ROLLUP_LAG, window.tier.seconds), "end": window.end},
    )
    return {port: {name: int(n) for name, n in zip(_ERRORS, counts, strict=True) if n} for port, *counts in rows}
