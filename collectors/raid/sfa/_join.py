"""An SFA answers class by class, and its objects refer to each other by index."""

from collections import defaultdict

from collectors.raid.model import REBUILD_ACTIONS, mark_impaired
from collectors.raid.sfa._inventory import SOURCE
from collectors.records import Record

_WORK = ("action", "action_state", "progress_percent")
_CACHE = ("write_cache_enabled", "cache_mirrored", "forced_write_through")


def join_sfa(records: list[Record], *, knows_jobs: bool = False) -> list[Record]:
    """Fold jobs and presentations into what they are about, and give statistics the names of their disks."""
    parts = {each.id.get("reference"): each for each in records if each.source == SOURCE}
    kinds: dict[str, list[Record]] = defaultdict(list)
    for each in records:
        if each.source == SOURCE:
            kinds[each.kind].append(each)
        elif each.kind == "disk" and each.id["reference"] in parts:
            each.id = parts[each.id["reference"]].id
    for each in kinds["presentation"]:
        if "volume" in each.id and each.id["volume"] in parts and "lun" in each.values:
            parts[each.id["volume"]].id.setdefault("lun", each.values["lun"])
    # A rebuild comes last, and so wins over a verify of the same pool.
    for job in sorted(kinds["array_job"], key=lambda each: each.values.get("action") in REBUILD_ACTIONS):
        target = parts.get(job.id.get("target", ""))
        pool = target and (target if target.kind == "raid_group" else parts.get(target.id.get("group", "")))
        if pool and "action" in job.values and job.values.get("action_state") != "done":
            pool.values = {name: value for name, value in pool.values.items() if name not in _WORK} | job.values
    for pool in kinds["raid_group"] if knows_jobs else ():
        pool.values.setdefault("action", "none")
    for volume in kinds["volume"]:
        _inherit(volume, parts.get(volume.id.get("group", "")))
    for array in kinds["array"]:
        if kinds["disk"]:
            array.values["spares"] = sum(each.values.get("spare") is True for each in kinds["disk"])
        if blocks := [free for pool in kinds["raid_group"] if isinstance(free := pool.values.get("spare_blocks"), int)]:
            array.values["spare_blocks"] = sum(blocks)
    mark_impaired(kinds["raid_group"] + kinds["volume"])
    return [each for each in records if each.kind not in ("presentation", "array_job")]


def _inherit(volume: Record, pool: Record | None) -> None:
    """Older firmware keeps the cache settings on the pool, and newer firmware the redundancy on the volume."""
    values = volume.values
    if pool:
        volume.values = values = {
            name: pool.values[name] for name in ("action", *_CACHE) if name in pool.values
        } | values
        if values.get("redundancy") == 0 and pool.values.get("status") != "failed":
            pool.values |= {"status": "degraded", "redundancy": 0}
    forced = values.pop("forced_write_through", None)
    if forced:
        values.setdefault("write_cache_enabled", True)
    if "write_cache_enabled" in values:
        values["write_cache_active"] = bool(values["write_cache_enabled"]) and not forced
