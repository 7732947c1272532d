"""Checks on block devices, and on the paths to them."""

from itertools import groupby

from django.db.models import BooleanField
from django.db.models.expressions import RawSQL

from spiderops.alerts._wording import some_of
from spiderops.alerts.checks._hosts_shared import AS_SEEN, normal_count
from spiderops.alerts.checks._readings import ago, as_of, expected, staleness
from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check, Context, Rule
from spiderops.inventory.models import Component, Reading

DEVICE_MISSING = Rule(
    name="device-missing",
    urgency="ticket",
    meaning="A server no longer lists a block device that it had.",
    advice="Check its path, or retire it if it was removed on purpose.",
    hold=120,
)
PATHS_LOST = Rule(
    name="paths-lost",
    urgency="ticket",
    meaning="Paths from a server to its volumes have failed or vanished. Each volume still has one.",
    advice="Check the cable, the adapter's port and the array's controller on the paths that are down.",
    hold=120,
    limits={"enough_paths": AS_SEEN},
)
NO_PATHS = Rule(
    name="no-paths",
    urgency="page",
    meaning="A server has no working path to a volume.",
    advice="If its partner still reaches the volumes, fail the targets over. If not, check the array and its power.",
)
_FEWER_THAN_NORMAL = """
    ("values"->'working_paths')::int < greatest(1, ("values"->'paths')::int, (
        SELECT max(split_part(mark, '_', 3)::int) FROM jsonb_object_keys(attributes) AS mark
        WHERE starts_with(mark, 'seen_with_')
    ))
"""


def check_block_devices(context: Context) -> Result:
    everything = expected("block_device")
    missing = {each.component: each.missing_since for each in everything.exclude(missing_since=None)}
    hosts = {device.attributes["host"] for device in missing}
    there = everything.filter(missing_since=None, source__node__in=hosts, aspect="diskstats")
    present = list(there.values_list("component__attributes", flat=True))
    # A path that vanishes is the multipath check's news.
    maps = {(each["host"], each.get("wwn")) for each in present if "alias" in each}
    # A device gets a new key once it tells its WWN, or is left as the only one with it.
    renamed = {(each["host"], each["device"], wwn) for each in present for wwn in (each.get("wwn"), None)}

    def is_news(device: Component) -> bool:
        host, name, wwn = (device.attributes.get(each) for each in ("host", "device", "wwn"))
        return "alias" in device.attributes or not ((wwn and (host, wwn) in maps) or (host, name, wwn) in renamed)

    problems = [
        DEVICE_MISSING.problem("warning", f"{_with_wwn(device)} went missing {ago(since, context.now)}", device.id)
        for device, since in sorted(missing.items(), key=lambda pair: pair[0].name)
        if since and is_news(device)
    ]
    readings = everything.filter(aspect="diskstats")
    return Result("block devices", readings.count(), problems + staleness(readings, context.now, ["diskstats"]))


def _with_wwn(device: Component) -> str:
    """Its kernel name may be another device's by now."""
    names = device.attributes
    return f"{device} (WWN {names['wwn']})" if "wwn" in names and "alias" not in names else device.name


def check_multipath(context: Context) -> Result:
    readings = expected("block_device").filter(aspect="multipath", missing_since=None)
    short = list(
        readings.filter(RawSQL(_FEWER_THAN_NORMAL, [], BooleanField())).order_by(
            "component__attributes__host", "component__name"
        )
    )
    hosts = Component.objects.filter(kind="host", key__in={each.component.attributes["host"] for each in short})
    by_name = {host.key: host for host in hosts}
    problems = []
    for name, group in groupby(short, key=lambda each: each.component.attributes["host"]):
        maps, host = list(group), by_name[name]
        if dead := [each for each in maps if not each.values["working_paths"]]:
            text = f"{host} has no working path to {_volumes(dead)}{as_of(dead[0], context.now)}"
            problems.append(NO_PATHS.problem("critical", text, host.id))
        if weak := [each for each in maps if 0 < each.values["working_paths"] < _normal_paths(context, each)]:
            problems.append(_paths_lost(context, host, weak))
    return Result("multipath maps", readings.count(), problems + staleness(readings, context.now, ["multipath"]))


def _normal_paths(context: Context, map_: Reading) -> int:
    listed = min(map_.values["paths"], context.limit(PATHS_LOST, "enough_paths", map_.component))
    return max(int(listed), normal_count(context, PATHS_LOST, "paths", map_.component))


def _paths_lost(context: Context, host: Component, maps: list[Reading]) -> Problem:
    worst = min(maps, key=lambda each: each.values["working_paths"])
    failed = [path for each in maps for path in each.values.get("failed_paths", [])]
    # The first number of an address is the adapter's port, which is where the cable is.
    adapters = sorted({f"host{number}" for path in failed if (number := path.partition(":")[0]).isdigit()})
    where = f"those down are on SCSI {some_of(adapters)}" if adapters else "the rest are down or gone"
    left = f"{worst.values['working_paths']} of {_normal_paths(context, worst)} left"
    text = f"{host} has lost paths to {_volumes(maps)}: {left}, and {where}{as_of(worst, context.now)}"
    return PATHS_LOST.problem("warning", text, host.id)


def _volumes(maps: list[Reading]) -> str:
    return some_of([each.component.attributes["alias"] for each in maps])


CHECKS = (
    Check("block-devices", check_block_devices, (DEVICE_MISSING,)),
    Check("multipath", check_multipath, (PATHS_LOST, NO_PATHS)),
)
