"""`zpool status`. A pool is an array, and each of its top-level vdevs a RAID group."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from collectors.raid._item import known
from collectors.raid._lines import Lines, parse_each_host, starts_with
from collectors.raid.model import mark_impaired
from collectors.raid.software._zpool_iostat import GROUP_NAME, SECTIONS, abbreviated
from collectors.records import CollectionError, Record, Report, Value
from collectors.sources import ServerSource
from collectors.text import excerpt
from collectors.transports import CommandResult

_SOURCE = "zfs-inventory"
_START = re.compile(r"\s*pool: \S+\s*$")
_HEADING = re.compile(r" {0,8}(pool|id|state|status|action|see|scan|scrub|remove|expand|checkpoint|config|errors):(.*)")
_LISTED = re.compile(r"listed (?P<name>\S+)\t(?P<guid>[0-9]{1,20})\t(?P<size>\S+)\t(?P<allocated>\S+)")
_STATES = {
    **dict.fromkeys(("ONLINE", "AVAIL", "INUSE"), "optimal"),
    **dict.fromkeys(("FAULTED", "UNAVAIL", "SUSPENDED"), "failed"),
    "DEGRADED": "degraded",
    "OFFLINE": "offline",
    "REMOVED": "removed",
}
_NO_DISK = re.compile(r"(spare|replacing|indirect)(-[0-9]+)?")
_ERRORS = ("read_errors", "write_errors", "checksum_errors")
_NO_POOLS = "no pools available"
_MAX_DEPTH = 8


@dataclass
class _Vdev:
    name: str
    indent: int
    state: str | None = None
    errors: dict[str, Value] = field(default_factory=dict)
    note: str = ""
    children: list["_Vdev"] = field(default_factory=list)
    #: Directly in a dRAID group, and not in a `spare` or `replacing` pair.
    is_draid_member: bool = False

    def leaves(self) -> list["_Vdev"]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]

    @property
    def is_in_resilver(self) -> bool:
        return "resilver" in self.note and self.state == "ONLINE"

    @property
    def is_rebuilding(self) -> bool:
        """A distributed spare is written across all of a dRAID's disks, so ZFS marks the healthy ones too."""
        return self.is_in_resilver and not (self.is_draid_member and "(resilvering)" in self.note)

    @property
    def holds_data(self) -> bool:
        """A `spare` or `replacing` pair does if either side does. A degraded disk has errors, but is still used."""
        return any(each.state in ("ONLINE", "DEGRADED") and not each.is_rebuilding for each in self.leaves())


@dataclass
class _Pool:
    line: int
    fields: dict[str, str]
    #: The pool's own row, and the sections beside it.
    roots: list[_Vdev] = field(default_factory=list)
    is_spoiled: bool = False


def looks_like_zpool_status(text: str) -> bool:
    return starts_with(_START, text) and " state: " in text[:8192]


def parse_zpool_status(text: str, file: str = "zpool status") -> Report:
    return parse_each_host(text, file, _parse)


def _parse(lines: Lines, file: str) -> Report:
    report, heading = Report(), ""
    pools: list[_Pool] = []
    listed = {}
    path: list[_Vdev] = []
    for number, line in lines:
        if found := _LISTED.fullmatch(line):
            listed[found["name"]] = found
        elif found := _HEADING.match(line):
            heading, path = found[1], []
            if heading == "pool" or not pools or heading in pools[-1].fields.keys() - {"scan", "errors"}:
                pools.append(_Pool(number, {}))
            pools[-1].fields[heading] = f"{pools[-1].fields.get(heading, '')} {found[2]}".strip()[:2000]
        elif heading == "config" and line.strip():
            # A last row without its line end may have lost digits, or its note.
            if number == lines[-1][0] or not _add_row(pools[-1], path, line.expandtabs()):
                pools[-1].is_spoiled = True
                report.warn(file, number, f"not a whole row of zpool status: {excerpt(line)}")
        elif heading in ("scan", "scrub", "status"):
            pools[-1].fields[heading] = f"{pools[-1].fields[heading]} {line.strip()}"[:2000]
    for pool in pools:
        name = pool.fields.get("pool")
        # A pool that cannot be opened has no `errors`.
        is_cut = "errors" not in pool.fields and pool.fields.get("state") not in ("FAULTED", "UNAVAIL")
        if not name or is_cut or pool.fields.get("state") not in _STATES:
            pool.is_spoiled = True
            report.warn(file, pool.line, f"pool {excerpt(name or '')} is cut short, or lacks its name or state")
        for record in _records(pool, listed.get(name)) if name else ():
            record.id |= known(subsystem=name, pool=name, guid=listed[name]["guid"] if name in listed else None)
            report.records.append(record)
    mark_impaired(report.records)
    return report


