"""The polls of a group of RAID controllers."""

import time
from collections.abc import Iterator
from functools import partial

from collectors.raid.sources import ControllerSource
from collectors.records import Report
from collectors.registry import CONTROLLER_DRIVERS
from collectors.transports.https import HttpsClient
from spiderops.polling._poll import Poll
from spiderops.site import ControllerGroup, Site


def controller_polls(site: Site, group: ControllerGroup) -> Iterator[Poll]:
    timeout = site.polling.timeout
    for node in group.nodes:
        urls = [url.replace("{node}", node) for url in group.urls]
        client = HttpsClient(urls, user=group.user, password=group.password.read(), ca_file=group.ca_file)
        system_id = group.system_id and group.system_id.replace("{node}", node)
        for source in CONTROLLER_DRIVERS[group.driver]:
            interval = site.polling.disk_interval if source.per_disk else site.polling.interval
            collect = partial(_collect_controller, source, client, timeout, system_id)
            yield Poll(node, "array", source.name, interval, timeout, collect)


def _collect_controller(source: ControllerSource, client: HttpsClient, timeout: float, system_id: str | None) -> Report:
    return source.collect(client, time.monotonic() + timeout, system_id)
