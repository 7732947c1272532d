"""Clusters that are one fault after all: a cause and its symptoms, or several nodes and what they share."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable

from spiderops.events.correlation._clusters import LEAD_WINDOWS, MANY, NODE, TARGET, Cluster, Complaint, Scene
from spiderops.events.correlation._local import is_disruptive, lasting_patience, only_suffers, stands_alone
from spiderops.events.correlation._names import is_target
from spiderops.events.correlation._state import SERVICE
from spiderops.events.correlation._types import Fact

_CROWD = 4
_EVICTED = ("lock-eviction", "silent-client-evicted")


def join(
    local: list[Cluster], remote: list[Cluster], left: list[Complaint], facts: Collection[Fact], scene: Scene
) -> list[Cluster]:
    remote = _same_blame(remote, scene)
    remote = _lone_reporters(_evicted_clients(remote, scene), scene)
    clusters = _takeovers([*local, *(each for each in remote if not _join_to_cause(each, local, scene))], scene)
    clusters = _sufferers(_later_symptoms(clusters, scene), scene)
    _adopt_recoveries([each for each in clusters if each.local], left, scene)
    for cluster in clusters:
        cluster.fact = _fact_for(cluster, facts, scene)
    clusters = _merge(
        clusters, lambda each: _shared_causes(each, scene), LEAD_WINDOWS * scene.settings.window, _name_shared
    )
    return _merge(clusters, _earlier_incidents, float("inf"))


def _merge(
    clusters: list[Cluster],
    marks: Callable[[Cluster], Iterable[Hashable]],
    apart: float,
    merged: Callable[[Cluster, Hashable], None] | None = None,
) -> list[Cluster]:
    """Clusters that have a mark in common, and are at most so far apart. The earlier in the list leads."""
    holders: dict[Hashable, list[Cluster]] = defaultdict(list)
    kept = []
    for cluster in clusters:
        own = list(marks(cluster))
        near = (
            (each, mark)
            for mark in own
            for each in holders[mark]
            if each.reaches(cluster.start, cluster.last, apart, apart)
        )
        keeper, mark = next(near, (cluster, None))
        if keeper is cluster:
            kept.append(cluster)
        else:
            keeper.absorb(cluster)
            if merged:
                merged(keeper, mark)
        for each in own:
            holders[each].append(keeper)
    return kept


def _same_blame(clusters: list[Cluster], scene: Scene) -> list[Cluster]:
    """A fault that nothing names also takes the evictions that follow it, whose clients go by NIDs."""

    def marks(cluster: Cluster) -> Iterable[Hashable]:
        if cluster.blame[0] != MANY:
            yield cluster.blame
        only_evictions = all(each.severity < 1 for each in cluster.complaints)
        if cluster.blame[0] == MANY and (not only_evictions or all("@" in each for each in cluster.members)):
            yield MANY

    return _merge(clusters, marks, LEAD_WINDOWS * scene.settings.window)


def _earlier_incidents(cluster: Cluster) -> Iterable[Hashable]:
    """What hosts said of themselves is never split again."""
    return {seen.incident for _, seen in cluster.local if seen.incident}


def _evicted_clients(clusters: list[Cluster], scene: Scene) -> list[Cluster]:
    """A target evicts a NID, and one host says that this target has evicted it: the NID is that host's."""

    def targets(cluster: Cluster, kinds: Iterable[str]) -> set[str]:
        own = [each.seen for each in cluster.complaints if not each.seen.kinds.keys().isdisjoint(kinds)]
        return {target for seen in own for target in seen.targets if target}

    victims = [
        (each, targets(each, ["client-evicted"])) for each in clusters if len({x.client for x in each.complaints}) == 1
    ]
    gone, apart = set(), LEAD_WINDOWS * scene.settings.window
    for cluster in clusters:
        nid = cluster.blame[1]
        if "@" in nid and cluster.blame[0] == NODE and (evicting := targets(cluster, _EVICTED)):
            near = [
                each
                for each, own in victims
                if own & evicting and each.reaches(cluster.start, cluster.last, apart, apart)
            ]
            if len(near) == 1 and near[0] is not cluster and near[0] not in gone:
                host = scene.state.hosts[nid] = near[0].complaints[0].client
                near[0].absorb(cluster)
                near[0].blame = (NODE, host)
                gone.add(cluster)
    return [each for each in clusters if each not in gone]


