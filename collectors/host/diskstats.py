"""`/proc/diskstats`, with the names that tie a device to the volume behind it."""

import re
from collections import Counter

from collectors.host._values import known, wwn_of
from collectors.records import CollectionError, Record, Report, Value
from collectors.sources import ServerSource
from collectors.text import count, excerpt
from collectors.transports import CommandResult

__all__ = ["DISKSTATS", "looks_like_diskstats", "parse_diskstats"]

_SOURCE = "diskstats"
_SECTOR_BYTES = 512  # whatever the device's own sector size
_COLUMNS = (
    *("read_ops", "read_merges", "read_bytes", "read_seconds"),
    *("write_ops", "write_merges", "write_bytes", "write_seconds"),
    *("in_flight", "busy_seconds", "queued_seconds"),
    *("discard_ops", "discard_merges", "discard_bytes", "discard_seconds", "flush_ops", "flush_seconds"),
)
_COLUMN_COUNTS = (11, 15, 17)
_ROW = re.compile(r"^[ \t]*[0-9]+[ \t]+[0-9]+[ \t]+[a-zA-Z]\S*(?:[ \t]+[0-9]+){11,}[ \t]*$", re.MULTILINE)
_DETAIL = re.compile(r"/sys/block/(?P<device>[^/]+)/(?P<file>dm/name|dm/uuid|device/wwid|wwid):(?P<text>.*)")
_BOOT_ID = "/proc/sys/kernel/random/boot_id"


def looks_like_diskstats(text: str) -> bool:
    return bool(_ROW.search(text[:8192]))


def parse_diskstats(text: str, file: str = "/proc/diskstats") -> Report:
    report = Report()
    records: dict[str, Record] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith(_BOOT_ID):
            for record in records.values():
                record.epoch = line.partition(":")[2].strip()
        elif found := _DETAIL.fullmatch(line):
            if found["device"] in records:
                records[found["device"]].id |= _names(found["file"], found["text"].strip())
        elif line.strip() and (row := _read_row(line, file, number, report)):
            records[str(row.id["device"])] = row
    wwns = Counter(str(record.id["wwn"]) for record in records.values() if "wwn" in record.id)
    for device, record in records.items():
        if wwns[str(record.id.get("wwn"))] > 1 and "alias" not in record.id:
            record.id["shares_wwn"] = True
        found = re.fullmatch(r"(.*[0-9])p[0-9]+|(.*[a-z])[0-9]+", device)
        if found and (whole := found[1] or found[2]) in records:
            record.id["partition_of"] = whole
    report.records += records.values()
    return report


def _read_row(line: str, file: str, number: int, report: Report) -> Record | None:
    words = line.split()
    major, minor = (count(word) for word in [*words, ""][:2])
    fields = words[3:]
    # Later kernels may add columns; any other length is a row that was cut.
    if major is None or minor is None or (len(fields) not in _COLUMN_COUNTS and len(fields) < len(_COLUMNS)):
        report.warn(file, number, f"expected 14, 18 or 20 columns of diskstats: {excerpt(line)}")
        return None
    record = Record("block_device", _SOURCE, {"device": words[2], "major": major, "minor": minor})
    for name, word in zip(_COLUMNS, fields, strict=False):
        value = count(word)
        if value is None:
            report.warn(file, number, f"{name} of {excerpt(words[2])} is not a count: {excerpt(word)}")
        elif name.endswith("_seconds"):
            record.values[name] = value / 1000
        else:
            record.values[name] = value * _SECTOR_BYTES if name.endswith("_bytes") else value
    return record


def _names(file: str, text: str) -> dict[str, Value]:
    if file == "dm/name":
        return {"alias": text}
    return known(wwn=wwn_of(text.removeprefix("mpath-")))


def _command(_sudo: str) -> str:
    details = "/sys/block/dm-*/dm/name /sys/block/dm-*/dm/uuid /sys/block/sd*/device/wwid /sys/block/nvme*/wwid"
    return f"cat /proc/diskstats || exit 3; grep -s -H . {_BOOT_ID} {details}"


def _parse_reply(result: CommandResult) -> Report:
    result.require_status(0, 1, 2)
    report = parse_diskstats(result.stdout)
    if report.notices and not report.records:
        raise CollectionError(str(report.notices[0]))
    if not report.notices:
        report.complete.add(_SOURCE)
    return report


DISKSTATS = ServerSource(_SOURCE, _command, "/proc/diskstats", _parse_reply)
