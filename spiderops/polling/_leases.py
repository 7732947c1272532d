"""Sharing sources between pollers. A lease lasts as long as its holder's heartbeat."""

import hashlib
from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from spiderops.inventory.discovery import Discovery
from spiderops.inventory.identity import node_description
from spiderops.inventory.models import Heartbeat, Source
from spiderops.polling._pacing import pace
from spiderops.polling._poll import Poll
from spiderops.sql import lock

RENEW_SECONDS = 3
LEASE_SECONDS = 15


@transaction.atomic
def register(polls: Sequence[Poll]) -> None:
    """Make the stored sources match the site file, so that a node that never answers is still expected."""
    lock("leases")
    sources = Source.objects.bulk_create(
        [
            Source(
                node=poll.node,
                collector=poll.collector,
                mode="polled",
                interval_seconds=poll.interval,
                timeout_seconds=poll.timeout,
                stale_after_seconds=poll.stale_after_seconds,
                heavy=poll.heavy,
            )
            for poll in polls
        ],
        update_conflicts=True,
        unique_fields=["node", "collector"],
        update_fields=["mode", "interval_seconds", "timeout_seconds", "stale_after_seconds", "heavy"],
    )
    Source.objects.filter(mode="polled").exclude(id__in=[each.id for each in sources]).update(mode="removed", poller="")
    pushed = [source.id for source, poll in zip(sources, polls, strict=True) if poll.pushed]
    Source.objects.filter(poller=Source.PUSHED).exclude(id__in=pushed).update(poller="")
    Source.objects.filter(id__in=pushed).update(poller=Source.PUSHED)
    now = timezone.now()
    pace({poll.node for poll in polls if poll.heavy}, now)
    Discovery((node_description(poll.node_kind, poll.node), now) for poll in polls)


@transaction.atomic
def rebalance(poller: str, *, may_take_over: bool = True, may_release: bool = True) -> set[str]:
    """Give up and take leases until this poller has its share, and return the nodes that it holds.

    A node's sources stay together, so that they share one connection.
    """
    lock("leases")
    beats = Heartbeat.alive(LEASE_SECONDS).filter(part="poller")
    alive = {poller, *beats.values_list("instance", flat=True)}
    polled = Source.objects.filter(mode="polled").exclude(poller=Source.PUSHED)
    held, take, release = set[str](), set[str](), set[str]()
    for node, holder in polled.values_list("node", "poller").distinct():
        is_share = max(alive, key=lambda each: hashlib.sha1(f"{each} {node}".encode()).digest()) == poller
        is_free = not holder or (may_take_over and holder not in alive)
        if holder == poller:
            (held if is_share or not may_release else release).add(node)
        elif is_share and is_free:
            take.add(node)
    for nodes, holder in ((release, ""), (take, poller)):
        # Locked in the order in which commits lock them.
        ids = list(polled.filter(node__in=nodes).select_for_update(no_key=True).order_by("id").values_list("id"))
        polled.filter(id__in=[number for (number,) in ids]).update(poller=holder)
    return held | take
