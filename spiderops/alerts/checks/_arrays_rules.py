"""The rules of the check `raid`."""

from spiderops.alerts.rules import Rule

DISK_FAILED = Rule(
    name="disk-failed",
    urgency="ticket",
    meaning="A disk has failed or is missing, and no group is left without redundancy by it.",
    advice="Replace it; check the serial number first.",
)
DISK_FAILURE_PREDICTED = Rule(
    name="disk-failure-predicted",
    urgency="ticket",
    meaning="A disk that still works predicts its own failure.",
    advice="Order a replacement. Ask `spiderops safe-offline` before you pull it.",
)
GROUP_DEGRADED = Rule(
    name="group-degraded",
    urgency="ticket",
    meaning="A RAID group lacks a member. With no redundancy left it is a page: the next failure loses data.",
    advice="See that a rebuild runs, and take nothing else in this array offline until it ends.",
    hold=60,
)
GROUP_FAILED = Rule(
    name="group-failed",
    urgency="page",
    meaning="A RAID group, volume or pool cannot serve its data.",
    advice="Pull no disk: recovery may need every one in its place. Look for a lost enclosure, and call the vendor.",
)
REBUILD_STALLED = Rule(
    name="rebuild-stalled",
    urgency="ticket",
    meaning="A rebuild is paused, or its progress has not changed for `stalled_seconds`.",
    advice="Resume it, or give it a spare. If it will not move, the new disk or another member has read errors.",
    hold=60,
    # Progress often comes in whole percent, and a rebuild under load can take an hour for each.
    limits={"stalled_seconds": 2 * 3600},
)
CONTROLLER_FAILED = Rule(
    name="controller-failed",
    urgency="page",
    meaning="A controller has failed or is missing. Its partner, if it has one, is now a single point of failure.",
    advice="Check that the servers reach the partner (`multipath -ll`). Then restart or replace the controller.",
    hold=60,
)
CACHE_BATTERY = Rule(
    name="cache-battery",
    urgency="ticket",
    meaning="A cache battery, capacitor or UPS is not healthy. A learn cycle or charging does not count.",
    advice="Replace it. Until then the array may write through, which is slow.",
)
WRITE_THROUGH = Rule(
    name="write-through",
    urgency="ticket",
    meaning="Volumes that are set to cache writes do not, and no part explains it.",
    advice="See the controller's event log for why it turned the cache off.",
    hold=900,
)
NO_SPARES = Rule(
    name="no-spares",
    urgency="ticket",
    meaning="An array that has had spares now has fewer than `spares` ready, or a rebuild waits for one.",
    advice="Fit or assign a spare.",
    hold=300,
    limits={"spares": 1},
)
ENCLOSURE_PATH_LOST = Rule(
    name="enclosure-path-lost",
    urgency="ticket",
    meaning="Only one controller reaches an enclosure or disk. When none does, it is a page.",
    advice="Check its cables and I/O modules. Take no controller offline until both paths are back.",
    hold=60,
)
ARRAY_POWER = Rule(
    name="array-power",
    urgency="ticket",
    meaning="A power supply has failed, has no input, or is missing.",
    advice="Check its cord and feed, and then replace it.",
)
ARRAY_FAN = Rule(
    name="array-fan",
    urgency="ticket",
    meaning="A fan has failed or is missing.",
    advice="Replace it.",
)
ARRAY_TEMPERATURE = Rule(
    name="array-temperature",
    urgency="ticket",
    meaning="An enclosure is past the array's warning temperature. Past its critical one it is a page.",
    advice="Check the room's cooling and the enclosure's fans. An array that stays too hot shuts itself down.",
    hold=60,
)
ARRAY_ATTENTION = Rule(
    name="array-attention",
    urgency="ticket",
    meaning="Anything else that an array does not call optimal.",
    advice="See the array's own recovery advice.",
    hold=300,
)

RULES = (
    *(DISK_FAILED, DISK_FAILURE_PREDICTED, GROUP_DEGRADED, GROUP_FAILED, REBUILD_STALLED, CONTROLLER_FAILED),
    *(CACHE_BATTERY, WRITE_THROUGH, NO_SPARES, ENCLOSURE_PATH_LOST),
    *(ARRAY_POWER, ARRAY_FAN, ARRAY_TEMPERATURE, ARRAY_ATTENTION),
)
