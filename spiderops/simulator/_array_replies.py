"""What a simulated E-Series array answers: the fields of real replies that SpiderOps reads."""

from collections.abc import Callable
from functools import partial
from typing import Any

from spiderops.simulator._array_state import ArrayState
from spiderops.simulator._layout import (
    DISK_MODEL,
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
    for group in array.groups if path.endswith("/action-progress") else ():
        replies[f"/storage-pools/{_group_reference(group)}/action-progress"] = partial(array.action_progress, group)
    return replies[path]() if path in replies else None


class _Array(ArrayState):
    def system(self) -> _Json:
        name = self.name
        return {
            "id": name,
            "name": name,
            "wwn": f"600A098000C3{self.number:020X}",
            "status": "needsAttn" if self.is_troubled else "optimal",
            "model": "5700",
            "fwVersion": "08.80.00.00",
            "chassisSerialNumber": f"SIM7219{self.number:05}",
            "driveCount": len(self.disks),
            # The spares are only counted, so that the site has just the disks of its RAID groups.
            "hotSpareCount": 2 if self.has_spares else 0,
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
                    "nonRedundantAccess": self.suffers(tray, "enclosure-path-lost"),
                }
                for tray in range(ENCLOSURES)
            ],
            "controllers": [
                {
                    "controllerRef": controller_reference(side),
                    "status": "optimal" if side in self.working_sides else "failed",
                    "active": side in self.working_sides,
                    "serialNumber": f"SIMC{self.number:03}{label}      ",
                    "physicalLocation": {"slot": side + 1, "label": label},
                }
                for side, label in enumerate("AB")
            ],
            "drives": [self._drive(disk) for disk in self.disks],
            "powerSupplies": self._parts("0A", 2, "power-supply-failed", "failed"),
            "fans": self._parts("08", 2, "fan-failed", "failed"),
            "thermalSensors": self._parts("0B", 1, "overheating", "maxTempExceed"),
            "batteries": [
                {
                    "id": f"09{side + 1:020}".ljust(40, "0"),
                    "status": "failed" if is_dead else "optimal",
                    "physicalLocation": {
                        "slot": side + 1,
                        "locationParent": {"controllerRef": controller_reference(side)},
                    },
                }
                for side, is_dead in enumerate(self.dead_batteries)
            ],
        }

    def pool(self, group: int) -> _Json:
        return {
            "volumeGroupRef": _group_reference(group),
            "worldWideName": group_wwn(group),
            "name": self.group_name(group),
            "raidLevel": "raid6",
            "raidStatus": self._group_status(group),
            "totalRaidedSpace": str(OST_BYTES),
        }

    def volume(self, group: int) -> _Json:
        is_cached = not self.writes_through
        return {
            "volumeRef": f"02000000{volume_wwn(group)}",
            "worldWideName": volume_wwn(group),
            "name": device_alias(self.layout.targets[group]),
            "raidLevel": "raid6",
            "status": self._group_status(group),
            "action": "none" if self.progress(group) is None else "reconstructing",
            "capacity": str(OST_BYTES),
            "volumeGroupRef": _group_reference(group),
            "currentManager": controller_reference(self.owner(group)),
            "preferredManager": controller_reference(group % 2),
            "cache": {"writeCacheEnable": True, "writeCacheActive": is_cached, "mirrorActive": is_cached},
        }

    def action_progress(self, group: int) -> list[_Json]:
        done, reference = self.progress(group), f"02000000{volume_wwn(group)}"
        return (
            []
            if done is None
            else [{"volumeRef": reference, "currentAction": "reconstructing", "progressPercentage": done}]
        )

    def drive_statistics(self, disk: int) -> _Json:
        errors = dict.fromkeys(("recoveredErrors", "unrecoveredErrors", "retriedIos", "timeouts"), 0.0)
        names = {"diskId": self._drive_reference(disk), "volGroupId": _group_reference(disk // DISKS_PER_GROUP)}
        return self._times() | names | _io(self.world.disk_counters(disk)) | errors

    def volume_statistics(self, group: int) -> _Json:
        names = {"volumeId": f"02000000{volume_wwn(group)}", "volumeGroupId": _group_reference(group)}
        return self._times() | names | _io(self.world.counters("volume", group))

    def controller_statistics(self, side: int) -> _Json:
        counters = self.world.counters("controller", self.number * 2 + side)
        reply = self._times() | {"controllerId": controller_reference(side)}
        for way in ("read", "write"):
            reply |= {
                f"{way}IopsTotal": int(counters[f"{way}_ops"]),
                f"{way}BytesTotal": int(counters[f"{way}_bytes"]),
            }
        return reply

    def _parts(self, prefix: str, each_tray: int, fault: str, bad: str) -> list[_Json]:
        return [
            {
                "id": f"{prefix}{tray + 1:018}{slot:02}".ljust(40, "0"),
                "status": bad if slot == 1 and self.suffers(tray, fault) else "optimal",
                "physicalLocation": {"trayRef": self._tray(tray), "slot": slot},
            }
            for tray in range(ENCLOSURES)
            for slot in range(1, each_tray + 1)
        ]

    def _drive(self, disk: int) -> _Json:
        tray, slot = self.place(disk)
        return {
            "driveRef": self._drive_reference(disk),
            "worldWideName": self._wwn(disk) + "0" * 16,
            "serialNumber": f"{self.world.serials[disk]:<20}",
            "manufacturer": "SEAGATE",
            "productID": DISK_MODEL,
            "firmwareVersion": "MS04",
            "driveMediaType": "hdd",
            "rawCapacity": "4000787030016",
            "status": "failed" if disk in self.failed else "optimal",
            "pfa": False,
            "hotSpare": False,
            "nonRedundantAccess": False,
            "driveTemperature": {"currentTemp": 27 + disk * 31 % 9, "refTemp": 60},
            "currentVolumeGroupRef": _group_reference(disk // DISKS_PER_GROUP),
            "physicalLocation": {"trayRef": self._tray(tray), "slot": slot},
        }

    def _wwn(self, disk: int) -> str:
        new = self.world.new_disks.get(disk)
        return new.wwn if new else disk_wwn(disk)

    def _drive_reference(self, disk: int) -> str:
        return f"01000000{self._wwn(disk)}".ljust(40, "0")

    def _tray(self, tray: int) -> str:
        return f"0E500A0980{self.number:04X}{tray:04X}".ljust(40, "0")

    def _group_status(self, group: int) -> str:
        lost = self.lost_members(group)
        return "optimal" if not lost else "degraded" if lost <= 2 else "failed"

    def _times(self) -> _Json:
        return {
            "observedTimeInMS": f"{self.world.now * 1000:.0f}",
            "lastResetTimeInMS": f"{self.world.started * 1000:.0f}",
            "sourceController": controller_reference(self.working_sides[0]),
        }


def _io(counters: dict[str, float]) -> _Json:
    reply: _Json = {}
    for way in ("read", "write"):
        reply[f"{way}Ops"] = float(int(counters[f"{way}_ops"]))
        reply[f"{way}Bytes"] = int(counters[f"{way}_bytes"])
        reply[f"{way}TimeTotal"] = int(counters[f"{way}_seconds"] * 1e6)
    return reply


def _group_reference(group: int) -> str:
    return f"04000000{group_wwn(group)}"
