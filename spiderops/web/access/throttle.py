"""Slowing the guessing of passwords. The count is in the database, which all web processes share."""

import math
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from spiderops.site import current_site
from spiderops.sql import lock
from spiderops.web.models import LoginAttempt

# A name's own limit is the loosest, so that one stranger cannot lock the admin out.
_TIMES_FOR_ADDRESS = 5
_TIMES_FOR_NAME = 20


@transaction.atomic
def count_attempt(name: str, address: str) -> int:
    """The seconds to wait, or 0 if this attempt may go ahead. It counts as failed until `unlock`."""
    access, now, digest = current_site().access, timezone.now(), _digest(name)
    window = timedelta(seconds=access.login_window)
    # Counting before the password is checked, under a lock, gives parallel guesses no extra turns.
    lock("login attempts")
    LoginAttempt.objects.filter(time__lte=now - window).delete()
    waits = [
        math.ceil((oldest.time + window - now).total_seconds())
        for which, times in (
            ({"name_digest": digest, "address": address}, 1),
            ({"address": address}, _TIMES_FOR_ADDRESS),
            ({"name_digest": digest}, _TIMES_FOR_NAME),
        )
        for oldest in LoginAttempt.objects.filter(**which).order_by("-time")[times * access.login_attempts - 1 :][:1]
    ]
    if not waits:
        LoginAttempt.objects.create(time=now, name_digest=digest, address=address)
    return max(waits, default=0)


def unlock(name: str, address: str | None = None) -> None:
    attempts = LoginAttempt.objects.filter(name_digest=_digest(name))
    (attempts if address is None else attempts.filter(address=address)).delete()


def _digest(name: str) -> str:
    # As the login form reads a name, or each spelling of it would get turns of its own.
    spelling = User.normalize_username(name.strip()[:1000]).encode(errors="replace")
    return salted_hmac("login attempts", spelling, algorithm="sha256").hexdigest()
