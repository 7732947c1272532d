"""All open observations, sorted into faults. Each round starts afresh, so the order of the lines hardly matters."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from spiderops.events.correlation._background import Background
from spiderops.events.correlation._blame import Blame
from spiderops.events.correlation._clusters import (
    LEAD_WINDOWS,
    MANY,
    NODE,
    SEVERITIES,
    TARGET,
    Cluster,
    Complaint,
    Scene,
)
from spiderops.events.correlation._joins import join
from spiderops.events.correlation._local import is_disruptive, local_clusters, stands_alone
from spiderops.events.correlation._state import CLIENT, COMPLAINTS, FLOOD, SPACE, Observation
from spiderops.events.correlation._types import Fact

# After this many windows an incident keeps its complaints, and later faults are judged without them.
_SETTLED_WINDOWS = 5


def partition(scene: Scene, facts: Collection[Fact], now: float) -> list[Cluster]:
    """The clusters that are incidents."""
    everything = list(scene.state.observations.values())
    local = list(
        local_clusters((each for each in everything if each.topic in scene.kinds and len(each.key) > 3), scene)
    )
    complaints = _complaints(everything, scene)
    settled, free = _settled(complaints, scene, now)
    disruptive = [each for each in local if is_disruptive(each, scene)]
    for cluster in disruptive:
        _include_router_users(cluster, scene)
    free = _claim([*disruptive, *settled], free, scene)
    background = Background.of([each for each in free if not each.seen.incident], now, scene.settings)
    blame = Blame((each for each in free if each.seen.topic != SPACE), scene, background, now)
    remote = [*settled, *blame.clusters(), *_full_targets(free, scene)]
    _prefer_the_accused([*disruptive, *remote], scene)
    remote = [each for each in remote if each.complaints]
    left = _claim(remote, list(blame.left), scene)
    remote += _still_incidents(left, [*local, *remote])
    clusters = join(local, remote, left, facts, scene)
    incidents = [each for each in clusters if each.complaints or stands_alone(each, scene)]
    for cluster in incidents:
        if cluster.complaints:
            cluster.last = max([background.last_complaint(cluster), *(seen.last for _, seen in cluster.local)])
    return incidents + _floods(incidents, (each for each in everything if each.topic == FLOOD), scene)


def _complaints(observations: Iterable[Observation], scene: Scene) -> list[Complaint]:
    weights = {
        name: SEVERITIES[kind.severity]
        for name, kind in scene.kinds.items()
        if kind.role in ("cause", "symptom") or (kind.role == "aftermath" and kind.severity != "info")
    }
    node, found = scene.names.node, []
    worst: dict[tuple[str, ...], int] = {}
    for seen in observations:
        if seen.topic in COMPLAINTS:
            kinds = tuple(seen.kinds)
            if (severity := worst.get(kinds)) is None:
                severity = worst[kinds] = max([weights.get(name, -1) for name in kinds], default=-1)
            if seen.topic == CLIENT:
                found.append(Complaint(seen, node(seen.subject), node(seen.reporter), severity))
            else:
                found.append(Complaint(seen, node(seen.reporter), node(seen.subject), severity))
    return found


def _settled(complaints: list[Complaint], scene: Scene, now: float) -> tuple[list[Cluster], list[Complaint]]:
    before = now - _SETTLED_WINDOWS * scene.settings.window
    keys = {key for key, record in scene.state.records.items() if record.start < before}
    kept, free = defaultdict(list), []
    for each in complaints:
        if each.seen.incident in keys and each.seen.topic != SPACE:
            kept[each.seen.incident].append(each)
        else:
            free.append(each)
    return [_as_before(own, scene) for own in kept.values()], free


def _as_before(complaints: list[Complaint], scene: Scene | None = None) -> Cluster:
    family, name = complaints[0].seen.blame
    if family == NODE and scene:
        name = scene.names.node(name)
    cluster = Cluster((family, name))
    cluster.add_complaints(complaints)
    if family == NODE:
        cluster.members = {name}
    elif family != TARGET:
        ends = {end for each in complaints for end in (each.client, each.server)}
        inside = {end for end in ends if scene and (family, name) in scene.groups.of(end)}
        cluster.members = inside or {each.client for each in complaints}
    return cluster


def _include_router_users(cluster: Cluster, scene: Scene) -> None:
    """Whoever says that its route is down has every reason to complain of the servers beyond it."""
    if any(
        scene.kinds[seen.topic].about == "named" and scene.kinds[seen.topic].layer == "network"
        for _, seen in cluster.local
    ):
        servers = {scene.names.node(each.subject) for each in scene.state.observations.values() if each.topic != CLIENT}
        cluster.members |= {scene.names.node(seen.reporter) for _, seen in cluster.local} - servers


def _claim(clusters: list[Cluster], complaints: list[Complaint], scene: Scene) -> list[Complaint]:
    """Give each complaint to a fault that explains it, the accused's before the accuser's. Return the rest."""
    by_member: dict[str | tuple[str, str], list[Cluster]] = defaultdict(list)
    for cluster in clusters:
        for member in cluster.members:
            by_member[member].append(cluster)
        family, name = cluster.blame
        if family not in (MANY, TARGET, "job"):
            by_member[("router", name) if family == NODE else cluster.blame].append(cluster)
    if not by_member:
        return complaints
    window, quiet, left = scene.settings.window, scene.settings.quiet, []
    for each in sorted(complaints, key=lambda each: each.seen.onset):
        seen, taker = each.seen, None
        places: list[str | tuple[str, str]] = [
            each.accused,
            each.reporter,
            *scene.groups.of(each.client),
            *scene.groups.of(each.server),
        ]
        for cluster in (cluster for place in places for cluster in by_member.get(place, ())):
            lead = LEAD_WINDOWS * window if cluster.local and (seen.incident or each.severity > 0) else window
            # Early complaints count only if they were more than a passing thing.
            counts = seen.last >= cluster.start - window or seen.incident or (seen.logged > 1 and seen.is_troubled)
            if counts and seen.topic != SPACE and cluster.reaches(seen.first, seen.last, lead, quiet):
                taker = cluster
                break
        if taker:
            taker.add_complaints([each])
        else:
            left.append(each)
    return left


def _prefer_the_accused(clusters: list[Cluster], scene: Scene) -> None:
    """A client with a fault of its own may also complain of a server that is really down."""
    blamed = {each.blame[1]: each for each in clusters if each.blame[0] == NODE and len(each.complaints) > 2}
    for cluster in clusters if len(blamed) and len(clusters) > 1 else ():
        kept = []
        for each in cluster.complaints:
            other, seen = blamed.get(each.accused, cluster), each.seen
            if other is not cluster and other.reaches(seen.first, seen.last, 0, scene.settings.window):
                other.add_complaints([each])
            else:
                kept.append(each)
        cluster.complaints = kept


def _full_targets(complaints: list[Complaint], scene: Scene) -> list[Cluster]:
    by_target = defaultdict(list)
    for each in complaints:
        if each.seen.topic == SPACE:
            by_target[each.seen.subject].append(each)
    clusters = []
    for target, own in by_target.items():
        if any(each.severity > 1 or each.seen.incident for each in own) or sum(each.seen.logged for each in own) >= 3:
            clusters.append(Cluster((TARGET, target)))
            clusters[-1].add_complaints(own)
    return clusters


def _still_incidents(left: list[Complaint], clusters: list[Cluster]) -> list[Cluster]:
    """What was once an incident stays one, though its complaints would no longer be enough."""
    orphans = defaultdict(list)
    for each in left:
        if each.seen.incident:
            orphans[each.seen.incident].append(each)
    placed = {seen.incident for cluster in clusters for seen in cluster.observations} if orphans else set()
    return [_as_before(own) for key, own in orphans.items() if key not in placed]


def _floods(incidents: list[Cluster], floods: Iterable[Observation], scene: Scene) -> list[Cluster]:
    """A flood from the nodes of an incident is one more of its symptoms."""
    alone = []
    for seen in floods:
        hosts = {scene.names.node(host) for host in seen.targets}
        for cluster in incidents:
            nodes = cluster.members | {each.reporter for each in cluster.complaints}
            is_near = cluster.reaches(seen.first, seen.first, scene.settings.window, scene.settings.quiet)
            if is_near and 2 * len(hosts & nodes) > len(hosts):
                cluster.asides.append(seen)
                cluster.last = max(cluster.last, seen.last)
                break
        else:
            suspect = min(hosts) if len(hosts) == 1 or not seen.job else scene.names.node(seen.job)
            alone.append(Cluster((NODE, suspect), asides=[seen], members=hosts, start=seen.first, last=seen.last))
    return alone
