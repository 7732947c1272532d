"""One round of alerting: run the checks, move the alerts on, and store what is to be sent."""

import time
import uuid
from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.db import transaction

from spiderops.alerts._findings import conditions_of, run_checks
from spiderops.alerts._telling import impact_of, tell_again, tell_who_is_due
from spiderops.alerts.engine import Condition, Episode, Memory, advance
from spiderops.alerts.maintenance import settle_ended
from spiderops.alerts.models import Alert, Evaluation
from spiderops.alerts.results import RANKS, Problem, Urgency
from spiderops.alerts.rules import Context
from spiderops.site import Site
from spiderops.sql import execute, lock
from spiderops.times import from_epoch

__all__ = ["evaluate"]

_MAX_SYMPTOMS = 200


@transaction.atomic
def evaluate(site: Site, now: datetime) -> bool:
    """False if another process is at it."""
    if not lock("evaluation", wait=False):
        return False
    # Starting helpers for each of a hundred short queries costs more than they save.
    execute("SET LOCAL max_parallel_workers_per_gather = 0")
    started, context = time.monotonic(), Context.current(site, now)
    findings = run_checks(context)
    conditions = conditions_of(findings.problems, context, site, now)
    if not findings.failed_checks:
        settle_ended([problem for _, problem in findings.problems], now)
    row, _ = Evaluation.objects.defer("problems", "results").get_or_create(id=1)
    memory = Memory.from_json(row.memory)
    # The row locks keep an acknowledgement from being overwritten.
    alerts = {each.key: each for each in Alert.objects.select_for_update().filter(resolved_at=None)}
    episodes = advance(
        memory,
        conditions,
        now.timestamp(),
        unjudged_checks=findings.failed_checks,
        preference=lambda key: (not alerts[key].told, alerts[key].urgency != "page", alerts[key].id),
        new_key=lambda: uuid.uuid4().hex,
    )
    going_on = {each.key: _update(alerts.pop(each.key, None), each, site, now) for each in episodes if each.key}
    heirs = {key: going_on[each.key] for each in episodes for key in each.absorbed}
    for key, alert in alerts.items():
        _resolve(alert, heirs.get(key), site, now)
    listed = [_listed(each, going_on.get(each.key)) for each in episodes if not each.is_clearing]
    listed += [{"check": check, **asdict(each)} for check, each in findings.problems if not (each.rule or each.is_echo)]
    row.problems = sorted(listed, key=lambda each: (bool(each["muted"]), -RANKS[each["status"]]))
    row.results = {
        name: vars(result) | {"problems": [vars(each) for each in result.problems]}
        for name, result in findings.results.items()
    }
    row.due_at = from_epoch(due) if (due := memory.next_due(now.timestamp())) else None
    row.active = [[each.rule, each.component_id] for each in conditions]
    row.active += [[f"{each.rule} critical", each.component_id] for each in conditions if each.status == "critical"]
    row.memory, row.finished_at, row.seconds = memory.to_json(), now, time.monotonic() - started
    row.save()
    return True


def _update(alert: Alert | None, episode: Episode, site: Site, now: datetime) -> Alert:
    fault, cause, before = episode.fault, episode.fault.cause, vars(alert).copy() if alert else {}
    if alert is None:
        alert = Alert(key=episode.key, message_key=episode.key, urgency=episode.urgency, raised_at=now)
    elif episode.urgency == "page" and alert.urgency != "page":
        _start_anew(alert, "page", site, now)
    elif episode.has_eased and alert.urgency == "page":
        _start_anew(alert, "ticket", site, now)
    is_critical = alert.urgency == "page" or any(each.status == "critical" for each in fault.members)
    alike = sum(each.rule == cause.rule for each in fault.symptoms)
    alert.rule, alert.subject, alert.advice = cause.rule, cause.place.name or cause.rule, cause.advice
    alert.summary = cause.text + (f" (and {alike} more like it)" if alike else "")
    alert.component_id = cause.component_id
    alert.incident_id = next((each.incident_id for each in fault.members if each.incident_id), alert.incident_id)
    alert.severity, alert.muted = "critical" if is_critical else "warning", episode.muted
    alert.since = min(from_epoch(min(each.since for each in fault.members)), before.get("since", now))
    # What it came to stays on record as the symptoms clear one by one.
    symptoms = {each["key"]: each | {"cleared": True} for each in alert.symptoms if each["key"] != cause.key}
    symptoms |= {each.key: _symptom(each) for each in fault.symptoms}
    alert.symptoms = sorted(symptoms.values(), key=lambda each: each["cleared"])[:_MAX_SYMPTOMS]
    alert.impact = alert.impact if episode.is_clearing else impact_of(fault)
    if not before:
        alert.save()
        alert.record(now, f"raised: {alert.summary}")
    elif (before["rule"], before["subject"]) != (alert.rule, alert.subject):
        alert.record(now, f"the cause is now: {alert.summary}")
    if alert.muted != before.get("muted", ""):
        alert.record(now, alert.muted or "no longer muted")
    if not (alert.muted or alert.acknowledged_at or episode.is_clearing):
        tell_who_is_due(alert, fault, site, now)
    if vars(alert) != before:
        alert.save()
    return alert


def _start_anew(alert: Alert, urgency: Urgency, site: Site, now: datetime) -> None:
    """Pages and tickets go different ways, and an acknowledgement of one says nothing of the other."""
    tell_again(alert, "resolve", f"it has become a {urgency}", site)
    alert.urgency, alert.message_key, alert.told = urgency, uuid.uuid4().hex, {}
    alert.acknowledged_at, alert.acknowledged_by, alert.acknowledged_reason = None, "", ""
    alert.record(now, f"became a {urgency}")


def _symptom(condition: Condition) -> dict[str, Any]:
    names = ("key", "rule", "status", "text", "component_id", "incident_id")
    return {name: getattr(condition, name) for name in names} | {"cleared": False}


def _resolve(alert: Alert, heir: Alert | None, site: Site, now: datetime) -> None:
    note = f"part of another alert: {heir.summary}" if heir else "cleared"
    tell_again(alert, "resolve", note, site)
    alert.resolved_at, alert.merged_into = now, heir
    alert.save()
    alert.record(now, note)


def _listed(episode: Episode, alert: Alert | None) -> dict[str, Any]:
    cause, members = episode.fault.cause, episode.fault.members
    problem = Problem(
        max((each.status for each in members), key=RANKS.__getitem__),
        alert.summary if alert else cause.text,
        cause.advice,
        cause.component_id,
        cause.incident_id,
        rule=cause.rule,
        urgency=episode.urgency if alert else cause.urgency,
        alert_id=alert.id if alert else None,
        impact=impact_of(episode.fault),
        muted=episode.muted,
        symptoms=tuple(
            Problem(each.status, each.text, "", each.component_id, each.incident_id, rule=each.rule)
            for each in episode.fault.symptoms
        ),
    )
    return {"check": cause.check, **asdict(problem)}
