"""Faults as their logs tell them, each with the answer that correlation should give."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from spiderops.simulator import _console
from spiderops.simulator._layout import device_alias, nid
from spiderops.simulator._storm_site import LAYOUT, LogLine, client_name, client_nid, groups_of, noise, place_of

_SLOT_SECONDS = 3600
_RETRY_SECONDS = 100
_CLIENTS = range(LAYOUT.client_count)


@dataclass(frozen=True)
class Truth:
    kind: str
    start: float
    #: Any of these is the right suspect.
    suspects: tuple[str, ...]
    overlaps: bool


class _Story:
    """One fault. It happens to the servers of one array, and to one client or group of clients."""

    def __init__(self, number: int, start: float, array: int, cut_off: set[int], chance: random.Random) -> None:
        self.lines: list[LogLine] = []
        self._number, self._start, self._chance, self._array = number, start, chance, array
        self._length = chance.uniform(90, 1500)
        self._hosts = range(array * LAYOUT.oss_per_array, (array + 1) * LAYOUT.oss_per_array)
        self._host = chance.choice(self._hosts)
        self._name, self._target = LAYOUT.hosts[self._host], chance.choice(_targets_on(self._host))
        self._cut_off, self._client = cut_off, chance.choice([each for each in _CLIENTS if each not in cut_off])
        cut_off.add(self._client)

    def _say(self, after: float, host: str, *texts: str) -> None:
        self.lines += [
            LogLine(self._start + after + n / 1000, host, text, self._number) for n, text in enumerate(texts)
        ]

    def _users(self) -> list[int]:
        return self._chance.sample(_CLIENTS, self._chance.choice((8, 20, 50, 150)))

    def _outage(
        self, clients: Iterable[int], targets: Sequence[str], *, moves: bool = False, was_sent: bool = True
    ) -> None:
        for client in clients:
            noticed, me = self._chance.uniform(5, 45), client_name(client)
            for target in self._chance.sample(targets, min(len(targets), 6)):
                home, device = _home(target), _console.import_name(target, client)
                after = noticed + self._chance.expovariate(1 / 4)
                first = _console.timed_out(device, nid(home), self._start + after, was_sent=was_sent)
                self._say(after, me, first, _console.lost(device, target, nid(home)))
                for turn in range(1, int((self._length - after) / _RETRY_SECONDS)):
                    then, peer = after + turn * _RETRY_SECONDS, nid(home ^ turn % 2)
                    self._say(
                        then, me, _console.timed_out(device, peer, self._start + then, opcode=8, was_sent=was_sent)
                    )
                if moves:
                    self._say(self._length - 10, me, _console.failed(device, "ost_connect", nid(home ^ 1), 16))
                self._say(
                    self._length + self._chance.uniform(1, 9), me, _console.restored(device, target, nid(home ^ moves))
                )

    def _failover(self) -> tuple[str, ...]:
        self._outage(self._users(), _targets_on(self._host), moves=True)
        partner = LAYOUT.hosts[self._host ^ 1]
        for position, target in enumerate(_targets_on(self._host)):
            waits = f"kernel: Lustre: {target}: Will be in recovery for at least 5:00, or until 512 clients reconnect"
            self._say(self._length - 30 + position, partner, waits)
            self._say(self._length + position / 5, partner, _console.recovery_over(target, 512))
        return self._name, nid(self._host)

    def server_dies(self) -> tuple[str, ...]:
        return self._failover()

    def server_fenced(self) -> tuple[str, ...]:
        partner = LAYOUT.hosts[self._host ^ 1]
        self._say(8, partner, f"pacemakerd[900]: notice: Node {self._name}.example.org state is now lost")
        self._say(15, partner, f"pacemaker-controld[906]: notice: Peer {self._name} was terminated (off) by {partner}")
        return self._failover()

    def lbug(self) -> tuple[str, ...]:
        place = "kernel: LustreError: 4120:0:(ofd_io.c:812:ofd_commitrw_write())"
        stack = ("kernel: Call Trace:", "kernel: [<0>] lbug_with_loc+0x4c/0xa0 [libcfs]")
        self._say(0, self._name, f"{place} LBUG", *stack, "kernel: Kernel panic - not syncing: LBUG")
        return self._failover()

    def server_link(self) -> tuple[str, ...]:
        self._say(0, self._name, "kernel: mlx5_core 0000:3b:00.0: Port module event: module 0, Cable unplugged")
        mdt, device = LAYOUT.targets[-1], f"{LAYOUT.targets[-1]}-lwp-{self._target[-7:]}"
        for after in range(20, int(self._length), _RETRY_SECONDS):
            self._say(after, self._name, _console.timed_out(device, nid(_home(mdt)), self._start, was_sent=False))
        self._say(
            self._length - 60, self._name, *(f"kernel: Lustre: Failing over {x}" for x in _targets_on(self._host))
        )
        return self._failover()

    def paths_fail(self) -> tuple[str, ...]:
        self._say(0, self._name, *_console.storage_lost(3, self._chance.choice([device_alias(self._target), "mpathd"])))
        for client in self._users():
            refused = _console.failed(_console.import_name(self._target, client), "ost_write", nid(self._host), 30)
            for after in range(self._chance.randrange(2, 50), int(self._length), 170):
                self._say(after, client_name(client), refused)
        self._say(
            self._length, self._name, *_console.storage_back(3, "mpathd"), _console.recovery_over(self._target, 512)
        )
        return (self._name,)

    def array_dies(self) -> tuple[str, ...]:
        for host in self._hosts:
            for after in range(0, 200, 40):
                self._say(after + self._chance.random(), LAYOUT.hosts[host], "kernel: scsi host4: SRP abort called")
            self._say(200 + self._chance.uniform(0, 30), LAYOUT.hosts[host], *_console.storage_lost(1, "mpathb")[:4])
        self._length += 200
        self._outage(self._users(), [target for host in self._hosts for target in _targets_on(host)])
        return (LAYOUT.arrays[self._array],)

    def bad_sector(self) -> tuple[str, ...]:
        for after in range(0, int(self._length), 400):
            sense = "kernel: sd 2:0:7:0: [sdk] tag#12 Sense Key : Medium Error [current]"
            self._say(after, self._name, sense, "kernel: I/O error, dev sdk, sector 9224 op 0x0:(READ)")
        return (f"{self._name} sdk",)

    def path_flaps(self) -> tuple[str, ...]:
        for after in range(0, int(self._length), 130):
            self._say(after, self._name, _console.path(1, 0))
            self._say(after + 20, self._name, _console.path(1, 0, is_up=True))
        return (f"{self._name} 8:48",)

    def server_hangs(self) -> tuple[str, ...]:
        for thread in range(5000, 5004):
            head = f"kernel: Lustre: ll_ost_io01_002: service thread pid {thread}"
            self._say(thread - 4960, self._name, f"{head} was inactive for 40.1 seconds. The thread might be hung")
            self._say(self._length + thread - 5000, self._name, f"{head} completed after {self._length:.0f}s.")
        self._outage(self._users(), _targets_on(self._host))
        return (self._name,)

    def target_full(self) -> tuple[str, ...]:
        for client in self._users():
            refused = _console.failed(_console.import_name(self._target, client), "ost_write", nid(self._host), 28)
            self._say(self._chance.uniform(0, self._length), client_name(client), refused)
        return (self._target,)

    def client_link(self) -> tuple[str, ...]:
        self._evict([self._client], 227, "haven't heard from client 5c1f (at {}) in 227 seconds. I think it's dead")
        self._outage([self._client], LAYOUT.targets, was_sent=False)
        return (client_name(self._client),)

    def client_hangs(self) -> tuple[str, ...]:
        self._evict([self._client], 0, _LOCK_EVICTION)
        device = _console.import_name(self._target, self._client)
        self._say(70, client_name(self._client), f"kernel: LustreError: 167-0: {device}: This client was evicted by x")
        return client_name(self._client), client_nid(self._client)

    def _evict(self, clients: Sequence[int], after: float, wording: str) -> None:
        self._length = max(self._length, after + 50)
        for target in [self._target, *self._chance.sample(LAYOUT.targets, 15)]:
            for client in self._chance.sample(clients, min(4, len(clients))):
                text = wording.format(client_nid(client), target)
                text = text if text.startswith("kernel") else f"kernel: Lustre: {target}: {text}"
                self._say(after + self._chance.uniform(0, 40), LAYOUT.hosts[_home(target)], text)

    def _sharing(self, family: str) -> tuple[str, list[int]]:
        name = groups_of(self._client)[family] or groups_of(0)[family]
        members = [client for client in _CLIENTS if groups_of(client)[family] == name]
        self._cut_off.update(members)
        return name, self._chance.sample(members, int(len(members) * self._chance.uniform(0.6, 1)))

    def router_dies(self) -> tuple[str, ...]:
        router, clients = self._sharing("router")
        address = nid(LAYOUT.hosts.index(router))
        # Releases before 2.13 do not say so.
        for client in clients if self._chance.random() < 0.5 else ():
            self._say(self._chance.uniform(20, 80), client_name(client), _console.route(address, is_up=False))
            self._say(self._length, client_name(client), _console.route(address, is_up=True))
        self._outage(clients, LAYOUT.targets, was_sent=False)
        return router, address

    def cabinet_cut_off(self) -> tuple[str, ...]:
        cabinet, clients = self._sharing("cabinet")
        self._evict(clients, 227, "haven't heard from client 5c1f (at {}) in 227 seconds. I think it's dead")
        self._outage(clients, LAYOUT.targets, was_sent=False)
        return (f"cabinet {cabinet}",)

    def job_hangs(self) -> tuple[str, ...]:
        job, clients = self._sharing("job")
        self._evict(clients, 0, _LOCK_EVICTION)
        return (f"job {job}",)

    def interconnect(self) -> tuple[str, ...]:
        def hops(client: int) -> int:
            pairs = zip(place_of(client), place_of(self._client), strict=True)
            return sum(min(abs(a - b), 8 - abs(a - b)) for a, b in pairs)

        self._outage(
            [x for x in _CLIENTS if hops(x) <= 2 and self._chance.random() < 0.85], LAYOUT.targets, was_sent=False
        )
        self._cut_off.update(client for client in _CLIENTS if hops(client) <= 2)
        return tuple(client_name(client) for client in _CLIENTS if hops(client) <= 1)


_LOCK_EVICTION = (
    "kernel: LustreError: 0:0:(ldlm_lockd.c:261:expired_lock_main()) ### lock callback timer expired after 100s: "
    "evicting client at {} ns: filter-{}_UUID lock: 00000000c0ffee00/0x1 lrc: 3/0,0 mode: PW/PW"
)
KINDS: dict[str, Callable[[_Story], tuple[str, ...]]] = {
    name.replace("_", "-"): tell for name, tell in vars(_Story).items() if not name.startswith("_")
}
#: Their suspects can be named only by someone who knows what the nodes share.
NEED_TOPOLOGY = ("array-dies", "router-dies", "cabinet-cut-off", "job-hangs", "interconnect")


def _targets_on(host: int) -> list[str]:
    return [target for target, home in zip(LAYOUT.targets, LAYOUT.homes, strict=True) if home == host]


@cache
def _home(target: str) -> int:
    return LAYOUT.homes[LAYOUT.targets.index(target)]


def simulate_storms(count: int, kinds: Sequence[str], seed: int) -> tuple[list[LogLine], list[Truth]]:
    """An hour apart, one to three faults of different kinds begin within a minute, on different arrays.

    A single client's fault never hits one that another fault cuts off: no log could tell the two apart.
    """
    chance, start = random.Random(seed), 1_780_000_000.0
    lines, truths = list[LogLine](), list[Truth]()
    order: Iterator[str] = (kind for _ in range(count) for kind in chance.sample(kinds, len(kinds)))
    while len(truths) < count:
        lines += noise(start, start + _SLOT_SECONDS, chance)
        together = list(dict.fromkeys(next(order) for _ in range(chance.choice((1, 1, 2, 3)))))[: count - len(truths)]
        together.sort(key=lambda kind: kind.startswith("client-"))
        cut_off: set[int] = set()
        for kind, array in zip(together, chance.sample(range(LAYOUT.array_count), 3), strict=False):
            begins = start + 900 + chance.uniform(0, 60)
            story = _Story(len(truths), begins, array, cut_off, chance)
            truths.append(Truth(kind, begins, KINDS[kind](story), len(together) > 1))
            lines += story.lines
        start += _SLOT_SECONDS
    return lines, truths
