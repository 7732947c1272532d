"""`zpool iostat`, with or without `-v` and `-l`. Its figures are rates: since boot, or over the stated interval."""

import re

from collectors.raid._lines import Lines, parse_each_host, starts_with
from collectors.records import Record, Report, Value
from collectors.text import excerpt

_SOURCE = "zfs-iostat"
_HEAD = re.compile(r"\s*capacity\s+operations\s+bandwidth")
_NUMBER = re.compile(r"(?P<number>[0-9]{1,20}(?:[.,][0-9]{1,9})?)(?P<unit>[BKMGTPE]|[num]?s|)")
_PROMPT = re.compile(r"\S.{0,100}[$#](\s|$)")
_SECONDS = {"": 1e-9, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}
_COLUMNS = (
    *("allocated_bytes", "unallocated_bytes", "read_ops_per_second", "write_ops_per_second"),
    *("read_bytes_per_second", "write_bytes_per_second"),
)
# The total includes queueing, so disks are compared by the second pair.
_WAITS = ("read_total_wait_seconds", "write_total_wait_seconds", "read_latency_seconds", "write_latency_seconds")
GROUP_NAME = re.compile(r"(?P<layout>mirror|raidz|draid)(?P<parity>[1-3])?(?::[0-9a-z:]{1,40})?(?:-[0-9]+)?")
SECTIONS = ("logs", "cache", "spares", "special", "dedup")


def abbreviated(word: str) -> int | None:
    """ZFS counts in powers of two, and writes the locale's decimal mark."""
    found = _NUMBER.fullmatch(word)
    if not found or found["unit"].endswith("s"):
        return None
    if word.isdigit():
        return int(word)
    return round(float(found["number"].replace(",", ".")) * int(1024 ** "BKMGTPE".index(found["unit"] or "B")))


def looks_like_zpool_iostat(text: str) -> bool:
    return starts_with(_HEAD, text)


def parse_zpool_iostat(text: str, file: str = "zpool iostat") -> Report:
    return parse_each_host(text, file, _parse)


def _parse(lines: Lines, file: str) -> Report:
    report, pool, margin = Report(), "", 0
    columns: tuple[str, ...] = ()
    records: dict[tuple[str, str], Record] = {}
    for number, line in lines:
        name, *words = line.split() or [""]
        indent = len(line) - len(line.lstrip())
        if _HEAD.match(line):
            columns = (*_COLUMNS, *(_WAITS if "total_wait" in line else ()))
        elif words[:2] in (["alloc", "free"], ["used", "avail"]):
            margin = indent
        elif not columns or not name.strip("-") or name in SECTIONS or _PROMPT.match(line):
            continue
        elif len(words) < len(columns) or (indent > margin and not pool):
            report.warn(file, number, f"not a whole row of zpool iostat: {excerpt(line)}")
        else:
            pool = name[:200] if indent <= margin else pool
            kind = "array" if indent <= margin else "raid_group" if GROUP_NAME.fullmatch(name) else "disk"
            names: dict[str, Value] = {"subsystem": pool, "pool": pool}
            if kind != "array":
                names |= {"reference": name[:200], "device" if kind == "disk" else "name": name[:200]}
            # Of several reports the last is kept: the first covers all the time since boot.
            record = records[pool, name] = Record(kind, _SOURCE, names)
            for column, word in zip(columns, words, strict=False):
                if (value := _seconds(word) if column in _WAITS else abbreviated(word)) is not None:
                    record.values[column] = value
                elif word != "-":
                    report.warn(file, number, f"{column} of {excerpt(name)} is not a number: {excerpt(word)}")
    report.records += records.values()
    return report


def _seconds(word: str) -> float | None:
    found = _NUMBER.fullmatch(word)
    unit = _SECONDS.get(found["unit"]) if found else None
    return float(found["number"].replace(",", ".")) * unit if found and unit else None
