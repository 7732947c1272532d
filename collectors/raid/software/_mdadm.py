"""`mdadm --detail`."""

import re

from collectors.raid._item import known
from collectors.raid._lines import Lines, parse_each_host, starts_with
from collectors.raid.software._md import ACTIONS, Device, md_records
from collectors.records import Report
from collectors.text import count, excerpt

_HEAD = re.compile(r"\s*/dev/(md[\w/.:-]{0,100}):\s*$")
_ROW = re.compile(r"\s*(?:[0-9]+|-)\s+(?:[0-9]+|-)\s+(?:[0-9]+|-)\s+(?:[0-9]+|-)\s+(?P<rest>\S.*)")


def looks_like_mdadm(text: str) -> bool:
    return starts_with(_HEAD, text) and "Version : " in text[:8192]


def parse_mdadm(text: str, file: str = "mdadm") -> Report:
    return parse_each_host(text, file, _parse)


def _parse(lines: Lines, file: str) -> Report:
    report = Report()
    found: list[tuple[int, Device, dict[str, str]]] = []
    for number, line in lines:
        if head := _HEAD.match(line):
            found.append((number, Device(head[1]), {}))
        elif found and " : " in line:
            key, _, value = line.partition(" : ")
            found[-1][2][key.strip()] = value.strip()[:200]
        elif found and (row := _ROW.match(line)):
            words = row["rest"].split()
            if words[-1].startswith("/dev/"):
                state = next((word for word in ("faulty", "rebuilding", "spare") if word in words), "optimal")
                found[-1][1].members[words[-1].removeprefix("/dev/")[:100]] = "failed" if state == "faulty" else state
            elif words[0] not in ("removed", "faulty"):
                report.warn(file, number, f"a member has no device: {excerpt(line)}")
    for number, device, fields in found:
        _read_fields(device, fields)
        listed = count(fields.get("Total Devices", ""))
        lacks_counts = device.is_active and (device.wanted is None or device.working is None)
        if not device.is_container and (lacks_counts or len(device.members) < (listed or 0)):
            report.warn(file, number, f"{device.name} is cut short, or its counts of devices are garbled")
    report.records = md_records([device for _, device, _ in found])
    return report


def _read_fields(device: Device, fields: dict[str, str]) -> None:
    states = [word.strip() for word in fields.get("State", "").split(",")]
    device.level = fields.get("Raid Level")
    device.is_container, device.is_active = device.level == "container", "inactive" not in states
    device.wanted, device.working = count(fields.get("Raid Devices", "")), count(fields.get("Active Devices", ""))
    device.names = known(uuid=fields.get("UUID"), label=next(iter(fields.get("Name", "").split()), None))
    size = count(fields.get("Array Size", "").partition(" ")[0])
    device.values = known(
        capacity_bytes=size and size * 1024, status="failed" if {"FAILED", "broken"} & set(states) else None
    )
    for word, action in ACTIONS.items():
        if percent := re.match(r"([0-9]{1,3})% complete", fields.get(f"{word.title()} Status", "")):
            # Older releases call all work a rebuild.
            told = {"checking": "verifying", "resyncing": "resyncing", "reshaping": "reshaping"}
            device.values["action"] = next((told[state] for state in states if state in told), action)
            device.values["progress_percent"] = int(percent[1])
