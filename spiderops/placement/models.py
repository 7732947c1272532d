from django.db import models

from spiderops.inventory.models import Component


class Advised(models.Model):
    """How often an OST was advised lately. One row for each keeps the table small, however many ask."""

    ost = models.OneToOneField(Component, models.PROTECT, primary_key=True, related_name="+")
    #: As of `time`. Each advice adds 1, which then fades.
    weight = models.FloatField()
    time = models.DateTimeField()