def _add_row(pool: _Pool, path: list[_Vdev], line: str) -> bool:
    name, *words = line.split()
    if name == "NAME" and words[:1] == ["STATE"]:
        return True
    vdev = _Vdev(name[:200], len(line) - len(line.lstrip()))
    while path and path[-1].indent >= vdev.indent:
        path.pop()
    if len(path) >= _MAX_DEPTH:
        return False
    parent = GROUP_NAME.fullmatch(path[-1].name) if len(path) > 1 else None
    vdev.is_draid_member = bool(parent and parent["layout"] == "draid")
    (path[-1].children if path else pool.roots).append(vdev)
    path.append(vdev)
    if not words or words[0] not in _STATES:
        return not words and len(path) == 1 and name in SECTIONS
    vdev.state = words[0]
    if path[0].name == "spares":
        vdev.note = " ".join(words[1:])[:200]
        return True
    counts = zip(_ERRORS, map(abbreviated, words[1:4]), strict=False)
    vdev.errors, vdev.note = {key: each for key, each in counts if each is not None}, " ".join(words[4:])[:200]
    return len(vdev.errors) == len(_ERRORS)


def _records(pool: _Pool, listed: re.Match[str] | None) -> Iterator[Record]:
    work = _work(pool.fields.get("scan") or pool.fields.get("scrub") or "")
    tops = [(root.name if root.name in SECTIONS else "", top) for root in pool.roots for top in root.children]
    values = _health(pool, [leaf for _, top in tops for leaf in top.leaves()]) | work
    if not pool.is_spoiled:
        values["spares"] = sum(top.state == "AVAIL" for _, top in tops)
    if listed:
        values |= known(capacity_bytes=abbreviated(listed["size"]), allocated_bytes=abbreviated(listed["allocated"]))
    yield Record("array", _SOURCE, {}, values)
    groups: list[Record] = []
    in_use = {leaf.name for section, top in tops if section != "spares" for leaf in top.leaves()}
    for position, (section, top) in enumerate(tops):
        group = None
        if layout := GROUP_NAME.fullmatch(top.name):
            # Old releases do not number their vdevs.
            group = top.name if re.search("-[0-9]+$", top.name) else f"{top.name}-{position}"
            groups.append(_group(top, group, layout, work, pool.is_spoiled))
            groups[-1].id |= known(role=section or None)
            yield groups[-1]
        for leaf in top.leaves():
            is_disk = leaf.state and not (GROUP_NAME.fullmatch(leaf.name) or _NO_DISK.fullmatch(leaf.name))
            if is_disk and not (section == "spares" and leaf.name in in_use):
                yield _disk(leaf, group, section)
    names = known(
        reference="datasets",
        name="datasets",
        group=groups[0].id["reference"] if _is_one_group(tops) and groups else None,
    )
    yield Record("volume", _SOURCE, names, {"action": work["action"]})


def _is_one_group(tops: list[tuple[str, _Vdev]]) -> bool:
    data = [top for section, top in tops if not section]
    return len(data) == 1 and bool(data[0].children)


