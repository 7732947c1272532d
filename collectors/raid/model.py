"""The words that all drivers share. docs/arrays.md lists the values of each kind."""

from collections.abc import Iterable

from collectors.records import Record

#: How many members may go, whichever they are. A mirror survives more only if they are the right ones.
PARITY = {
    "raid0": 0,
    "raid1": 1,
    "raid10": 1,
    "raid3": 1,
    "raid4": 1,
    "raid5": 1,
    "raid50": 1,
    "raid6": 2,
    "raid60": 2,
    **{f"{layout}{parity}": parity for layout in ("raidz", "draid") for parity in (1, 2, 3)},
}
#: What a group or volume is doing while it rebuilds.
REBUILD_ACTIONS = ("reconstructing", "reconstructingCritical", "copyback")
#: Verifying goes on for much of the time, and loads all members alike.
ROUTINE_ACTIONS = ("none", "verifying")
#: These know their members only by device names, which may change at a reboot, and their groups move between servers.
SOFTWARE_SOURCES = ("mdraid-inventory", "zfs-inventory")


def mark_impaired(records: Iterable[Record]) -> None:
    """Note where a group's members cannot be compared with each other."""
    for record in records:
        if record.kind in ("raid_group", "volume") and "status" in record.values:
            is_busy = record.values.get("action", "none") not in ROUTINE_ACTIONS
            record.values["impaired"] = int(is_busy or record.values["status"] not in ("optimal", "warning"))
