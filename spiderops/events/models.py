"""Log lines themselves are in the partitioned table `log_lines`; see `store`."""

from django.db import models
from django.db.models import Q


class LineBatch(models.Model):
    """Lines that were stored together."""

    id = models.UUIDField(primary_key=True)
    #: In the order of commits, so that a reader that follows it skips nothing.
    sequence = models.BigIntegerField(unique=True)
    #: The `time` of its rows in `log_lines`.
    received_at = models.DateTimeField(db_index=True)
    #: The file that the lines are from, if they did not come by syslog.
    file = models.TextField(blank=True)
    lines = models.IntegerField()
    #: Those without a header that could be read.
    unparsed = models.IntegerField()
    #: Its events as compressed JSON, until correlation has taken them.
    events = models.BinaryField(null=True)

    class Meta:
        indexes = [models.Index(fields=["sequence"], condition=Q(events__isnull=False), name="pending_line_batches")]

    @classmethod
    def pending(cls) -> "models.QuerySet[LineBatch]":
        return cls.objects.filter(events__isnull=False)


class LogTemplate(models.Model):
    """What a cluster of messages of no known kind has in common."""

    id = models.TextField(primary_key=True)
    program = models.TextField(blank=True)
    text = models.TextField()
    sample = models.TextField()
    first_seen = models.DateTimeField()
    last_seen = models.DateTimeField()
    count = models.BigIntegerField()


class FollowedFile(models.Model):
    """How far a file has been read. It is stored together with the lines, so each is read once."""

    pk = models.CompositePrimaryKey("receiver", "path")
    receiver = models.TextField()
    path = models.TextField()
    #: The file's first bytes, by which it is found again after a rotation.
    head = models.BinaryField()
    offset = models.BigIntegerField()


class CorrelationState(models.Model):
    """The one row that holds what correlation remembers."""

    state = models.BinaryField(default=b"")
    #: Epoch seconds: without new lines, nothing changes before then. None is never.
    due = models.FloatField(null=True)


class Incident(models.Model):
    #: Given by correlation, which knows nothing of database ids.
    key = models.TextField(unique=True)
    start = models.DateTimeField(db_index=True)
    #: The time of its latest line.
    end = models.DateTimeField()
    #: `open`, `recovered`, `quiet` when its lines merely stopped, or `merged` into another incident.
    status = models.TextField(db_index=True)
    merged_into = models.ForeignKey("self", models.PROTECT, null=True)
    severity = models.TextField()
    layer = models.TextField()
    suspect = models.TextField()
    #: The host, array or switch that the suspect is or is part of.
    node = models.TextField()
    #: The kind of message that tells most.
    kind = models.TextField()
    summary = models.TextField()
    advice = models.TextField()
    targets = models.JSONField()
    #: As a folded node set.
    clients = models.TextField(blank=True)
    client_count = models.IntegerField()
    jobs = models.JSONField()
    event_count = models.BigIntegerField()
    evidence = models.JSONField()
    timeline = models.JSONField()

    def __str__(self) -> str:
        return self.summary
