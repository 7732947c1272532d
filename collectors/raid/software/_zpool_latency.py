"""The latency of each disk of a ZFS pool, from the histograms that `zpool iostat -w` keeps since the import."""

import re

from collectors.raid._histograms import estimated_seconds
from collectors.raid.software._zpool_iostat import GROUP_NAME
from collectors.records import CollectionError, Record, Report, Value
from collectors.sources import ABSENT, ServerSource
from collectors.text import count, excerpt
from collectors.transports import CommandResult

_SOURCE = "zfs-latency"
_POOL = re.compile(r"pool (?P<name>\S{1,200})\t(?P<guid>[0-9]{1,20})")
_NO_DISK = re.compile(r"(spare|replacing|indirect)(-[0-9]+)?|draid[0-9]-[0-9]+-[0-9]+")
# Each row begins with its bucket's last nanosecond.
_LABELS = [2**power - 1 for power in range(1, 38)]
_EDGES = tuple((label + 1) / 1e9 for label in _LABELS)
# The first two columns after it include the time in ZFS's own queues. These are the disk's alone.
_COLUMNS = {"read": 3, "write": 4}


def _command(_sudo: str) -> str:
    # Without the module, `zpool` would load it.
    return (
        f"[ -d /sys/module/zfs ] && command -v zpool >/dev/null || exit {ABSENT}; "
        "zpool list -H -p -o name,guid | while read -r name guid; do "
        """printf 'pool %s\\t%s\\n' "$name" "$guid"; zpool iostat -H -p -v -w "$name" | cut -f 1-5; done"""
    )


def _parse(result: CommandResult) -> Report:
    if result.status == ABSENT:
        return Report(complete={_SOURCE})
    report = Report()
    pool: dict[str, Value] = {}
    histograms: list[tuple[int, dict[str, Value], str, list[list[str]]]] = []
    # A last row without its line end may have lost digits.
    for number, line in enumerate(result.stdout.split("\n")[:-1], 1):
        if found := _POOL.fullmatch(line):
            pool = {"subsystem": found["name"], "pool": found["name"], "guid": found["guid"]}
        elif "\t" in line and histograms:
            histograms[-1][3].append(line.split("\t"))
        elif line.strip():
            histograms.append((number, pool, line.strip()[:200], []))
    for number, pool, name, rows in histograms:
        values = _values(rows)
        if not (pool and values):
            report.warn("zpool iostat", number, f"the histogram of {excerpt(name)} is cut short or garbled")
        elif name != pool["pool"] and not (GROUP_NAME.fullmatch(name) or _NO_DISK.fullmatch(name)):
            report.records.append(Record("disk", _SOURCE, pool | {"reference": name, "device": name}, values))
    if not report.records and (result.stdout.strip() or result.stderr.strip() or result.status):
        said = excerpt(result.stderr or result.stdout)
        raise CollectionError(f"zpool iostat -w, which needs ZFS 0.7, told of no disk: {said}")
    if result.stderr.strip():
        report.warn("zpool iostat", None, excerpt(result.stderr))
    return report


def _values(rows: list[list[str]]) -> dict[str, Value]:
    numbers = [[number for cell in row[:5] if (number := count(cell)) is not None] for row in rows]
    if any(len(row) < 5 for row in numbers) or [row[0] for row in numbers] != _LABELS:
        return {}
    values: dict[str, Value] = {}
    for way, column in _COLUMNS.items():
        counts = [row[column] for row in numbers]
        values |= {f"{way}_ops": sum(counts), f"{way}_seconds": estimated_seconds(_EDGES, counts)}
    return values


ZFS_LATENCY = ServerSource(
    _SOURCE, _command, "/proc/kallsyms", _parse, programs=(("zpool", "zfs"),), by_default=False, least_interval=300
)
