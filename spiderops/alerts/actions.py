"""What people do about alerts. Each action records who and why, and raises ValueError if it cannot be done."""

from datetime import datetime, timedelta

from django.db import transaction

from spiderops.alerts._telling import tell_again
from spiderops.alerts.checks import rules_of
from spiderops.alerts.models import Alert, Silence
from spiderops.site import Site, matches, name_patterns

__all__ = ["acknowledge", "end_silence", "silence"]

_LONGEST_SILENCE = timedelta(days=365)


@transaction.atomic
def acknowledge(alert: Alert, *, by: str, reason: str, site: Site, now: datetime) -> Alert:
    """No repeats and no escalation until it resolves, or a ticket becomes a page."""
    alert = Alert.objects.select_for_update().get(id=alert.id)
    if alert.resolved_at:
        raise ValueError("it has already resolved")
    if not reason.strip():
        raise ValueError("expected a reason")
    if not alert.acknowledged_at:
        tell_again(alert, "acknowledge", f"acknowledged by {by}: {reason}", site)
    alert.acknowledged_at, alert.acknowledged_by, alert.acknowledged_reason = now, by, reason
    alert.save()
    alert.record(now, f"acknowledged: {reason}", by)
    return alert


def silence(*, rule: str, subject: str, by: str, reason: str, seconds: float, site: Site, now: datetime) -> Silence:
    if not (rule or subject):
        raise ValueError("expected a rule or a subject; * stands for all")
    if not reason.strip():
        raise ValueError("expected a reason")
    if seconds > _LONGEST_SILENCE.total_seconds():
        raise ValueError(f"expected a silence of at most {_LONGEST_SILENCE.days} days")
    name_patterns([each for each in (rule, subject) if each])
    if rule and not matches((rule,), *rules_of(site)):
        raise ValueError(f"there is no rule named {rule!r}")
    until = now + timedelta(seconds=seconds)
    return Silence.objects.create(rule=rule, subject=subject, by=by, reason=reason, since=now, until=until)


def end_silence(ended: Silence, *, by: str, now: datetime) -> Silence:
    if ended.until > now:
        ended.until, ended.ended_by = now, by
        ended.save()
    return ended
