"""Alertmanager's API v2. The members of a cluster do not share alerts, so each is told."""

import asyncio
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from spiderops.notifications._transports import http
from spiderops.notifications._transports.parcel import DeliveryError, Parcel, reveal
from spiderops.notifications._wording import fit
from spiderops.notifications.message import Message
from spiderops.site import Receiver, Site
from spiderops.times import parse_time

REPOST_EVERY = timedelta(minutes=1)
REPOST_RESOLVED_FOR = timedelta(minutes=5)
# Alertmanager calls an alert resolved this long after the last post. A restart of SpiderOps must fit in.
_LIFETIME = timedelta(minutes=30)
# Once a member has the alert, the others get this long, so that one that hangs does not hold up the next page.
_GRACE_SECONDS = 1.5
_MAX_LABEL_BYTES = 1024
_MAX_ANNOTATION_BYTES = 4000


def send(site: Site, receiver: Receiver, parcel: Parcel) -> None:
    errors = asyncio.run(_post(receiver, list(_alerts(site, parcel))))
    if len(errors) == len(receiver.urls):
        raise _together(errors)


def repost(site: Site, receiver: Receiver, parcels: Sequence[Parcel]) -> None:
    """Raises if any member fails. With no alerts, it still shows whether they all answer."""
    alerts = [alert for parcel in parcels for alert in _alerts(site, parcel)]
    if errors := asyncio.run(_post(receiver, alerts)):
        raise _together(errors)


async def _post(receiver: Receiver, alerts: object) -> list[tuple[str, DeliveryError]]:
    body, errors = http.encode(alerts), []
    login = (receiver.user, reveal(receiver.password)) if receiver.user else None

    async def post(url: str) -> bool:
        try:
            await http.request("POST", url.rstrip("/") + "/api/v2/alerts", receiver.ca_file, body, login=login)
        except DeliveryError as error:
            errors.append((url, error))
            return False
        return True

    posts = [asyncio.create_task(post(url)) for url in receiver.urls]
    for each in asyncio.as_completed(posts):
        if await each:
            break
    await asyncio.wait(posts, timeout=_GRACE_SECONDS)
    late = DeliveryError(f"no answer within {_GRACE_SECONDS} s of another member")
    return errors + [(url, late) for url, each in zip(receiver.urls, posts, strict=True) if not each.done()]


def _together(errors: list[tuple[str, DeliveryError]]) -> DeliveryError:
    return DeliveryError(
        "; ".join(sorted(f"{url}: {error}" for url, error in errors)),
        is_permanent=all(error.is_permanent for _, error in errors),
        pause_seconds=min(error.pause_seconds for _, error in errors),
    )


def _alerts(site: Site, parcel: Parcel) -> Iterator[dict[str, object]]:
    """The labels are the alert's identity, so they stay those of its first message.

    Only a ticket that turns into a page gets new ones, since it has to be routed anew. The ticket then ends.
    """
    message, now = parcel.message, datetime.now(UTC)
    known = [*parcel.openers, *([message] if message.action == "trigger" or not parcel.openers else [])]
    current = next((each for each in known if each.urgency == "page"), known[0])
    annotations = {name: getattr(message, name) for name in ("summary", "impact", "next_step", "note")}
    annotations["description"] = " ".join(filter(None, (message.impact, message.next_step)))
    for opener in dict.fromkeys([known[0], current]):
        is_firing = opener == current and message.action != "resolve"
        yield {
            "labels": _labels(site, opener),
            "annotations": {name: fit(text, _MAX_ANNOTATION_BYTES) for name, text in annotations.items() if text},
            "startsAt": _start(opener, parcel.created_at).isoformat(),
            "endsAt": (now + _LIFETIME if is_firing else parcel.created_at).isoformat(),
            **({"generatorURL": message.link} if message.link.startswith(("http://", "https://")) else {}),
        }


def _labels(site: Site, message: Message) -> dict[str, str]:
    labels = {"alertname": message.rule, "site": site.name}
    labels |= {name: getattr(message, name) for name in ("key", "subject", "severity", "urgency")}
    return {name: fit(text, _MAX_LABEL_BYTES) for name, text in labels.items() if text}


def _start(message: Message, latest: datetime) -> datetime:
    """An alert that starts after its end is refused, and a device's clock may be ahead."""
    try:
        return min(parse_time(message.since, latest), latest)
    except ValueError:
        return latest
