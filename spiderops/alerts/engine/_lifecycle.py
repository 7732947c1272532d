"""When a fault becomes an alert, and when that ends."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from spiderops.alerts.engine._folding import fold
from spiderops.alerts.engine._types import INCIDENT, Condition, Fault, Place
from spiderops.alerts.results import Urgency

# One more poll, so that the first symptom does not page before its cause can be seen.
_SETTLE_SECONDS = 10
# A cause that is polled once a minute may show this long after its symptoms. Older ones may have had another cause.
_LONGEST_HEAD_START = 70
_CLEAR_SECONDS = 30
# Once their cause has cleared, symptoms get two rounds of the slower sources to follow.
_ORPHAN_SECONDS = 150
# What comes back within this time is flapping. Each return quadruples the calm that it takes to resolve.
_FLAP_SECONDS = 3600
_LONGEST_CALM = 3600


@dataclass
class Memory:
    conditions: dict[str, Condition] = field(default_factory=dict)
    #: For each alert that is open: the key of its cause.
    causes: dict[str, str] = field(default_factory=dict)
    #: For each condition that has had an alert lately: when those ended.
    endings: dict[str, list[float]] = field(default_factory=dict)
    #: For each open alert of nothing but tickets: since when that is so.
    calm_since: dict[str, float] = field(default_factory=dict)

    def next_due(self, now: float) -> float | None:
        """When the next of the conditions will have outlasted its hold time."""
        waiting = (each for each in self.conditions.values() if not (each.is_ripe or each.is_provisional))
        return min((due for each in waiting if (due := _due(each)) > now), default=None)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Memory":
        rows = stored.get("conditions", {})
        conditions = {key: Condition(**row | {"place": Place(**row["place"])}) for key, row in rows.items()}
        return cls(conditions, stored.get("causes", {}), stored.get("endings", {}), stored.get("calm_since", {}))


@dataclass
class Episode:
    """A fault, and its alert if it has one."""

    fault: Fault
    key: str = ""
    urgency: Urgency = "ticket"
    #: Why nobody is to be told.
    muted: str = ""
    #: Nothing in it is found any more. It is only waiting to be sure.
    is_clearing: bool = False
    #: The keys of other alerts that have turned out to be this one.
    absorbed: list[str] = field(default_factory=list)
    #: Nothing in it has been a page for so long that a return would not be flapping.
    has_eased: bool = False


def advance(
    memory: Memory,
    found: Iterable[Condition],
    now: float,
    *,
    unjudged_checks: Collection[str],
    preference: Callable[[str], Any],
    new_key: Callable[[], str],
) -> list[Episode]:
    """One round. An alert whose key is in no episode has ended.

    Where alerts merge, the one with the least `preference` goes on.
    """
    _track(memory, found, now, unjudged_checks)
    faults = fold(list(memory.conditions.values()))
    for fault in faults:
        _hold_from_first_symptom(fault, now)
    episodes = [_episode(fault, memory, now, preference) for fault in faults]
    calm_since, memory.calm_since, memory.causes = memory.calm_since, {}, {}
    for episode in episodes:
        members, cause = episode.fault.members, episode.fault.cause
        firing = [each for each in members if _is_firing(each, now)]
        if not episode.key and any(each.seen_at == now for each in firing):
            episode.key = new_key()
        audible = [each for each in firing if not each.muted]
        if cause.muted:
            # Whoever silenced a ticket did not ask to miss a page.
            audible = [each for each in audible if each.urgency == "page" != cause.urgency]
        episode.urgency = "page" if any(each.urgency == "page" for each in audible or firing) else "ticket"
        episode.muted = "" if audible else next((each.muted for each in members if each.muted), "")
        episode.is_clearing = all(each.seen_at < now for each in members)
        for each in members:
            each.alert = episode.key
        if episode.key:
            # Only a cause that is sure, and was polled, can end its alert by clearing.
            memory.causes[episode.key] = cause.key if cause.is_ripe and cause.rule != INCIDENT else ""
        if episode.key and all(each.urgency == "ticket" for each in members):
            memory.calm_since[episode.key] = since = calm_since.get(episode.key, now)
            episode.has_eased = now >= since + _FLAP_SECONDS and not episode.is_clearing
    return episodes


def _track(memory: Memory, found: Iterable[Condition], now: float, unjudged_checks: Collection[str]) -> None:
    before, current = memory.conditions, {}
    for each in found:
        old = before.get(each.key) or replace(each, since=now)
        kept = {name: getattr(old, name) for name in ("since", "is_ripe", "alert", "orphaned_at")}
        current[each.key] = each = replace(each, seen_at=now, **kept)
        # The clock may have been set back.
        each.since = min(each.since, now)
        each.is_ripe |= not each.is_provisional and now >= _due(each)
    # A rebuild that stalls, or errors that fill their counter, are the same fault under another rule.
    successors = {_subject(each): each for each in current.values() if each.key not in before}
    # What cannot be seen has not been seen to clear.
    blind = {each.place.node for each in current.values() if each.rule == "source-down"}
    for key in before.keys() - current.keys():
        old, endings = before[key], memory.endings.get(key, [])
        is_unseen = old.check in unjudged_checks or (
            old.place.node in blind and old.check not in ("sources", "incidents")
        )
        calm = min(_CLEAR_SECONDS * 4 ** min(len(endings), 9), _LONGEST_CALM) if old.is_ripe else 0
        successor = successors.pop(_subject(old), None) if old.alert and old.component_id else None
        # One page that follows another is worse news, and must ring.
        if successor and "ticket" in (old.urgency, successor.urgency):
            successor.alert = old.alert
            # A page has its own hold time, and is folded by its own start.
            successor.since = old.since if successor.urgency == "ticket" else successor.since
            if memory.causes.get(old.alert) == key:
                memory.causes[old.alert] = ""
        elif old.is_ripe and is_unseen:
            current[key] = replace(old, seen_at=now)
        elif old.alert and now < old.seen_at + calm:
            current[key] = old
        elif old.alert and old.is_ripe:
            memory.endings[key] = [*endings, now]
    memory.conditions = current
    memory.endings = {
        key: times for key, times in memory.endings.items() if key in current or times[-1] > now - _FLAP_SECONDS
    }


def _hold_from_first_symptom(fault: Fault, now: float) -> None:
    cause = fault.cause
    # In a crowd, the others are faults of their own. An incident stays open after its fault has gone.
    signs = [each for each in fault.symptoms if each.seen_at == now and each.rule not in (cause.rule, INCIDENT)]
    leads = [lead for each in signs if 0 < (lead := cause.since - each.since) <= _LONGEST_HEAD_START]
    cause.head_start = max(leads, default=0)
    cause.is_ripe |= cause.seen_at == now and not cause.is_provisional and now >= _due(cause)


def _due(condition: Condition) -> float:
    return condition.since + max(condition.hold - condition.head_start, _SETTLE_SECONDS)


def _subject(condition: Condition) -> tuple[object, ...]:
    place = condition.place
    in_group = place.kind in ("disk", "raid_group", "volume") and place.targets
    return (condition.check, *place.targets) if in_group else (condition.check, condition.component_id)


def _episode(fault: Fault, memory: Memory, now: float, preference: Callable[[str], Any]) -> Episode:
    keys, going_on = {each.key for each in fault.members}, []
    for alert in {each.alert for each in fault.members if each.alert in memory.causes}:
        cause = memory.causes[alert]
        if cause in memory.conditions:
            # Where a fault splits, its alert stays with the cause.
            is_ours = cause in keys
        else:
            is_ours = not cause or cause.startswith(f"{fault.cause.rule} ")
            for each in () if is_ours else fault.members:
                each.orphaned_at = now if each.alert == alert else each.orphaned_at
        if is_ours:
            going_on.append(alert)
    going_on.sort(key=preference)
    for alert in going_on:
        del memory.causes[alert]
    return Episode(fault, going_on[0], absorbed=going_on[1:]) if going_on else Episode(fault)


def _is_firing(condition: Condition, now: float) -> bool:
    """An incident stays open long after its last line, so only new lines show that it outlives its cause."""
    sign = condition.seen_at if condition.last_sign is None else condition.last_sign
    return condition.is_ripe and (condition.orphaned_at is None or sign > condition.orphaned_at + _ORPHAN_SECONDS)
