"""What each parameter says, and of which component."""

import re
from collections.abc import Callable

from collectors.lustre import _connections, _counters, _df, _exports, _histograms, _lnet, _peers, _quotas, _states
from collectors.lustre._node import Node
from collectors.lustre._parameters import Parameter
from collectors.records import Record, Report, Value
from collectors.text import count

#: Tunables that should be the same on a server and its peers.
HOST_SETTINGS = ("jobid_var", "jobid_name", "timeout", "at_min", "at_max")
TARGET_SETTINGS = {
    "obdfilter": ("sync_journal", "brw_size", "job_cleanup_interval"),
    "osd-*": ("read_cache_enable", "writethrough_cache_enable", "readcache_max_filesize"),
    "mdt": ("commit_on_sharing", "identity_upcall", "job_cleanup_interval"),
}
_SETTINGS = {leaf for leaves in TARGET_SETTINGS.values() for leaf in leaves} | {"contended_locks", "contention_seconds"}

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
    "lock_count": ("lock_count", 1),
    "lock_timeouts": ("lock_timeouts", 1),
}
_HOST_NUMBERS = {
    "memused": "memory_bytes",
    "memused_max": "peak_memory_bytes",
    "lnet_memused": "lnet_memory_bytes",
}
_TARGET_NAMES = {"fstype": "backend", "mntdev": "device"}
# Some releases count their times from boot.
_EARLIEST_EPOCH_TIME = 10**9


def read_parameter(node: Node, parameter: Parameter) -> None:
    for pattern, read in _READERS:
        if found := pattern.fullmatch(parameter.name):
            read(node, parameter, **found.groupdict())
            return


def finish(node: Node) -> Report:
    """Work out what rests on several parameters."""
    _connections.summarise(node)
    _lnet.summarise(node)
    _peers.summarise(node)
    _exports.count_clients(node)
    for record in node.records.values():
        for unit in ("bytes", "inodes"):
            total, free = record.values.get(f"total_{unit}"), record.values.get(f"free_{unit}")
            if isinstance(total, int) and isinstance(free, int) and total >= free:
                record.values[f"used_{unit}"] = total - free
        start = record.values.pop("recovery_start", None)
        if isinstance(start, int) and _EARLIEST_EPOCH_TIME < start <= (record.clock or 0):
            record.values["recovery_elapsed_seconds"] = int(record.clock or 0) - start
    node.report.records[:0] = node.records.values()
    return node.report


def _read_host(node: Node, parameter: Parameter) -> None:
    if parameter.name == "health_check":
        _states.add_health(parameter, node.record("host", {}).values, node.report)
    elif parameter.name == "version":
        node.record("host", {}).id["lustre_version"] = _states.version(parameter)[:200]
    elif parameter.name in _HOST_NUMBERS:
        node.add_number(node.record("host", {}), _HOST_NUMBERS[parameter.name], parameter)
    elif parameter.name in HOST_SETTINGS:
        _add_setting(node.record("host", {}), parameter.name, parameter)
    elif parameter.name == "jobs_left_out":
        node.warn(parameter, parameter.lines[0], "too many jobs for one reply; shorten job_cleanup_interval")


def _read_service(node: Node, parameter: Parameter, service: str, leaf: str) -> None:
    record = node.record("service", {"service": service})
    if leaf == "stats":
        file = _counters.read_counters(parameter, node.report)
        _add_counters(record, file, _counters.service_values(file))
    else:
        node.add_number(record, leaf, parameter)


