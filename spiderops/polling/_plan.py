"""From the site file to the list of things to poll."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from collectors.records import Report
from collectors.registry import CONTROLLER_DRIVERS, SERVER_SOURCES
from collectors.sources import ControllerSource
from collectors.transports import Shell
from collectors.transports.https import HttpsClient
from collectors.transports.local import LocalShell
from collectors.transports.ssh import SshOptions, SshShell
from spiderops.site import ControllerGroup, ServerGroup, Site


@dataclass(frozen=True)
class Poll:
    node: str
    #: `host` or `array`.
    node_kind: str
    collector: str
    interval: float
    timeout: float
    collect: Callable[[], Report]

    @property
    def stale_after_seconds(self) -> float:
        """Two polls may fail, and the third be slow, before the data counts as stale."""
        return 3 * self.interval + self.timeout


def plan(site: Site) -> list[Poll]:
    """Nothing connects until it is first polled."""
    polls = [poll for group in site.servers for poll in _server_polls(site, group)]
    return polls + [poll for group in site.controllers for poll in _controller_polls(site, group)]


def _server_polls(site: Site, group: ServerGroup) -> Iterator[Poll]:
    ssh, timeout = site.ssh_for(group), site.polling.timeout
    options = SshOptions(
        user=ssh.user,
        port=ssh.port,
        key_file=ssh.key_file,
        passphrase=ssh.passphrase.read() if ssh.passphrase else None,
        known_hosts=ssh.known_hosts,
        config_file=ssh.config_file,
    )
    for node in group.nodes:
        shell: Shell = LocalShell() if group.transport == "local" else SshShell(node, options)
        for name in dict.fromkeys(group.sources):
            collect = partial(SERVER_SOURCES[name].collect, shell, timeout=timeout, sudo=ssh.sudo)
            yield Poll(node, "host", name, group.interval or site.polling.interval, timeout, collect)


def _controller_polls(site: Site, group: ControllerGroup) -> Iterator[Poll]:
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
