from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from spiderops.rest import Role


class Token(models.Model):
    """An API token, which acts as its user. Only its digest is stored."""

    #: All that its user may do.
    FULL = "full"
    #: At most what an operator may do.
    OPERATE = "operate"
    #: At most what a viewer may do.
    READ = "read"
    #: Only reading the Nagios checks and the Prometheus page.
    MONITOR = "monitor"
    #: Only posting the captures of `nodes`.
    PUSH = "push"
    HIGHEST_ROLES: dict[str, Role] = {
        READ: "viewer",
        MONITOR: "viewer",
        OPERATE: "operator",
        PUSH: "operator",
        FULL: "admin",
    }

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.TextField()
    scope = models.TextField(default=FULL)
    #: A node set, for the scopes that are bound to one.
    nodes = models.TextField(blank=True, default="")
    digest = models.TextField(unique=True)
    created_at = models.DateTimeField(db_default=Now())
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    #: To within a minute.
    last_used_at = models.DateTimeField(null=True)

    @property
    def highest_role(self) -> Role:
        return self.HIGHEST_ROLES.get(self.scope, "viewer")

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        if self.expires_at and self.expires_at <= timezone.now():
            return "expired"
        return "active" if self.user.is_active else "disabled"


class LoginAttempt(models.Model):
    """A try at a password that has not succeeded."""

    time = models.DateTimeField(db_default=Now(), db_index=True)
    #: A keyed digest, since people type their password into the name's field.
    name_digest = models.TextField()
    address = models.TextField()


class AuditEntry(models.Model):
    """One change, attempt at a change, or login."""

    time = models.DateTimeField(db_default=Now(), db_index=True)
    #: A name and no foreign key, so that it outlives the account. For a command, the account on that machine.
    user = models.TextField()
    #: `page`, `rest` or `command`.
    via = models.TextField()
    #: The name and id of the token that was used, if one was.
    token = models.TextField(blank=True, default="")
    address = models.TextField(blank=True, default="")
    #: Such as `POST /api/v1/pauses`, `login` or `spiderops pause`.
    action = models.TextField()
    details = models.JSONField(default=dict)
    #: `done`, `refused` or `failed`. It stays `started` if the process died meanwhile.
    outcome = models.TextField()
