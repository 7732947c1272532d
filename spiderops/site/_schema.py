"""Every key of the site file, with its default. docs/site-file.md describes them."""

import datetime
import re
from collections import Counter
from collections.abc import Collection
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from collectors.registry import CONTROLLER_DRIVERS, SERVER_SOURCES
from spiderops.site._fields import Duration, ExistingFile, Nodes, Secret, Section, ZoneName
from spiderops.site._topology import Topology

_DAY = 86400


def _one_of(choices: Collection[str]) -> AfterValidator:
    def check(value: str) -> str:
        if value not in choices:
            raise ValueError(f"expected one of {', '.join(choices)}, not {value!r}")
        return value

    return AfterValidator(check)


def _https_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme != "https" or not parts.hostname or parts.username or parts.port == 0:
        raise ValueError('expected an address such as "https://{node}-a:8443", without a user or password')
    return url


def _network(value: object) -> IPv4Network | IPv6Network:
    try:
        return ip_network(str(value), strict=False)
    except ValueError:
        raise ValueError(f'expected a network such as "10.1.0.0/16", not {value!r}') from None


def _mail_address(text: str) -> str:
    if not re.fullmatch(r"[\w.+=-]+@[\w.-]+", text):
        raise ValueError(f'expected an address such as "storage@example.org", not {text!r}')
    return text


_Address = Annotated[str, AfterValidator(_mail_address)]
_Interval = Annotated[Duration, Field(ge=1)]
_Port = Annotated[int, Field(ge=1, le=65535, strict=True)]
_Fraction = Annotated[float, Field(gt=0, lt=1)]
_Network = Annotated[IPv4Network | IPv6Network, BeforeValidator(_network)]


class Ssh(Section):
    user: str | None = None
    port: _Port | None = None
    key_file: ExistingFile | None = None
    passphrase: Secret | None = None
    known_hosts: ExistingFile | None = None
    config_file: ExistingFile | None = None
    sudo: bool = False


class ServerGroup(Section):
    nodes: Nodes
    transport: Literal["ssh", "local"] = "ssh"
    sources: tuple[Annotated[str, _one_of(SERVER_SOURCES)], ...] = tuple(SERVER_SOURCES)
    interval: _Interval | None = None
    #: Keys given here replace those of the site's `[ssh]`.
    ssh: Ssh = Ssh()

    @model_validator(mode="after")
    def _local_is_one_node(self) -> Self:
        if self.transport == "local" and len(self.nodes) > 1:
            raise ValueError('expected one node with transport = "local": the name of this machine')
        return self


class ControllerGroup(Section):
    #: One name for each controller pair.
    nodes: Nodes
    driver: Annotated[str, _one_of(CONTROLLER_DRIVERS)]
    urls: tuple[Annotated[str, AfterValidator(_https_url)], ...] = Field(("https://{node}:8443",), min_length=1)
    user: str
    password: Secret
    ca_file: ExistingFile | None = None
    system_id: str | None = None


class Polling(Section):
    interval: _Interval = 10
    disk_interval: _Interval = 60
    timeout: _Interval = 20


class Syslog(Section):
    listen: str = "127.0.0.1"
    port: _Port | None = None
    allow: tuple[_Network, ...] = (ip_network("127.0.0.0/8"), ip_network("::1"))


class Correlation(Section):
    window: Duration = 60
    #: Lustre can hold a message back for ten minutes while its fault lasts.
    quiet: Duration = 15 * 60


class SlowDisks(Section):
    acceptance_limit: _Fraction = 0.05
    production_limit: _Fraction = 0.075
    rebuilds_per_array: Annotated[int, Field(ge=1)] = 2

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.acceptance_limit > self.production_limit:
            raise ValueError("expected acceptance_limit to be at most production_limit")
        return self


class Reports(Section):
    day: Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"] = "monday"
    time: datetime.time = datetime.time(7)
    to: tuple[_Address, ...] = ()


class Mail(Section):
    host: str = "localhost"
    port: _Port = 25
    tls: Literal["none", "starttls", "implicit"] = "none"
    sender: _Address = "spiderops@localhost"
    user: str | None = None
    password: Secret | None = None

    @model_validator(mode="after")
    def _login_is_whole_and_protected(self) -> Self:
        if (self.user is None) != (self.password is None) or (self.password and self.tls == "none"):
            raise ValueError("expected user and password together, and with tls")
        return self


class Retention(Section):
    raw: Duration = 3 * _DAY
    five_minute: Duration = 30 * _DAY
    hourly: Duration = 5 * 365 * _DAY
    logs: Duration = 30 * _DAY

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.raw <= self.five_minute <= self.hourly:
            raise ValueError("expected raw to be at most five_minute, and five_minute at most hourly")
        return self


class Site(Section):
    name: str = "Lustre site"
    #: For log lines that give no zone.
    timezone: ZoneName = "UTC"
    ssh: Ssh = Ssh()
    servers: tuple[ServerGroup, ...] = ()
    controllers: tuple[ControllerGroup, ...] = ()
    polling: Polling = Polling()
    syslog: Syslog = Syslog()
    correlation: Correlation = Correlation()
    slow_disks: SlowDisks = SlowDisks()
    reports: Reports = Reports()
    mail: Mail = Mail()
    retention: Retention = Retention()
    topology: Topology = Topology()

    @model_validator(mode="after")
    def _nodes_are_listed_once(self) -> Self:
        groups: list[ServerGroup | ControllerGroup] = [*self.servers, *self.controllers]
        for node, times in Counter(node for group in groups for node in group.nodes).items():
            if times > 1:
                raise ValueError(f"servers, controllers: expected each node once, but {node} is in {times} groups")
        return self

    def ssh_for(self, group: ServerGroup) -> Ssh:
        return self.ssh.model_copy(update={key: getattr(group.ssh, key) for key in group.ssh.model_fields_set})
