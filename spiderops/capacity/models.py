from django.db import models

from spiderops.inventory.models import Component


class Level(models.Model):
    """A file system's last reading in each hour: the space of its OSTs, and the inodes of its MDTs."""

    pk = models.CompositePrimaryKey("filesystem", "hour")
    filesystem = models.ForeignKey(Component, models.PROTECT, related_name="+", db_index=False)
    hour = models.DateTimeField()
    used_bytes = models.FloatField(null=True)
    #: Used and available together. As `lfs df` has it, the reserve is neither.
    usable_bytes = models.FloatField(null=True)
    used_inodes = models.FloatField(null=True)
    usable_inodes = models.FloatField(null=True)


class Outlook(models.Model):
    """The latest judgement of a file system."""

    filesystem = models.OneToOneField(Component, models.PROTECT, primary_key=True, related_name="+")
    #: A `FileSystemCapacity`.
    content = models.JSONField()


class UsageDay(models.Model):
    """All users, groups or projects of a file system, at a day's last count."""

    filesystem = models.ForeignKey(Component, models.PROTECT, related_name="+", db_index=False)
    type = models.TextField()
    day = models.DateField()
    #: Of the oldest target's share.
    read_at = models.DateTimeField()
    #: Targets whose usage is not known, or only in part.
    unknown_targets = models.IntegerField()
    #: Bytes and inodes by owner.
    amounts = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["filesystem", "type", "day"], name="one_count_a_day")]


class OwnerUsage(models.Model):
    """One owner at the latest count."""

    filesystem = models.ForeignKey(Component, models.PROTECT, related_name="+")
    type = models.TextField()
    owner = models.BigIntegerField()
    read_at = models.DateTimeField()
    unknown_targets = models.IntegerField()
    used_bytes = models.FloatField(null=True)
    used_inodes = models.FloatField(null=True)
    #: `soft_bytes`, `hard_bytes`, `soft_inodes` and `hard_inodes`, where they are set.
    limits = models.JSONField()
    #: The one of those that it is nearest to, and how much of it is used.
    nearest_limit = models.TextField(null=True)
    limit_share = models.FloatField(null=True, db_index=True)
    #: `day_bytes`, `week_inodes`, `month_bytes` and so on, where there is a count to compare with.
    growth = models.JSONField()
    #: The mean of its daily changes in bytes, up or down.
    daily_turnover = models.FloatField(null=True)


class Listing(models.Model):
    """A file system's latest listing. It goes by name, since it may be imported before anything is polled."""

    filesystem = models.TextField(unique=True)
    root = models.BinaryField()
    format = models.TextField()
    taken_at = models.DateTimeField()
    files = models.BigIntegerField(default=0)
    skipped_records = models.BigIntegerField(default=0)
    #: What a purge would take, and by which policy. None if the listing cannot tell.
    plan = models.JSONField(null=True)


class Directory(models.Model):
    """The totals of all files below it. Paths are too long for an index, so it goes by their hashes."""

    pk = models.CompositePrimaryKey("listing", "key")
    # Checking a million references would take longer than reading the listing.
    listing = models.ForeignKey(Listing, models.CASCADE, db_constraint=False, db_index=False)
    key = models.UUIDField()
    parent = models.UUIDField(null=True)
    name = models.BinaryField()
    # Sparse files can add up to more than 64 bits hold.
    size = models.DecimalField(max_digits=40, decimal_places=0)
    files = models.BigIntegerField()
    allocated = models.DecimalField(max_digits=40, decimal_places=0, null=True)
    modified = models.BigIntegerField(null=True)
    used = models.BigIntegerField(null=True)

    class Meta:
        indexes = [models.Index(fields=["listing", "parent", "-size"], name="largest_children")]


class FileBlock(models.Model):
    """Some thousands of a listing's files, packed. They are kept so that a purge follows the policy of its day."""

    listing = models.ForeignKey(Listing, models.CASCADE)
    packed = models.BinaryField()
