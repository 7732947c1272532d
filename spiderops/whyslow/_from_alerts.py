"""Candidates from the alerts and log incidents of the span."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Q
from django.urls import reverse

from spiderops.alerts.models import Alert
from spiderops.events.models import Incident
from spiderops.inventory.models import Component
from spiderops.whyslow._scope import Scope
from spiderops.whyslow._types import Candidate, Kind, SlowEvidence, Spell

#: Of each origin. A span with more has only its latest judged.
MOST_READ = 300


class _Effect(NamedTuple):
    kind: Kind
    strength: float
    stops_service: bool = False
    is_unseen: bool = False


# Other rules tell of what slows nothing, such as a fan, or of the slowness itself.
EFFECTS = {
    **dict.fromkeys(("group-degraded", "rebuild-stalled", "disk-failed"), _Effect("rebuild", 0.8)),
    "target-degraded": _Effect("rebuild", 0.6),
    **dict.fromkeys(("target-failed-over", "node-fenced", "node-standby"), _Effect("failover", 0.7)),
    "controller-failed": _Effect("failover", 0.9),
    **dict.fromkeys(("source-down", "lustre-stopped"), _Effect("outage", 0.7)),
    **dict.fromkeys(("lustre-unhealthy", "no-paths"), _Effect("outage", 0.9, is_unseen=True)),
    **dict.fromkeys(
        ("target-missing", "target-recovering", "recovery-stuck", "group-failed"),
        _Effect("outage", 0.9, stops_service=True),
    ),
    **dict.fromkeys(("target-space", "target-inodes"), _Effect("full", 0.8, is_unseen=True)),
    "filesystem-mark": _Effect("full", 0.4),
    **dict.fromkeys(("slow-disk", "slow-target", "slow-part"), _Effect("slow", 0.6)),
    **dict.fromkeys(("host-memory", "server-temperature", "disk-failure-predicted"), _Effect("slow", 0.5)),
    **dict.fromkeys(("paths-lost", "enclosure-path-lost"), _Effect("path", 0.8)),
    **dict.fromkeys(("write-through", "cache-battery"), _Effect("cache", 0.8)),
    **dict.fromkeys(("link-degraded", "port-down", "routes-lost"), _Effect("link", 0.9, is_unseen=True)),
    **dict.fromkeys(("link-errors", "lnet-interface-down", "router-down"), _Effect("link", 0.7, is_unseen=True)),
}
_INCIDENT_STRENGTHS = {"critical": 0.6, "warning": 0.45}
# One router or link between switches is one of many that share the traffic.
_SHARED = 0.75
_MOST_SYMPTOMS = 4


def from_alerts(scope: Scope) -> Iterator[Candidate]:
    """One for each alert, since an alert is one fault with its symptoms."""
    lasting = Alert.objects.filter(Q(resolved_at=None) | Q(resolved_at__gt=scope.start), since__lte=scope.end)
    telling = lasting.filter(Q(rule__in=EFFECTS) | ~Q(symptoms=[]), merged_into=None)
    alerts = list(telling.order_by("-since")[:MOST_READ])
    parts = Component.objects.in_bulk({each["component_id"] for alert in alerts for each in _members(alert)} - {None})
    for alert in alerts:
        members = [each for each in _members(alert) if each["rule"] in EFFECTS]
        places = [_place(scope, parts.get(each["component_id"]), alert.subject) for each in members]
        effects = [EFFECTS[each["rule"]] for each in members]
        # A silent router slows nothing by its silence, but by the routes that are lost with it.
        leading = next(
            (each for each, place in zip(effects, places, strict=True) if place or each.kind == "link"), None
        )
        if not leading:
            continue
        targets = frozenset().union(*places)
        stopped = [
            Spell(place, alert.since, alert.resolved_at)
            for member, effect, place in zip(members, effects, places, strict=True)
            # A symptom has no times of its own, so one that has cleared cannot be placed.
            if effect.stops_service and not member["cleared"]
        ]
        evidence = [SlowEvidence(f"Alert: {alert.summary}", reverse("alert", args=[alert.id]))]
        evidence += [SlowEvidence(each["text"]) for each in alert.symptoms[:_MOST_SYMPTOMS]]
        yield Candidate(
            kind=leading.kind,
            summary=alert.summary,
            advice=alert.advice,
            strength=max(each.strength for each in effects) * (1 if targets else _SHARED),
            since=alert.since,
            until=alert.resolved_at,
            targets=targets or frozenset(scope.names),
            evidence=evidence,
            stops=stopped,
            is_unseen=any(each.is_unseen for each in effects),
            origin="alert",
        )


def _members(alert: Alert) -> list[dict[str, Any]]:
    cause = {"rule": alert.rule, "component_id": alert.component_id, "cleared": False}
    return [cause, *alert.symptoms]


def _place(scope: Scope, part: Component | None, subject: str) -> frozenset[int]:
    return scope.behind(part) if part else scope.on_node(subject)


def from_incidents(scope: Scope) -> Iterator[Candidate]:
    """Also those that were too brief for an alert, or were loaded from saved logs."""
    found = Incident.objects.filter(start__lte=scope.end, severity__in=_INCIDENT_STRENGTHS, merged_into=None)
    found = found.filter(Q(end__gte=scope.start) | Q(status="open")).defer("evidence", "timeline", "clients")
    ids = {name: number for number, name in scope.all_names.items()}
    for incident in found.order_by("-start")[:MOST_READ]:
        named = frozenset(ids[name] for name in incident.targets if name in ids)
        targets = named or scope.on_node(incident.node)
        if targets or incident.layer == "network":
            yield Candidate(
                kind="incident",
                summary=incident.summary,
                advice=incident.advice,
                strength=_INCIDENT_STRENGTHS[incident.severity] * (1 if targets else _SHARED),
                since=incident.start,
                until=None if incident.status == "open" else incident.end,
                targets=targets or frozenset(scope.names),
                evidence=[SlowEvidence(f"In the logs: {incident.summary}", reverse("incident", args=[incident.id]))],
                is_unseen=True,
                origin="logs",
            )
