"""The site file's `[syslog]` and `[correlation]`."""

import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from collectors.logs import About, Catalogue, Layer, Role, Severity
from spiderops.site._fields import Duration, Port, Section


def _network(value: object) -> IPv4Network | IPv6Network:
    try:
        return ip_network(str(value), strict=False)
    except ValueError:
        raise ValueError(f'expected a network such as "10.1.0.0/16", not {value!r}') from None


_Network = Annotated[IPv4Network | IPv6Network, BeforeValidator(_network)]


class LogKind(Section):
    """The fields of `collectors.logs.MessageKind`."""

    name: Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,63}$")]
    pattern: str
    sample: str
    meaning: str
    advice: str = ""
    layer: Layer = "unknown"
    severity: Severity = "warning"
    role: Role = "symptom"
    about: About = "reporter"
    subsystem: str = ""
    threshold: Annotated[int, Field(ge=0)] = 0
    lasting: bool = False
    usual_at_boot: bool = False
    clears: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _recognises_its_sample(self) -> Self:
        try:
            found = re.search(self.pattern, self.sample)
        except re.error as error:
            raise ValueError(f"expected pattern to be a regular expression: {error}") from None
        if not found or not found[0]:
            raise ValueError("expected pattern to match a part of sample")
        return self


def _absolute(pattern: str, info: ValidationInfo) -> str:
    return str(Path((info.context or {}).get("folder", ""), pattern))


class Syslog(Section):
    listen: str = "127.0.0.1"
    port: Port | None = None
    allow: tuple[_Network, ...] = (ip_network("127.0.0.0/8"), ip_network("::1"))
    #: Files to follow. They may hold wildcards, and need not exist yet.
    follow: tuple[Annotated[str, AfterValidator(_absolute)], ...] = ()
    kinds: tuple[LogKind, ...] = ()

    @model_validator(mode="after")
    def _cleared_kinds_exist(self) -> Self:
        cleared = {name for kind in self.kinds for name in kind.clears} - {kind.name for kind in self.kinds}
        if cleared and (unknown := cleared - set(Catalogue())):
            raise ValueError(f"expected clears to name kinds of message, not {min(unknown)!r}")
        return self


class Correlation(Section):
    window: Duration = 60
    #: Lustre can hold a message back for ten minutes while its fault lasts.
    quiet: Duration = 15 * 60
    flood: Annotated[int, Field(ge=2)] = 500