def _read_target(node: Node, parameter: Parameter, layer: str, target: str, leaf: str) -> None:
    if leaf in _TARGET_NUMBERS:
        key, factor = _TARGET_NUMBERS[leaf]
        node.add_number(node.target(target, layer), key, parameter, factor)
    elif leaf in _TARGET_NAMES:
        node.target(target, layer).id[_TARGET_NAMES[leaf]] = parameter.text
    elif leaf in _SETTINGS:
        _add_setting(node.target(target, layer), leaf, parameter)
    elif (layer, leaf) == ("mgs", "filesystems"):
        node.target(target, layer).id["filesystems"] = sorted(line.strip() for _, line in parameter.lines)
    elif leaf == "recovery_status":
        node.target(target, layer).values |= _states.recovery_values(parameter, node.report)
    elif leaf == "brw_stats":
        _histograms.read_brw_stats(node, parameter, node.target(target, layer))
    elif (layer, leaf) in (("obdfilter", "stats"), ("mdt", "md_stats")):
        file = _counters.read_counters(parameter, node.report)
        values = _counters.data_values(file) if leaf == "stats" else _counters.metadata_values(file)
        _add_counters(node.target(target, layer), file, values)
    elif layer.startswith("osd-") and leaf == "stats":
        file = _counters.read_counters(parameter, node.report)
        node.target(target, layer).values |= _counters.cache_values(file)


def _read_client(node: Node, parameter: Parameter, filesystem: str, mount: str) -> None:
    file = _counters.read_counters(parameter, node.report)
    _add_counters(node.record("client", {"filesystem": filesystem, "mount": mount}), file, _counters.data_values(file))


def _add_setting(record: Record, name: str, parameter: Parameter) -> None:
    number = count(parameter.text)
    record.values[f"setting_{name}"] = parameter.text[:200] if number is None else number


def _add_counters(record: Record, file: _counters.CounterFile, values: dict[str, Value]) -> None:
    record.values |= values
    record.clock, record.epoch = file.clock, file.epoch


_TARGET = r"(?P<target>(?:[\w-]{1,64}?-)?(?:OST|MDT)[0-9a-f]{4}|MGS|\?)"
_LAYER = r"(?P<layer>obdfilter|mdt|mgs|osd-\w+)"
_SERVICES = r"(?:mds\.MDS|ost\.OSS|mgs\.MGS(?=\.mgs\.)|ldlm\.services|mdt\.[^.]+(?=\.mdt))"
_READERS: list[tuple[re.Pattern[str], Callable[..., None]]] = [
    (re.compile(pattern, re.ASCII), read)
    for pattern, read in (
        (rf"{_LAYER}\.{_TARGET}\.(?P<leaf>\w+)", _read_target),
        (rf"{_SERVICES}\.(?P<service>[^.]+)\.(?P<leaf>stats|threads_\w+)", _read_service),
        (rf"ldlm\.namespaces\.(?P<layer>filter|mdt)-{_TARGET}_UUID\.(?P<leaf>\w+)", _read_target),
        (r"llite\.(?P<filesystem>[^.]+)-(?P<mount>[0-9a-f]+)\.stats", _read_client),
        (rf"mdd\.{_TARGET}\.changelog_users", _states.read_changelog),
        (r"mgs\.MGS\.live\.[^.]+", _states.read_registered),
        (rf"{_LAYER}\.{_TARGET}\.exports\.(?P<nid>[^@]+@\w+)\.(?P<leaf>stats|uuid)", _exports.read_export),
        (r"exports_summed", _exports.read_sums),
        (rf"[\w-]+\.{_TARGET}\.quota_slave\w*\.acct_(?P<type_>user|group|project)", _quotas.read_usage),
        (
            r"qmt\.(?P<master>[^.]+)\.(?P<lqa>lqa-|)(?P<resource>dt|md)-(?P<pool>[^.]+)\.glb-(?P<type_>usr|grp|prj)",
            _quotas.read_limits,
        ),
        (r"(?:osc|mdc|osp|mgc)\.(?P<device>.+)\.(?P<leaf>\w+)", _connections.read_connection),
        (r"devices", _connections.read_devices),
        (r"stats", _lnet.read_stats),
        (r"nis|routes|routers|peers|buffers", _lnet.read_table),
        (r"lnetctl", _lnet.read_lnetctl),
        (r"peers_summed", _peers.read_sums),
        (r"lfs_df", _df.read_df),
        (r"\w+", _read_host),
    )
]
