from django.db import models
from django.db.models import Q

from spiderops.inventory.models import Component


class PastValue(models.Model):
    """What a component's version, tunable or activity was from `since` to `until`. Readings keep only the latest."""

    #: A RAID group's or volume's work, such as `verifying`, and a target's `unmounted` or `recovering`.
    #: These have a row only while they last.
    ACTIVITIES = ("action", "outage")

    component = models.ForeignKey(Component, models.PROTECT, related_name="+", db_index=False)
    name = models.TextField()
    value = models.TextField()
    #: None for the first value that was seen, which is no change.
    before = models.TextField(null=True)
    since = models.DateTimeField()
    until = models.DateTimeField(null=True, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["component", "name"], condition=Q(until=None), name="one_current_value")
        ]
