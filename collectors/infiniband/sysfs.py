"""Adapter ports from `/sys/class/infiniband`, as a tree or as the `path:value` lines of `grep -r`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from collectors.records import Record, Report, Value
from collectors.sources import ServerSource
from collectors.text import count, excerpt
from collectors.transports import CommandResult

__all__ = ["INFINIBAND", "looks_like_sysfs_listing", "parse_sysfs_files", "parse_sysfs_listing", "sysfs_name"]

_SOURCE = "infiniband"
_DEVICE_FILES = {"node_guid": "guid", "fw_ver": "firmware", "hca_type": "model", "board_id": "board"}
_PORT_FILES = ("state", "phys_state", "rate", "link_layer", "lid")
_PATH = (
    r"(?P<name>(?P<device>[^/\s]+)/(?:ports/(?P<port>[0-9]{1,3})/(?P<port_file>(?:\w+/)?\w+)"
    rf"|(?P<device_file>{'|'.join(_DEVICE_FILES)})))"
)
_FILE = re.compile(rf"(?P<tree>(?:.*?/)??)(?:sys/)?(?:class/)?(?:infiniband/)?{_PATH}")
_LINE = re.compile(rf"(?:[^:]*/)?{_PATH}:(?P<text>.*)")
_RATE = re.compile(r"(?P<gigabits>[0-9]{1,6}(?:\.[0-9]+)?) Gb/sec(?: \((?P<lanes>[0-9]{1,3})X(?: (?P<speed>\w+))?\))?")

# File: the value's name and the counter's width in bits. Counters stop at their maximum.
_COUNTERS = {
    "port_xmit_data": ("transmit_bytes", 32),
    "port_rcv_data": ("receive_bytes", 32),
    "port_xmit_packets": ("transmit_packets", 32),
    "port_rcv_packets": ("receive_packets", 32),
    "port_xmit_wait": ("transmit_wait", 32),
    "symbol_error": ("symbol_errors", 16),
    "link_error_recovery": ("link_recoveries", 8),
    "link_downed": ("link_downs", 8),
    "port_rcv_errors": ("receive_errors", 16),
    "port_rcv_remote_physical_errors": ("remote_physical_errors", 16),
    "port_rcv_switch_relay_errors": ("relay_errors", 16),
    "port_xmit_discards": ("transmit_discards", 16),
    "port_xmit_constraint_errors": ("transmit_constraint_errors", 8),
    "port_rcv_constraint_errors": ("receive_constraint_errors", 8),
    "local_link_integrity_errors": ("link_integrity_errors", 4),
    "excessive_buffer_overrun_errors": ("buffer_overruns", 4),
    "VL15_dropped": ("vl15_dropped", 16),
}
_BYTES_PER_WORD = 4

#: A file's text, and the file and line that it came from.
_Entry = tuple[str, str, int]


def sysfs_name(path: PurePath) -> tuple[str, str] | None:
    """The root of the copied tree that a file is in and its path from the device on, or None."""
    found = _FILE.fullmatch(path.as_posix())
    return (found["tree"], found["name"]) if found else None


def looks_like_sysfs_listing(text: str) -> bool:
    return bool(re.search(r"^[^\s:]*/ports/[0-9]+/(state|rate|counters/\w+):", text, re.MULTILINE))


def parse_sysfs_files(files: Iterable[tuple[str, str, str]]) -> Report:
    """Read a copied tree, given as (path from the device on, text, file) for each of its files."""
    first_lines = ((name, text.strip().partition("\n")[0], file) for name, text, file in files)
    return _parse_lines((f"{name}:{text}", file, 1) for name, text, file in first_lines)


def parse_sysfs_listing(text: str, file: str = "/sys/class/infiniband") -> Report:
    return _parse_lines((line, file, number) for number, line in enumerate(text.split("\n"), 1))


def _parse_lines(lines: Iterable[_Entry]) -> Report:
    report = Report()
    devices: dict[str, dict[str, Value]] = defaultdict(dict)
    ports: dict[tuple[str, int], dict[str, _Entry]] = defaultdict(dict)
    for line, file, number in lines:
        found = _LINE.fullmatch(line.strip())
        if not found:
            if line.strip() and "/" not in line.partition(":")[0]:
                report.warn(file, number, f"not a path:value line: {excerpt(line)}")
        elif found["device_file"]:
            devices[found["device"]][_DEVICE_FILES[found["device_file"]]] = found["text"].strip()
        else:
            ports[found["device"], int(found["port"])][found["port_file"]] = (
                found["text"].strip(),
                file,
                number,
            )
    for (device, port), files in sorted(ports.items()):
        record = Record("port", _SOURCE, {"device": device, "port": port, **devices[device]})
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
        record.values["rate_bytes_per_second"] = float(found["gigabits"]) * 1e9 / 8
        if found["lanes"]:
            record.values["lanes"] = int(found["lanes"])


def _add_counters(record: Record, files: dict[str, _Entry], report: Report) -> None:
    saturated = []
    for name, (key, bits) in _COUNTERS.items():
        # Old mlx4 drivers keep the wide versions apart.
        wide = files.get(f"counters_ext/{name}_64")
        number = _read_count(wide or files.get(f"counters/{name}"), name, report)
        if number is None:
            continue
        record.values[key] = number * _BYTES_PER_WORD if name.endswith("_data") else number
        if number == 2**64 - 1 or (number == 2**bits - 1 and not wide):
            saturated.append(key)
    for path, entry in files.items():
        folder, _, name = path.partition("/")
        is_extra = folder == "hw_counters" or (folder == "counters" and name not in _COUNTERS)
        # `lifespan` is a cache setting.
        if is_extra and name != "lifespan" and (number := _read_count(entry, name, report)) is not None:
            record.values.setdefault(name, number)
    if saturated:
        record.values["saturated"] = saturated


def _read_count(entry: _Entry | None, name: str, report: Report) -> int | None:
    if entry is None or entry[0].startswith("N/A"):
        return None
    text, file, line = entry
    number = count(text)
    if number is None:
        report.warn(file, line, f"{name}: not a count: {excerpt(text)}")
    return number


def _command(_sudo: str) -> str:
    # Each counter read is a query to the adapter, so only the files that are stored get read.
    device_files = " ".join(f"*/{name}" for name in _DEVICE_FILES)
    port_files = (*_PORT_FILES, *(f"counters/{name}" for name in _COUNTERS), "counters_ext/port_[xr]*_64")
    listed = " ".join(f"*/ports/*/{name}" for name in port_files)
    return f"cd /sys/class/infiniband 2>/dev/null || exit 0; grep -s -H . {device_files} {listed}"


def _parse_reply(result: CommandResult) -> Report:
    # grep's status 2 only says that some file was absent or unreadable, which is normal here.
    result.require_status(0, 1, 2)
    report = parse_sysfs_listing(result.stdout)
    report.complete.add(_SOURCE)
    return report


INFINIBAND = ServerSource(_SOURCE, _command, "/proc/devices", _parse_reply)
