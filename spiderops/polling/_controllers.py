"""The polls of a group of RAID controllers."""

import time
from collections.abc import Callable, Iterator

from collectors.raid import CONTROLLER_DRIVERS
from collectors.raid.sources import Console, ControllerSource, Web
from collectors.raid.totals import RunningTotals
from collectors.records import Report
from collectors.transports.backoff import Backoff
from collectors.transports.consoles import S2aConsole, SshConsole
from collectors.transports.https import HttpsClient
from collectors.transports.ssh import SshOptions
from spiderops.polling._poll import Poll
from spiderops.site import ControllerGroup, Site


def controller_polls(site: Site, group: ControllerGroup) -> Iterator[Poll]:
    intervals = {
        "traffic": group.interval or site.polling.interval,
        "histograms": site.polling.disk_interval,
        "health": site.polling.disk_interval,
        "disk_latency": group.disk_latency_interval,
    }
    # Whoever asks for a window's figures probably begins the next window, for every reader.
    sources = [each for each in CONTROLLER_DRIVERS[group.driver] if group.allow_counter_reset or not each.in_windows]
    for node in group.nodes:
        connection = _connection(site, group, node)
        for source in sources:
            interval, timeout = intervals[source.pace], max(site.polling.timeout, source.least_timeout)
            collect = _collector(source, connection, timeout, group, node)
            yield Poll(node, "array", source.name, interval, timeout, Backoff(collect, interval, timeout))


def _connection(site: Site, group: ControllerGroup, node: str) -> Web | Console:
    urls, password = group.urls_of(node), group.password.read() if group.password else None
    if group.scheme == "ssh":
        options = SshOptions(
            user=group.user,
            key_file=site.ssh.key_file,
            passphrase=site.ssh.passphrase.read() if site.ssh.passphrase else None,
            known_hosts=site.ssh.known_hosts,
            config_file=site.ssh.config_file,
        )
        return SshConsole(urls, options, password)
    assert password is not None
    if group.scheme == "tcp":
        return S2aConsole(urls, user=group.user, password=password)
    return HttpsClient(urls, user=group.user, password=password, ca_file=group.ca_file, fingerprints=group.fingerprints)


def _collector(
    source: ControllerSource, connection: Web | Console, timeout: float, group: ControllerGroup, node: str
) -> Callable[[], Report]:
    system_id, totals = group.system_id and group.system_id.replace("{node}", node), RunningTotals()

    def collect() -> Report:
        report = source.collect(connection, time.monotonic() + timeout, system_id)
        for record in report.records:
            if group.raid_level and record.kind == "raid_group":
                record.id.setdefault("raid_level", group.raid_level)
        return totals.add(report) if source.in_windows else report

    return collect
