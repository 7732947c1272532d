"""A server's load, memory, uptime and versions, from files that anyone may read."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import PurePath

from collectors.host._values import known, label
from collectors.records import CollectionError, Record, Report
from collectors.sources import ServerSource
from collectors.text import excerpt
from collectors.transports import CommandResult

_SOURCE = "host"
_NAMES = {
    "/proc/sys/kernel/osrelease": "kernel_version",
    "/sys/class/dmi/id/bios_version": "bios_version",
    "/sys/class/dmi/id/sys_vendor": "vendor",
    "/sys/class/dmi/id/product_name": "model",
}
_DECIMAL = r"[0-9]{1,12}\.[0-9]{1,9}"
#: What is wanted of each file: a whole line, whose named groups are numbers.
_LINES = {
    "/proc/loadavg": re.compile(
        rf"(?P<load_1m>{_DECIMAL}) (?P<load_5m>{_DECIMAL}) (?P<load_15m>{_DECIMAL}) [0-9]+/[0-9]+ [0-9]+"
    ),
    "/proc/uptime": re.compile(rf"(?P<uptime_seconds>{_DECIMAL}) {_DECIMAL}"),
    "/proc/meminfo": re.compile(r"(?P<name>\w+): +(?P<number>[0-9]{1,15}) kB"),
    "/proc/stat": re.compile(r"(?P<name>btime) (?P<number>[0-9]{10})"),
    "/proc/spl/kstat/zfs/arcstats": re.compile(r"(?P<name>\w+) +4 +(?P<number>[0-9]{1,19})"),
}
#: For the long files, the lines that matter.
_WANTED = {
    "/proc/meminfo": "(MemTotal|MemAvailable|MemFree|Buffers|Cached|SwapTotal|SwapFree):",
    "/proc/stat": "btime ",
    "/proc/spl/kstat/zfs/arcstats": "(size|c_min) ",
}
_FILES = (*_LINES, *_NAMES)
_TELLTALE = re.compile(
    rf"^(?:/proc/(?:loadavg|uptime|meminfo):|MemTotal: +[0-9]+ kB|{_LINES['/proc/loadavg'].pattern} *$)", re.MULTILINE
)

#: A file of the kernel's, one of its lines, and the file and line where that was found.
_Line = tuple[str, str, str, int]


def recognises(text: str) -> bool:
    return bool(_TELLTALE.search(text[:512]))


def parse(text: str, file: str) -> Report:
    """`grep -H` over the files, or the bare text of /proc/meminfo and /proc/loadavg."""
    report = Report()

    def lines() -> Iterator[_Line]:
        for number, line in enumerate(map(str.strip, text.split("\n")), 1):
            path, _, rest = line.partition(":")
            if path in _FILES:
                yield path, rest, file, number
            elif re.match(_WANTED["/proc/meminfo"], line):
                yield "/proc/meminfo", line, file, number
            elif re.match(rf"{_DECIMAL} {_DECIMAL} ", line):
                yield "/proc/loadavg", line, file, number
            elif line.startswith("/") and not rest:
                report.warn(file, number, f"expected a file's name and its text: {excerpt(line)}")

    return _gather(lines(), report)


def locate(path: PurePath) -> tuple[str, str] | None:
    text = str(path)
    return next(((text.removesuffix(name) or "/", name) for name in _FILES if text.endswith(name)), None)


def parse_tree(files: Iterable[tuple[str, str, str]]) -> Report:
    lines = (
        (name, line.strip(), file, number)
        for name, text, file in files
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip()
    )
    return _gather(lines, Report())


def _gather(lines: Iterable[_Line], report: Report) -> Report:
    record, numbers = Record("host", _SOURCE, {}), {}
    for path, line, file, number in lines:
        if path in _NAMES:
            record.id |= known(**{_NAMES[path]: label(line)})
        elif not re.match(_WANTED.get(path, ""), line):
            continue
        elif not (found := _LINES[path].fullmatch(line)):
            report.warn(file, number, f"not a line of {path}: {excerpt(line)}")
        elif path in _WANTED:
            numbers[found["name"]] = int(found["number"]) * (1024 if path == "/proc/meminfo" else 1)
        else:
            record.values |= {name: float(value) for name, value in found.groupdict().items()}
    record.values |= _memory(numbers, is_whole=not report.notices)
    if "btime" in numbers:
        record.values["booted_at"] = datetime.fromtimestamp(numbers["btime"], UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    if record.id or record.values:
        report.records.append(record)
    return report


def _memory(numbers: dict[str, int], *, is_whole: bool) -> dict[str, int]:
    def excess(more: str, less: str) -> int | None:
        return max(numbers[more] - numbers[less], 0) if {more, less} <= numbers.keys() else None

    available, parts = numbers.get("MemAvailable"), ("MemFree", "Buffers", "Cached")
    if available is None and is_whole and all(part in numbers for part in parts):
        # Kernels before 3.14 make no estimate of their own.
        available = sum(numbers[part] for part in parts)
    values = {
        "memory_total_bytes": numbers.get("MemTotal"),
        "memory_available_bytes": available,
        "swap_used_bytes": excess("SwapTotal", "SwapFree"),
        # ZFS gives its cache back on demand, but the kernel does not count it as available.
        "zfs_reclaimable_bytes": excess("size", "c_min"),
    }
    return {name: value for name, value in values.items() if value is not None}


def _command(_sudo: str) -> str:
    short = " ".join(path for path in _FILES if path not in _WANTED)
    return f"grep -s -H . {short}; grep -s -H -E '^({'|'.join(_WANTED.values())})' {' '.join(_WANTED)}"


def _parse_reply(result: CommandResult) -> Report:
    # grep ends with 2 where a file is absent, as DMI and ZFS often are.
    result.require_status(0, 1, 2)
    report = parse(result.stdout, _SOURCE)
    if not report.records:
        raise CollectionError(str(report.notices[0]) if report.notices else "nothing could be read from /proc")
    if lacking := {"load_1m", "uptime_seconds", "memory_available_bytes"} - report.records[0].values.keys():
        report.warn(_SOURCE, None, f"the reply lacks {', '.join(sorted(lacking))}")
    if not report.notices:
        report.complete.add(_SOURCE)
    return report


HOST = ServerSource(_SOURCE, _command, "/proc/loadavg", _parse_reply, least_interval=60)
