from django.db import models

from spiderops.inventory.models import Component


class Verdict(models.Model):
    """The latest bin of a disk or an OST."""

    component = models.OneToOneField(Component, models.PROTECT, primary_key=True, related_name="verdict")
    #: `ok`, `watch`, `slow`, or `undecided` when there is too little evidence.
    bin = models.TextField(db_index=True)
    #: 0.1 means that it takes 10% longer than its peers.
    slower_by = models.FloatField(null=True)
    #: How many hours it could be compared in.
    hours = models.IntegerField()
    judged_at = models.DateTimeField()
