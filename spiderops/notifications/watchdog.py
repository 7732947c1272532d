"""The heartbeat for an outside watchdog, which raises the alarm when it stops."""

import asyncio
import logging
import threading
import time

from django.db import connection
from django.utils import timezone

from spiderops.notifications._health import pages_are_stuck
from spiderops.notifications._transports import explained_errors, http
from spiderops.notifications._transports.parcel import DeliveryError, reveal
from spiderops.site import Site

__all__ = ["ping"]

_log = logging.getLogger(__name__)
_RETRY_SECONDS = 10
_in_flight = threading.Lock()
_next_at = 0.0


def ping(site: Site) -> None:
    """Say that alerting works, at most once an interval. It returns at once, and never raises."""
    if not site.watchdog.url or not _in_flight.acquire(blocking=False):
        return
    if time.monotonic() < _next_at:
        _in_flight.release()
        return
    try:
        # The thread has a connection of its own, so no error of its can spoil the caller's transaction.
        threading.Thread(target=_ping, args=(site,), name="watchdog-ping", daemon=True).start()
    except RuntimeError as error:
        _in_flight.release()
        _log.warning("the watchdog was not pinged: %s", error)


def _ping(site: Site) -> None:
    global _next_at
    watchdog, started = site.watchdog, time.monotonic()
    try:
        with explained_errors():
            try:
                if pages_are_stuck(site, timezone.now()):
                    raise DeliveryError("a page is undelivered")
            finally:
                connection.close()
            asyncio.run(http.request("GET", reveal(watchdog.url), watchdog.ca_file))
        _next_at = started + watchdog.interval
    except DeliveryError as error:
        _log.warning("the watchdog was not pinged: %s", error)
        _next_at = started + min(watchdog.interval, _RETRY_SECONDS)
    finally:
        _in_flight.release()
