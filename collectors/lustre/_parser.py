"""Lustre parameters gathered into one record for each component."""

import re
from collections.abc import Iterable

from collectors.lustre import _counters, _jobs, _states
from collectors.lustre._parameters import Parameter, split_parameters, whole_file
from collectors.records import Record, Report, Value
from collectors.text import count, excerpt

SOURCE = "lustre"

_OF_TARGET = re.compile(r"(?P<layer>obdfilter|mdt|mgs|osd-\w+)\.(?P<target>[^.]+)\.(?P<leaf>\w+)")
_OF_SERVICE = re.compile(
    r"(?:mds\.MDS|ost\.OSS|mgs\.MGS|ldlm\.services|mdt\.[^.]+(?=\.mdt))\.(?P<service>[^.]+)\.(?P<leaf>stats|threads_\w+)"
)
_OF_LOCKS = re.compile(r"ldlm\.namespaces\.(?:filter|mdt)-(?P<target>[^.]+)_UUID\.(?P<leaf>lock_count|lock_timeouts)")
_OF_CLIENT = re.compile(r"llite\.(?P<filesystem>[^.]+)-(?P<mount>[0-9a-f]+)\.stats")
_TARGET_NAME = re.compile(r"(?:(?P<filesystem>.+)-)?(?P<kind>OST|MDT)(?P<index>[0-9a-f]{4})")

# Parameter: the value's name, and the factor to bytes or counts.
_TARGET_NUMBERS = {
    "kbytestotal": ("total_bytes", 1024),
    "kbytesfree": ("free_bytes", 1024),
    "kbytesavail": ("available_bytes", 1024),
    "filestotal": ("total_inodes", 1),
    "filesfree": ("free_inodes", 1),
    "num_exports": ("exports", 1),
    "degraded": ("degraded", 1),
    "eviction_count": ("evictions", 1),
    "tot_dirty": ("dirty_bytes", 1),
    "tot_granted": ("granted_bytes", 1),
    "tot_pending": ("pending_bytes", 1),
}
_HOST_NUMBERS = {
    "memused": "memory_bytes",
    "memused_max": "peak_memory_bytes",
    "lnet_memused": "lnet_memory_bytes",
}
_TARGET_NAMES = {"fstype": "backend", "mntdev": "device"}


def parse_lustre(text: str, file: str = "lctl") -> Report:
    """Read the output of `lctl get_param`. Parameters that SpiderOps does not use are passed over."""
    report = Report()
    return gather(split_parameters(text, file, report), report)


def parse_lustre_files(files: Iterable[tuple[str, str, str]]) -> Report:
    """Read a copied tree, given as (parameter name, text, file) for each of its files."""
    return gather((whole_file(*file) for file in files), Report())


def gather(parameters: Iterable[Parameter], report: Report) -> Report:
    node = _Node(report)
    for parameter in parameters:
        if parameter.lines:
            node.read(parameter)
    for record in node.records.values():
        for unit in ("bytes", "inodes"):
            total, free = record.values.get(f"total_{unit}"), record.values.get(f"free_{unit}")
            if isinstance(total, int) and isinstance(free, int) and total >= free:
                record.values[f"used_{unit}"] = total - free
    report.records += node.records.values()
    return report


class _Node:
    """The records of one Lustre node, while its parameters are read."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.records: dict[tuple[str, ...], Record] = {}

    def read(self, parameter: Parameter) -> None:
        if "." not in parameter.name:
            self._read_host(parameter)
        elif found := _OF_SERVICE.fullmatch(parameter.name):
            self._read_service(parameter, found["service"], found["leaf"])
        elif found := _OF_TARGET.fullmatch(parameter.name):
            self._read_target(parameter, found["layer"], found["target"], found["leaf"])
        elif found := _OF_LOCKS.fullmatch(parameter.name):
            self._add_number(self._target(found["target"], "mdt"), found["leaf"], parameter)
        elif found := _OF_CLIENT.fullmatch(parameter.name):
            file = _counters.read_counters(parameter, self.report)
            _add_counters(self._record("client", dict(found.groupdict())), file, _counters.data_values(file))

    def _read_host(self, parameter: Parameter) -> None:
        if parameter.name == "health_check":
            _states.add_health(parameter, self._record("host", {}).values, self.report)
        elif parameter.name == "version":
            self._record("host", {}).id["lustre_version"] = _states.version(parameter)
        elif parameter.name == "nis":
            self._record("host", {}).id["nids"] = _states.nids(parameter)
        elif parameter.name in _HOST_NUMBERS:
            self._add_number(self._record("host", {}), _HOST_NUMBERS[parameter.name], parameter)

    def _read_service(self, parameter: Parameter, service: str, leaf: str) -> None:
        record = self._record("service", {} if service == "?" else {"service": service})
        if leaf == "stats":
            file = _counters.read_counters(parameter, self.report)
            _add_counters(record, file, _counters.service_values(file))
        else:
            self._add_number(record, leaf, parameter)

    def _read_target(self, parameter: Parameter, layer: str, target: str, leaf: str) -> None:
        if target not in ("MGS", "?") and not _TARGET_NAME.fullmatch(target):
            return
        if leaf in _TARGET_NUMBERS:
            key, factor = _TARGET_NUMBERS[leaf]
            self._add_number(self._target(target, layer), key, parameter, factor)
        elif leaf in _TARGET_NAMES:
            self._target(target, layer).id[_TARGET_NAMES[leaf]] = parameter.text
        elif (layer, leaf) == ("mgs", "filesystems"):
            self._target(target, layer).id["filesystems"] = sorted(line.strip() for _, line in parameter.lines)
        elif leaf == "recovery_status":
            self._target(target, layer).values |= _states.recovery_values(parameter, self.report)
        elif leaf == "job_stats":
            for job, values in _jobs.job_values(parameter, self.report).items():
                names: dict[str, Value] = {"job": job} if target == "?" else {"job": job, "target": target}
                self._record("job", names).values = values
        elif (layer, leaf) in (("obdfilter", "stats"), ("mdt", "md_stats")):
            file = _counters.read_counters(parameter, self.report)
            values = _counters.data_values(file) if leaf == "stats" else _counters.metadata_values(file)
            _add_counters(self._target(target, layer), file, values)
        elif layer.startswith("osd-") and leaf == "stats":
            file = _counters.read_counters(parameter, self.report)
            self._target(target, layer).values |= _counters.cache_values(file)

    def _record(self, kind: str, names: dict[str, Value]) -> Record:
        key = (kind, *map(str, names.values()))
        if key not in self.records:
            self.records[key] = Record(kind, SOURCE, names)
        return self.records[key]

    def _target(self, target: str, layer: str) -> Record:
        if target == "MGS":
            return self._record("mgt", {"target": target})
        found = _TARGET_NAME.fullmatch(target)
        if not found:
            return self._record("mdt" if layer == "mdt" else "ost", {})
        names: dict[str, Value] = {"target": target, "index": int(found["index"], 16)}
        if found["filesystem"]:
            names["filesystem"] = found["filesystem"]
        return self._record(found["kind"].lower(), names)

    def _add_number(self, record: Record, key: str, parameter: Parameter, factor: int = 1) -> None:
        number = count(parameter.text)
        if number is None:
            message = f"{parameter.name}: not a count: {excerpt(parameter.text)}"
            self.report.warn(parameter.file, parameter.line, message)
        else:
            record.values[key] = number * factor


def _add_counters(record: Record, file: _counters.CounterFile, values: dict[str, Value]) -> None:
    record.values |= values
    record.clock, record.epoch = file.clock, file.epoch
