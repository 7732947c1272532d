"""When an incident is over."""

from spiderops.events.correlation._clusters import Cluster, Scene
from spiderops.events.correlation._local import lasting_patience
from spiderops.events.correlation._state import Record

# A path or link that comes back often fails again.
_CALM_WINDOWS = 5
# Lustre holds back some of the lines that tell of recovery.
_SHARE_RECOVERED = 0.8


def ending(cluster: Cluster, record: Record, scene: Scene) -> tuple[float, str]:
    """The time at which it closes unless more lines come, and its status from then on."""
    window, quiet = scene.settings.window, scene.settings.quiet
    last, end = cluster.last, cluster.end
    complaints = [each.seen for each in cluster.complaints if each.severity >= 0]
    service_is_back = bool(complaints) and _service_is_back(cluster, window)
    if cluster.local and _local_is_over(cluster, scene, service_is_back) and (service_is_back or not complaints):
        return max(end + window, max(seen.last for _, seen in cluster.local) + _CALM_WINDOWS * window), "recovered"
    if service_is_back and not cluster.local:
        # Lost and restored within a second is a hang, and will be back after the next timeout.
        hangs = 2 * sum(bool(seen.flaps) for seen in complaints) > len(complaints)
        return end + (quiet if hangs else window), "recovered"
    if record.fact_holds:
        return float("inf"), "open"
    if record.fact:
        # Polling saw the fault, so it can be trusted to see its end.
        return last + window, "recovered"
    lasts = any(scene.kinds[seen.topic].lasting and seen.is_troubled for _, seen in cluster.local)
    return end + (lasting_patience(scene) if lasts else quiet), "quiet"


def _service_is_back(cluster: Cluster, window: float) -> bool:
    """Each client logs only its first reconnection. Between them they name every target that is back."""
    targets: dict[str, float] = {}
    clients: dict[str, float] = {}
    for each in cluster.complaints:
        if time := each.seen.cleared_at:
            clients[each.client] = max(time, clients.get(each.client, 0))
            for target, is_troubled in each.seen.targets.items():
                if not is_troubled and time > targets.get(target, 0):
                    targets[target] = time
    complaints = [each for each in cluster.complaints if each.severity >= 0]
    back = 0
    for each in complaints:
        since = each.seen.last - window / 4
        if not each.seen.is_troubled:
            back += 1
        elif each.server not in cluster.members:
            back += clients.get(each.client, 0) >= since
        else:
            waiting = [target for target, is_troubled in each.seen.targets.items() if target and is_troubled]
            back += all(
                targets.get(target, 0) >= since
                for target in waiting or [max(targets, key=targets.__getitem__, default="")]
            )
    return back >= _SHARE_RECOVERED * len(complaints)


def _local_is_over(cluster: Cluster, scene: Scene, service_is_back: bool) -> bool:
    """A dead node's trouble ends when its targets serve again. A broken part's ends when it says so."""
    clearable = {name for kind in scene.kinds.values() for name in kind.clears}
    cleared_at = max(seen.cleared_at for _, seen in cluster.local)
    for _, seen in cluster.local:
        kind = scene.kinds[seen.topic]
        if not seen.is_troubled or kind.role == "context":
            continue
        if service_is_back and kind.subsystem not in ("storage", "disk", "network"):
            continue
        if seen.last > cleared_at or (kind.name in clearable and kind.subsystem != "load") or kind.role == "cause":
            return False
        if kind.name == "thread-hung":
            return False
    return True
