"""One module for each type of receiver. None touches the database."""

import contextlib
import logging
import traceback
from collections.abc import Callable, Iterator

from spiderops.notifications._transports import alertmanager, chat, mail, pagerduty, webhook
from spiderops.notifications._transports.parcel import DeliveryError, Parcel
from spiderops.site import Receiver, Site

_log = logging.getLogger(__name__)
_SENDERS: dict[str, Callable[[Site, Receiver, Parcel], str | None]] = {
    "alertmanager": alertmanager.send,
    "chat": chat.send,
    "email": mail.send,
    "pagerduty": pagerduty.send,
    "webhook": webhook.send,
}

# These log the addresses that they call, tokens and all.
for _library in ("apprise", "httpcore", "httpx", "urllib3"):
    logging.getLogger(_library).propagate = False
    logging.getLogger(_library).addHandler(logging.NullHandler())


def send(site: Site, receiver: Receiver, parcel: Parcel) -> str:
    """Deliver it, or raise DeliveryError. Returns who was left out for good, if anyone was."""
    with explained_errors():
        return _SENDERS[receiver.type](site, receiver, parcel) or ""


@contextlib.contextmanager
def explained_errors() -> Iterator[None]:
    """Turns an unforeseen error into a DeliveryError, without its text, which could quote a secret."""
    try:
        yield
    except DeliveryError:
        raise
    except Exception as error:
        _log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        raise DeliveryError(f"unexpected {type(error).__name__}; see the worker's log") from None
