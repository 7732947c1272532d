"""The hosts, services and dependencies of a site, whichever program they are written for."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from spiderops.nagios._answers import OBJECT
from spiderops.nagios._coverage import COVERAGE, UNLISTED
from spiderops.nagios._facts import REACHABLE, Facts
from spiderops.nagios._layout import SITE

# These go into a command line, and into files of two syntaxes, with no escaping.
_Path = Annotated[str, Field(pattern=r"^/[A-Za-z0-9_./+@-]{1,300}$")]
_Template = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{0,100}$")]


class Options(BaseModel):
    format: Literal["nagios", "icinga"] = "nagios"
    passive: bool = False
    url: Annotated[str, Field(pattern=r"^https?://[A-Za-z0-9_.:/\[\]-]{1,300}$")] | None = None
    plugin: _Path = "/usr/local/bin/check_spiderops"
    token_file: _Path = "/etc/spiderops/nagios.token"
    ca_file: _Path | None = None
    host_template: _Template = "generic-host"
    service_template: _Template = "generic-service"


@dataclass(frozen=True)
class Service:
    check: str
    #: False where UNKNOWN is stale data, of which `sources` or the host's own state tells.
    notifies_unknown: bool
    #: The hosts whose death explains its problems.
    needs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Host:
    name: str
    label: str
    kind: str
    scope: str
    parent: str | None
    services: tuple[Service, ...]


def site_hosts(facts: Facts, prefix: str) -> list[Host]:
    """The site's own host comes first, then what others depend on."""
    planned, layout = facts.services, facts.layout
    own = [Service(check, check in COVERAGE or check == "spiderops") for check in planned.by_host[SITE]]
    own.append(Service(planned.canary, True))
    hosts = []
    for name, checks in planned.by_host.items():
        if not (node := layout.nodes.get(name)):
            continue
        suppliers = {
            kind: tuple(prefix + each.name for each in layout.suppliers(node, kind) if each.name in planned.by_host)
            for kind in (("array", "switch") if node.kind == "host" else ())
        }
        services = [
            Service(check, False, suppliers.get(COVERAGE.get(check, UNLISTED).needs or "", ())) for check in checks
        ]
        # In Nagios a service can depend only on a service.
        if node.kind in ("array", "switch"):
            services.insert(0, Service(REACHABLE, False))
        label = re.sub(r"[^A-Za-z0-9_./: -]", "-", node.label)[:100]
        hosts.append(Host(prefix + name, f"{node.kind} {label}", node.kind, OBJECT + name, prefix + SITE, (*services,)))
    hosts.sort(key=lambda host: host.kind not in ("array", "switch"))
    return [Host(prefix + SITE, "SpiderOps", "site", OBJECT + SITE, None, (*own,)), *hosts]
