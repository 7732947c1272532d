import uuid
from dataclasses import fields

from django.contrib.postgres.indexes import HashIndex
from django.db import models

from spiderops.notifications.message import Message


class Notification(models.Model):
    """One message for one receiver. Those of one key go in the order of their ids."""

    class Status(models.TextChoices):
        PENDING = "pending"
        DELIVERED = "delivered"
        #: The receiver will never take this message.
        REFUSED = "refused"
        #: It waited too long, or its receiver left the site file.
        DROPPED = "dropped"

    #: Lets a receiver tell a retry from a repeat.
    uuid = models.UUIDField(default=uuid.uuid4)
    key = models.TextField()
    receiver = models.TextField()
    action = models.TextField()
    urgency = models.TextField()
    content = models.JSONField()
    is_test = models.BooleanField(default=False)
    status = models.TextField(choices=Status, default=Status.PENDING)
    created_at = models.DateTimeField()
    #: Of the next attempt.
    due_at = models.DateTimeField()
    delivered_at = models.DateTimeField(null=True)
    #: When it stopped being pending, whatever the outcome.
    finished_at = models.DateTimeField(null=True)
    attempts = models.IntegerField(default=0)
    #: Of the last attempt. A delivered mail has one if some of its addresses were refused.
    error = models.TextField(default="")
    #: The mail addresses that a retry leaves out, because they have it.
    reached = models.JSONField(default=list)

    class Meta:
        indexes = [
            # A B-tree would refuse a very long key.
            HashIndex(fields=["key"], name="notification_key"),
            models.Index(fields=["receiver", "id"], condition=models.Q(status="pending"), name="notification_pending"),
            models.Index(fields=["receiver", "delivered_at"], name="notification_delivered"),
            models.Index(fields=["finished_at"], condition=~models.Q(error=""), name="notification_failed"),
        ]

    @property
    def message(self) -> Message:
        # During an upgrade, a newer worker may have stored fields that this one does not know.
        return Message(**{each.name: self.content[each.name] for each in fields(Message) if each.name in self.content})


class NextOutage(models.Model):
    """The key of the next alert that is sent without the database. It is agreed on while that still works."""

    rule = models.TextField(primary_key=True)
    key = models.TextField()
    #: Written at every look, since a database that is full or read-only still answers questions.
    checked_at = models.DateTimeField()


class ReceiverState(models.Model):
    """What holds for a receiver as a whole."""

    name = models.TextField(primary_key=True)
    #: It asked to be left alone until then.
    paused_until = models.DateTimeField(null=True)
    reposted_at = models.DateTimeField(null=True)
    repost_error = models.TextField(default="")
    repost_failing_since = models.DateTimeField(null=True)