def _lone_reporters(clusters: list[Cluster], scene: Scene) -> list[Cluster]:
    """One client's trouble with two servers is one fault if it hangs on both, or they are a failover pair."""

    def marks(cluster: Cluster) -> Iterable[Hashable]:
        reporters = {each.reporter for each in cluster.complaints}
        if len(reporters) == 1 and cluster.blame[0] == NODE:
            reporter = min(reporters)
            if any(each.seen.flaps and each.seen.bursts > 1 for each in cluster.complaints):
                yield "hangs", reporter
            for each in cluster.complaints:
                if each.seen.partner:
                    yield "pair", reporter, frozenset((each.server, scene.names.node(each.seen.partner)))

    def blame_reporter(cluster: Cluster, mark: Hashable) -> None:
        if isinstance(mark, tuple) and mark[0] == "hangs":
            cluster.blame = (NODE, mark[1])

    loudest_first = sorted(clusters, key=lambda cluster: -sum(len(each.seen.kinds) for each in cluster.complaints))
    return _merge(loudest_first, marks, scene.settings.window, blame_reporter)


def _join_to_cause(cluster: Cluster, local: list[Cluster], scene: Scene) -> bool:
    """Hand complaints over to what their node, or the holder of their target, says of itself."""
    family, name = cluster.blame
    lead, quiet = LEAD_WINDOWS * scene.settings.window, scene.settings.quiet
    near = [each for each in local if each.reaches(cluster.start, cluster.last, lead, quiet)]
    if any("rpc-read-only" in each.seen.kinds for each in cluster.complaints):
        # A target stays read-only until someone next writes to it.
        lasting = (each for each in local if each not in near and _has(each, "backend", scene))
        near += [each for each in lasting if each.reaches(cluster.start, cluster.last, 0, lasting_patience(scene))]
    if family == MANY:
        servers = {each.server for each in cluster.complaints}
        causes = [each for each in near if each.blame[1] in servers and is_disruptive(each, scene)]
        causes = causes if 2 * len(causes) > len(servers) else []
    elif family == TARGET:
        server = scene.names.node(name)
        causes = [each for each in near if each.blame[1] == server and _has(each, "backend", scene)]
    else:
        causes = [each for each in near if each.blame[1] == name and _could_be_felt(each, cluster, scene)]
    if not causes and family == NODE and ("@" in name or is_target(name)):
        targets = cluster.targets(scene.names)
        causes = [each for each in near if is_disruptive(each, scene) and targets & each.targets(scene.names)]
        if not causes and any("rpc-read-only" in each.seen.kinds for each in cluster.complaints):
            # Nothing says whose NID it is, but only one server has gone read-only unnoticed.
            causes = [each for each in near if _has(each, "backend", scene) and not each.complaints]
            causes = causes if len(causes) == 1 else []
    if causes:
        max(causes, key=lambda each: is_disruptive(each, scene)).absorb(cluster)
    return bool(causes)


def _later_symptoms(clusters: list[Cluster], scene: Scene) -> list[Cluster]:
    """A host may say nothing for long while its clients keep its incident open."""
    latest_first = sorted(clusters, key=lambda each: -each.start)
    felt = {each.blame: each for each in latest_first if each.local and each.complaints}
    kept = []
    for cluster in clusters:
        earlier = felt.get(cluster.blame, cluster)
        is_symptom = cluster.local and scene.kinds[cluster.local[0][1].topic].role != "cause"
        if (
            earlier is not cluster
            and is_symptom
            and earlier.start <= cluster.start <= earlier.last + scene.settings.quiet
        ):
            earlier.absorb(cluster)
        else:
            kept.append(cluster)
    return kept


def _sufferers(clusters: list[Cluster], scene: Scene) -> list[Cluster]:
    """Processes hang on the clients of a dead server. On many hosts at once, they hang for one reason."""
    idle = [each for each in clusters if not each.complaints and only_suffers(each, scene)]
    felt = [
        (each, {x.client for x in each.complaints if x.severity > 0}) for each in clusters if idle and each.complaints
    ]
    window, gone = scene.settings.window, set()
    starts = sorted(each.start for each in idle)
    for cluster in sorted(idle, key=lambda each: each.start):
        near = [pair for pair in felt if pair[0].reaches(cluster.start, cluster.last, window, scene.settings.quiet)]
        cause = next((each for each, clients in near if cluster.blame[1] in clients), None)
        if (
            not cause
            and bisect(starts, cluster.start + 2 * window) - bisect(starts, cluster.start - 2 * window) >= _CROWD
        ):
            cause = max(near, key=lambda pair: len(pair[1]), default=(None, None))[0]
            felt += [] if cause else [(cluster, set())]
        if cause:
            cause.asides += cluster.observations
            gone.add(cluster)
    return [each for each in clusters if each not in gone]


