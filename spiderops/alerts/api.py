from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from spiderops.alerts import actions, maintenance
from spiderops.alerts.checks import CHECKS, open_problems, rules_of
from spiderops.alerts.models import Alert, Silence
from spiderops.inventory.models import Maintenance
from spiderops.rest import Page, Paging, Time, page, require_operator
from spiderops.site import current_site
from spiderops.times import parse_duration, parse_time

router = Router(tags=["alerts"])

_Text = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


class ProblemOut(Schema):
    check: str
    status: str
    text: str
    advice: str
    impact: str
    rule: str
    muted: str
    component_id: int | None
    incident_id: int | None
    alert_id: int | None = Field(description="null until it has outlasted its hold time")


class AlertFilter(Paging):
    state: Literal["open", "resolved"] | None = None
    urgency: Literal["page", "ticket"] | None = None
    rule: str = ""
    subject: str = ""


class Symptom(Schema):
    rule: str
    status: str
    text: str
    component_id: int | None
    incident_id: int | None
    cleared: bool


class AlertEventOut(Schema):
    time: Time
    text: str
    by: str


class AlertOut(Schema):
    id: int
    rule: str
    urgency: str
    severity: str
    subject: str
    component_id: int | None
    incident_id: int | None
    summary: str
    impact: str
    advice: str
    symptoms: list[Symptom]
    since: Time
    raised_at: Time
    resolved_at: Time | None
    merged_into_id: int | None
    muted: str
    acknowledged_at: Time | None
    acknowledged_by: str
    acknowledged_reason: str
    receivers: list[str]
    history: list[AlertEventOut]


class Acknowledgement(Schema):
    reason: _Text


class RuleOut(Schema):
    name: str
    check: str
    urgency: str
    meaning: str
    advice: str
    hold: float
    limits: dict[str, float]


class SilenceIn(Schema):
    rule: _Text = Field("", description="a rule's name, in which * stands for anything")
    subject: _Text = Field("", description="a component, its host or array, a name with *, or a node set")
    duration: _Text = Field(description="such as 2h")
    reason: _Text


class SilenceOut(Schema):
    id: int
    rule: str
    subject: str
    by: str
    reason: str
    since: Time
    until: Time
    ended_by: str


class WindowIn(Schema):
    names: _Text = Field(description="a node set, or components' names with commas between")
    duration: _Text = Field(description="such as 2h")
    reason: _Text
    start: _Text = "now"


class Outstanding(Schema):
    status: str
    component: str
    text: str


class WindowOut(Schema):
    id: int
    names: str
    component_ids: list[int]
    by: str
    reason: str
    since: Time
    until: Time
    closed_by: str
    outstanding: list[Outstanding] | None = Field(description="what had not come back when it ended")


class Current(Paging):
    ended: bool = Field(False, description="list those that have ended as well")


@contextmanager
def _changing(request: HttpRequest) -> Iterator[str]:
    """Gives who is acting."""
    require_operator(request)
    try:
        yield str(request.user)
    except ValueError as error:
        raise HttpError(400, str(error)) from error


def matching_alerts(filters: AlertFilter) -> QuerySet[Alert]:
    exact = {name: value for name in ("urgency", "rule", "subject") if (value := getattr(filters, name))}
    alerts = Alert.objects.filter(**exact).order_by("-id")
    return alerts.filter(resolved_at__isnull=filters.state == "open") if filters.state else alerts


def all_rules() -> list[dict[str, Any]]:
    checks = {rule.name: name for name, check in CHECKS.items() for rule in check.rules}
    return [vars(rule) | {"check": checks.get(name, "site-rules")} for name, rule in rules_of(current_site()).items()]


@router.get("/problems", response=Page[ProblemOut])
def list_problems(request: HttpRequest) -> dict[str, Any]:
    """What every check finds wrong now, worst first, with symptoms folded under their cause."""
    problems = [{"check": check, **asdict(problem)} for check, problem in open_problems(timezone.now())]
    return {"count": len(problems), "items": problems}


@router.get("/alerts", response=Page[AlertOut])
def list_alerts(request: HttpRequest, filters: Query[AlertFilter]) -> dict[str, Any]:
    """Newest first."""
    return page(matching_alerts(filters).prefetch_related("history"), filters)


@router.get("/alerts/{int:alert_id}", response=AlertOut)
def get_alert(request: HttpRequest, alert_id: int) -> Alert:
    return get_object_or_404(Alert, id=alert_id)


@router.post("/alerts/{int:alert_id}/acknowledge", response=AlertOut)
def acknowledge_alert(request: HttpRequest, alert_id: int, given: Acknowledgement) -> Alert:
    """No repeats and no escalation until it resolves."""
    with _changing(request) as by:
        alert = get_alert(request, alert_id)
        return actions.acknowledge(alert, by=by, reason=given.reason, site=current_site(), now=timezone.now())


@router.get("/rules", response=Page[RuleOut])
def list_rules(request: HttpRequest) -> dict[str, Any]:
    """With their defaults, before the site file's overrides."""
    rules = all_rules()
    return {"count": len(rules), "items": rules}


@router.get("/silences", response=Page[SilenceOut])
def list_silences(request: HttpRequest, filters: Query[Current]) -> dict[str, Any]:
    silences = Silence.objects.order_by("-id")
    return page(silences if filters.ended else silences.filter(until__gt=timezone.now()), filters)


@router.post("/silences", response=SilenceOut)
def create_silence(request: HttpRequest, given: SilenceIn) -> Silence:
    with _changing(request) as by:
        return actions.silence(
            rule=given.rule.strip(),
            subject=given.subject.strip(),
            by=by,
            reason=given.reason,
            seconds=parse_duration(given.duration),
            site=current_site(),
            now=timezone.now(),
        )


@router.post("/silences/{int:silence_id}/end", response=SilenceOut)
def end_silence(request: HttpRequest, silence_id: int) -> Silence:
    with _changing(request) as by:
        return actions.end_silence(get_object_or_404(Silence, id=silence_id), by=by, now=timezone.now())


@router.get("/maintenance", response=Page[WindowOut])
def list_windows(request: HttpRequest, filters: Query[Current]) -> dict[str, Any]:
    windows = Maintenance.objects.order_by("-id")
    return page(windows if filters.ended else windows.filter(until__gt=timezone.now()), filters)


@router.post("/maintenance", response=WindowOut)
def open_window(request: HttpRequest, given: WindowIn) -> Maintenance:
    """It covers the components, what lies beneath them, and the failover that they cause."""
    with _changing(request) as by:
        since, seconds = parse_time(given.start or "now", timezone.now()), parse_duration(given.duration)
        return maintenance.open_window(given.names, by=by, reason=given.reason, seconds=seconds, since=since)


@router.post("/maintenance/{int:window_id}/close", response=WindowOut)
def close_window(request: HttpRequest, window_id: int) -> Maintenance:
    """`outstanding` lists what has not come back."""
    with _changing(request) as by:
        window = get_object_or_404(Maintenance, id=window_id)
        return maintenance.close_window(window, by=by, site=current_site(), now=timezone.now())
