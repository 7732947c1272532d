"""Reading the samples behind `_unevenness`."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from spiderops.inventory.models import Component, Reading
from spiderops.metrics import queries
from spiderops.metrics.families import FIVE_MINUTE, HOURLY, METRICS, RAW
from spiderops.slowdowns import _unevenness
from spiderops.slowdowns._wording import bandwidth

# Both are lasting conditions, and a longer span has too many rows.
_LONGEST = timedelta(days=1)
_FEWEST_BUCKETS = 4


@dataclass(frozen=True)
class Finding:
    kind: Literal["diluted-writes", "uneven-router"]
    #: The OST, or the router's LNet.
    component_id: int
    text: str
    advice: str


def diluted_osts(filesystem_id: int, start: datetime, end: datetime) -> Iterator[Finding]:
    filesystem = Component.objects.filter(id=filesystem_id).values_list("key", flat=True).first() or ""
    osts = Component.objects.filter(kind="ost", attributes__filesystem=filesystem, retired_at=None)
    names = dict(osts.values_list("id", "name"))
    shares = _summary("backend.small_write_share", list(names), start, end)
    doubtful = [ost for ost, share in shares.items() if _unevenness.has_many_small_writes(share, float("inf"))]
    writes, moved, requests = (
        _summary(metric, doubtful, start, end) for metric in ("backend.write_ios", "ost.write_bytes", "ost.write_ops")
    )
    readings = Reading.objects.filter(component_id__in=doubtful, values__sync_journal__in=(1, "1"))
    syncing = set(readings.values_list("component_id", flat=True))
    for ost in sorted(doubtful, key=lambda ost: -shares[ost]):
        size = moved.get(ost, 0) / requests[ost] if requests.get(ost) else 0
        if _unevenness.has_many_small_writes(shares[ost], writes.get(ost, 0)) and _unevenness.is_large(size):
            text = (
                f"{shares[ost]:.0%} of the disk writes of {names[ost]} are under 1 MiB, "
                f"though clients write {size / 2**20:.1f} MiB at a time"
            )
            advice = (
                "It commits its journal with each write. Set `sync_journal=0`, or give the journal its own device."
                if ost in syncing
                else "Give its journal its own device, and check its free space for fragmentation (`e2freefrag`)."
            )
            yield Finding("diluted-writes", ost, text, advice)


def uneven_routers(start: datetime, end: datetime) -> Iterator[Finding]:
    # One that has never routed is a server or a client.
    lnets = dict(Component.objects.filter(kind="lnet", retired_at=None).values_list("id", "key"))
    # With a join, the planner reads every reading of the site.
    routing = Reading.objects.filter(component_id__in=list(lnets), values__routed_bytes__gt=0)
    hosts = {number: lnets[number] for number in routing.values_list("component_id", flat=True)}
    nids = dict(Component.objects.filter(kind="host", key__in=hosts.values()).values_list("key", "attributes__nids"))
    networks = {number: frozenset(x.partition("@")[2] for x in nids.get(host) or ()) for number, host in hosts.items()}
    rates = _summary("lnet.routed_bytes", list(hosts), start, end)
    for router, usual in sorted(_unevenness.uneven_routers(rates, networks).items(), key=lambda each: -rates[each[0]]):
        text = f"{hosts[router]} routes {bandwidth(rates[router])}, and others between its networks {bandwidth(usual)}"
        advice = (
            "Check that clients and servers list all routers, with like hops and priority: `lnetctl route show -v`."
            if rates[router] > usual
            else "Check its links, and that clients and servers list it as up: `lnetctl route show -v`."
        )
        yield Finding("uneven-router", router, text, advice)


def _summary(name: str, ids: list[int], start: datetime, end: datetime) -> dict[int, float]:
    if not ids:
        return {}
    metric, start = METRICS[name], max(start, end - _LONGEST)
    longest = (end - start).total_seconds() / _FEWEST_BUCKETS
    tier = next((each for each in (HOURLY, FIVE_MINUTE) if each.seconds <= longest), RAW)
    return queries.summarise(metric, ids, queries.choose_window(metric.family, start, end, tier.seconds))