def _takeovers(clusters: list[Cluster], scene: Scene) -> list[Cluster]:
    """A target's recovery belongs to the fault that made it move, whatever names the two go by."""
    kept = []
    for cluster in clusters:
        if not cluster.local and all(each.is_takeover(scene) for each in cluster.complaints):
            targets, quiet = cluster.targets(scene.names), scene.settings.quiet
            causes = (each for each in clusters if each.local or not all(x.is_takeover(scene) for x in each.complaints))
            near = (each for each in causes if each.reaches(cluster.start, cluster.last, 0, quiet))
            if cause := next((each for each in near if targets & each.targets(scene.names)), None):
                cause.absorb(cluster)
                continue
        kept.append(cluster)
    return kept


def _has(cluster: Cluster, subsystem: str, scene: Scene) -> bool:
    return any(scene.kinds[seen.topic].subsystem == subsystem for _, seen in cluster.local)


def _could_be_felt(cause: Cluster, felt: Cluster, scene: Scene) -> bool:
    """A lesser fault has to come shortly before the complaints, and chatter explains nothing."""
    if is_disruptive(cause, scene) or {seen.incident for seen in cause.observations} & _keys(felt):
        return True
    window = scene.settings.window
    return (
        stands_alone(cause, scene)
        and felt.start - 2 * window <= cause.last
        and cause.start <= felt.last + LEAD_WINDOWS * window
    )


def _keys(cluster: Cluster) -> set[str]:
    return {seen.incident for seen in cluster.observations} - {""}


def _adopt_recoveries(local: list[Cluster], left: list[Complaint], scene: Scene) -> None:
    """Connections that come back after the one fencing there was tell which targets the fenced node had."""
    fenced = [each for each in local if any(seen.topic in ("node-fenced", "node-lost") for _, seen in each.local)]
    for each in left:
        if each.seen.topic == SERVICE and each.severity < 0 and each.seen.cleared_at:
            near = [x for x in fenced if x.reaches(each.seen.first, each.seen.first, 0, scene.settings.quiet)]
            if len(near) == 1 and not any(x.severity > 0 for x in near[0].complaints):
                near[0].add_complaints([each])


def _fact_for(cluster: Cluster, facts: Collection[Fact], scene: Scene) -> Fact | None:
    """The polled fault that best explains it. A lesser one explains only what a host says of its storage."""
    if cluster.blame[0] == TARGET or not facts:
        return None
    nodes = {cluster.blame[1]} if cluster.blame[0] == NODE else {each.server for each in cluster.complaints}
    lead = scene.kinds[cluster.local[0][1].topic] if cluster.local else None
    on_storage = bool(lead and lead.subsystem in ("storage", "backend"))
    fitting = []
    for fact in facts:
        if not nodes or 2 * sum(node in fact.hosts for node in nodes) <= len(nodes):
            continue
        if fact.layer == "hardware":
            fits = on_storage or (fact.stops_service and not (lead and lead.role == "cause"))
        else:
            # A port may have been down for weeks, and says nothing of a cause that the host names in another layer.
            is_beside_the_point = fact.layer and lead and lead.role == "cause" and lead.layer != fact.layer
            fits = not is_beside_the_point and (bool(cluster.complaints) or is_disruptive(cluster, scene))
        if fits:
            fitting.append(fact)
    return max(fitting, key=lambda fact: (bool(fact.layer), fact.stops_service), default=None)


def _shared_causes(cluster: Cluster, scene: Scene) -> Iterable[Hashable]:
    host = cluster.blame[1]
    if cluster.fact and cluster.fact.layer and cluster.fact.subject != host:
        yield "fact", cluster.fact.subject
    if cluster.blame[0] == "array":
        yield cluster.blame
    if not cluster.local:
        return
    lead = scene.kinds[cluster.local[0][1].topic]
    if lead.subsystem == "storage":
        yield from (group for group in scene.groups.of(host) if group[0] == "array")
        # Both servers of a pair see the same volumes. A map's name is the same on both, unless multipath made it up.
        maps = {seen.device for _, seen in cluster.local if seen.topic == "no-paths"}
        yield from (("volume", name) for name in maps if not name.startswith("mpath"))
    elif lead.subsystem == "network" and lead.role == "cause" and lead.about == "reporter":
        # Only links that fail in the same moment speak against their switch.
        moment = cluster.local[0][1].first
        for family, name in scene.groups.of(host):
            if family == "switch":
                yield from ((family, name, (moment + shift) // 4) for shift in (0, 2))
    elif lead.about == "named" and lead.layer == "network":
        yield from (("routes", seen.reporter) for _, seen in cluster.local if seen.topic == "no-route")


def _name_shared(cluster: Cluster, mark: Hashable) -> None:
    if isinstance(mark, tuple) and mark[0] in ("array", "switch") and len({host for host, _ in cluster.local}) > 1:
        cluster.blame = (mark[0], mark[1])
