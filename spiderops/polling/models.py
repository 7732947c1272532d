from django.db import models
from django.db.models.functions import Now


class Receipt(models.Model):
    """A batch that is stored. It commits with the batch's rows, so a batch that comes again is known."""

    id = models.UUIDField(primary_key=True)
    #: None for a capture, whose receipt is kept for good.
    stored_at = models.DateTimeField(db_default=Now(), null=True)
