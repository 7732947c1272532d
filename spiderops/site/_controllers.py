"""The site file's `[[controllers]]`."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from collectors.raid import CONTROLLER_DRIVERS, DEFAULT_URLS
from collectors.raid.model import PARITY
from spiderops.site._fields import ExistingFile, Interval, Nodes, Secret, Section, one_of


def _url(url: str, info: ValidationInfo) -> str:
    usual, parts = DEFAULT_URLS[info.data.get("driver", "eseries")], urlsplit(url)
    # The `@` comes first, since an error about the port could quote a password.
    if "@" in url or parts.scheme != urlsplit(usual).scheme or not parts.hostname or parts.port == 0:
        raise ValueError(f'expected an address such as "{usual}", without a user or password')
    return url


def _fingerprint(text: str) -> str:
    digits = text.rpartition("=")[2].replace(":", "").strip().lower()
    if not re.fullmatch("[0-9a-f]{64}", digits):
        raise ValueError("expected a SHA-256 fingerprint, as `openssl x509 -noout -fingerprint -sha256` prints it")
    return digits


class ControllerGroup(Section):
    #: One name for each controller pair.
    nodes: Nodes
    driver: Annotated[str, one_of(CONTROLLER_DRIVERS)]
    urls: tuple[Annotated[str, AfterValidator(_url)], ...] = Field((), min_length=1)
    user: str
    password: Secret | None = None
    ca_file: ExistingFile | None = None
    fingerprints: tuple[Annotated[str, AfterValidator(_fingerprint)], ...] = ()
    system_id: str | None = None
    #: For the groups whose controller does not tell theirs.
    raid_level: Annotated[str, one_of(PARITY)] | None = None
    interval: Interval | None = None
    disk_latency_interval: Interval = 15 * 60
    #: Lets SpiderOps run the commands that may restart a controller's counters for every other reader.
    allow_counter_reset: bool = False

    @property
    def scheme(self) -> str:
        return urlsplit(DEFAULT_URLS[self.driver]).scheme

    def urls_of(self, node: str) -> list[str]:
        return [url.replace("{node}", node) for url in self.urls or [DEFAULT_URLS[self.driver]]]

    @model_validator(mode="after")
    def _login_suits_the_driver(self) -> Self:
        if not self.password and self.scheme != "ssh":
            raise ValueError("expected a password, but it is missing")
        if self.ca_file and self.fingerprints:
            raise ValueError("expected ca_file or fingerprints, not both")
        if (self.ca_file or self.fingerprints) and self.scheme != "https":
            raise ValueError(f"expected no ca_file or fingerprints, since {self.driver} does not use TLS")
        if self.allow_counter_reset and not any(source.in_windows for source in CONTROLLER_DRIVERS[self.driver]):
            raise ValueError(f"expected no allow_counter_reset, since {self.driver} resets no counter")
        return self
