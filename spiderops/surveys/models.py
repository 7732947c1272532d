from django.db import models
from django.db.models import Q
from django.db.models.functions import Now


class Round(models.Model):
    """The runs that are binned together: one pass over the hardware."""

    id = models.AutoField(primary_key=True)
    name = models.TextField(unique=True)
    #: Of its first result.
    time = models.DateTimeField()
    #: What later rounds of its tests are held against.
    is_baseline = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name


class Run(models.Model):
    """One file's part in a round."""

    id = models.AutoField(primary_key=True)
    round = models.ForeignKey(Round, models.CASCADE, related_name="runs")
    file = models.TextField()
    tool = models.TextField()
    #: Of the results, so that loading a file twice stores it once.
    digest = models.TextField(db_index=True)
    warnings = models.JSONField(default=list)
    loaded_at = models.DateTimeField(db_default=Now())
    loaded_by = models.TextField()


class Measurement(models.Model):
    """A `collectors.benchmarks.Result`. Bins are not stored: they follow the limits and the topology of the day."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="measurements")
    name = models.TextField()
    test = models.TextField(db_index=True)
    #: None if the run failed.
    mib_s = models.FloatField(null=True)
    line = models.IntegerField(null=True)
    error = models.TextField(blank=True)
    ssu = models.TextField(blank=True)
    layer = models.TextField(blank=True)
    operation = models.TextField(blank=True)
    targets = models.BigIntegerField(null=True)
    time = models.DateTimeField()
    is_local = models.BooleanField()

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(mib_s=None) | Q(mib_s__gt=0), name="measurement_is_positive")]
