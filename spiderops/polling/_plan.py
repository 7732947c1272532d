"""From the site file to the list of things to poll."""

from collections.abc import Iterator
from functools import partial

from collectors.registry import SERVER_SOURCES
from collectors.transports import Shell
from collectors.transports.local import LocalShell
from collectors.transports.ssh import SshOptions, SshShell
from spiderops.polling._controllers import controller_polls
from spiderops.polling._poll import Poll
from spiderops.site import ServerGroup, Site


def plan(site: Site) -> list[Poll]:
    """Nothing connects until it is first polled."""
    polls = [poll for group in site.servers for poll in _server_polls(site, group)]
    return polls + [poll for group in site.controllers for poll in controller_polls(site, group)]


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
            usual = max(group.interval or site.polling.interval, SERVER_SOURCES[name].least_interval)
            yield Poll(node, "host", name, site.polling.intervals.get(name, usual), timeout, collect)
