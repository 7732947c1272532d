"""From the site file to the list of things to poll."""

import threading
import time
from collections.abc import Iterator
from functools import partial

from collectors.reachability import REACHABILITY, Pinger, collect_reachability
from collectors.registry import SERVER_SOURCES
from collectors.transports import CommandResult, DeadlineExceeded, Shell
from collectors.transports.local import LocalShell
from collectors.transports.ssh import SshOptions, SshShell
from spiderops.polling._controllers import controller_polls
from spiderops.polling._poll import Poll
from spiderops.site import ServerGroup, Site

# As often as cron can.
_PUSH_INTERVAL = 60
_LEAST_REACHABILITY_INTERVAL = 30
# OpenSSH's MaxSessions is 10, and a stuck command keeps its session.
_COMMANDS_AT_ONCE = 6


def plan(site: Site, pinger: Pinger | None = None) -> list[Poll]:
    """Nothing connects until it is first polled."""
    pinger = (pinger or Pinger()) if site.polling.ping else None
    polls = [poll for group in site.servers for poll in _server_polls(site, group, pinger)]
    return polls + [poll for group in site.controllers for poll in controller_polls(site, group)]


def ssh_options(site: Site, group: ServerGroup) -> SshOptions:
    ssh = site.ssh_for(group)
    return SshOptions(
        user=ssh.user,
        port=ssh.port,
        key_file=ssh.key_file,
        passphrase=ssh.passphrase.read() if ssh.passphrase else None,
        known_hosts=ssh.known_hosts,
        config_file=ssh.config_file,
    )


def open_shell(group: ServerGroup, node: str, options: SshOptions) -> Shell:
    return LocalShell() if group.transport == "local" else _FewAtOnce(SshShell(node, options))


def source_interval(site: Site, group: ServerGroup, name: str) -> float:
    usual = _group_interval(site, group)
    interval = site.polling.intervals.get(name, max(usual, SERVER_SOURCES[name].least_interval))
    # Nothing is pushed more often than the server's timer runs.
    return max(interval, usual) if group.transport == "push" else interval


def _group_interval(site: Site, group: ServerGroup) -> float:
    return group.interval or (_PUSH_INTERVAL if group.transport == "push" else site.polling.interval)


def _server_polls(site: Site, group: ServerGroup, pinger: Pinger | None) -> Iterator[Poll]:
    options, timeout, pushed = ssh_options(site, group), site.polling.timeout, group.transport == "push"
    sudo = site.ssh_for(group).sudo
    for node in group.nodes:
        shell = open_shell(group, node, options)
        for name in dict.fromkeys(group.sources):
            source = group.source(name)
            deadline = max(timeout, source.least_timeout)
            collect = partial(source.collect, shell, timeout=deadline, sudo=sudo)
            yield Poll(node, "host", name, source_interval(site, group, name), deadline, collect, source.heavy, pushed)
        if group.transport == "ssh" or (pushed and pinger):
            # Once before the node's data goes stale is enough to say why it did.
            interval = max(3 * _group_interval(site, group), _LEAST_REACHABILITY_INTERVAL)
            probe = partial(collect_reachability, node, options, None if pushed else shell, pinger, timeout)
            yield Poll(node, "host", REACHABILITY, interval, timeout, probe)


class _FewAtOnce:
    """A node's many sources share one connection, on which sshd refuses sessions past its limit."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._places = threading.Semaphore(_COMMANDS_AT_ONCE)

    def run(self, script: str, timeout: float) -> CommandResult:
        started = time.monotonic()
        # The rest of the time is for the command: one that meets its deadline at once costs the connection.
        if not self._places.acquire(timeout=timeout / 2):
            raise DeadlineExceeded(f"{_COMMANDS_AT_ONCE} other commands to the server have not ended")
        try:
            return self._shell.run(script, round(timeout - (time.monotonic() - started), 1))
        finally:
            self._places.release()

    def close(self) -> None:
        self._shell.close()
