from django.db import models


class Run(models.Model):
    """One run of a job, from Slurm or a posted list. A requeued job has several, and so has an id that is reused."""

    #: As in SLURM_JOB_ID.
    job = models.TextField()
    #: As the scheduler shows it, such as `812_4`.
    label = models.TextField()
    user = models.TextField(null=True)
    uid = models.BigIntegerField(null=True)
    account = models.TextField(null=True)
    name = models.TextField(null=True)
    #: A folded node set.
    nodes = models.TextField(null=True)
    node_count = models.IntegerField(null=True)
    start = models.DateTimeField(null=True)
    end = models.DateTimeField(null=True)
    state = models.TextField(null=True)
    #: The time of the latest list that had it, or its end.
    listed_at = models.DateTimeField(db_index=True)
    #: The host whose `squeue` lists it. It has ended when that no longer does.
    queue = models.TextField(null=True)
    #: Some of its work was told from its nodes' traffic, and some of that on nodes that it shared.
    by_client = models.BooleanField(default=False)
    shared_nodes = models.BooleanField(default=False)

    class Meta:
        indexes = [
            *(models.Index(fields=[field], name=f"run_{field}") for field in ("job", "label")),
            *(models.Index(fields=[field, "-id"], name=f"run_{field}") for field in ("user", "uid", "name")),
            models.Index(fields=["queue"], name="run_going_on", condition=models.Q(end=None)),
        ]
