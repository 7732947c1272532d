"""A cluster in words: the suspect, the layer, the proof and the next step."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from collectors.logs import MessageKind
from spiderops.events.correlation._clusters import MANY, NODE, SEVERITIES, TARGET, Cluster, Scene
from spiderops.events.correlation._local import is_disruptive
from spiderops.events.correlation._sharing import NEIGHBOURHOOD
from spiderops.events.correlation._state import CLIENT, FLOOD, OTHERS, SERVICE, Observation
from spiderops.events.correlation._types import Incident

_MAX_EVIDENCE = 40
_EVIDENCE_PER_KIND = 3
_MAX_FRAMES = 16
_MAX_JOBS = 100
# A fault that this many clients feel is lost service.
_MANY_CLIENTS = 10
_ALARMING = re.compile("error|fail|fatal|time[d ]*out|corrupt|fault|cannot|can't|unable", re.IGNORECASE)
_LAYERS_FROM_AFAR = {"space": "lustre", "data": "network", "protocol": "lustre"}
_STACK_HINTS = {
    "the journal": re.compile("jbd2"),
    "a lock": re.compile("ldlm_completion_ast"),
    "ZFS": re.compile("txg_wait|zio_wait"),
    "the disk": re.compile("io_schedule|osd_do_bio"),
}
_GROUP_ADVICE = {
    "router": "Check the router and both of its links.",
    "switch": "Check the switch: its power, its uplinks and the subnet manager's log.",
    "array": "Check the array's controllers and its power.",
    "cabinet": "Check the cabinet's power and its links to the fabric.",
    "job": "Look at what the job does, and stop it if it goes on.",
    NEIGHBOURHOOD: "Check the interconnect's links around this node.",
}


@dataclass
class _Verdict:
    suspect: str
    layer: str
    kind: str
    meaning: str
    advice: str


def describe(cluster: Cluster, key: str, status: str, scene: Scene) -> Incident:
    observations = cluster.observations
    timeline = _timeline(observations, scene)
    kinds = [scene.kinds[each["kind"]] for each in timeline if each["kind"] in scene.kinds]
    verdict, fact = _verdict(cluster, kinds, scene), cluster.fact
    node = cluster.blame[1] if cluster.blame[0] != TARGET else scene.names.node(cluster.blame[1])
    if fact and fact.layer and (fact.subject != node or not cluster.local):
        node = fact.subject.partition("/")[0]
        verdict = _Verdict(fact.subject, fact.layer, verdict.kind, fact.meaning, fact.advice)
    elif fact:
        verdict.meaning += f"; {fact.meaning}"
    own = {host for host, _ in cluster.local} | {cluster.blame[1]}
    felt = {each.client for each in cluster.complaints if each.severity >= 0 and not each.is_takeover(scene)}
    felt.discard(OTHERS)
    clients = sorted(felt - own or felt & {each.client for each in cluster.complaints if each.server not in own})
    others = [name for name in clients if name not in own and name != node]
    targets = sorted(_targets(cluster, own, scene))
    impact = [_counted(len(names), word) for names, word in ((targets, "target"), (others, "client")) if names]
    return Incident(
        key=key,
        status=status,
        start=cluster.start,
        end=cluster.end,
        severity=_severity(cluster, kinds, scene),
        layer=verdict.layer,
        suspect=verdict.suspect,
        node=node,
        kind=verdict.kind,
        summary=f"{verdict.suspect}: {verdict.meaning}" + (f" ({', '.join(impact)})" if impact else ""),
        advice=verdict.advice,
        targets=targets,
        clients=clients,
        jobs=_jobs(cluster, clients, scene),
        event_count=sum(seen.count for seen in observations),
        evidence=_evidence(observations),
        timeline=timeline,
    )


def _counted(count: int, word: str) -> str:
    return f"{count:,} {word}{'s' if count != 1 else ''}"


def _targets(cluster: Cluster, own: set[str], scene: Scene) -> set[str]:
    """A server that is cut off complains of other servers' targets, which are fine."""
    named = cluster.targets(scene.names)
    served = {t for each in cluster.complaints if each.server in own for t in each.seen.targets}
    served |= {target for _, seen in cluster.local for target in seen.targets}
    if any(served):
        named -= {t for each in cluster.complaints if each.client in own for t in each.seen.targets} - served
    return named


def _verdict(cluster: Cluster, kinds: list[MessageKind], scene: Scene) -> _Verdict:
    if cluster.local:
        return _own_word(cluster, scene)
    if cluster.complaints:
        return _from_afar(cluster, kinds, scene)
    seen = cluster.asides[0]
    hosts = f" from {len(seen.targets)} or more hosts" if len(seen.targets) > 1 else ""
    advice = "Read the lines. If they are harmless, add them to the site file as a kind with the role `routine`."
    return _Verdict(
        cluster.blame[1], "unknown", FLOOD, f"a flood of an unknown message{hosts}: {min(seen.kinds)}", advice
    )


