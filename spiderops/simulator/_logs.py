"""What the simulated servers and clients log."""

import random
from collections.abc import Iterator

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
        self._noise_at = world.now
        self._last_host = list(self._layout.homes)

    def messages(self) -> Iterator[Message]:
        world, read_only = self._world, self._world.subjects("target-read-only")
        for target, mount in enumerate(world.mounts):
            if mount.host is None:
                if self._is_due("lost", target):
                    yield from self._lost(target)
                continue
            self._last_host[target] = mount.host
            if world.is_recovering(target):
                self._told_at.setdefault(("recovering", target), world.now)
            elif self._told_at.pop(("recovering", target), None):
                yield from self._recovered(target, mount.host)
            if self._layout.targets[target] in read_only:
                yield from self._read_only(target, mount.host)
            elif self._told_at.pop(("read-only", target), None):
                yield (
                    self._layout.hosts[mount.host],
                    "kernel: device-mapper: multipath: 253:0: Reinstating path 8:32.",
                )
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
        device = "osc" if target < self._layout.ost_count else "mdc"
        for client in range(target % 10, self._layout.client_count, 10):
            yield f"nid{client:05}", f"{self._layout.targets[target]}-{device}-ffff88{client:010x}"

    def _lost(self, target: int) -> Iterator[Message]:
        name, peer, sent = (
            self._layout.targets[target],
            nid(self._last_host[target]),
            int(self._world.now) - 7,
        )
        for client, device in self._clients(target):
            yield (
                client,
                (
                    "kernel: Lustre: 3101:0:(client.c:2295:ptlrpc_expire_one_request()) @@@ Request sent has timed out "
                    f"for slow reply: [sent {sent}/real {sent}]  req@00000000c0ffee00 x{sent}0001/t0(0) "
                    f"o400->{device}@{peer}:28/4 lens 224/224 e 0 to 1 dl {sent + 7} "
                    "ref 1 fl Rpc:XNQr/0/ffffffff rc 0/-1"
                ),
            )
            yield (
                client,
                (
                    f"kernel: Lustre: {device}: Connection to {name} (at {peer}) was lost; "
                    "in progress operations using this service will wait for recovery to complete"
                ),
            )

    def _recovered(self, target: int, host: int) -> Iterator[Message]:
        name, clients = self._layout.targets[target], self._layout.client_count
        self._told_at.pop(("lost", target), None)
        yield (
            self._layout.hosts[host],
            (
                f"kernel: Lustre: {name}: Recovery over after 0:20, "
                f"of {clients} clients {clients} recovered and 0 were evicted."
            ),
        )
        for client, device in self._clients(target):
            yield client, f"kernel: Lustre: {device}: Connection restored to {name} (at {nid(host)})"

    def _read_only(self, target: int, host: int) -> Iterator[Message]:
        is_new = ("read-only", target) not in self._told_at
        if not self._is_due("read-only", target):
            return
        if is_new:
            minor = [ost for ost, _ in maps_on(self._world, host)].index(target)
            for line in (
                f"kernel: device-mapper: multipath: 253:{minor}: Failing path 8:32.",
                f"kernel: device-mapper: multipath: 253:{minor}: Failing path 8:144.",
                f"multipathd[1711]: {device_alias(self._layout.targets[target])}: remaining active paths: 0",
                f"kernel: blk_update_request: I/O error, dev dm-{minor}, sector 8589934592 op 0x1:(WRITE)",
                f"kernel: Aborting journal on device dm-{minor}-8.",
                f"kernel: LDISKFS-fs (dm-{minor}): Remounting filesystem read-only",
            ):
                yield self._layout.hosts[host], line
        for client, device in self._clients(target):
            yield (
                client,
                f"kernel: LustreError: 11-0: {device}: operation ost_write to node {nid(host)} failed: rc = -30",
            )

    def _noise(self) -> Message:
        target = self._random.randrange(len(self._layout.targets))
        client, device = next(self._clients(target))
        server = self._random.choice([host for n, host in enumerate(self._layout.hosts) if not self._world.is_down(n)])
        peer = nid(self._last_host[target])
        return self._random.choice(
            [
                (server, f"systemd[1]: Started Session {self._random.randrange(9999)} of user root."),
                (server, "chronyd[902]: Selected source 10.36.255.1"),
                (
                    client,
                    f"kernel: LustreError: 11-0: {device}: operation ldlm_enqueue to node {peer} failed: rc = -2",
                ),
                (client, f"kernel: Lustre: Mounted {device.partition('-')[0]}-client"),
            ]
        )
