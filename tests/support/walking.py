"""Every address that the product serves, found from its routes and from the links on its pages."""

import html
import re
from collections import Counter, deque
from itertools import product
from urllib.parse import parse_qs, quote, urljoin, urlsplit

from django.urls import Resolver404, resolve

from spiderops.alerts.checks import CHECKS
from spiderops.inventory.models import Component
from tests.support.access import route_patterns

_LINK = re.compile(r'\b(?:href|hx-get)="([^"#]+)')
_PARAMETER = re.compile(r"<(?:(\w+):)?(\w+)>")
_MOST_ALIKE = 3


def walk(client, names=()):
    """The reply to each GET. `names` are tried wherever a route takes text."""
    replies, alike = {}, Counter()
    waiting = deque(_starting_points(names))
    while waiting:
        address = waiting.popleft()
        if address in replies:
            continue
        replies[address] = reply = client.get(address)
        for link in _LINK.findall(reply.text) if is_page(reply) else ():
            parts = urlsplit(urljoin(address, html.unescape(link)))
            try:
                shape = resolve(parts.path).route, *sorted(parse_qs(parts.query))
            except Resolver404:
                continue
            found = parts.path + (f"?{parts.query}" if parts.query else "")
            if not parts.netloc and found not in replies and found not in waiting and alike[shape] < _MOST_ALIKE:
                alike[shape] += 1
                waiting.append(found)
    return replies


def is_page(reply):
    return reply.get("Content-Type", "").startswith("text/html")


def _starting_points(names):
    one_of_each_kind = dict(Component.objects.order_by("-id").values_list("kind", "id")).values()
    known = {"component_id": one_of_each_kind, "form": ["html", "csv"], "filesystem": ["fs"]}
    texts = [quote(name, safe="") for name in names] or ["1"]
    for pattern in dict.fromkeys(route_patterns()):
        choices = [known.get(name) or ([1] if kind == "int" else texts) for kind, name in _PARAMETER.findall(pattern)]
        for values in product(*choices):
            yield _PARAMETER.sub("{}", pattern).format(*values)
    yield from (f"/nagios/{name}" for name in CHECKS)
    yield from (f"/search?q={text}" for text in texts)
