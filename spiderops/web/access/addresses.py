"""Where a request comes from."""

from ipaddress import IPv4Address, IPv6Address, ip_address

from django.http import HttpRequest

from spiderops.site import current_site


def is_from_proxy(request: HttpRequest) -> bool:
    return _is_trusted(_address(request.META.get("REMOTE_ADDR", "")))


def client_address(request: HttpRequest) -> str:
    """Each proxy adds its peer at the right, so all to the left of the first stranger is the client's own word."""
    address = _address(request.META.get("REMOTE_ADDR", ""))
    hops = request.headers.get("X-Forwarded-For", "").split(",")
    while hops and _is_trusted(address) and (earlier := _address(hops.pop())):
        address = earlier
    return str(address or "")


def _is_trusted(address: IPv4Address | IPv6Address | None) -> bool:
    return address is not None and any(address in network for network in current_site().access.trusted_proxies)


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text.strip().partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
