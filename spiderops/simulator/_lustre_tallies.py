"""Who does a simulated target's work: its jobs, clients and owners, as the polls' filters leave them."""

from collections.abc import Iterator

from collectors.lustre._counters import OPERATION_KINDS
from spiderops.simulator._jobs import USERS
from spiderops.simulator._lustre_text import CLIENT_NETWORK, target_prefix
from spiderops.simulator._world import World


def _shares(count: int, turn: int) -> list[float]:
    """A few do most of the work. `turn` picks who they are."""
    weights = [1 / ((place + turn) % count + 1) ** 1.5 for place in range(count)]
    total = sum(weights)
    return [weight / total for weight in weights]


def jobs(world: World, host: int) -> Iterator[str]:
    for target in world.targets_on(host):
        yield f"{target_prefix(world.layout, target)}.job_stats=\njob_stats:"
        for job, counters in world.job_counters(target).items():
            yield f"- job_id: {job}"
            for way in ("read", "write"):
                count, total = (round(counters.get(f"{way}_{unit}", 0)) for unit in ("ops", "bytes"))
                yield f"{way}_bytes:{{samples:{max(count, int(total > 0))},unit:bytes,sum:{total}}}"
            for column, amount in counters.items():
                if column.endswith("_ops") and column not in ("read_ops", "write_ops") and (count := round(amount)):
                    name = "punch" if column == "other_ops" else column.removesuffix("_ops")
                    yield f"{name}:{{samples:{count},unit:usecs,sum:{count * 45}}}"


def exports(world: World, host: int) -> Iterator[str]:
    layout, targets = world.layout, world.targets_on(host)
    nids = [f"10.38.{8 + client // 250}.{client % 250 + 1}@{CLIENT_NETWORK}" for client in range(layout.client_count)]
    for target in targets:
        if target >= layout.ost_count:
            for client, nid in enumerate(nids):
                yield f"mdt.{layout.targets[target]}.exports.{nid}.uuid={client:08x}-0000-4000-8000-000000000000"
    counters = [world.target_counters(target) for target in targets]
    columns: list[tuple[str, ...]] = [("read_bytes",), ("write_bytes",), ("read_ops", "write_ops", "other_ops", "ops")]
    if any(target >= layout.ost_count for target in targets):
        columns += [tuple(f"{name}_ops" for name in names) for names in OPERATION_KINDS.values()]
    totals = [sum(each.get(name, 0) for each in counters for name in names) for names in columns]
    yield from ("exports_summed=", *(layout.targets[target] for target in targets))
    for nid, share in zip(nids, _shares(len(nids), host * 7), strict=True) if targets else ():
        yield f"{nid} {' '.join(str(int(total * share)) for total in totals)}"


def quotas(world: World, host: int) -> Iterator[str]:
    for target in world.targets_on(host):
        name, used = world.layout.targets[target], {column: each[target] for column, each in world.capacity.items()}
        yield f"osd-ldiskfs.{name}.quota_slave.acct_project=not supported"
        yield f"osd-ldiskfs.{name}.quota_slave.acct_user=\nusr_accounting:"
        for user, share in zip(USERS, _shares(len(USERS), target % 3), strict=True):
            inodes, kib = int(used["used_inodes"] * share), int(used["used_bytes"] * share / 1024)
            yield f"- id: {user}\n usage: {{ inodes: {inodes}, kbytes: {kib} }}"
        if target >= world.layout.ost_count:
            yield f"qmt.{name.partition('-')[0]}-QMT0000.dt-0x0.glb-usr=\nglobal_pool0_dt_usr"
            for user in USERS:
                yield f"- id: {user}\n limits: {{ hard: {2**38}, soft: {2**38 * 3 // 4}, granted: 0, time: 0 }}"
            yield f"qmt.{name.partition('-')[0]}-QMT0000.dt-flash.glb-usr=\nglobal_index_copy:"
            for user in USERS[:4]:
                yield f"- id: {user}\n limits: {{ hard: {2**32}, soft: 0, granted: {2**30}, time: 0 }}"


REPLIES = {"lustre-jobs": jobs, "lustre-exports": exports, "lustre-quotas": quotas}
