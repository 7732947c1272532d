"""What a simulated E-Series array answers: the fields of real replies that SpiderOps reads."""

from collections.abc import Callable
from typing import Any

from spiderops.simulator._layout import (
    DISKS_PER_GROUP,
    ENCLOSURES,
    controller_reference,
    device_alias,
    disk_wwn,
    group_wwn,
    volume_wwn,
)
from spiderops.simulator._model import OST_BYTES
from spiderops.simulator._world import World

_Json = dict[str, Any]
_MEMBERS_PER_ENCLOSURE = DISKS_PER_GROUP // ENCLOSURES


def array_reply(world: World, number: int, path: str) -> _Json | list[_Json] | None:
    array = _Array(world, number)
    replies: dict[str, Callable[[], _Json | list[_Json]]] = {
        "": array.system,
        "/hardware-inventory": array.hardware,
        "/storage-pools": lambda: [array.pool(group) for group in array.groups],
        "/volumes": lambda: [array.volume(group) for group in array.groups],
        "/drive-statistics": lambda: [array.drive_statistics(disk) for disk in array.disks],
        "/volume-statistics": lambda: [array.volume_statistics(group) for group in array.groups],
        "/controller-statistics": lambda: [array.controller_statistics(side) for side in (0, 1)],
    }
    return replies[path]() if path in replies and array.working_sides else None


