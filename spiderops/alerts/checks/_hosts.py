"""Checks on the servers themselves."""

from spiderops.alerts.checks._readings import ago, expected, staleness
from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check, Context


def check_block_devices(context: Context) -> Result:
    now = context.now
    readings = expected("block_device")
    problems = [
        Problem(
            "warning",
            f"{reading.component} went missing {ago(reading.missing_since, now)}",
            "Check its path, or retire it if it was removed on purpose.",
            reading.component_id,
        )
        for reading in readings.filter(missing_since__isnull=False).order_by("component__name")
        if reading.missing_since
    ]
    return Result("block devices", readings.count(), problems + staleness(readings, now, ["diskstats"]))


CHECKS = (Check("block-devices", check_block_devices, ()),)
