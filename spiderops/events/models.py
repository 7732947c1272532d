"""Log lines themselves are in the partitioned table `log_lines`; see `store`."""

from django.db import models
from django.db.models import Q


class LineBatch(models.Model):
    """Lines that were stored together.

    Correlation takes the batches that are `pending`, and does not follow ids: ids are not in commit order.
    """

    id = models.UUIDField(primary_key=True)
    #: The `time` of its rows in `log_lines`.
    received_at = models.DateTimeField(db_index=True)
    #: The saved log that the lines are from, if they did not come by syslog.
    file = models.TextField(blank=True)
    pending = models.BooleanField(default=True)

    class Meta:
        indexes = [models.Index(fields=["received_at"], condition=Q(pending=True), name="pending_line_batches")]


class CorrelationState(models.Model):
    """The one row that holds the groups of lines that are still open."""

    groups = models.JSONField(default=list)


class Incident(models.Model):
    #: Given by correlation, which knows nothing of database ids.
    key = models.TextField(unique=True)
    start = models.DateTimeField(db_index=True)
    #: The time of its latest line.
    end = models.DateTimeField()
    #: `open`, `recovered`, `quiet` when its lines merely stopped, or `merged` into another incident.
    status = models.TextField(db_index=True)
    severity = models.TextField()
    layer = models.TextField()
    suspect = models.TextField()
    summary = models.TextField()
    advice = models.TextField()
    targets = models.JSONField()
    reporter_count = models.IntegerField()
    event_count = models.BigIntegerField()
    evidence = models.JSONField()

    def __str__(self) -> str:
        return self.summary
