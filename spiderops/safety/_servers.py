"""Judging a server: whether its targets have somewhere to go."""

from collections.abc import Iterator, Sequence

from spiderops.safety._facts import Failover, Group, Server
from spiderops.safety._verdicts import Judgement, Reason, Verdict, about_groups, about_targets, conclude, few

# INACTIVE only means that there was nobody to recover.
_SERVING = ("COMPLETE", "INACTIVE")


def judge_server(failover: Failover) -> Judgement:
    server = failover.server
    mounted = [target.name for target in server.targets if target.mounted is not False]
    reasons = [*_doubts(server), *_recoveries(server, "would have to start recovery again")]
    alike: dict[tuple[tuple[str, bool | None], ...], list[str]] = {}
    for name in mounted:
        takers = failover.takers.get(name, ())
        alike.setdefault(tuple((each.name, each.sees.get(name, True)) for each in takers), []).append(name)
    for names in alike.values():
        reasons += _move(names, failover.takers.get(names[0], ()))
    taking = {each.name for name in mounted for each in failover.takers.get(name, ())}
    for other in failover.covers:
        reasons += _uncovered(server, other, is_judged=other.name in taking)
    reasons += _stranded(server)
    if not server.targets and not failover.covers and not server.doubt:
        text = f"{server.name} has no targets and no known partner. It may be a router, and routes are not judged."
        reasons.append(Reason("unknown", text))
    elif not mounted:
        reasons.append(Reason("safe", f"{server.name} has no targets mounted."))
    groups: list[Group] = []
    for array in failover.arrays:
        groups += [group for group in array.groups if any(target.name in mounted for target in group.targets)]
        if array.doubt:
            reasons.append(Reason("unknown", f"The state of {array.name} is not current: {array.doubt}."))
    failed = [group for group in groups if group.status == "failed"]
    reasons += about_groups(("unsafe", "{groups} had failed already, so a remount would fail", each) for each in failed)
    return conclude(server.name, reasons, groups)


def _move(targets: list[str], takers: Sequence[Server]) -> list[Reason]:
    if not takers:
        text = "No failover partner is known for {targets} (name one in topology.failover_pairs)"
        return about_targets("unknown", text, targets)
    faults = [list(_fitness(taker, targets[0])) for taker in takers]
    unfit = [any(reason.verdict == "unsafe" for reason in reasons) for reasons in faults]
    reasons = [reason for each in faults for reason in each]
    if all(unfit):
        return [*about_targets("unsafe", "{targets} would have no server fit to take over", targets), *reasons]
    # The cluster manager chooses among the partners, and SpiderOps cannot see which.
    reasons = [Reason("risky", each.text) if each.verdict == "unsafe" else each for each in reasons]
    names = few([taker.name for taker in takers])
    where = names if len(takers) == 1 else f"one of {names}"
    if not reasons:
        return about_targets(
            "safe", f"{{targets}} would fail over to {where} (healthy) and pause for recovery", targets
        )
    verdict: Verdict = "unknown" if any(each.verdict == "unknown" for each in reasons) else "risky"
    return [*reasons, *about_targets(verdict, f"{{targets}} would depend on {where}", targets)]


def _fitness(taker: Server, target: str) -> Iterator[Reason]:
    yield from _doubts(taker)
    if taker.health == "missing":
        yield Reason("unknown", f"{taker.name} is not running Lustre, so its health is unknown.")
    elif taker.health not in ("healthy", None):
        yield Reason("unsafe", f"{taker.name} reports {taker.health}.")
    down = [f"{port} is {state}" for port, state in taker.ports.items() if state not in ("ACTIVE", None)]
    if down and len(down) == len(taker.ports):
        yield Reason("unsafe", f"{taker.name} has no working InfiniBand port: {few(down)}.")
    elif down:
        yield Reason("risky", f"{taker.name} has lost part of its network: {few(down)}.")
    if not taker.doubt and (None in taker.ports.values() or (taker.uses_infiniband and not taker.ports)):
        yield Reason("unknown", f"The state of {taker.name}'s InfiniBand ports is not known.")
    sees = taker.sees.get(target, True)
    if sees is False:
        yield Reason("unsafe", f"{taker.name} has lost the device of a volume that it would have to mount.")
    elif sees is None and not taker.doubt:
        yield Reason("unknown", f"{taker.name} is not known to see every volume that it would have to mount.")
    yield from _recoveries(taker, "would still be in recovery")


def _uncovered(server: Server, other: Server, *, is_judged: bool) -> Iterator[Reason]:
    """`other` loses a standby. `is_judged` if its fitness to take over has been weighed already."""
    names = [target.name for target in other.targets if target.mounted is not False]
    yield from _stranded(other)
    if not is_judged:
        yield from _doubts(other)
        if names and other.health not in ("healthy", None):
            yield Reason("risky", f"{other.name} reports {other.health}, and may need {server.name} to take over.")
    yield from about_targets("safe", f"{{targets}} on {other.name} would lose {server.name} as a standby", names)


def _stranded(server: Server) -> list[Reason]:
    names = [target.name for target in server.targets if target.mounted is False]
    return about_targets("risky", f"{{targets}} last on {server.name} would still be mounted nowhere", names)


def _doubts(server: Server) -> Iterator[Reason]:
    if server.doubt:
        yield Reason("unknown", f"The Lustre state of {server.name} is not current: {server.doubt}.")
        return
    if server.health is None:
        yield Reason("unknown", f"{server.name} gave no health_check.")
    vague = [each.name for each in server.targets if each.mounted is None or (each.mounted and not each.recovery)]
    yield from about_targets("unknown", f"The state of {{targets}} on {server.name} is not known", vague)


def _recoveries(server: Server, fate: str) -> list[Reason]:
    names = [each.name for each in server.targets if each.mounted and each.recovery not in (*_SERVING, None)]
    return about_targets("risky", f"{{targets}} on {server.name} {fate}", names)
