"""What a simulated DDN SFA answers in CIM-XML: the properties that SpiderOps reads."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from spiderops.simulator._array_state import ArrayState
from spiderops.simulator._layout import DISK_MODEL, DISKS_PER_GROUP, ENCLOSURES, device_alias, volume_wwn
from spiderops.simulator._sfa_meters import LATENCY_EDGES
from spiderops.simulator._world import World

_Instance = dict[str, Any]
_OK, _NON_CRITICAL, _CRITICAL = 1, 2, 3
_EDGES = [f"{edge:g}s" if edge >= 1 else f"{edge * 1000:g}ms" for edge in LATENCY_EDGES]
_LATENCY_LABELS = [*(f"Latency Counts &lt;={edge}" for edge in _EDGES), f"Latency Counts >{_EDGES[-1]}"]
_SIZES = [*(f"{2**power}KiB" for power in range(2, 10)), "1MiB", "2MiB", "4MiB"]
_SIZE_LABELS = [*(f"IO Size &lt;={size}" for size in _SIZES), "IO Size >4MiB"]
_FORWARDED_SHARE = 0.01


def sfa_reply(world: World, number: int, method: str, class_name: str) -> str:
    array = _Sfa(world, number)
    classes: dict[str, Callable[[], Iterable[_Instance]]] = {
        "DDN_SFAStorageSystem": array.system,
        "DDN_SFAController": array.controllers,
        "DDN_SFAEnclosure": array.enclosures,
        "DDN_SFAStoragePool": array.pools,
        "DDN_SFAVirtualDisk": array.virtual_disks,
        "DDN_SFAPresentation": array.presentations,
        "DDN_SFAJob": array.jobs,
        "DDN_SFADiskDrive": array.drives,
        "DDN_SFAPowerSupply": lambda: array.pairs_of("power-supply-failed"),
        "DDN_SFAFan": lambda: array.pairs_of("fan-failed"),
        "DDN_SFATemperatureSensor": array.sensors,
        "DDN_SFAUPS": array.batteries,
        "DDN_SFAVirtualDiskStatistics": array.volume_statistics,
        "DDN_SFADiskDriveStatistics": array.drive_statistics,
    }
    if class_name in classes:
        found = "".join(_instance(class_name, each, is_named=method != "GetInstance") for each in classes[class_name]())
        body = f"<IRETURNVALUE>\n{found}</IRETURNVALUE>"
    else:
        body = '<ERROR CODE="5" DESCRIPTION="CIM_ERR_INVALID_CLASS"/>'
    return (
        '<?xml version="1.0" encoding="utf-8" ?>\n<CIM CIMVERSION="2.0" DTDVERSION="2.0">'
        f'<MESSAGE ID="1001" PROTOCOLVERSION="1.0"><SIMPLERSP><IMETHODRESPONSE NAME="{method}">'
        f"{body}</IMETHODRESPONSE></SIMPLERSP></MESSAGE></CIM>"
    )


def _instance(class_name: str, properties: _Instance, *, is_named: bool) -> str:
    text = f'<INSTANCE CLASSNAME="{class_name}">{"".join(_property(*each) for each in properties.items())}</INSTANCE>'
    if not is_named:
        return text
    key = f'<KEYBINDING NAME="Index"><KEYVALUE VALUETYPE="numeric">{properties["Index"]}</KEYVALUE></KEYBINDING>'
    name = f'<INSTANCENAME CLASSNAME="{class_name}">{key}</INSTANCENAME>'
    return f"<VALUE.NAMEDINSTANCE>{name}{text}</VALUE.NAMEDINSTANCE>\n"


def _property(name: str, value: Any) -> str:
    first = value[0] if isinstance(value, list) else value
    type_ = "boolean" if isinstance(first, bool) else "string" if isinstance(first, str) else "uint64"
    if isinstance(value, list):
        values = "".join(f"<VALUE>{each}</VALUE>" for each in value)
        return f'<PROPERTY.ARRAY NAME="{name}" TYPE="{type_}"><VALUE.ARRAY>{values}</VALUE.ARRAY></PROPERTY.ARRAY>'
    text = str(value).upper() if isinstance(value, bool) else value
    return f'<PROPERTY NAME="{name}" TYPE="{type_}"><VALUE>{text}</VALUE></PROPERTY>'


class _Sfa(ArrayState):
    def system(self) -> Iterator[_Instance]:
        yield {
            "Index": 0,
            "UUID": f"60001ff0{self.number:016x}30000000",
            "Name": self.name,
            "Platform": "SFA12K-40",
            "HealthState": _OK,
            "ChildHealthState": _NON_CRITICAL if self.is_troubled else _OK,
            "AutoVerifyEnabled": True,
        }

    def controllers(self) -> Iterator[_Instance]:
        for side, name in enumerate("AB"):
            health = (
                {"HealthState": _OK, "State": 2}
                if side in self.working_sides
                else {"HealthState": _CRITICAL, "State": 4}
            )
            yield {"Index": side, "Name": name, "FWRelease": "3.1.2.0"} | health

    def enclosures(self) -> Iterator[_Instance]:
        for tray in range(ENCLOSURES):
            paths = self.working_sides[: 1 if self.suffers(tray, "enclosure-path-lost") else 2]
            yield {
                "Index": tray + 1,
                "Position": tray + 1,
                "Type": 1,
                "Model": "SS8460          ",
                "PathControllerIndices": paths,
                "HealthState": _OK if len(paths) == 2 else _NON_CRITICAL,
            }

    def pools(self) -> Iterator[_Instance]:
        for index, group in enumerate(self.groups):
            lost = self.lost_members(group)
            yield {
                "Index": index,
                "Name": self.group_name(group),
                "HealthState": (_OK, _NON_CRITICAL, _CRITICAL)[min(lost, 2)],
                # Normal, degraded, no redundancy, inoperative.
                "PoolState": (0, 4, 5, 6)[min(lost, 3)],
                "Rebuilding": self.progress(group) is not None,
                "WriteBackCache": 0,
                "CacheMirroring": int(len(self.working_sides) < 2),
                "FreeCapacitySpare": 2**28 if self.has_spares else 0,
            }

    def virtual_disks(self) -> Iterator[_Instance]:
        for index, group in enumerate(self.groups):
            has_failed = self.lost_members(group) > 2
            yield {
                "Index": index,
                "PoolIndex": index,
                "Name": device_alias(self.layout.targets[group]),
                "UUID": volume_wwn(group).lower(),
                "HealthState": _CRITICAL if has_failed else _OK,
                "State": 3 if has_failed else 2,
                "HomeControllerIndex": self.owner(group),
                "PreferredHomeControllerIndex": group % 2,
                "ForcedWriteThrough": self.writes_through,
            }

    def presentations(self) -> Iterator[_Instance]:
        return ({"Index": index, "VirtualDiskIndex": index, "LUN": index} for index in range(len(self.groups)))

    def jobs(self) -> Iterator[_Instance]:
        for index, group in enumerate(self.groups):
            if (done := self.progress(group)) is not None:
                state = 3 if group in self.stalled else 1
                target = {"SubTargetType": 0, "SubTargetIndex": index}
                yield {"Index": index, "JobType": 1, "JobState": state, "PercentComplete": done} | target

    def drives(self) -> Iterator[_Instance]:
        for index, disk in enumerate(self.disks):
            (tray, slot), has_failed = self.place(disk), disk in self.failed
            yield {
                "Index": index,
                "EnclosureIndex": tray + 1,
                "DiskSlotNumber": slot,
                "PoolIndex": index // DISKS_PER_GROUP,
                "SerialNumber": f"{self.world.serials[disk]:<20}",
                "VendorID": "SEAGATE ",
                "ProductID": f"{DISK_MODEL:<16}",
                "ProductRevision": "MS04",
                "Failed": has_failed,
                "DiskHealthState": int(has_failed),
                "MemberState": 5 if has_failed else 3 if disk in self.rebuilding else 0,
                "HealthState": _CRITICAL if has_failed else _OK,
            }

    def pairs_of(self, fault: str) -> Iterator[_Instance]:
        for tray in range(ENCLOSURES):
            for position in (1, 2):
                is_bad = position == 1 and self.suffers(tray, fault)
                place = {"Index": position, "EnclosureIndex": tray + 1, "Position": position}
                yield place | {"Present": True, "Fault": is_bad, "HealthState": _CRITICAL if is_bad else _OK}

    def sensors(self) -> Iterator[_Instance]:
        for tray in range(ENCLOSURES):
            is_hot = self.suffers(tray, "overheating")
            state = {"CurrentReading": 61 if is_hot else 28 + tray, "TemperatureFailure": is_hot}
            yield {
                "Index": 1,
                "EnclosureIndex": tray + 1,
                "Position": 1,
                "HealthState": _CRITICAL if is_hot else _OK,
            } | state

    def batteries(self) -> Iterator[_Instance]:
        for side, is_dead in enumerate(self.dead_batteries):
            names = {"Index": side + 1, "Location": f"controller {'AB'[side]}"}
            yield names | {"UPSFailure": is_dead, "HealthState": _CRITICAL if is_dead else _OK}

    def volume_statistics(self) -> Iterator[_Instance]:
        for index, group in enumerate(self.groups):
            sides = {
                name: self.world.sfa_meters.sides(name, group)
                for name in ("read_ops", "write_ops", "read_bytes", "write_bytes")
            }
            requests, kibibytes = (
                sides["read_ops"] + sides["write_ops"],
                (sides["read_bytes"] + sides["write_bytes"]) / 1024,
            )
            counters = {
                "ReadIOs": sides["read_ops"],
                "WriteIOs": sides["write_ops"],
                "TotalIOs": requests,
                "KBytesRead": sides["read_bytes"] / 1024,
                "KBytesWritten": sides["write_bytes"] / 1024,
                "KBytesTransferred": kibibytes,
                "ForwardedIOs": requests * _FORWARDED_SHARE,
                "KBytesForwarded": kibibytes * _FORWARDED_SHARE,
            }
            reply: _Instance = {"Index": index, "IOSizeIndexLabels": _SIZE_LABELS} | self._latencies("volume", group)
            for way in ("read", "write"):
                done = int(sides[f"{way}_ops"].sum())
                reply[f"{way.title()}IOSizeBuckets"] = [done * each.endswith("=1MiB") for each in _SIZE_LABELS]
            yield reply | {name: parts.astype(int).tolist() for name, parts in counters.items()}

    def drive_statistics(self) -> Iterator[_Instance]:
        for index, disk in enumerate(self.disks):
            counters = self.world.disk_counters(disk)
            yield self._latencies("disk", disk) | {
                "Index": index,
                "ReadIOs": [int(counters["read_ops"]), 0],
                "WriteIOs": [int(counters["write_ops"]), 0],
                "KBytesRead": [int(counters["read_bytes"] / 1024), 0],
                "KBytesWritten": [int(counters["write_bytes"] / 1024), 0],
            }

    def _latencies(self, family: str, member: int) -> _Instance:
        return {"IOLatencyIndexLabels": _LATENCY_LABELS} | {
            f"{way.title()}IOLatencyBuckets": self.world.sfa_meters.buckets(family, way, member).astype(int).tolist()
            for way in ("read", "write")
        }
