"""The site file's `[[controllers]]`."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from collectors.registry import CONTROLLER_DRIVERS
from spiderops.site._fields import ExistingFile, Nodes, Secret, Section, one_of


def _https_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme != "https" or not parts.hostname or parts.username or parts.port == 0:
        raise ValueError('expected an address such as "https://{node}-a:8443", without a user or password')
    return url


class ControllerGroup(Section):
    #: One name for each controller pair.
    nodes: Nodes
    driver: Annotated[str, one_of(CONTROLLER_DRIVERS)]
    urls: tuple[Annotated[str, AfterValidator(_https_url)], ...] = Field(("https://{node}:8443",), min_length=1)
    user: str
    password: Secret
    ca_file: ExistingFile | None = None
    system_id: str | None = None
