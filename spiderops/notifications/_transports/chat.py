"""Slack, Mattermost, Teams and the other services of Apprise."""

import re
from dataclasses import replace

from spiderops.notifications import _wording
from spiderops.notifications._transports import http
from spiderops.notifications._transports.parcel import DeliveryError, Parcel, reveal
from spiderops.notifications.message import Message
from spiderops.site import Receiver, Site

_DEADLINE_SECONDS = 30
_MAX_TITLE_BYTES = 250
_MAX_BODY_BYTES = 4000
_MAX_FIELD_BYTES = 500
# What starts a mention (`@here`, `<!channel>`, `<users/all>`) or disguises a link. A NID stays fit to be copied.
_MARKUP = re.compile(r"(?<![0-9])@|@(?!(?:o2ib|tcp|gni|kfi|lo)[0-9]*\b)|<|\](?=\()")


def send(site: Site, receiver: Receiver, parcel: Parcel) -> None:
    # Slow to load, and most processes never need it.
    from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

    chat, message = Apprise(), parcel.message
    # Without the masks, messages would link to icons on the internet.
    asset = AppriseAsset(app_id="SpiderOps", image_url_mask="", image_url_logo="")
    service = Apprise.instantiate(reveal(receiver.url).strip(), asset=asset)
    if service is None:
        raise DeliveryError("url: expected an address that Apprise knows, such as slack://... or mmosts://...")
    service.redirects = False
    # Apprise hands this to Requests, which also takes the path of a certificate file.
    service.verify_certificate = str(receiver.ca_file) if receiver.ca_file else True  # type: ignore[assignment]
    chat.add(service)

    title = _defuse(_wording.title(message, site.name))
    title = _wording.fit(title, min(service.title_maxlen or _MAX_TITLE_BYTES, _MAX_TITLE_BYTES))
    # Some services have no title, or count it as part of the body.
    room = min(service.body_maxlen, _MAX_BODY_BYTES) - len(title) - len("# \r\n")
    body = _wording.fit(_defuse(_wording.body(_shortened(message))), room)
    kinds = {"acknowledge": NotifyType.INFO, "resolve": NotifyType.SUCCESS}
    kind = kinds.get(message.action, NotifyType.FAILURE if message.urgency == "page" else NotifyType.WARNING)
    with chat.notify(body, title, kind, NotifyFormat.TEXT, timeout=_DEADLINE_SECONDS) as result:
        if result:
            return
        # Apprise gives the status only in its log, whose text may hold the token.
        status = re.search(r"error=([1-5][0-9]{2})\b", " ".join(entry.message for entry in result.logs()))
    if status:
        raise http.failure(int(status[1]))
    raise DeliveryError(f"{service.service_name} did not take it; check the network, the address and the certificate")


def _defuse(text: str) -> str:
    return _MARKUP.sub("\\g<0>\u200b", text)


def _shortened(message: Message) -> Message:
    """So that a long text does not push the link out."""
    note, impact, step = (
        _wording.fit(text, _MAX_FIELD_BYTES) for text in (message.note, message.impact, message.next_step)
    )
    return replace(message, note=note, impact=impact, next_step=step)
