"""Sending without the database, for the pages that are about it."""

import logging
import math
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from spiderops.notifications import _transports
from spiderops.notifications._transports import alertmanager
from spiderops.notifications._transports.parcel import DeliveryError, Parcel
from spiderops.notifications.message import Message
from spiderops.site import Receiver, Site
from spiderops.times import from_epoch

_LONGEST_BACKOFF_SECONDS = 60
_log = logging.getLogger(__name__)


@dataclass
class DirectAlert:
    """One alert, and who has heard of it. It is saved as JSON, so a field may be added but never removed."""

    trigger: Message
    #: When each receiver last took the trigger, in epoch seconds. Under the empty name, when the alert was raised.
    told: dict[str, float] = field(default_factory=dict)
    #: How often each took it.
    counts: dict[str, int] = field(default_factory=dict)
    #: Those that were tried. One that gave no answer may have rung all the same, so it gets the resolve too.
    tried: list[str] = field(default_factory=list)
    #: Set once the fault is over.
    resolve_note: str = ""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "DirectAlert":
        alert = cls(**stored)
        alert.trigger = Message(**stored["trigger"])
        return alert


class DirectSender:
    def __init__(self, site: Site) -> None:
        self._site = site
        #: By receiver: its failures in a row, and until when it is left alone.
        self._rests: dict[str, tuple[int, float]] = {}
        #: By rule and receiver.
        self._posted_at: dict[tuple[str, str], float] = {}
        #: By parcel: the addresses that it has reached, while others are still tried.
        self._reached: dict[uuid.UUID, tuple[str, ...]] = {}

    def trigger(self, alert: DirectAlert, notes: dict[str, str]) -> None:
        """Tell the receivers in `notes`, and keep an Alertmanager from forgetting."""

        def tell(receiver: Receiver) -> None:
            name, now = receiver.name, time.time()
            count = alert.counts.get(name, 0)
            openers = (alert.trigger,) if count else ()
            if name not in alert.tried:
                alert.tried.append(name)
            if self._send(receiver, replace(alert.trigger, note=notes.get(name, "")), count, openers):
                self._posted_at[alert.trigger.rule, name] = time.monotonic()
                if name in notes:
                    alert.told[name], alert.counts[name] = now, count + 1

        def is_due(receiver: Receiver) -> bool:
            posted_at = self._posted_at.get((alert.trigger.rule, receiver.name), -math.inf)
            is_fading = time.monotonic() - posted_at > alertmanager.REPOST_EVERY.total_seconds()
            return receiver.name in notes or (
                receiver.type == "alertmanager" and receiver.name in alert.told and is_fading
            )

        self._for_each(tell, is_due)

    def resolve(self, alert: DirectAlert) -> bool:
        """True once all have heard."""
        message = replace(alert.trigger, action="resolve", note=alert.resolve_note)

        def tell(receiver: Receiver) -> None:
            if self._send(receiver, message, 0, (alert.trigger,)):
                alert.tried.remove(receiver.name)

        self._for_each(tell, lambda receiver: receiver.name in alert.tried)
        return not any(receiver.name in alert.tried for receiver in self._site.receivers)

    def _for_each(self, tell: Callable[[Receiver], None], is_due: Callable[[Receiver], bool]) -> None:
        """All at once, so that a receiver that hangs does not hold up another's page."""
        now = time.monotonic()
        due = [each for each in self._site.receivers if is_due(each) and now >= self._rests.get(each.name, (0, 0))[1]]
        if due:
            with ThreadPoolExecutor(len(due)) as pool:
                list(pool.map(tell, due))

    def _send(self, receiver: Receiver, message: Message, count: int, openers: tuple[Message, ...]) -> bool:
        """False if it is to be tried again."""
        # The same on every host, so that a receiver can drop the copies.
        parcel_id = uuid.uuid5(uuid.NAMESPACE_OID, f"{message.key} {message.action} {receiver.name} {count}")
        failures, _ = self._rests.get(receiver.name, (0, 0))
        parcel = Parcel(parcel_id, message, from_epoch(time.time()), openers, self._reached.pop(parcel_id, ()))
        try:
            _transports.send(self._site, receiver, parcel)
        except DeliveryError as error:
            if not error.is_permanent:
                self._reached[parcel_id] = (*parcel.reached, *error.reached)
            _log.error("%s: the %s of %s was not delivered: %s", receiver.name, message.action, message.rule, error)
            pause = error.pause_seconds or min(2 ** min(failures + 1, 10), _LONGEST_BACKOFF_SECONDS)
            self._rests[receiver.name] = failures + 1, time.monotonic() + pause
            return error.is_permanent
        self._rests[receiver.name] = 0, 0
        return True
