from datetime import datetime

from django.db import models
from django.db.models import Q

from spiderops.events.models import Incident
from spiderops.inventory.models import Component


class Alert(models.Model):
    """One fault, from when it outlasted its hold time until it cleared."""

    key = models.TextField(unique=True)
    #: The key that receivers know it by. A ticket that becomes a page gets a new one, so that it rings.
    message_key = models.TextField()
    rule = models.TextField()
    urgency = models.TextField()
    severity = models.TextField()
    subject = models.TextField()
    component = models.ForeignKey(Component, models.PROTECT, null=True)
    incident = models.ForeignKey(Incident, models.PROTECT, null=True)
    summary = models.TextField()
    impact = models.TextField(blank=True)
    advice = models.TextField()
    #: The problems that are folded under it.
    symptoms = models.JSONField(default=list)
    since = models.DateTimeField()
    raised_at = models.DateTimeField(db_index=True)
    resolved_at = models.DateTimeField(null=True)
    merged_into = models.ForeignKey("self", models.PROTECT, null=True)
    #: Why nobody is told for now: a maintenance window or a silence.
    muted = models.TextField(blank=True)
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.TextField(blank=True)
    acknowledged_reason = models.TextField(blank=True)
    #: When each receiver was last told, in epoch seconds. Under the empty name: when the first was.
    told = models.JSONField(default=dict)

    class Meta:
        indexes = [models.Index(fields=["id"], condition=Q(resolved_at=None), name="open_alerts")]

    @property
    def receivers(self) -> list[str]:
        return sorted(filter(None, self.told))

    def record(self, time: datetime, text: str, by: str = "") -> None:
        self.history.create(time=time, text=text, by=by)


class AlertEvent(models.Model):
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="history")
    time = models.DateTimeField()
    text = models.TextField()
    by = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]


class Silence(models.Model):
    """Nobody is told of matching alerts. Unlike a maintenance window, it changes no check."""

    #: Names with `*`, or node sets. Empty matches all.
    rule = models.TextField(blank=True)
    subject = models.TextField(blank=True)
    by = models.TextField()
    reason = models.TextField()
    since = models.DateTimeField()
    until = models.DateTimeField(db_index=True)
    ended_by = models.TextField(blank=True)


class Evaluation(models.Model):
    """The one row that holds what the latest round of all checks found, and what the engine remembers."""

    #: Between two rounds, however long a round takes.
    LONGEST_REST_SECONDS = 11

    finished_at = models.DateTimeField(null=True)
    seconds = models.FloatField(default=0)
    memory = models.JSONField(default=dict)
    #: The open problems, folded, as the pages list them.
    problems = models.JSONField(default=list)
    #: The rule and component of each problem, for hysteresis.
    active = models.JSONField(default=list)
    #: Each check's own result, so that Nagios need not have the checks of a large site run again.
    results = models.JSONField(default=dict)
    #: When the next hold time runs out.
    due_at = models.DateTimeField(null=True)
