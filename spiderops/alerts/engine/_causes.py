"""Which problems explain which, and how far each reaches."""

from collections.abc import Iterator
from typing import NamedTuple

from spiderops.alerts.engine._types import INCIDENT, Place

ANY_RULE = "*"

_SERVICE = (
    *("lustre-unhealthy", "lustre-stopped", "target-missing", "target-recovering", "target-degraded"),
    *(
        "target-failed-over",
        "mds-wait",
        "mds-queue",
        "slowdown-unexplained",
        "resource-failed",
        "node-fenced",
        "node-standby",
        "source-failing",
    ),
)
_PATHS = ("paths-lost", "no-paths", "device-missing")
_LNET = ("lnet-interface-down", "routes-lost", "router-down")
_CLIENTS = ("client-disconnected", "probe-hung")
_SLOW_MDS = ("mds-wait", "mds-queue", "probe-hung")
_SOURCES = ("source-down", "source-failing", "source-flawed")


class Reach(NamedTuple):
    """The rules that a cause explains: on its own node, on what depends on it, anywhere, and in its file system."""

    on_node: tuple[str, ...] = ()
    on_dependents: tuple[str, ...] = ()
    anywhere: tuple[str, ...] = ()
    in_filesystem: tuple[str, ...] = ()


# The deepest cause first. A problem explains only those after it. With a slash: only for that kind of component.
_CAUSES = {
    "cannot-see": Reach(anywhere=_SOURCES),
    "port-down/switch": Reach((ANY_RULE,), ("port-down", *_LNET, *_SERVICE), _CLIENTS),
    "source-down/array": Reach((ANY_RULE,), (*_PATHS, *_SERVICE), _CLIENTS),
    "controller-failed": Reach(("controller-failed", "write-through", "enclosure-path-lost"), (*_PATHS, *_SERVICE)),
    "enclosure-path-lost": Reach(("group-failed", "group-degraded", "disk-failed"), ("target-degraded",)),
    "group-failed": Reach((), (*_PATHS, *_SERVICE), _CLIENTS),
    # A host's own word on why it failed says more than its silence.
    f"{INCIDENT}/cause": Reach(),
    "source-down": Reach((ANY_RULE,), (), ("routes-lost", *_CLIENTS)),
    "no-paths": Reach((*_PATHS, *_SERVICE), (), _CLIENTS),
    "port-down": Reach((*_LNET, *_SERVICE, "link-errors", "link-degraded"), (), _CLIENTS),
    "disk-failed": Reach((), ("target-degraded", "slow-target")),
    "rebuild-stalled": Reach((), ("target-degraded", "slow-target")),
    "group-degraded": Reach((), ("target-degraded", "slow-target")),
    "server-fan": Reach(("server-temperature",)),
    "node-fenced": Reach((*_SERVICE, "no-quorum"), (), _CLIENTS),
    "node-standby": Reach(_SERVICE),
    "lustre-stopped": Reach(_SERVICE, (), _CLIENTS),
    "lustre-unhealthy": Reach(_SERVICE, (), _CLIENTS),
    "router-down": Reach(anywhere=("routes-lost",)),
    "paths-lost": Reach(("device-missing",)),
    "resource-failed": Reach(("target-missing", "target-recovering", "target-failed-over")),
    "target-missing": Reach(anywhere=_CLIENTS),
    "recovery-stuck": Reach((), ("target-recovering",), _CLIENTS),
    "target-failed-over": Reach(("target-recovering",)),
    "changelog-backlog": Reach((), ("target-space",)),
    "slowdown-by-job/mdt": Reach(in_filesystem=_SLOW_MDS),
    "slowdown-unexplained": Reach(in_filesystem=_SLOW_MDS),
    "mds-wait": Reach(("mds-queue",)),
    "probe-hung": Reach(("source-failing",)),
}
_DEPTHS = {name: depth for depth, name in enumerate(_CAUSES)}

#: What polling may see of the fault behind an incident: whatever its layer, and by layer.
SEEN_BY_POLLING = {
    "": (*_SERVICE, "source-down", "no-paths", "recovery-stuck", "port-down", "group-failed", *_LNET),
    "hardware": (*_PATHS, "controller-failed", "disk-failed", "group-degraded", "smart-failing"),
    "network": ("link-errors",),
    "lustre": ("target-space", "target-inodes"),
}

#: The fault that taking each kind of component out of service looks like.
LOOKS_LIKE = {
    "host": "source-down",
    "array": "source-down",
    "switch": "port-down",
    "port": "port-down",
    "controller": "controller-failed",
    "enclosure": "enclosure-path-lost",
    "raid_group": "group-failed",
    "volume": "group-failed",
    "disk": "disk-failed",
    "slot": "disk-failed",
    "ost": "target-missing",
    "mdt": "target-missing",
}


def depth(rule: str, kind: str) -> int:
    last = len(_DEPTHS) + (rule == INCIDENT)
    return _DEPTHS.get(f"{rule}/{kind}", _DEPTHS.get(rule, last))


def explained(rule: str, place: Place) -> Iterator[tuple[str, str]]:
    """Each rule that this problem explains, with the name of the place where it does."""
    reach = _CAUSES.get(f"{rule}/{place.kind}") or _CAUSES.get(rule, Reach())
    yield from ((symptom, place.node) for symptom in reach.on_node if place.node)
    yield from ((symptom, name) for symptom in reach.on_dependents for name in (*place.hosts, *place.targets))
    yield from ((symptom, "") for symptom in reach.anywhere)
    yield from ((symptom, name) for symptom in reach.in_filesystem for name in _filesystems(place))


def explanations(rule: str, place: Place) -> Iterator[tuple[str, str]]:
    """What `explained` would give for a cause of this problem."""
    # Only the move itself is the former host's doing. What befalls the target after that is news.
    has_moved = rule in ("target-recovering", "target-failed-over")
    for name in filter(None, (place.name, place.node, place.former_node if has_moved else "")):
        yield from ((rule, name), (ANY_RULE, name))
    if rule in _SLOW_MDS:
        yield from ((rule, name) for name in _filesystems(place))
    yield rule, ""


def _filesystems(place: Place) -> list[str]:
    """As names that no node can have. A probe's name ends in that of its MDT."""
    targets = [place.name.rpartition("/")[2]] if place.kind == "probe" else place.targets
    return sorted({f"file system {target.rpartition('-')[0]}" for target in targets if "-MDT" in target})
