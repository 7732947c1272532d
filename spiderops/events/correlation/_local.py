"""What one host says of itself, split into faults."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from collectors.logs import MessageKind
from spiderops.events.correlation._clusters import LEAD_WINDOWS, NODE, SEVERITIES, Cluster, Scene
from spiderops.events.correlation._state import Observation

# Trouble spreads from a lower number to a higher one. A site's own subsystems stand alone, at 0.
_DEPTHS = {"backend": 1, "lustre": 2, "load": 3, "client": 3, "host": 4, "failover": 5}
_ON_STORAGE = ("disk", "storage")
_OF_OTHERS = ("server", "client", "peer")
_MANY_LINES = 10
_LASTING_SECONDS = 6 * 3600


def lasting_patience(scene: Scene) -> float:
    return max(_LASTING_SECONDS, scene.settings.quiet)


def local_clusters(observations: Iterable[Observation], scene: Scene) -> Iterator[Cluster]:
    by_host = defaultdict(list)
    for seen in observations:
        by_host[scene.names.node(seen.subject or seen.reporter)].append(seen)
    for host, own in by_host.items():
        clusters: list[Cluster] = []
        for seen in sorted(own, key=lambda each: _order(each, scene.kinds[each.topic])):
            cluster = next((each for each in clusters if _explains(each, seen, scene)), None)
            if cluster is None:
                clusters.append(cluster := Cluster((NODE, host), members={host}))
            cluster.add_local(host, seen)
        yield from clusters


def _order(seen: Observation, kind: MessageKind) -> tuple[bool, int, bool, int, float]:
    """Causes lead, the deepest first. So a cluster's first observation is its most telling."""
    is_weak = kind.role == "context" or (kind.threshold > 1 and seen.count < kind.threshold)
    depth = _DEPTHS.get(kind.subsystem, 0)
    return is_weak, depth, kind.role != "cause", -SEVERITIES[kind.severity], seen.first


def _explains(cluster: Cluster, seen: Observation, scene: Scene) -> bool:
    lead_seen, window, quiet = cluster.local[0][1], scene.settings.window, scene.settings.quiet
    lead, kind = scene.kinds[lead_seen.topic], scene.kinds[seen.topic]
    lead_time = LEAD_WINDOWS * window
    if seen.incident and any(each.incident == seen.incident for _, each in cluster.local):
        return True
    if seen.device and any(each.device == seen.device for _, each in cluster.local):
        lasts = any(scene.kinds[each.topic].lasting and each.is_troubled for _, each in cluster.local)
        return cluster.reaches(seen.first, seen.last, quiet, lasting_patience(scene) if lasts else quiet)
    if kind.subsystem == "disk" and kind.role == "cause":
        # Disks that fail in the same minute share a cause. One that fails later is another part to replace.
        return lead.subsystem in _ON_STORAGE and abs(seen.first - lead_seen.first) <= window
    if kind.subsystem == lead.subsystem or {kind.subsystem, lead.subsystem} <= set(_ON_STORAGE):
        return cluster.reaches(seen.first, seen.last, lead_time, quiet)
    if not _DEPTHS.get(kind.subsystem) or lead.role == "context":
        return False
    if kind.subsystem == "backend" and lead.subsystem not in _ON_STORAGE:
        return False
    if _DEPTHS.get(lead.subsystem, 0) > _DEPTHS[kind.subsystem]:
        return cluster.reaches(seen.first, seen.last, lead_time, window)
    if not is_disruptive(cluster, scene):
        return kind.role != "cause" and cluster.reaches(seen.first, seen.last, window, lead_time)
    return cluster.reaches(seen.first, seen.last, window if kind.role == "cause" else lead_time, quiet)


def is_disruptive(cluster: Cluster, scene: Scene) -> bool:
    """Whether it could stop the node's service. One bad sector or lost path of two does not."""
    for _, seen in cluster.local:
        kind = scene.kinds[seen.topic]
        if kind.severity == "critical" or kind.subsystem == "failover" or kind.about == "named":
            return True
        if kind.role == "cause" and kind.subsystem == "network":
            return True
        if kind.severity == "error" and kind.subsystem in ("backend", "lustre"):
            return True
    return False


def only_suffers(cluster: Cluster, scene: Scene) -> bool:
    """Whether the host says no more than it would while it waits for another."""
    kinds = [scene.kinds[seen.topic] for _, seen in cluster.local]
    return bool(kinds) and all(kind.subsystem in ("load", "client") or kind.about in _OF_OTHERS for kind in kinds)


def stands_alone(cluster: Cluster, scene: Scene) -> bool:
    """Whether these lines are an incident even if nobody else complains."""
    counts: Counter[MessageKind] = Counter()
    for _, seen in cluster.local:
        if seen.incident:
            return True
        counts[scene.kinds[seen.topic]] += seen.count
    # A complaint that names nobody says little about the host that makes it.
    counts = Counter({kind: n for kind, n in counts.items() if kind.about not in _OF_OTHERS or n >= _MANY_LINES})
    return any(
        kind.role != "context" and (kind.severity != "info" or kind.threshold) and count >= kind.threshold
        for kind, count in counts.items()
    )
