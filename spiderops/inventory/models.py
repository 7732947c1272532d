from datetime import datetime, timedelta

from django.db import models
from django.db.models import Q
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, Now

from collectors.sources import backed_off
from spiderops.times import iso

# A pushing node is told of its recovery only as often as its timer runs.
_DEFERRAL_SECONDS = 90


class Installation(models.Model):
    """What this database watches. It has one row, so that simulated data never mixes with real data."""

    #: The simulated site's name, or empty for a real site.
    simulated_site = models.TextField(blank=True)
    created_at = models.DateTimeField(db_default=Now())


class Component(models.Model):
    """Anything that samples, states or links refer to. It is never deleted, only retired."""

    id = models.AutoField(primary_key=True)
    kind = models.TextField()
    #: What stays the same when the component moves or is renamed; see `identity`.
    key = models.TextField()
    name = models.TextField(db_index=True)
    attributes = models.JSONField(default=dict)
    first_seen = models.DateTimeField()
    retired_at = models.DateTimeField(null=True)
    retired_reason = models.TextField(blank=True, db_default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "key"], name="component_identity")]
        indexes = [
            models.Index(fields=["retired_at"], condition=Q(retired_at__isnull=False), name="retired_components"),
            # As Grafana's views find the parts of an array.
            models.Index(Coalesce(KT("attributes__array_name"), KT("attributes__array")), name="parts_of_arrays"),
        ]

    def __str__(self) -> str:
        return self.name


class Link(models.Model):
    """`child` stood in `relation` to `parent` from `since` to `until`, or still does."""

    child = models.ForeignKey(Component, models.PROTECT, related_name="parent_links")
    relation = models.TextField()
    parent = models.ForeignKey(Component, models.PROTECT, related_name="child_links")
    since = models.DateTimeField()
    until = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["child", "relation"], condition=Q(until=None), name="one_current_link")
        ]
        indexes = [models.Index(fields=["relation", "until"], name="links_by_relation")]


class Source(models.Model):
    """One collector on one server or array, and its health."""

    #: In `poller`: the node sends this source itself.
    PUSHED = "push"

    id = models.AutoField(primary_key=True)
    node = models.TextField()
    collector = models.TextField()
    #: `polled` (or pushed), `ingested` from saved captures, or `removed` from the site file.
    mode = models.TextField()
    #: None for captures.
    interval_seconds = models.FloatField(null=True)
    timeout_seconds = models.FloatField(null=True)
    #: For a heavy source it grows while that backs off or is deferred.
    stale_after_seconds = models.FloatField()
    heavy = models.BooleanField(db_default=False, default=False)
    #: When it was last held back, because a target on its server was in recovery.
    deferred_at = models.DateTimeField(null=True)
    #: The instance that holds the lease, for as long as its heartbeat is fresh.
    poller = models.TextField(blank=True, db_default="")
    last_attempt = models.DateTimeField(null=True)
    last_success = models.DateTimeField(null=True)
    #: When it last began or ceased to fail, or told of a change of state. The rules then run without their usual rest.
    news_at = models.DateTimeField(null=True)
    duration_seconds = models.FloatField(null=True)
    error = models.TextField(blank=True, db_default="")
    warnings = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["node", "collector"], name="source_identity")]

    def __str__(self) -> str:
        return f"{self.node}/{self.collector}"

    def is_stale(self, now: datetime) -> bool:
        return not self.last_success or (now - self.last_success).total_seconds() > self.stale_after_seconds

    def is_deferred(self, now: datetime) -> bool:
        if not self.deferred_at or (self.last_attempt and self.last_attempt > self.deferred_at):
            return False
        return (now - self.deferred_at).total_seconds() < _DEFERRAL_SECONDS

    @property
    def is_pushed(self) -> bool:
        return self.poller == self.PUSHED

    @property
    def paced_interval_seconds(self) -> float | None:
        """Longer than `interval_seconds` while it backs off."""
        if self.heavy and self.interval_seconds:
            return backed_off(self.interval_seconds, self.duration_seconds)
        return self.interval_seconds

    @property
    def duty_cycle(self) -> float | None:
        interval = self.paced_interval_seconds
        return self.duration_seconds / interval if interval and self.duration_seconds is not None else None


