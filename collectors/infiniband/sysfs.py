"""Adapter ports from `/sys/class/infiniband`, as a tree or as the `path:value` lines of `grep -r`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import PurePath

from collectors.infiniband._counters import COUNTERS, put_count
from collectors.infiniband._lines import lines_by_host, recogniser
from collectors.infiniband._ports import ADAPTER, COUNTED
from collectors.records import Record, Report, Value
from collectors.sources import ServerSource
from collectors.text import count, excerpt
from collectors.transports import CommandResult

__all__ = ["INFINIBAND", "looks_like_sysfs_listing", "parse_sysfs_files", "parse_sysfs_listing", "sysfs_name"]

_DEVICE_FILES = {"node_guid": "guid", "fw_ver": "firmware", "hca_type": "model", "board_id": "board"}
_PORT_FILES = ("state", "phys_state", "rate", "link_layer", "lid")
_PATH = (
    r"(?P<name>(?P<device>[^/\s]+)/(?:ports/(?P<port>[0-9]{1,3})/(?P<port_file>(?:\w+/)?\w+)"
    rf"|(?P<device_file>{'|'.join(_DEVICE_FILES)})))"
)
_FILE = re.compile(rf"(?P<tree>(?:.*?/)??)(?:sys/)?(?:class/)?(?:infiniband/)?{_PATH}")
_LINE = re.compile(rf"(?:[^:]*/)?{_PATH}:(?P<text>.*)")
# The same, where the path starts at the device. Not having to search for that start is three times as fast.
_POLLED_LINE = re.compile(rf"{_PATH}:(?P<text>[^/]*)")
_RATE = re.compile(r"(?P<gigabits>[0-9]{1,6}(?:\.[0-9]+)?) Gb/sec(?: \((?P<lanes>[0-9]{1,3})X(?: (?P<speed>\w+))?\))?")

_COUNTER_FILES = {counter.file for counter in COUNTERS}
# Of the many that mlx5 has, these tell of retries and failed requests.
_POLLED_HW_COUNTERS = (
    *("out_of_buffer", "out_of_sequence", "packet_seq_err", "duplicate_request", "implied_nak_seq_err"),
    *("local_ack_timeout_err", "rnr_nak_retry_err", "req_cqe_error", "resp_cqe_error"),
)

#: A file's text, and the file and line that it came from.
_Entry = tuple[str, str, int]


def sysfs_name(path: PurePath) -> tuple[str, str] | None:
    """The root of the copied tree that a file is in and its path from the device on, or None."""
    found = _FILE.fullmatch(path.as_posix())
    return (found["tree"], found["name"]) if found else None


looks_like_sysfs_listing = recogniser(r"[^\s:]{0,300}/ports/[0-9]+/(?:state|rate|(?:hw_)?counters/\w+):")


def parse_sysfs_files(files: Iterable[tuple[str, str, str]]) -> Report:
    """Read a copied tree, given as (path from the device on, text, file) for each of its files."""
    first_lines = ((name, text.strip().partition("\n")[0], file) for name, text, file in files)
    return _parse_lines((f"{name}:{text}", file, 1) for name, text, file in first_lines)


def parse_sysfs_listing(text: str, file: str = "/sys/class/infiniband") -> Report:
    report = Report()
    for host, lines in lines_by_host(text).items():
        own = _parse_lines((line, file, number) for number, line in lines)
        for record in own.records if host else ():
            record.id["host"] = host
        report.extend(own)
    return report


def _parse_lines(lines: Iterable[_Entry]) -> Report:
    report = Report()
    devices: dict[str, dict[str, Value]] = defaultdict(dict)
    ports: dict[tuple[str, int], dict[str, _Entry]] = defaultdict(dict)
    for line, file, number in lines:
        found = _POLLED_LINE.fullmatch(line) or _LINE.fullmatch(line.strip())
        if not found:
            if "/" not in line.partition(":")[0] or ":" not in line:
                report.warn(file, number, f"not a path:value line: {excerpt(line)}")
            continue
        _, device, number_there, port_file, device_file, text = found.groups()
        if device_file:
            devices[device][_DEVICE_FILES[device_file]] = text.strip()
        else:
            ports[device, int(number_there)][port_file] = (text.strip(), file, number)
    for (device, port), files in sorted(ports.items()):
        record = Record(ADAPTER, COUNTED, {"device": device, "port": port, **devices[device]})
        _add_link_state(record, {name: entry[0] for name, entry in files.items()})
        _add_counters(record, files, report)
        report.records.append(record)
    return report


def _add_link_state(record: Record, texts: dict[str, str]) -> None:
    for name, key in (("state", "state"), ("phys_state", "physical_state")):
        if texts.get(name):
            record.values[key] = texts[name].rpartition(":")[2].strip()
    if texts.get("link_layer"):
        record.id["link_layer"] = texts["link_layer"]
    if re.fullmatch(r"0x[0-9a-fA-F]{1,8}", texts.get("lid", "")):
        record.id["lid"] = int(texts["lid"], 16)
    if found := _RATE.match(texts.get("rate", "")):
        record.values["rate"] = texts["rate"]
        record.values["rate_bytes_per_second"] = round(float(found["gigabits"]) * 1e9 / 8)
        if found["lanes"]:
            record.values["lanes"] = int(found["lanes"])


def _add_counters(record: Record, files: dict[str, _Entry], report: Report) -> None:
    for counter in COUNTERS:
        # Old mlx4 drivers keep the wide versions apart.
        wide = files.get(f"counters_ext/{counter.file}_64")
        number = _read_count(wide or files.get(f"counters/{counter.file}"), counter.file, report)
        if number is not None:
            put_count(record.values, counter, number, is_wide=bool(wide))
    for path, entry in files.items():
        folder, _, name = path.partition("/")
        is_extra = folder == "hw_counters" or (folder == "counters" and name not in _COUNTER_FILES)
        # `lifespan` is a cache setting.
        if is_extra and name != "lifespan" and (number := _read_count(entry, name, report)) is not None:
            record.values.setdefault(name, number)


def _read_count(entry: _Entry | None, name: str, report: Report) -> int | None:
    if entry is None or entry[0].startswith("N/A"):
        return None
    text, file, line = entry
    number = count(text)
    if number is None:
        report.warn(file, line, f"{name}: not a count: {excerpt(text)}")
    return number


@cache
def _command(_sudo: str) -> str:
    # Each counter read is a query to the adapter, so only the files that are stored get read.
    device_files = " ".join(f"*/{name}" for name in _DEVICE_FILES)
    port_files = (
        *_PORT_FILES,
        *(f"counters/{counter.file}" for counter in COUNTERS),
        "counters_ext/port_[xr]*_64",
        *(f"hw_counters/{name}" for name in _POLLED_HW_COUNTERS),
    )
    listed = " ".join(f"*/ports/*/{name}" for name in port_files)
    return f"cd /sys/class/infiniband 2>/dev/null || exit 0; grep -s -H . {device_files} {listed}"


def _parse_reply(result: CommandResult) -> Report:
    # grep's status 2 only says that some file was absent or unreadable, which is normal here.
    result.require_status(0, 1, 2)
    report = parse_sysfs_listing(result.stdout)
    if not report.notices:
        report.complete.add(COUNTED)
    return report


INFINIBAND = ServerSource("infiniband", _command, "/proc/devices", _parse_reply)
