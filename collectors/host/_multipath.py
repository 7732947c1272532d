"""Multipath maps and their paths: the tree that `multipath -ll` draws, and multipathd's JSON and path lists."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from collectors._repeats import Repeats
from collectors.host._values import at, json_documents, known, label, listed, wwn_of
from collectors.records import CollectionError, Record, Report, Value
from collectors.sources import ABSENT, ServerSource
from collectors.text import excerpt
from collectors.transports import CommandResult

_SOURCE = "multipath"
# The daemon answers from memory. `multipath -ll` sends a command down every path, and may hang on a dead one.
_ARGUMENTS = ("multipathd", "show", "maps", "topology")
# `ghost` is a healthy standby, and `undef` or `pending` has not been checked yet.
_GOOD = frozenset(("active", "ready", "ghost", "running", "live", "undef", "unknown", "pending", "i/o"))
_BAD = frozenset(
    (
        *("failed", "faulty", "shaky", "timeout", "delayed", "removed", "disconnected"),
        *("offline", "transport-offline", "blocked", "quiesce", "cancel", "deleted"),
        *("dead", "deleting", "resetting", "connecting", "reconnecting"),
    )
)
_REPEATS = Repeats()
_MAX_LINE = 1000
_ADDRESS = r"[0-9]+:[0-9]+:[0-9]+:[0-9]+"
_DEVICE = r"sd[a-z]+|dasd[a-z]+|nvme[0-9]+n[0-9]+"
_SIZE = re.compile(r"\[?size=(?P<number>[0-9]{1,9}(?:[.,][0-9]{1,3})?) ?(?P<unit>[KMGTPE])")
_HEADER = re.compile(
    r"(?:[a-z]+: )?(?:(?P<alias>[^\s(]+) ?\((?P<wwid>[^)]+)\)|(?P<bare>\S.*?))"
    r"(?: *(?P<device>dm-[0-9]+|(?<= )undef)(?: +(?P<vendor>[^,]*)(?:,(?P<model>.*))?)?)?"
)
_SURE_HEADER = re.compile(r"(?:[a-z]+: )?\S+ (?:\([^)]+\) )?dm-[0-9]+(?: |$)")
_GROUP = re.compile(r"[|`]-\+- |\\_ [a-z]")
_PATH = re.compile(
    rf"[| ]*(?P<branch>[|`]-|\\_) +(?P<address>{_ADDRESS}|#:#:#:#) +(?P<device>\S+) +(?P<number>[0-9#]+:[0-9#]+) "
    r"(?P<states>.+)"
)
_PATH_ANYWHERE = re.compile(r":[0-9]+ +\S+ +[0-9]+:[0-9]+ +\[?(?:active|failed)\b")
_TREE = re.compile(r"^[ \t]*\[?size=[0-9][^\n]{0,20}features=", re.MULTILINE)
_JSON = re.compile(r'"major_version ?" ?:[^{]{0,100}"maps?" ?:')
_COLUMNS = {
    "address": re.compile(_ADDRESS),
    "number": re.compile(r"[0-9]+:[0-9]+"),
    "device": re.compile(_DEVICE),
    "wwid": re.compile(r"[23][0-9a-f]{16}(?:[0-9a-f]{16})?|eui\.[0-9a-f]{16,32}"),
}


@dataclass
class _Path:
    device: str = ""
    number: str = ""
    address: str = ""
    states: list[str] = field(default_factory=list)


@dataclass
class _Map:
    line: int
    alias: str
    wwid: str = ""
    names: dict[str, Value] = field(default_factory=dict)
    size: int | None = None
    paths: list[_Path] = field(default_factory=list)
    #: False where paths may have been lost from the text, so that a count would be too low.
    is_whole: bool = True


def recognises(text: str) -> bool:
    return bool(_TREE.search(text) or _JSON.search(text[:4096])) or _is_path_list(text)


def parse(text: str, file: str) -> Report:
    report = Report()
    if _JSON.search(text[:4096]):
        maps = _from_json(text, file, report)
    elif _is_path_list(text) and not _TREE.search(text):
        maps = _from_path_list(text, file, report)
    else:
        maps = _from_tree(text, file, report)
    report.records += [_record(each, file, report) for each in maps]
    return report


def _record(map_: _Map, file: str, report: Report) -> Record:
    names = known(alias=map_.alias, wwid=map_.wwid, wwn=wwn_of(map_.wwid)) | map_.names
    record = Record("block_device", _SOURCE, names, known(size_bytes=map_.size))
    if not map_.is_whole:
        report.warn(file, map_.line, f"the paths of {excerpt(map_.alias)} are cut short or garbled")
        return record
    for plural, part in (("devices", "device"), ("numbers", "number"), ("addresses", "address")):
        # A path whose device is gone is printed with `#` and `-`.
        real = [name for path in map_.paths if (name := getattr(path, part)).strip("#:-")]
        if real or not map_.paths:
            record.id[f"path_{plural}"] = real
    record.values["paths"] = len(map_.paths)
    failed = [path for path in map_.paths if _BAD.intersection(path.states)]
    for path in map_.paths:
        if not _BAD.intersection(path.states) and not (path.states and _GOOD.issuperset(path.states)):
            states = excerpt(" ".join(path.states))
            report.warn(file, map_.line, f"a path of {excerpt(map_.alias)} has the unknown state {states}")
            return record
    record.values["working_paths"] = len(map_.paths) - len(failed)
    if failed:
        record.values["failed_paths"] = [f"{path.address} {path.device}".strip() for path in failed]
    return record


def _from_tree(text: str, file: str, report: Report) -> list[_Map]:
    lines = [(number, line.strip()[:_MAX_LINE]) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    blocks: list[list[tuple[int, str]]] = []
    for (number, line), (_, following) in pairwise([*lines, (0, "")]):
        is_branch = line.startswith(("|", "`", "\\_")) or bool(_PATH_ANYWHERE.search(line))
        if not is_branch and (_SIZE.match(following) or _SURE_HEADER.match(line)):
            blocks.append([(number, line)])
        elif blocks and (is_branch or _SIZE.match(line)):
            blocks[-1].append((number, line))
        elif _PATH.match(line):
            report.warn(file, number, f"a path of no map: {excerpt(line)}")
    return [_tree(block, is_last=block is blocks[-1]) for block in blocks]


def _tree(block: list[tuple[int, str]], *, is_last: bool) -> _Map:
    (number, header), *rest = block
    found = _HEADER.fullmatch(header)
    assert found
    map_ = _Map(number, label(found["alias"] or found["bare"]), label(found["wwid"] or found["bare"]))
    device = None if found["device"] == "undef" else found["device"]
    map_.names = known(device=device, vendor=label(found["vendor"]).strip("#"), model=label(found["model"]).strip("#"))
    # The drawing shows a cut: the last group, and the last path of each group, hang from a backtick.
    shape = ""
    for _, line in rest:
        if size := _SIZE.match(line):
            map_.size = int(float(size["number"].replace(",", ".")) * 1024 ** ("KMGTPE".index(size["unit"]) + 1))
            shape += "s"
        elif path := _PATH.fullmatch(line):
            states = re.findall(r"[^\s\[\]]+", path["states"])
            map_.paths.append(_Path(label(path["device"]), path["number"], path["address"], states))
            shape += {"|-": "p", "`-": "P", "\\_": "o"}[path["branch"]] if len(states) > 1 else "?"
        else:
            shape += {"|": "g", "`": "G", "\\": "O"}[line[0]] if _GROUP.match(line) else "?"
    # A group may have lost all its paths, but one that ends the text was more likely cut.
    is_drawn = re.fullmatch(r"s(?:(?:g(?:p*P)?)*G(?:p*P)?|(?:Oo*)*)", shape)
    map_.is_whole = bool(is_drawn) and not (is_last and shape.endswith(("G", "O")))
    return map_


def _from_json(text: str, file: str, report: Report) -> list[_Map]:
    maps = []
    for document, line, is_whole in json_documents(text, file, report):
        items = listed(document, "maps") or [each for each in [at(document, "map")] if each]
        for item in items:
            if label(at(item, "name")):
                maps.append(_json_map(item, line))
                maps[-1].is_whole &= is_whole or item is not items[-1]
            else:
                report.warn(file, line, "a map has no name")
    return maps


def _json_map(item: Any, line: int) -> _Map:
    def text(of: Any, key: str) -> str:
        return label(at(of, key))

    paths = [
        _Path(
            text(path, "dev"),
            text(path, "dev_t"),
            text(path, "hcil"),
            " ".join(text(path, key) for key in ("dm_st", "chk_st", "dev_st")).split(),
        )
        for group in listed(item, "path_groups")
        for path in listed(group, "paths")
    ]
    names = known(device=text(item, "sysfs"), vendor=text(item, "vend"), model=text(item, "prod"))
    is_whole = isinstance(at(item, "path_groups"), list)
    return _Map(line, text(item, "name"), text(item, "uuid"), names, paths=paths, is_whole=is_whole)


def _is_path_list(text: str) -> bool:
    lines = [line for line in text[:2048].split("\n") if line.strip()]
    rows = [line for line in lines if _row(line)]
    return bool(rows) and len(rows) >= len(lines) - 4


def _row(line: str) -> tuple[_Path, str, str] | None:
    """A path, and its map's alias and WWID. The columns are the user's choice, so each is known by its shape."""
    columns: dict[str, str] = {}
    states, others = [], []
    for word in re.split(r"[\s,;]+", line.strip()[:_MAX_LINE]):
        if column := next((name for name, shape in _COLUMNS.items() if shape.fullmatch(word)), None):
            columns[column] = word
        elif word in _GOOD or word in _BAD:
            states.append(word)
        # Priorities, and the bar that counts down to the next check, say nothing of the path.
        elif not re.fullmatch(r"[-0-9/]*|[X.]+", word):
            others.append(word)
    if "device" not in columns or len(states) < 2 or len(others) > 1:
        return None
    wwid = columns.pop("wwid", "")
    return _Path(**columns, states=states), label(others[0]) if others else wwid, wwid


def _from_path_list(text: str, file: str, report: Report) -> list[_Map]:
    maps: dict[str, _Map] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if not (row := _row(line)):
            if re.search(rf"\b(?:{_DEVICE})\b", line):
                report.warn(file, number, f"not a path with its states: {excerpt(line)}")
            continue
        path, alias, wwid = row
        if not alias:
            report.warn(file, number, "the list does not say which map a path is in: add %m or %w to its format")
            return []
        if alias.strip("[]") != "orphan":
            maps.setdefault(alias, _Map(number, alias, wwid)).paths.append(path)
    return list(maps.values())


def _command(sudo: str) -> str:
    return f"grep -qs '^mpath-' /sys/block/dm-*/dm/uuid || exit {ABSENT}; {sudo}{' '.join(_ARGUMENTS)} || exit 1"


def _parse_reply(result: CommandResult) -> Report:
    if result.status == ABSENT:
        return Report(complete={_SOURCE})
    if result.status == 0 and (records := _REPEATS.recall(result.stdout)):
        return Report(records, complete={_SOURCE})
    report = parse(result.stdout, "multipathd") if result.status == 0 else Report()
    if not report.records:
        said = excerpt(result.stderr or result.stdout)
        raise CollectionError(f"the server has multipath maps, but multipathd listed none; it needs root: {said}")
    if not report.notices:
        report.complete.add(_SOURCE)
        _REPEATS.remember(result.stdout, report.records)
    return report


def _sums(report: Report) -> list[Record]:
    if not (report.complete and (maps := report.records)):
        return []
    paths, working = (
        [count for each in maps if isinstance(count := each.values.get(name), int)]
        for name in ("paths", "working_paths")
    )
    sums = known(all_paths=sum(paths), all_working_paths=sum(working), fewest_working_paths=min(working, default=None))
    return [Record("host", _SOURCE, {}, sums)]


MULTIPATH = ServerSource(
    _SOURCE,
    _command,
    "/proc/uptime",
    _parse_reply,
    privileged=(_ARGUMENTS,),
    programs=(("multipathd", "device-mapper-multipath"),),
    least_interval=30,
    sums=_sums,
)
