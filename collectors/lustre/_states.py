"""State files: `health_check`, `recovery_status`, `version` and LNet's `nis`."""

import re

from collectors.lustre._parameters import Parameter
from collectors.records import Report, Value
from collectors.text import count, excerpt

_VERDICTS = ("healthy", "NOT HEALTHY", "LBUG")  # from best to worst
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
        if key == "status" and text:
            values["recovery_status"] = text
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


def nids(parameter: Parameter) -> list[str]:
    """`nis` has a row for each interface and CPU partition."""
    first_words = {line.split()[0] for _, line in parameter.lines}
    return sorted(word for word in first_words if "@" in word and word != "0@lo")
