"""State files: `health_check`, `recovery_status`, `version`, `changelog_users` and the MGS's list of targets."""

import re

from collectors.lustre._node import Node, add_names
from collectors.lustre._parameters import TARGET, Parameter
from collectors.records import Report, Value
from collectors.text import count, excerpt

_VERDICTS = ("healthy", "NOT HEALTHY", "LBUG")  # from best to worst
_RECOVERY_STATES = ("COMPLETE", "INACTIVE", "RECOVERING", "WAITING", "WAITING_FOR_CLIENTS")
_CHANGELOG_INDEX = re.compile(r"current[ _]index: *([0-9]{1,20})")
_CHANGELOG_READER = re.compile(r"(cl[0-9]+\S*)\s+([0-9]{1,20})(?:\s+\(([0-9]{1,20})\).*)?")
_RECOVERY_COUNTS = {
    "recovery_duration": "recovery_seconds",
    "time_remaining": "recovery_remaining_seconds",
    "time_waited": "recovery_waited_seconds",
    "connected_clients": "recovery_connected_clients",
    "completed_clients": "recovery_completed_clients",
    "evicted_clients": "recovery_evicted_clients",
    "replayed_requests": "recovery_replayed_requests",
    "queued_requests": "recovery_queued_requests",
}


def add_health(parameter: Parameter, values: dict[str, Value], report: Report) -> None:
    """From 2.14 the verdict and the sick devices are in two files of one name, so this accumulates."""
    verdicts = [str(values["health"])] if "health" in values else []
    known = values.get("unhealthy_devices")
    devices = list(known) if isinstance(known, list) else []
    for number, line in parameter.lines:
        if line.strip() in _VERDICTS:
            verdicts.append(line.strip())
        elif found := re.fullmatch(r"device (\S+) reported unhealthy", line.strip()):
            devices.append(found[1])
            verdicts.append("NOT HEALTHY")
        else:
            report.warn(parameter.file, number, f"health_check: unknown verdict {excerpt(line)}")
    if verdicts:
        values["health"] = max(verdicts, key=_VERDICTS.index)
        values["healthy"] = values["health"] == "healthy"
    if devices:
        values["unhealthy_devices"] = sorted(set(devices))


def recovery_values(parameter: Parameter, report: Report) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for number, line in parameter.lines:
        key, _, text = (part.strip() for part in line.partition(":"))
        if key == "status" and text in _RECOVERY_STATES:
            values["recovery_status"] = text
        elif key == "status" or ":" not in line:
            report.warn(parameter.file, number, f"{parameter.name}: unknown state: {excerpt(line)}")
        elif key == "non-ready MDTs" and text:
            values["recovery_awaited_mdts"] = text.split()
        elif key == "recovery_start" and values.get("recovery_status") == "RECOVERING" and (start := count(text)):
            values["recovery_start"] = start
        elif key in _RECOVERY_COUNTS:
            done, _, expected = (count(part) for part in text.partition("/"))
            if done is None:
                report.warn(parameter.file, number, f"{parameter.name}: not a number: {excerpt(line)}")
                continue
            values[_RECOVERY_COUNTS[key]] = done
            if expected is not None:
                values["recovery_expected_clients"] = expected
    expected_clients = values.get("recovery_expected_clients")
    completed = values.get("recovery_completed_clients")
    finished = values.get("recovery_status") == "COMPLETE"
    if finished and isinstance(expected_clients, int) and isinstance(completed, int):
        values.setdefault("recovery_evicted_clients", max(expected_clients - completed, 0))
    return values


def version(parameter: Parameter) -> str:
    return parameter.text.removeprefix("lustre:").strip()


def read_changelog(node: Node, parameter: Parameter, target: str) -> None:
    current = _CHANGELOG_INDEX.fullmatch(parameter.text)
    if not current:
        node.warn(parameter, parameter.lines[0], "no current index")
        return
    backlogs: dict[str, int] = {}
    is_whole = True
    for row in parameter.lines[1:]:
        if found := _CHANGELOG_READER.fullmatch(row[1].strip()):
            backlogs[found[1]] = max(int(current[1]) - int(found[2]), 0)
            values = node.record("changelog_reader", {"target": target, "reader": found[1]}).values
            values |= {"index": int(found[2]), "backlog": backlogs[found[1]]}
            if found[3]:
                values["idle_seconds"] = int(found[3])
        elif row[1].split()[0] != "ID":
            node.warn(parameter, row, "not a reader")
            is_whole = False
    values = node.target(target, "mdt").values
    values["changelog_index"] = int(current[1])
    if is_whole:
        values |= {"changelog_readers": len(backlogs), "changelog_backlog": max(backlogs.values(), default=0)}
    if is_whole and backlogs:
        values["changelog_slowest_reader"] = max(backlogs, key=backlogs.__getitem__)


def read_registered(node: Node, parameter: Parameter) -> None:
    """`mgs.MGS.live.<file system>`: every target that has ever registered, whether or not it is mounted."""
    names = {line.strip() for _, line in parameter.lines if re.fullmatch(TARGET, line.strip())}
    if names:
        add_names(node.target("MGS").values, "registered_targets", names)
