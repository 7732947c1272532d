"""Walking a Redfish service by its links. Only GET requests are made, and no path is ever made up."""

import re
from collections import deque
from collections.abc import Iterator

from collectors.raid._item import Item, objects
from collectors.raid._json import documents
from collectors.raid.redfish._parser import SOURCE, join_redfish, read_resource, type_of
from collectors.raid.sources import ControllerSource, Web
from collectors.records import CollectionError, Report
from collectors.text import excerpt
from collectors.transports import RefusedRequest

_ROOT = "/redfish/v1/"
_MAX_RESOURCES = 2000
# Which links to follow from a resource of each type. Those of a collection are its members.
_FOLLOW = {
    "ServiceRoot": ("Systems", "Storage"),
    "ComputerSystem": ("Storage",),
    "Storage": ("Controllers", "Drives", "Volumes"),
    "Drive": ("Metrics",),
}
# The password goes with each request, so a link must stay on this service.
_OWN_PATH = re.compile(r"/redfish/[ -~]{0,1000}")


def _collect(web: Web, deadline: float, _system_id: str | None) -> Report:
    report, waiting, seen = Report(), deque([_ROOT]), {_ROOT.rstrip("/")}
    while waiting:
        path = waiting.popleft()
        try:
            reply = web.get(path, deadline)
        except CollectionError as error:
            only_this_path = isinstance(error, RefusedRequest) and error.status not in (401, 429, 503)
            if not only_this_path and not report.records:
                raise
            report.warn(path, None, str(error))
            if not only_this_path:
                break
            continue
        for item in objects(next(documents(reply, path, report), []), "", path, report):
            report.records += read_resource(item)
            for link in _links(item):
                if not _OWN_PATH.fullmatch(link) or ".." in re.split("[/?]", link):
                    item.warn(f"a link that leaves the service is not followed: {excerpt(link)}")
                elif len(seen) >= _MAX_RESOURCES:
                    item.warn(f"no more than {_MAX_RESOURCES} resources are read")
                    break
                elif link.rstrip("/") not in seen:
                    seen.add(link.rstrip("/"))
                    waiting.append(link)
    if not report.records:
        raise CollectionError(str(report.notices[0]) if report.notices else "the service lists no system or storage")
    report.records = join_redfish(report.records)
    for each in report.records if report.notices else ():
        each.values.pop("spares", None)
    report.complete = set() if report.notices else {SOURCE}
    return report


def _links(item: Item) -> Iterator[str]:
    links = [
        each.fields.get("@odata.id") for key in _FOLLOW.get(type_of(item), ("Members",)) for each in item.children(key)
    ]
    for link in (*links, item.fields.get("Members@odata.nextLink")):
        if isinstance(link, str):
            yield link.partition("#")[0]


REDFISH = (ControllerSource("redfish", _collect, "health", 120),)
