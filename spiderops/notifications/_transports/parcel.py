"""What a transport is given, and how it fails."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from spiderops.notifications._wording import clean, fit, one_line
from spiderops.notifications.message import Message
from spiderops.site import Secret

_MAX_ERROR_BYTES = 600


@dataclass(frozen=True)
class Parcel:
    #: The same in every attempt.
    id: UUID
    message: Message
    created_at: datetime
    #: Of what this receiver already got under the key, the first message of each urgency.
    openers: tuple[Message, ...] = ()
    #: The mail addresses that an earlier attempt reached.
    reached: tuple[str, ...] = ()


class DeliveryError(Exception):
    """Its text is stored and shown, so it never holds a secret."""

    def __init__(
        self, text: str, *, is_permanent: bool = False, pause_seconds: float = 0, reached: Sequence[str] = ()
    ) -> None:
        super().__init__(fit(one_line(clean(text)), _MAX_ERROR_BYTES))
        #: Sending this message again cannot help.
        self.is_permanent = is_permanent
        #: For how long the receiver wants no message at all.
        self.pause_seconds = pause_seconds
        self.reached = reached


def reveal(setting: Secret | str | None) -> str:
    """Read at each attempt, so that a corrected file needs no restart."""
    if not isinstance(setting, Secret):
        return setting or ""
    try:
        value = setting.read()
    except (OSError, ValueError):
        value = ""
    if not value.strip():
        raise DeliveryError(f"the secret in {setting.env or setting.file} is missing, empty or unreadable")
    return value
