"""What the simulated servers and clients log."""

import random
from collections.abc import Callable, Iterator

from spiderops.simulator import _console
from spiderops.simulator._host_replies import maps_on
from spiderops.simulator._layout import device_alias, nid
from spiderops.simulator._world import World

#: The host, and the program's tag with its message.
Message = tuple[str, str]

_REPEAT_SECONDS = 120
_SECONDS_BETWEEN_NOISE = 4


class Narrator:
    """Tells of each change in the world, and now and then again of a fault that lasts."""

    def __init__(self, world: World) -> None:
        self._world, self._layout = world, world.layout
        self._random = random.Random()
        self._told_at: dict[tuple[str, int], float] = {}
        self._faulty: dict[str, set[str]] = {}
        self._noise_at = world.now
        self._last_host = list(self._layout.homes)

    def messages(self) -> Iterator[Message]:
        world, read_only = self._world, self._world.subjects("target-read-only")
        layout = self._layout
        for array in filter(world.is_array_down, range(len(layout.arrays))):
            read_only |= set(layout.targets[array * layout.groups_per_array :][: layout.groups_per_array])
        yield from self._other_faults()
        for target, mount in enumerate(world.mounts):
            if mount.host is None:
                if self._is_due("lost", target):
                    yield from self._lost(target, self._last_host[target])
                continue
            self._last_host[target] = mount.host
            if world.is_recovering(target):
                self._told_at.setdefault(("recovering", target), world.now)
            elif self._told_at.pop(("recovering", target), None):
                yield from self._recovered(target, mount.host)
            if self._layout.targets[target] in read_only:
                yield from self._read_only(target, mount.host)
            elif self._told_at.pop(("read-only", target), None):
                yield from self._storage(target, mount.host, _console.storage_back)
                yield from self._recovered(target, mount.host)
        if world.now >= self._noise_at:
            self._noise_at = world.now + self._random.expovariate(1 / _SECONDS_BETWEEN_NOISE)
            yield self._noise()

    def _is_due(self, topic: str, target: int) -> bool:
        due = self._world.now >= self._told_at.get((topic, target), 0) + _REPEAT_SECONDS
        if due:
            self._told_at[topic, target] = self._world.now
        return due

    def _clients(self, target: int) -> Iterator[tuple[str, str]]:
        """The clients that are using a target, each with its name for the target."""
        for client in range(target % 10, self._layout.client_count, 10):
            yield f"nid{client:05}", _console.import_name(self._layout.targets[target], client)

    def _lost(self, target: int, host: int) -> Iterator[Message]:
        for client, device in self._clients(target):
            yield client, _console.timed_out(device, nid(host), self._world.now)
            yield client, _console.lost(device, self._layout.targets[target], nid(host))

    def _recovered(self, target: int, host: int) -> Iterator[Message]:
        name = self._layout.targets[target]
        self._told_at.pop(("lost", target), None)
        yield self._layout.hosts[host], _console.recovery_over(name, self._layout.client_count)
        for client, device in self._clients(target):
            yield client, _console.restored(device, name, nid(host))

    def _storage(self, target: int, host: int, wording: Callable[[int, str], list[str]]) -> Iterator[Message]:
        minor = [ost for ost, _ in maps_on(self._world, host)].index(target)
        for line in wording(minor, device_alias(self._layout.targets[target])):
            yield self._layout.hosts[host], line

    def _read_only(self, target: int, host: int) -> Iterator[Message]:
        is_new = ("read-only", target) not in self._told_at
        if not self._is_due("read-only", target):
            return
        if is_new:
            yield from self._storage(target, host, _console.storage_lost)
        for client, device in self._clients(target):
            yield client, _console.failed(device, "ost_write", nid(host), 30)

    def _changes(self, kind: str) -> Iterator[tuple[int, bool]]:
        """Each host that has got this fault or lost it since the last tick, and whether it is well now."""
        before, self._faulty[kind] = self._faulty.get(kind, set()), self._world.subjects(kind)
        return ((self._layout.hosts.index(name), name in before) for name in sorted(before ^ self._faulty[kind]))

    def _other_faults(self) -> Iterator[Message]:
        layout = self._layout
        for router, is_up in self._changes("router-down"):
            for client in range(router - len(layout.servers), layout.client_count, layout.router_count):
                yield f"nid{client:05}", _console.route(nid(router), is_up=is_up)
        for host, is_up in self._changes("path-lost"):
            for minor in range(len(maps_on(self._world, host))):
                yield layout.hosts[host], _console.path(minor, 1, is_up=is_up)

    def _noise(self) -> Message:
        target = self._random.randrange(len(self._layout.targets))
        client, device = next(self._clients(target))
        server = self._random.choice([host for n, host in enumerate(self._layout.hosts) if not self._world.is_down(n)])
        peer = nid(self._last_host[target])
        return self._random.choice(
            [
                (server, f"systemd[1]: Started Session {self._random.randrange(9999)} of user root."),
                (server, "chronyd[902]: Selected source 10.36.255.1"),
                (client, _console.failed(device, "ldlm_enqueue", peer, 2)),
                (client, f"kernel: Lustre: Mounted {device.partition('-')[0]}-client"),
            ]
        )
