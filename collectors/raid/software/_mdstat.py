"""`/proc/mdstat`."""

import re

from collectors.raid._lines import Lines, parse_each_host, starts_with
from collectors.raid.software._md import ACTIONS, SOURCE, Device, md_records
from collectors.records import CollectionError, Report
from collectors.sources import ServerSource
from collectors.text import excerpt
from collectors.transports import CommandResult

_START = re.compile(r"\s*(Personalities :|md\w+ : (in)?active )")
_HEAD = re.compile(r"\s*(?P<name>md[\w-]{1,60}) ?: (?P<state>active|inactive|broken)\b(?P<rest>.*)")
_MEMBER = re.compile(r"(?P<name>[^\s\[]{1,100})\[[0-9]+\](?P<flags>(?:\([A-Z]\))*)")
_LEVEL = re.compile(r"raid[0-9]+|linear|multipath|faulty")
_BLOCKS = re.compile(r"\s*([0-9]{1,20}) blocks")
_COUNTS = re.compile(r"\[([0-9]{1,5})/([0-9]{1,5})\]")
_WORK = re.compile(
    r"\b(?P<action>recovery|recover|resync|reshape|check|repair) ?= *"
    r"(?:(?P<percent>[0-9]{1,3}\.[0-9])%(?: *\((?P<done>[0-9]{1,20})/(?P<all>[1-9][0-9]{0,19})\))?|(?P<waits>[A-Z]+))"
)
_PACE = re.compile(r"finish=([0-9]{1,12}\.[0-9])min speed=([0-9]{1,12})K")
_OTHER = re.compile(r"\s*($|bitmap:|Personalities|read_ahead|Event:|super )")
_ABSENT = "no md driver"


def looks_like_mdstat(text: str) -> bool:
    return starts_with(_START, text)


def parse_mdstat(text: str, file: str = "/proc/mdstat") -> Report:
    return parse_each_host(text, file, _parse)


def _parse(lines: Lines, file: str) -> Report:
    report, devices = Report(), []
    device: Device | None = None
    ended = False
    for number, line in lines:
        if head := _HEAD.match(line):
            device, ended = Device(head["name"], is_active=head["state"] != "inactive"), False
            devices.append((number, device))
            if head["state"] == "broken":
                device.values["status"] = "failed"
            for word in _read_head(device, head["rest"]):
                report.warn(file, number, f"not a member of {device.name}: {excerpt(word)}")
        elif line.lstrip().startswith("unused devices"):
            device, ended = None, True
        elif not _OTHER.match(line) and not (device and _read_detail(device, line)) and devices and not ended:
            report.warn(file, number, f"not a line of mdstat: {excerpt(line)}")
            # It may have been the head of another device, whose details must not go to this one.
            device = None
    for number, each in devices:
        if each.is_active and each.wanted is None and each.level not in ("raid0", "linear", "faulty"):
            report.warn(file, number, f"{each.name} lacks its count of working members")
    report.records = md_records([each for _, each in devices])
    return report


def _read_head(device: Device, rest: str) -> list[str]:
    """Returns the words that it cannot read."""
    unread = []
    for word in rest.split():
        if member := _MEMBER.fullmatch(word):
            flags = member["flags"]
            device.members[member["name"]] = "failed" if "F" in flags else "spare" if "S" in flags else "optimal"
        elif _LEVEL.fullmatch(word):
            device.level = word
        elif word in ("(read-only)", "(auto-read-only)"):
            device.values["read_only"] = True
        else:
            unread.append(word)
    return unread


def _read_detail(device: Device, line: str) -> bool:
    if blocks := _BLOCKS.match(line):
        if "capacity_bytes" in device.values:
            return False
        device.values["capacity_bytes"] = int(blocks[1]) * 1024
        device.is_container = bool(re.search(r"super external:[a-z]", line))
        if counts := _COUNTS.search(line):
            device.wanted, device.working = int(counts[1]), int(counts[2])
        return True
    work = _WORK.search(line)
    if not work:
        return False
    device.values["action"] = ACTIONS.get(work["action"], "reconstructing")
    if work["waits"]:
        # Any work that has to wait for its disks shows as a resync. Beside a check, it is the next check.
        device.values["action_state"] = "queued"
        device.values["action"] = "none" if work["action"] == "resync" else device.values["action"]
    else:
        exact = work["done"] and round(100 * int(work["done"]) / int(work["all"]), 4)
        device.values["progress_percent"] = exact or float(work["percent"])
    if pace := _PACE.search(line):
        device.values |= {"remaining_seconds": float(pace[1]) * 60, "action_bytes_per_second": int(pace[2]) * 1024}
    return True


def _parse_reply(result: CommandResult) -> Report:
    result.require_status(0)
    if result.stdout.strip() == _ABSENT:
        return Report(complete={SOURCE})
    report = parse_mdstat(result.stdout)
    if "unused devices" not in result.stdout:
        report.warn("/proc/mdstat", result.stdout.count("\n") + 1, "is cut short")
    if not report.notices:
        report.complete.add(SOURCE)
    elif not report.records:
        raise CollectionError(str(report.notices[0]))
    return report


MDRAID = ServerSource(
    "mdraid",
    lambda _sudo: f"if [ -e /proc/mdstat ]; then cat /proc/mdstat; else echo {_ABSENT}; fi",
    "/proc/partitions",
    _parse_reply,
    least_interval=60,
)