class Pause(models.Model):
    """A node's latest pause. It is kept once it is over, since the node needs time to be heard from again."""

    node = models.TextField(primary_key=True)
    by = models.TextField()
    reason = models.TextField(blank=True)
    since = models.DateTimeField()
    #: None until it is resumed.
    until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        end = f"until {iso(self.until)}" if self.until else f"since {iso(self.since)}"
        return f"paused by {self.by} {end}" + (f": {self.reason}" if self.reason else "")

    @classmethod
    def current(cls, now: datetime) -> "models.QuerySet[Pause]":
        return cls.objects.filter(Q(until=None) | Q(until__gt=now))


class Reading(models.Model):
    """The latest record of a component: its states and gauges, and the baseline of its counters."""

    pk = models.CompositePrimaryKey("component", "aspect")
    component = models.ForeignKey(Component, models.PROTECT, related_name="readings", db_index=False)
    #: The record's own source, such as `lustre` or `eseries-inventory`.
    aspect = models.TextField()
    #: Who reported it last. For a target this changes at a failover.
    source = models.ForeignKey(Source, models.PROTECT, related_name="readings")
    values = models.JSONField()
    seen_at = models.DateTimeField()
    #: When the counters were read. Earlier than `seen_at` if the device has repeated a cached reply since.
    counted_at = models.DateTimeField()
    clock = models.FloatField(null=True)
    epoch = models.TextField(null=True)
    #: Set once the source answers in full without this component.
    missing_since = models.DateTimeField(null=True)

    class Meta:
        # Never on a column that a poll changes, which would make each update write to every index.
        indexes = [models.Index(fields=["aspect"], name="readings_by_aspect")]

    def is_stale(self, now: datetime) -> bool:
        return (now - self.seen_at).total_seconds() > self.source.stale_after_seconds


class Heartbeat(models.Model):
    """A sign of life from one of SpiderOps' own processes, on the database's clock."""

    PARTS = ("poller", "receiver", "worker")

    part = models.TextField()
    instance = models.TextField()
    seen_at = models.DateTimeField()
    details = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["part", "instance"], name="heartbeat_identity")]

    @classmethod
    def beat(cls, part: str, instance: str, **details: object) -> None:
        cls.objects.update_or_create(part=part, instance=instance, defaults={"seen_at": Now(), "details": details})

    @classmethod
    def alive(cls, within_seconds: float = 60) -> "models.QuerySet[Heartbeat]":
        """One from the future is from before the clock was set back. A part that lives has beaten again since."""
        return cls.objects.filter(
            seen_at__gt=Now() - timedelta(seconds=within_seconds), seen_at__lt=Now() + timedelta(seconds=15)
        )

    @classmethod
    def parts_not_ready(cls) -> list[str]:
        ready = {beat.part for beat in cls.alive() if beat.details.get("ready", True)}
        return [part for part in cls.PARTS if part not in ready]


class Maintenance(models.Model):
    """Planned work on some components. What it causes alerts nobody, and stays out of baselines."""

    #: As they were given.
    names = models.TextField()
    component_ids = models.JSONField()
    #: Those, and all that lay beneath them when the window was made.
    beneath_ids = models.JSONField()
    by = models.TextField()
    reason = models.TextField()
    since = models.DateTimeField()
    until = models.DateTimeField(db_index=True)
    #: Empty if it ran out.
    closed_by = models.TextField(blank=True)
    #: What had not come back when it ended. None until then.
    outstanding = models.JSONField(null=True)

    @classmethod
    def current(cls, now: datetime) -> "models.QuerySet[Maintenance]":
        return cls.objects.filter(since__lte=now, until__gt=now).order_by("id")


class Change(models.Model):
    """A mark that a trigger leaves for each statement that writes components or links. See `known.version`."""

    #: Random, so that no two states of the inventory have the same sum.
    mark = models.IntegerField()
