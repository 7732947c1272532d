"""Leaving nodes alone for a while, on an operator's word."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from spiderops.inventory.models import Pause, Source
from spiderops.nodesets import expand, fold

__all__ = ["grouped", "pause", "resume"]


def pause(node_set: str, *, by: str, reason: str, seconds: float | None, now: datetime) -> list[Pause]:
    """Replaces any earlier pause of these nodes. Raises ValueError, and pauses none, if one is not watched."""
    nodes = expand(node_set)
    _require_watched(nodes)
    until = now + timedelta(seconds=seconds) if seconds else None
    return Pause.objects.bulk_create(
        [Pause(node=node, by=by, reason=reason, since=now, until=until) for node in sorted(nodes)],
        update_conflicts=True,
        unique_fields=["node"],
        update_fields=["by", "reason", "since", "until"],
    )


def resume(node_set: str | None, now: datetime) -> list[str]:
    """The nodes that were paused. Without a node set, all are resumed."""
    paused = Pause.current(now)
    if node_set is not None:
        nodes = set(expand(node_set))
        paused = paused.filter(node__in=nodes)
        _require_watched(nodes - set(paused.values_list("node", flat=True)))
    resumed = list(paused.values_list("node", flat=True))
    Pause.objects.filter(node__in=resumed).update(until=now)
    return resumed


def grouped(pauses: Iterable[Pause]) -> list[tuple[list[str], Pause]]:
    """The nodes that were paused together, each with one of their pauses. Oldest first."""
    groups: dict[tuple[datetime, str], list[Pause]] = defaultdict(list)
    for each in pauses:
        groups[each.since, each.by].append(each)
    return [([each.node for each in group], group[0]) for _, group in sorted(groups.items())]


def _require_watched(nodes: Collection[str]) -> None:
    watched = Source.objects.filter(mode="polled", node__in=nodes).values_list("node", flat=True)
    if unknown := set(nodes) - set(watched):
        raise ValueError(f"expected nodes of the site file, but {fold(unknown)[:300]} is not in it")