def _own_word(cluster: Cluster, scene: Scene) -> _Verdict:
    host, lead_seen = cluster.local[0]
    lead = scene.kinds[lead_seen.topic]
    layer: str = lead.layer
    # Read-only is no proof of bad hardware, but together with an I/O failure it is.
    if lead.lasting and any(scene.kinds[seen.topic].layer == "hardware" for _, seen in cluster.local):
        layer = "hardware"
    meaning, (family, name) = lead.meaning, cluster.blame
    if lead.subsystem == "load" and (hint := _stack_hint(lead_seen)):
        meaning += f", waiting for {hint}"
    if lead.subsystem != "failover" and any(seen.topic == "failing-over" for _, seen in cluster.local):
        meaning += "; its targets failed over"
    if family != NODE:
        hosts = len({each for each, _ in cluster.local})
        advice = _GROUP_ADVICE.get(family, lead.advice)
        return _Verdict(name, layer, lead.name, f"on {hosts} hosts of this {family}, {meaning}", advice)
    alike = [seen for each, seen in cluster.local if each == host and seen.topic == lead.name]
    same_part = [
        seen for each, seen in cluster.local if each == host and scene.kinds[seen.topic].subsystem == lead.subsystem
    ]
    devices = {seen.device for seen in alike} - {""} or {seen.device for seen in same_part} - {""}
    adapters = {device.partition(":")[0] for device in devices if device.count(":") == 3}
    if len(devices) > 1:
        meaning += f" ({len(devices)} devices: {', '.join(sorted(devices)[:3])}{', ...' if len(devices) > 3 else ''})"
        devices = {f"host{number}" for number in adapters}
    return _Verdict(f"{host} {min(devices)}" if len(devices) == 1 else host, layer, lead.name, meaning, lead.advice)


def _stack_hint(seen: Observation) -> str | None:
    return next(
        (hint for line in seen.stack for hint, pattern in _STACK_HINTS.items() if pattern.search(line[3])), None
    )


def _from_afar(cluster: Cluster, kinds: list[MessageKind], scene: Scene) -> _Verdict:
    family, name = cluster.blame
    counts = Counter(kind for each in cluster.complaints for kind in each.seen.kinds)
    troubles = [kind for kind in kinds if kind.role != "clears"] or kinds
    usual = [kind for kind in troubles if 10 * counts[kind.name] >= max(counts[each.name] for each in troubles)]
    lead = max(usual, key=lambda kind: (kind.role == "symptom", SEVERITIES[kind.severity], counts[kind.name]))
    servers = {each.server for each in cluster.complaints if each.severity >= 0}
    clients = {each.client for each in cluster.complaints if each.severity >= 0}
    # A complaint from afar looks the same whether a disk, a cable or Lustre is at fault.
    layer = _LAYERS_FROM_AFAR.get(lead.subsystem, "unknown")
    by_network = "network" if any(kind.layer == "network" for kind in usual) and layer == "unknown" else layer
    if 2 * sum(each.seen.flaps >= 2 and each.seen.bursts > 1 for each in cluster.complaints) > len(cluster.complaints):
        meaning = "requests hang: connections are lost and restored at once, over and over"
        advice = lead.advice if lead.subsystem == "protocol" else "Find the request that hangs, and stop its job."
        return _Verdict(name or min(clients), "lustre", lead.name, meaning, advice)
    if family == MANY:
        return _unnamed(cluster, lead, by_network, clients, servers)
    if family not in (NODE, TARGET):
        inside = len(cluster.members & (servers | clients))
        what = "were evicted" if lead.about == "client" and "evict" in lead.name else "lost their connections"
        place = "around this node in the interconnect" if family == NEIGHBOURHOOD else f"that share this {family}"
        layer = "network" if family in ("router", "switch", NEIGHBOURHOOD) else by_network
        advice = _GROUP_ADVICE.get(family, f"Check the {family}.")
        suspect = name if family in ("router", "switch", "array", NEIGHBOURHOOD) else f"{family} {name}"
        return _Verdict(suspect, layer, lead.name, f"{inside:,} nodes {place} {what}", advice)
    accusing = [each for each in cluster.complaints if each.reporter == name != each.accused and each.severity >= 0]
    if 2 * len(accusing) > len(cluster.complaints) and lead.role == "symptom":
        peers = _counted(len({each.accused for each in accusing}), "client" if lead.about == "client" else "server")
        meaning = lead.meaning if lead.subsystem == "data" else f"it alone has trouble with {peers}"
        return _Verdict(name, by_network, lead.name, meaning, "Check this node's own link, routes and load.")
    meaning = lead.meaning
    if shared := next((each for each in scene.groups.shared_by(clients) if each.affected == clients), None):
        meaning += f"; all who say so share {shared.family} {shared.name}"
    targets = cluster.targets(scene.names)
    suspect = min(targets) if lead.subsystem == "backend" and len(targets) == 1 and "@" in name else name
    return _Verdict(suspect, by_network if lead.about == "client" else layer, lead.name, meaning, lead.advice)


