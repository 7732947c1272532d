from django.conf import settings
from django.db import models
from django.db.models.functions import Now


class Token(models.Model):
    """An API token, which acts as its user. Only its digest is stored."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.TextField()
    digest = models.TextField(unique=True)
    created_at = models.DateTimeField(db_default=Now())
