"""Whether a node is down, or only some of its sources fail."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby

from collectors.reachability import REACHABILITY
from spiderops.alerts.checks._readings import ago
from spiderops.alerts.results import Problem
from spiderops.alerts.rules import Rule
from spiderops.inventory.models import Component, Heartbeat, Pause, Reading, Source
from spiderops.times import from_epoch

SOURCE_DOWN = Rule(
    name="source-down",
    urgency="page",
    meaning="Every source of a server or array fails, and its data is stale.",
    advice="Check the node's power, console and network. `spiderops doctor NODE` tries it again.",
)
SOURCE_FAILING = Rule(
    name="source-failing",
    urgency="ticket",
    meaning="One source of a node fails or is stuck. It pages once that leaves Lustre or an array unwatched.",
    advice="`spiderops doctor NODE` says how to fix it.",
    hold=60,
)
SOURCE_FLAWED = Rule(
    name="source-flawed",
    urgency="ticket",
    meaning="A source answers, but part of its reply cannot be read.",
    advice="The Sources page has all its warnings, and `spiderops doctor NODE` says how to fix them.",
    hold=3600,
)

_NEVER = datetime.min.replace(tzinfo=UTC)
# Seconds by which a poll may end later in its turn than the one before.
_SLACK = 10
_MAX_NAMED_SOURCES = 3
#: By whether it answers ping, and SSH. None is unknown.
_REACH: dict[tuple[bool | None, bool | None], str] = {
    (True, False): "answers ping but not SSH",
    (False, False): "answers neither ping nor SSH",
    (None, False): "does not answer SSH",
    (True, None): "answers ping",
    (False, None): "does not answer ping",
    **{(ping, True): "still answers SSH" for ping in (True, False, None)},
}


@dataclass
class _Node:
    name: str
    sources: list[Source]
    component_id: int | None
    is_array: bool
    reach: Reading | None
    #: The ids of its sources that list disks and RAID groups.
    inventories: set[int]
    resumed_at: datetime | None
    #: When SpiderOps itself was last away, and when it came back.
    outage: tuple[datetime, datetime] | None


def source_problems(sources: list[Source], now: datetime) -> list[Problem]:
    """`sources` are all those of some nodes, in order of node."""
    nodes = _nodes(sources, now) if sources else ()
    return [replace(each, node=node.name) for node in nodes for each in _node_problems(node, now)]


def _nodes(sources: list[Source], now: datetime) -> Iterator[_Node]:
    names = {source.node for source in sources}
    rows = Component.objects.filter(kind__in=("host", "array"), key__in=names).values_list("key", "id", "kind")
    components: dict[str, tuple[int | None, str]] = {key: (number, kind) for key, number, kind in rows}
    readings = Reading.objects.filter(source__node__in=names, source__mode="polled")
    reach = {each.source.node: each for each in readings.filter(aspect=REACHABILITY).select_related("source")}
    inventories = set(readings.filter(aspect__endswith="inventory").values_list("source_id", flat=True).distinct())
    resumed = dict(Pause.objects.filter(node__in=names).values_list("node", "until"))
    outage = _outage(now)
    for name, group in groupby(sources, key=lambda source: source.node):
        own, (number, kind) = list(group), components.get(name, (None, ""))
        listing = inventories & {source.id for source in own}
        yield _Node(name, own, number, kind == "array", reach.get(name), listing, resumed.get(name), outage)


def _outage(now: datetime) -> tuple[datetime, datetime] | None:
    beat = Heartbeat.objects.filter(part="poller").order_by("seen_at").last()
    if beat and not Heartbeat.alive().filter(part="poller", details__has_key="outage").exists():
        return beat.seen_at, now
    times = beat.details.get("outage") if beat else None
    return (from_epoch(times[0]), from_epoch(times[1])) if times else None


def _node_problems(node: _Node, now: datetime) -> Iterator[Problem]:
    waiting = {source.id: text for source in node.sources if (text := _why_waiting(node, source, now))}
    failing = [source for source in node.sources if source.id not in waiting and _is_failing(source, now)]
    if latest := _failed_with_node(node, failing):
        # A dead server is one problem, not one for each of its sources.
        yield _whole_node_problem(node, failing, latest, now)
        return
    for source in failing:
        is_stale = source.is_stale(now)
        yield SOURCE_FAILING.problem(
            "critical" if is_stale else "warning",
            f"{node.name} ({source.collector}) {_silence(source, now)}: {_cause(source)}",
            node.component_id,
            part=source.collector,
            advice=SOURCE_FAILING.advice.replace("NODE", node.name),
            urgency="page" if is_stale and _blinds(node, source) else None,
        )
    for source in node.sources:
        if source.warnings and source.id not in waiting and source not in failing:
            text = f"{node.name} ({source.collector}) gave a flawed reply: {source.warnings[0]}"
            advice = SOURCE_FLAWED.advice.replace("NODE", node.name)
            yield SOURCE_FLAWED.problem("warning", text, node.component_id, part=source.collector, advice=advice)
    if unheard := [source for source in node.sources if source.id in waiting]:
        text = f"{node.name} ({_named(unheard)}) {waiting[unheard[0].id]}"
        if any(source.is_pushed and not source.last_attempt for source in unheard):
            advice = f"Install the script from `spiderops push-script {node.name}` and its timer."
            yield SOURCE_FAILING.problem("unknown", text, node.component_id, advice=advice)
        else:
            # No rule: if this lasts, the poller is down, and that is the alert.
            yield Problem("unknown", text, component_id=node.component_id)


def _why_waiting(node: _Node, source: Source, now: datetime) -> str:
    """For a source without fresh data that has had no chance to give any."""
    if not source.is_stale(now) or source.is_deferred(now):
        return ""
    if not source.last_attempt:
        return "has pushed nothing yet" if source.is_pushed else "has not been polled yet"
    resumed = node.resumed_at
    if resumed and source.last_attempt < resumed and (now - resumed).total_seconds() < _grace(node):
        return "has not been read since its pause"
    if source.is_pushed and node.outage:
        began, ended = node.outage
        if not source.is_stale(began) and (now - ended).total_seconds() < _grace(node):
            return "has pushed nothing since SpiderOps was away"
    if source.is_pushed or (source.error and not _is_old_news(source, now)):
        return ""
    return f"{_silence(source, now)}, and is not polled"


def _is_old_news(source: Source, now: datetime) -> bool:
    """It had missed a poll or two when the news of it ended. The next may wait in a spool, and say that all is well."""
    attempt = source.last_attempt or now
    return not source.is_stale(attempt) and (now - attempt).total_seconds() > source.stale_after_seconds


def _grace(node: _Node) -> float:
    return min(source.stale_after_seconds for source in node.sources)


def _is_failing(source: Source, now: datetime) -> bool:
    """A node that pushes has no way to report its own death."""
    return bool(source.error) or (source.is_pushed and source.is_stale(now) and not source.is_deferred(now))


def _reach(node: _Node, failing: list[Source]) -> tuple[bool | None, bool | None]:
    """Whether it answers ping, and SSH. A good answer from before the trouble began says nothing."""
    if not node.reach:
        return None, None
    values = node.reach.values
    is_news = node.reach.seen_at > max(source.last_success or _NEVER for source in failing)
    return (values.get("answers_ping"), values.get("answers_ssh")) if is_news else (None, None)


def _failed_with_node(node: _Node, failing: list[Source]) -> list[Source]:
    """The sources since whose first missed turn nothing at all has answered. Empty if the node is alive.

    So an hourly source does not vouch for a dead node, and one that has failed for days does not condemn a live one.
    """
    last_answer = max(source.last_success or _NEVER for source in node.sources)
    latest = [
        source
        for source in failing
        if (last_answer - (source.last_success or _NEVER)).total_seconds() <= (source.interval_seconds or 0) + _SLACK
    ]
    others = [source for source in node.sources if source not in failing]
    if not (others and latest):
        return latest
    _, answers_ssh = _reach(node, failing)
    if answers_ssh is not None:
        return [] if answers_ssh else latest
    # Just after a start, the others have yet to be tried.
    return latest if all(source.last_attempt for source in others) else []


def _whole_node_problem(node: _Node, failing: list[Source], latest: list[Source], now: datetime) -> Problem:
    stale = [source for source in latest if source.is_stale(now)]
    first = max(stale or latest, key=lambda source: source.last_success or _NEVER)
    reach = None if _has_other_key(failing) else _REACH.get(_reach(node, failing))
    text = f"{node.name} ({_named(failing)}) {_silence(first, now)}{f', and {reach}' if reach else ''}: {_cause(first)}"
    problem = SOURCE_DOWN.problem(
        "critical" if stale else "warning", text, node.component_id, advice=_down_advice(node, failing)
    )
    # It answers again, or it is down within three intervals.
    return replace(problem, is_provisional=not stale)


def _down_advice(node: _Node, failing: list[Source]) -> str:
    answers_ping, answers_ssh = _reach(node, failing)
    if failing[0].is_pushed:
        return f"Check that {node.name} is up, and that its push timer runs and can reach SpiderOps."
    if _has_other_key(failing):
        return (
            f"If {node.name} was reinstalled, check its new key on its console. If not, something else has its address."
        )
    if answers_ssh:
        return SOURCE_FAILING.advice.replace("NODE", node.name)
    if answers_ping:
        return f"Its kernel is up: check its sshd, load and console. `spiderops doctor {node.name}` tries it again."
    return SOURCE_DOWN.advice.replace("NODE", node.name)


def _has_other_key(failing: list[Source]) -> bool:
    return any(source.error.startswith("the host key of") for source in failing)


def _blinds(node: _Node, source: Source) -> bool:
    return source.collector == "lustre" or source.id in node.inventories or (node.is_array and not node.inventories)


def _named(sources: list[Source]) -> str:
    if len(sources) > _MAX_NAMED_SOURCES:
        return f"{len(sources)} sources"
    return ", ".join(source.collector for source in sources)


def _silence(source: Source, now: datetime) -> str:
    if source.last_success and not source.is_stale(now):
        return f"stopped answering {ago(source.last_success, now)}"
    return f"last answered {ago(source.last_success, now)}" if source.last_success else "has never answered"


def _cause(source: Source) -> str:
    return source.error or "nothing has been pushed since"
