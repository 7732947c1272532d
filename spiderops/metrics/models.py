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