def _unnamed(cluster: Cluster, lead: MessageKind, layer: str, clients: set[str], servers: set[str]) -> _Verdict:
    jobs = Counter(each.seen.job for each in cluster.complaints if each.seen.job)
    job, count = jobs.most_common(1)[0] if jobs else ("", 0)
    if layer != "network" and count >= 0.8 * len(cluster.complaints):
        meaning = f"only its nodes have trouble, with {_counted(len(servers), 'server')}"
        return _Verdict(f"job {job}", layer, lead.name, meaning, _GROUP_ADVICE["job"])
    if lead.about == "client":
        meaning = f"it and {len(clients) - 1:,} more clients are in trouble at once: {lead.meaning}"
        return _Verdict(min(clients), layer, lead.name, meaning, lead.advice)
    few, word = (servers, "servers") if len(servers) < len(clients) else (clients, "clients")
    loudest = Counter(end for each in cluster.complaints for end in (each.client, each.server) if end in few)
    advice = "Look for what they share: a router, a switch or an array. With a topology in the site file it is named."
    meaning = f"it and {len(few) - 1:,} more {word} lost their connections at once, which points to a shared cause"
    return _Verdict(loudest.most_common(1)[0][0], layer, lead.name, meaning, advice)


def _severity(cluster: Cluster, kinds: list[MessageKind], scene: Scene) -> str:
    if not kinds:
        return "warning" if _ALARMING.search(min(cluster.asides[0].kinds)) else "info"
    cut_off = {each.client for each in cluster.complaints if each.severity > 0 and each.seen.topic != CLIENT}
    refused = any(kind.name == "rpc-read-only" for kind in kinds)
    felt = any(each.severity > 0 and each.seen.topic == SERVICE for each in cluster.complaints)
    forced = any(kind.role == "cause" for kind in kinds) and felt and is_disruptive(cluster, scene)
    is_critical = any(kind.severity == "critical" for kind in kinds) or len(cut_off) >= _MANY_CLIENTS
    return "critical" if is_critical or refused or forced else "warning"


def _jobs(cluster: Cluster, clients: list[str], scene: Scene) -> list[str]:
    jobs = Counter(each.seen.job for each in cluster.complaints if each.seen.job)
    jobs.update(name for client in clients for family, name in scene.groups.of(client) if family == "job")
    return [name for name, _ in jobs.most_common(_MAX_JOBS)]


def _timeline(observations: list[Observation], scene: Scene) -> list[dict[str, Any]]:
    """When each kind of message first came."""
    steps: dict[str, dict[str, Any]] = {}
    for seen in observations:
        for name, (time, count) in seen.kinds.items():
            kind = FLOOD if seen.topic == FLOOD else name
            if (step := steps.get(name)) is None:
                meaning = scene.kinds[name].meaning if kind in scene.kinds else name
                step = steps[name] = {"time": time, "host": "", "kind": kind, "meaning": meaning, "count": 0}
            step["count"] += int(count)
            if time < step["time"] or not step["host"]:
                step["time"], step["host"] = time, seen.reporter or min(seen.targets)
    return sorted(steps.values(), key=lambda step: step["time"])


def _evidence(observations: list[Observation]) -> list[dict[str, Any]]:
    """The first lines of every kind, so that a flood of symptoms leaves room for the cause."""
    lines = sorted((line for seen in observations for line in seen.lines), key=lambda line: (line[0], line[5]))
    taken: Counter[str] = Counter()
    ranked = []
    for line in lines:
        if taken[line[2]] < _EVIDENCE_PER_KIND:
            ranked.append((taken[line[2]], line))
            taken[line[2]] += 1
    stack = next((seen.stack[:_MAX_FRAMES] for seen in observations if seen.stack), [])
    chosen = [line for _, line in sorted(ranked, key=lambda pair: pair[0])[: _MAX_EVIDENCE - len(stack)]] + stack
    names = ("time", "host", "kind", "text", "file", "line")
    return [dict(zip(names, line, strict=True)) for line in sorted(chosen, key=lambda line: (line[0], line[5]))]
