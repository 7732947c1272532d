from django.db import models

from spiderops.inventory.models import Component


class Slowdown(models.Model):
    """A time in which a file system's metadata or data servers were degraded. It outlives the samples behind it."""

    filesystem = models.ForeignKey(Component, models.PROTECT, related_name="+")
    #: `metadata` or `data`.
    side = models.TextField()
    #: The worst target, when the verdict was first reached.
    target = models.ForeignKey(Component, models.PROTECT, related_name="+")
    start = models.DateTimeField()
    #: When it was last seen to go on.
    end = models.DateTimeField(db_index=True)
    is_open = models.BooleanField()
    symptom = models.TextField()
    #: The worst signal, as a multiple of its baseline.
    times_usual = models.FloatField()
    #: `pending`, `jobs`, `no-job`, or `unknown` without the job statistics to tell.
    verdict = models.TextField()
    #: All jobs' load as a multiple of the usual.
    load = models.FloatField(null=True)
    #: The fields of each `Suspect`.
    culprits = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["filesystem", "side"], condition=models.Q(is_open=True), name="one_open_slowdown"
            )
        ]
