"""Quota: each target's share of an owner's usage, and the master's limits."""

import re
from collections.abc import Iterator

from collectors.lustre._node import SOURCE, Node
from collectors.lustre._parameters import Parameter
from collectors.records import Record, Value

_OWNER = re.compile(r"- +id: +([0-9]{1,10})")
_NUMBER = r" *([0-9]{1,20}) *"
_USAGE = re.compile(rf"usage: +\{{ *inodes:{_NUMBER}, *kbytes:{_NUMBER}[,}}].*")
_LIMITS = re.compile(rf"limits: +\{{ *hard:{_NUMBER}, *soft:{_NUMBER}, *granted:{_NUMBER}, *time:{_NUMBER}[,}}].*")
_HEADING = re.compile(r"(?:usr|grp|prj)_accounting:|global_\w+:?|not supported")
_TYPES = {"usr": "user", "grp": "group", "prj": "project"}
# Flags, such as "has the default limits", are kept above these bits of `time`.
_TIME_BITS = 48


def read_usage(node: Node, parameter: Parameter, target: str, type_: str) -> None:
    names: dict[str, Value] = {"type": type_} if target == "?" else {"target": target, "type": type_}
    # From 2.12 an MDT lists the same usage under `quota_slave` and `quota_slave_md`, and so on.
    if node.is_first(("quota", target, type_)):
        node.report.records += [
            Record("quota", SOURCE, names | {"owner": owner}, {"used_bytes": kib * 1024, "used_inodes": inodes})
            for owner, (inodes, kib) in _entries(node, parameter, _USAGE)
        ]


def read_limits(node: Node, parameter: Parameter, master: str, lqa: str, resource: str, pool: str, type_: str) -> None:
    """A limit of 0 is no limit. `granted` was handed out to the targets, and need not be used."""
    names: dict[str, Value] = {} if master == "?" else {"filesystem": master.rpartition("-")[0]}
    names |= {"type": _TYPES[type_]} | ({} if pool == "0x0" else {"pool": lqa + pool})
    unit, factor = ("bytes", 1024) if resource == "dt" else ("inodes", 1)
    for owner, (hard, soft, granted, time) in _entries(node, parameter, _LIMITS):
        amounts = {"hard": hard, "soft": soft, "granted": granted}
        values: dict[str, Value] = {f"{name}_{unit}": amount * factor for name, amount in amounts.items()}
        if seconds := time % 2**_TIME_BITS:
            values["grace_ends" if owner else "grace_seconds"] = seconds
        node.report.records.append(Record("quota_limit", SOURCE, names | {"owner": owner}, values))


def _entries(node: Node, parameter: Parameter, pattern: re.Pattern[str]) -> Iterator[tuple[int, list[int]]]:
    owner: int | None = None
    for row in parameter.lines:
        line = row[1].strip()
        if found := _OWNER.fullmatch(line):
            owner = int(found[1])
            continue
        if owner is not None and (found := pattern.fullmatch(line)):
            yield owner, [int(each) for each in found.groups()]
        elif not _HEADING.fullmatch(line):
            node.warn(parameter, row, "not a quota entry")
        owner = None
    if owner is not None:
        node.warn(parameter, parameter.lines[-1], "cut short")