def _health(pool: _Pool, leaves: list[_Vdev]) -> dict[str, Value]:
    """A `status:` paragraph may only be advice, so it is the reason of nothing but a bad state."""
    status, errors = _STATES.get(pool.fields.get("state", "")), pool.fields.get("errors", "")
    reason = None if status == "optimal" else pool.fields.get("status", "").partition(". ")[0][:200]
    erring = [leaf.name for leaf in leaves if any(leaf.errors.values())]
    if status == "optimal" and erring:
        status, reason = "warning", f"ZFS has counted errors on {', '.join(erring[:5])}"
    has_lost_data = bool(re.match(r"[0-9]+ data errors|Permanent errors", errors))
    return known(status=status, reason=reason or None, data_lost=has_lost_data if errors else None)


def _work(scan: str) -> dict[str, Value]:
    running = re.search(r"(scrub|resilver)(?: \(\S{1,60}\))? (in progress|paused)", scan)
    if not running:
        return {"action": "none"}
    percent = re.search(r"([0-9]{1,3}(?:[.,][0-9]{1,4})?)% done", scan)
    return known(
        action="verifying" if running[1] == "scrub" else "reconstructing",
        action_state="paused" if running[2] == "paused" else None,
        progress_percent=float(percent[1].replace(",", ".")) if percent else None,
    )


def _group(top: _Vdev, name: str, layout: re.Match[str], work: dict[str, Value], is_spoiled: bool) -> Record:
    is_mirror = layout["layout"] == "mirror"
    parity = len(top.children) - 1 if is_mirror else int(layout["parity"] or 1)
    lost = sum(not child.holds_data for child in top.children)
    status = _STATES.get(top.state or "")
    values = top.errors | known(status=status)
    if not is_spoiled:
        values |= {"members": len(top.children), "redundancy": max(parity - lost, 0)}
        # ZFS calls a vdev online while it fills a disk that came back.
        values |= known(status="degraded" if lost and status == "optimal" else None)
    is_own_work = work["action"] != "reconstructing" or any(leaf.is_in_resilver for leaf in top.leaves())
    level = "raid1" if is_mirror else f"{layout['layout']}{parity}"
    names: dict[str, Value] = {"reference": name, "name": name, "raid_level": level}
    return Record("raid_group", _SOURCE, names, values | (work if is_own_work else {"action": "none"}))


def _disk(leaf: _Vdev, group: str | None, section: str) -> Record:
    values = leaf.errors | known(
        status="rebuilding"
        if leaf.is_rebuilding
        else "optimal"
        if leaf.state == "DEGRADED"
        else _STATES[str(leaf.state)],
        failure_predicted=leaf.state == "DEGRADED",
        spare=section == "spares",
        reason=leaf.note or None,
    )
    return Record(
        "disk", _SOURCE, known(reference=leaf.name, device=leaf.name, group=group, role=section or None), values
    )


def _command(_sudo: str) -> str:
    # Without the module, `zpool` would load it. Releases before 0.8 have no `-p` for `status`.
    return (
        f"if [ -d /sys/module/zfs ] && command -v zpool >/dev/null; then "
        "zpool list -H -p -o name,guid,size,allocated | sed 's/^/listed /'; "
        f"zpool status -p 2>/dev/null || zpool status; else echo {_NO_POOLS}; fi"
    )


def _parse_reply(result: CommandResult) -> Report:
    result.require_status(0)
    report = parse_zpool_status(result.stdout)
    told = {each.id["pool"] for each in report.records}
    for name in sorted(set(re.findall(r"^listed (\S+)\t", result.stdout, re.MULTILINE)) - told):
        report.warn("zpool status", None, f"says nothing of pool {excerpt(name)}")
    if not report.records and _NO_POOLS not in result.stdout + result.stderr:
        raise CollectionError(f"zpool status told of no pool: {excerpt(result.stderr or result.stdout)}")
    if not report.notices:
        report.complete.add(_SOURCE)
    return report


ZFS = ServerSource("zfs", _command, "/proc/cpuinfo", _parse_reply, programs=(("zpool", "zfs"),), least_interval=60)
