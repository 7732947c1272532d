"""The site file's `[syslog]` and `[correlation]`."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated

from pydantic import BeforeValidator

from spiderops.site._fields import Duration, Port, Section


def _network(value: object) -> IPv4Network | IPv6Network:
    try:
        return ip_network(str(value), strict=False)
    except ValueError:
        raise ValueError(f'expected a network such as "10.1.0.0/16", not {value!r}') from None


_Network = Annotated[IPv4Network | IPv6Network, BeforeValidator(_network)]


class Syslog(Section):
    listen: str = "127.0.0.1"
    port: Port | None = None
    allow: tuple[_Network, ...] = (ip_network("127.0.0.0/8"), ip_network("::1"))


class Correlation(Section):
    window: Duration = 60
    #: Lustre can hold a message back for ten minutes while its fault lasts.
    quiet: Duration = 15 * 60
