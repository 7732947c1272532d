from django.conf import settings
from django.db import models
from django.db.models.functions import Now


class Token(models.Model):
    """An API token, which acts as its user. Only its digest is stored."""

    #: All that its user may do.
    FULL = "full"
    #: Only posting the captures of `nodes`.
    PUSH = "push"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.TextField()
    scope = models.TextField(default=FULL)
    #: A node set, for the scopes that are bound to one.
    nodes = models.TextField(blank=True, default="")
    digest = models.TextField(unique=True)
    created_at = models.DateTimeField(db_default=Now())
