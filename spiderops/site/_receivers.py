"""The site file's `[[receivers]]` and `[watchdog]`."""

import re
from collections import Counter
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ValidationInfo, model_validator

from spiderops.site._fields import ExistingFile, Interval, Secret, Section

#: For each type, the keys that it needs and the keys that it may have.
_KEYS = {
    "email": (["to"], []),
    "pagerduty": (["routing_key"], ["url"]),
    "alertmanager": (["urls"], ["user", "password"]),
    "webhook": (["url", "signing_key"], []),
    "chat": (["url"], []),
}


def _mail_address(text: str) -> str:
    if not re.fullmatch(r"[\w.+=-]+@[\w.-]+", text):
        raise ValueError(f'expected an address such as "storage@example.org", not {text!r}')
    return text


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", text):
        raise ValueError(f'expected a short name without spaces, such as "storage-pager", not {text!r}')
    return text


def _open_url(url: str) -> str:
    # The address is not repeated, since what is wrong with it may be a token.
    try:
        parts = urlsplit(url)
        is_plain = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_plain = False
    if not is_plain or re.search(r"[\s@?#]", url):
        raise ValueError("expected an http or https address with no login or query; one that has a token is a secret")
    return url


def _url_or_secret(value: Any, info: ValidationInfo) -> str | Secret:
    return _open_url(value) if isinstance(value, str) else Secret.model_validate(value, context=info.context)


MailAddress = Annotated[str, AfterValidator(_mail_address)]
_Url = Annotated[str | Secret | None, BeforeValidator(_url_or_secret)]


class Receiver(Section):
    name: Annotated[str, AfterValidator(_name)]
    type: Literal["email", "pagerduty", "alertmanager", "webhook", "chat"]
    to: tuple[MailAddress, ...] = ()
    url: _Url = None
    #: Every member of an Alertmanager cluster.
    urls: tuple[Annotated[str, AfterValidator(_open_url)], ...] = ()
    routing_key: Secret | None = None
    signing_key: Secret | None = None
    user: str | None = None
    password: Secret | None = None
    ca_file: ExistingFile | None = None

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        needed, optional = _KEYS[self.type]
        if missing := [key for key in needed if not getattr(self, key)]:
            raise ValueError(f"expected {' and '.join(missing)} in a receiver of type {self.type}")
        if foreign := self.model_fields_set - {"name", "type", "ca_file", *needed, *optional}:
            raise ValueError(f"expected no {' or '.join(sorted(foreign))} in a receiver of type {self.type}")
        if (self.user is None) != (self.password is None):
            raise ValueError("expected user and password together")
        if self.type == "chat" and not isinstance(self.url, Secret):
            raise ValueError('expected url = { env = "VARIABLE" } or { file = "PATH" }: a chat address has a token')
        return self


def _named_once(receivers: tuple[Receiver, ...]) -> tuple[Receiver, ...]:
    for name, times in Counter(each.name for each in receivers).items():
        if times > 1:
            raise ValueError(f"expected each name once, but {times} receivers are named {name}")
    return receivers


Receivers = Annotated[tuple[Receiver, ...], AfterValidator(_named_once)]


class Watchdog(Section):
    url: _Url = None
    interval: Interval = 60
    ca_file: ExistingFile | None = None