class _Array:
    def __init__(self, world: World, number: int) -> None:
        self._world, self._layout, self._number = world, world.layout, number
        size = self._layout.groups_per_array
        self.groups = range(number * size, (number + 1) * size)
        self.disks = range(self.groups.start * DISKS_PER_GROUP, self.groups.stop * DISKS_PER_GROUP)
        self._failed = {disk for disk in world.failed_disks() if disk in self.disks}
        rebuilding = {disk for disk, new in world.new_disks.items() if world.now < new.rebuilt_at}
        self._rebuilding = {disk for disk in rebuilding if disk in self.disks} - self._failed
        self.working_sides = [side for side in (0, 1) if number * 2 + side not in world.failed_controllers()]
        trays = self._layout.enclosures[number * ENCLOSURES :][:ENCLOSURES]
        self._paths_lost = [name in world.subjects("enclosure-path-lost") for name in trays]

    def system(self) -> _Json:
        name = self._layout.arrays[self._number]
        is_troubled = self._failed or self._rebuilding or any(self._paths_lost) or len(self.working_sides) < 2
        return {
            "id": name,
            "name": name,
            "wwn": f"600A098000C3{self._number:020X}",
            "status": "needsAttn" if is_troubled else "optimal",
            "model": "5700",
            "fwVersion": "08.80.00.00",
            "chassisSerialNumber": f"SIM7219{self._number:05}",
            "driveCount": len(self.disks),
            "hotSpareCount": 0,
            "usedPoolSpace": str(OST_BYTES * len(self.groups)),
            "freePoolSpace": "0",
        }

    def hardware(self) -> _Json:
        slots = len(self.disks) // ENCLOSURES
        return {
            "trays": [
                {
                    "trayRef": self._tray(tray),
                    "trayId": tray + 1,
                    "type": "de460c",
                    "numDriveSlots": slots,
                    "numControllerSlots": 0,
                    "nonRedundantAccess": self._paths_lost[tray],
                }
                for tray in range(ENCLOSURES)
            ],
            "controllers": [
                {
                    "controllerRef": controller_reference(side),
                    "status": "optimal" if side in self.working_sides else "failed",
                    "active": side in self.working_sides,
                    "serialNumber": f"SIMC{self._number:03}{label}      ",
                    "physicalLocation": {"slot": side + 1, "label": label},
                }
                for side, label in enumerate("AB")
            ],
            "drives": [self._drive(disk) for disk in self.disks],
        }

    def pool(self, group: int) -> _Json:
        return {
            "volumeGroupRef": _group_reference(group),
            "worldWideName": group_wwn(group),
            "name": f"group{group - self.groups.start + 1:02}",
            "raidLevel": "raid6",
            "raidStatus": self._group_status(group),
            "totalRaidedSpace": str(OST_BYTES),
        }

    def volume(self, group: int) -> _Json:
        is_rebuilding = _members_in(group, self._rebuilding) and self._group_status(group) != "failed"
        # A controller on its own has nowhere to mirror its cache, so it writes through.
        is_paired = len(self.working_sides) == 2
        return {
            "volumeRef": f"02000000{volume_wwn(group)}",
            "worldWideName": volume_wwn(group),
            "name": device_alias(self._layout.targets[group]),
            "raidLevel": "raid6",
            "status": self._group_status(group),
            "action": "reconstructing" if is_rebuilding else "none",
            "capacity": str(OST_BYTES),
            "volumeGroupRef": _group_reference(group),
            "currentManager": controller_reference(group % 2 if is_paired else self.working_sides[0]),
            "preferredManager": controller_reference(group % 2),
            "cache": {"writeCacheActive": is_paired, "mirrorActive": is_paired},
        }

    def drive_statistics(self, disk: int) -> _Json:
        errors = dict.fromkeys(("recoveredErrors", "unrecoveredErrors", "retriedIos", "timeouts"), 0.0)
        names = {"diskId": self._drive_reference(disk), "volGroupId": _group_reference(disk // DISKS_PER_GROUP)}
        return self._times() | names | _io(self._world.disk_counters(disk)) | errors

    def volume_statistics(self, group: int) -> _Json:
        names = {"volumeId": f"02000000{volume_wwn(group)}", "volumeGroupId": _group_reference(group)}
        return self._times() | names | _io(self._world.counters("volume", group))

    def controller_statistics(self, side: int) -> _Json:
        counters = self._world.counters("controller", self._number * 2 + side)
        reply = self._times() | {"controllerId": controller_reference(side)}
        for way in ("read", "write"):
            reply |= {
                f"{way}IopsTotal": int(counters[f"{way}_ops"]),
                f"{way}BytesTotal": int(counters[f"{way}_bytes"]),
            }
        return reply

    def _drive(self, disk: int) -> _Json:
        group, member = divmod(disk - self.disks.start, DISKS_PER_GROUP)
        tray, position = divmod(member, _MEMBERS_PER_ENCLOSURE)
        return {
            "driveRef": self._drive_reference(disk),
            "worldWideName": self._wwn(disk) + "0" * 16,
            "serialNumber": f"{self._world.serials[disk]:<20}",
            "manufacturer": "SEAGATE",
            "productID": "ST4000NM0043",
            "firmwareVersion": "MS04",
            "driveMediaType": "hdd",
            "rawCapacity": "4000787030016",
            "status": "failed" if disk in self._failed else "optimal",
            "pfa": False,
            "hotSpare": False,
            "nonRedundantAccess": False,
            "driveTemperature": {"currentTemp": 27 + disk * 31 % 9, "refTemp": 60},
            "currentVolumeGroupRef": _group_reference(disk // DISKS_PER_GROUP),
            "physicalLocation": {
                "trayRef": self._tray(tray),
                "slot": group * _MEMBERS_PER_ENCLOSURE + position + 1,
            },
        }

    def _wwn(self, disk: int) -> str:
        new = self._world.new_disks.get(disk)
        return new.wwn if new else disk_wwn(disk)

    def _drive_reference(self, disk: int) -> str:
        return f"01000000{self._wwn(disk)}".ljust(40, "0")

    def _tray(self, tray: int) -> str:
        return f"0E500A0980{self._number:04X}{tray:04X}".ljust(40, "0")

    def _group_status(self, group: int) -> str:
        lost = _members_in(group, self._failed | self._rebuilding)
        return "optimal" if not lost else "degraded" if lost <= 2 else "failed"

    def _times(self) -> _Json:
        return {
            "observedTimeInMS": f"{self._world.now * 1000:.0f}",
            "lastResetTimeInMS": f"{self._world.started * 1000:.0f}",
            "sourceController": controller_reference(self.working_sides[0]),
        }


def _io(counters: dict[str, float]) -> _Json:
    reply: _Json = {}
    for way in ("read", "write"):
        reply[f"{way}Ops"] = float(int(counters[f"{way}_ops"]))
        reply[f"{way}Bytes"] = int(counters[f"{way}_bytes"])
        reply[f"{way}TimeTotal"] = int(counters[f"{way}_seconds"] * 1e6)
    return reply


def _members_in(group: int, disks: set[int]) -> int:
    return sum(disk // DISKS_PER_GROUP == group for disk in disks)


def _group_reference(group: int) -> str:
    return f"04000000{group_wwn(group)}"
