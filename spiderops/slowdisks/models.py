from django.db import models
from django.db.models import Q

from spiderops.inventory.models import Component


class Verdict(models.Model):
    """The latest bin of a disk or an OST."""

    BINS = ("ok", "watch", "slow", "undecided")

    component = models.OneToOneField(Component, models.PROTECT, primary_key=True, related_name="verdict")
    bin = models.TextField(db_index=True)
    #: 0.1 means that it takes 10% longer than its peers.
    slower_by = models.FloatField(null=True)
    #: How many hours it could be compared in.
    hours = models.IntegerField()
    judged_at = models.DateTimeField()
    #: For one that is not ok, the rest of its `Finding`.
    evidence = models.JSONField(default=dict)


class SlowPart(models.Model):
    """An enclosure, controller or path that slows many disks, or a model or firmware that is slow as a class."""

    CLASSES = ("model", "firmware")

    kind = models.TextField()
    name = models.TextField()
    component = models.ForeignKey(Component, models.PROTECT, null=True, related_name="+")
    slower_by = models.FloatField()
    disks = models.IntegerField()


class DailyCount(models.Model):
    """How many disks or OSTs were in each bin at a day's last judgement."""

    pk = models.CompositePrimaryKey("day", "kind")
    day = models.DateField()
    kind = models.TextField()
    counts = models.JSONField()


class Replacement(models.Model):
    """One disk's way out: flagged, ordered, replaced, verified.

    It may also end `dismissed` by an admin, `cleared` if the disk mended before it was ordered, or
    `unimproved` if the new disk is slow too.
    """

    PENDING = ("flagged", "ordered")
    #: From most to least urgent.
    REASONS = ("failed", "predicted", "slow")

    disk = models.ForeignKey(Component, models.PROTECT, related_name="replacements")
    slot = models.ForeignKey(Component, models.PROTECT, null=True, related_name="+")
    new_disk = models.ForeignKey(Component, models.PROTECT, null=True, related_name="+")
    reason = models.TextField()
    status = models.TextField(default="flagged", db_index=True)
    #: It is in the batch that its array is working on.
    released = models.BooleanField(default=False)
    #: How much slower than their peers the old disk was, and the new one is.
    before = models.FloatField(null=True)
    after = models.FloatField(null=True)
    #: Each change of status: its time, who made it, and their note.
    history = models.JSONField(default=list)
    changed_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["disk"], condition=Q(status__in=["flagged", "ordered"]), name="one_pending_replacement"
            )
        ]
