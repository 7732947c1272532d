"""PagerDuty's Events API v2."""

import asyncio
import hashlib

from spiderops.notifications._transports import http
from spiderops.notifications._transports.parcel import Parcel, reveal
from spiderops.notifications._wording import fit, one_line
from spiderops.notifications.message import Message
from spiderops.site import Receiver, Site

_URL = "https://events.pagerduty.com/v2/enqueue"
_MAX_SUMMARY_BYTES = 1024
_MAX_KEY_BYTES = 255
_MAX_NAME_BYTES = 255
# With the escapes of JSON, all details together stay far below the 512 KB of an event.
_MAX_DETAIL_BYTES = 8000
_PAGE_SEVERITIES = {"critical": "critical", "warning": "error"}


def send(site: Site, receiver: Receiver, parcel: Parcel) -> None:
    message, routing_key = parcel.message, reveal(receiver.routing_key).strip()
    event = {"routing_key": routing_key, "event_action": message.action, "dedup_key": _dedup_key(message.key)}
    body = http.encode(event | _trigger(site, message) if message.action == "trigger" else event)
    url = reveal(receiver.url or _URL)

    def quote(reply: str) -> str:
        return reply.replace(routing_key, "[routing key]")

    is_open = isinstance(receiver.url, str | None)
    asyncio.run(http.request("POST", url, receiver.ca_file, body, quote=quote if is_open else None))


def _dedup_key(key: str) -> str:
    return key if len(key.encode()) <= _MAX_KEY_BYTES else hashlib.sha256(key.encode()).hexdigest()


def _trigger(site: Site, message: Message) -> dict[str, object]:
    details = {name: getattr(message, name) for name in ("impact", "next_step", "note", "since", "urgency")}
    names = {"source": message.subject or site.name, "group": site.name, "class": message.rule}
    payload = {
        "summary": fit(one_line(message.summary) or message.rule, _MAX_SUMMARY_BYTES),
        # PagerDuty can derive urgency from severity: critical and error wake someone, and warning does not.
        "severity": "warning" if message.urgency == "ticket" else _PAGE_SEVERITIES[message.severity],
        **{name: fit(one_line(text), _MAX_NAME_BYTES) for name, text in names.items()},
        "custom_details": {name: fit(text, _MAX_DETAIL_BYTES) for name, text in details.items() if text},
    }
    # PagerDuty takes only an absolute address, and a site without `url` has none.
    has_link = message.link.startswith(("http://", "https://"))
    links = {"client_url": message.link, "links": [{"href": message.link, "text": "Open in SpiderOps"}]}
    return {"payload": payload, "client": "SpiderOps", **(links if has_link else {})}
