"""Every key of the site file, with its default. docs/site-file.md describes them."""

import datetime
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from spiderops.site._access import Access
from spiderops.site._alerts import Alerts
from spiderops.site._capacity import Capacity
from spiderops.site._controllers import ControllerGroup
from spiderops.site._fields import Duration, Port, Secret, Section, ZoneName
from spiderops.site._logs import Correlation, Syslog
from spiderops.site._nagios import Nagios
from spiderops.site._receivers import MailAddress, Receivers, Watchdog
from spiderops.site._servers import Polling, ServerGroup, Ssh
from spiderops.site._topology import Topology

_DAY = 86400


_Fraction = Annotated[float, Field(gt=0, lt=1)]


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
    to: tuple[MailAddress, ...] = ()


class Mail(Section):
    host: str = "localhost"
    port: Port = 25
    tls: Literal["none", "starttls", "implicit"] = "none"
    sender: MailAddress = "spiderops@localhost"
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
    #: Whose each job was, counted from its end.
    job_list: Duration = 400 * _DAY

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.raw <= self.five_minute <= self.hourly:
            raise ValueError("expected raw to be at most five_minute, and five_minute at most hourly")
        return self


class Site(Section):
    name: str = "Lustre site"
    #: For log lines that give no zone.
    timezone: ZoneName = "UTC"
    #: Where people reach the pages, for the links in notifications.
    url: Annotated[str, Field(pattern=r"^https?://[^\s<>\"]+$")] | None = None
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
    receivers: Receivers = ()
    alerts: Alerts = Alerts()
    watchdog: Watchdog = Watchdog()
    nagios: Nagios = Nagios()
    access: Access = Access()
    capacity: Capacity = Capacity()
    topology: Topology = Topology()

    @model_validator(mode="after")
    def _nodes_are_listed_once(self) -> Self:
        groups: list[ServerGroup | ControllerGroup] = [*self.servers, *self.controllers]
        for node, times in Counter(node for group in groups for node in group.nodes).items():
            if times > 1:
                raise ValueError(f"servers, controllers: expected each node once, but {node} is in {times} groups")
        return self

    @model_validator(mode="after")
    def _routes_lead_to_receivers(self) -> Self:
        names = [receiver.name for receiver in self.receivers]
        for name in (name for route in self.alerts.routes for name in (*route.receivers, *route.escalate_to)):
            if name not in names:
                raise ValueError(f"alerts.routes: expected one of the receivers ({', '.join(names)}), not {name!r}")
        return self

    def ssh_for(self, group: ServerGroup) -> Ssh:
        return self.ssh.model_copy(update={key: getattr(group.ssh, key) for key in group.ssh.model_fields_set})
