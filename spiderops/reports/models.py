from django.db import models
from django.db.models import Q

from spiderops.inventory.models import Component


class Report(models.Model):
    created_at = models.DateTimeField(db_index=True)
    #: The time on the schedule that it answers to. None for one made on demand.
    due_at = models.DateTimeField(null=True, unique=True)
    #: All that it says. Each form is drawn from this, so keys may be added but never removed.
    content = models.JSONField()
    mailed_at = models.DateTimeField(null=True)
    mail_error = models.TextField(blank=True)


class Failure(models.Model):
    """A spell in which an array called one of its parts failed."""

    component = models.ForeignKey(Component, models.PROTECT, related_name="failures")
    start = models.DateTimeField()
    end = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["component"], condition=Q(end=None), name="one_open_failure")]
