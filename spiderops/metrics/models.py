"""Bookkeeping. The samples themselves are in tables without models; see `partitions` and `operations`."""

from django.db import models


class TimeTable(models.Model):
    """A table that is partitioned by time."""

    name = models.TextField(primary_key=True)
    partition_seconds = models.IntegerField()
    #: The table is complete from here on. Any earlier row arrived after its partition was dropped.
    kept_from = models.DateTimeField(null=True)


class DirtyBucket(models.Model):
    """Five minutes of a family's raw rows that the rollups do not yet reflect.

    Writers only add marks, duplicates included, and the rollup deletes the marks that it can see. So
    writers never wait for each other, and a commit that lands late keeps its mark.
    """

    family = models.TextField()
    start = models.DateTimeField()


class CohortSum(models.Model):
    """One metric in one step, summed over all the components of one kind and file system."""

    pk = models.CompositePrimaryKey("metric", "step", "time", "cohort")
    metric = models.TextField()
    step = models.IntegerField()
    time = models.DateTimeField()
    #: The lowest id among the components.
    cohort = models.IntegerField()
    #: The sum of their rates or means, and those of the numerators and denominators.
    level = models.FloatField()
    top = models.FloatField()
    bottom = models.FloatField()
    components = models.IntegerField()


class SummedSpan(models.Model):
    """How far back a family's sums reach."""

    family = models.TextField()
    step = models.IntegerField()
    #: None once they reach its oldest row.
    since = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["family", "step"], name="one_summed_span")]


class DailySpan(models.Model):
    """The days for which a family's daily totals are those of its hourly rows."""

    family = models.TextField(primary_key=True)
    #: None once they reach its oldest row.
    since = models.DateTimeField(null=True)
    until = models.DateTimeField()
