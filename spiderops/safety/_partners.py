"""Where targets are, and which other servers could have them."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import PurePath

from spiderops.inventory import topology
from spiderops.inventory.identity import SERVED_BY, STORED_ON
from spiderops.inventory.models import Component, Link, Reading, Source
from spiderops.safety._facts import Target
from spiderops.safety._latest import Latest, value
from spiderops.site import current_site


class Partners:
    """Of the whole site, because the question runs both ways: who covers a server, and whom it covers."""

    def __init__(self) -> None:
        served = Link.objects.filter(relation=SERVED_BY, child__retired_at=None, parent__retired_at=None)
        #: The server that has each target, or had it last.
        self.hosts: dict[int, str] = {}
        self._past_hosts: dict[int, set[str]] = defaultdict(set)
        paths: dict[int, str] = {}
        for target, host, until, path in served.values_list(
            "child_id", "parent__name", "until", "child__attributes__device"
        ):
            self._past_hosts[target].add(host)
            if until is None:
                self.hosts[target], paths[target] = host, PurePath(str(path or "")).name
        #: For each WWN, the ids of its block devices on each server.
        self.devices: dict[str, dict[str, list[int]]] = defaultdict(dict)
        #: The servers with multipath maps, which are stored even while they are idle.
        self.multipathed: set[str] = set()
        wwns: dict[tuple[str, str | None], str] = {}
        devices = Component.objects.filter(kind="block_device", attributes__has_key="wwn", retired_at=None)
        missing = _missing_devices()
        for number, names in devices.values_list("id", "attributes"):
            self.devices[names["wwn"]].setdefault(names["host"], []).append(number)
            # A missing device still shows what its server has lost, but its kernel name may be another's by now.
            if number not in missing:
                wwns |= {(names["host"], name): names["wwn"] for name in (names["device"], names.get("alias"))}
            if "alias" in names:
                self.multipathed.add(names["host"])
        #: The WWN of each target's volume. A server tells it even if the array is not watched.
        self.wwns = {each: wwns[host, paths[each]] for each, host in self.hosts.items() if (host, paths[each]) in wwns}
        stored = topology.current_links(STORED_ON).values_list("child_id", "parent__key", "parent__attributes")
        self.wwns |= {target: names.get("uuid", key) for target, key, names in stored if "host" not in names}
        self._given = {host: set(pair) - {host} for pair in current_site().topology.failover_pairs for host in pair}

    def given(self, host: str) -> set[str]:
        return self._given.get(host, set())

    def takers(self, target: int) -> set[str]:
        """The best evidence wins: on a SAN, many more servers may see a volume than are set up to mount it."""
        host = self.hosts.get(target, "")
        seeing = set(self.devices.get(self.wwns.get(target, ""), ()))
        return self.given(host) or self._past_hosts[target] - {host} or seeing - {host}


def target_facts(ids: Collection[int], latest: Latest, partners: Partners | None = None) -> dict[int, Target]:
    readings, facts = latest.of(ids, "lustre"), {}
    for target in Component.objects.filter(id__in=list(ids)).order_by("name"):
        reading = readings.get(target.id)
        mounted = None if not reading or latest.doubt(reading) else not reading.missing_since
        if mounted is False:
            # It may have moved to a server that cannot be asked.
            partners = partners or Partners()
            mounted = False if _all_answer(partners.takers(target.id), latest) else None
        # The management target has no clients to recover.
        recovery = "INACTIVE" if target.kind == "mgt" else value(reading, "recovery_status")
        facts[target.id] = Target(target.name, mounted, recovery)
    return facts


def _missing_devices() -> set[int]:
    """The kernel's word counts for more than multipathd's."""
    readings = Reading.objects.filter(component__kind="block_device")
    present = readings.filter(aspect="diskstats", missing_since=None).values("component_id")
    missing = readings.exclude(missing_since=None).exclude(component_id__in=present)
    return set(missing.values_list("component_id", flat=True))


def _all_answer(hosts: set[str], latest: Latest) -> bool:
    sources = Source.objects.filter(node__in=hosts, collector="lustre", error="")
    return {source.node for source in sources if not source.is_stale(latest.now)} == hosts
