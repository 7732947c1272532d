"""`ibstat`: a host's own adapters, with the state and rate of each port."""

import re

from collectors.infiniband._lines import Line, lines_by_host, recogniser, skip
from collectors.infiniband._ports import ADAPTER, COUNTED, GUID, guid, state
from collectors.records import Record, Report, Value
from collectors.text import count

_DEVICE_PATTERN = r"(?:CA|Switch|Router|iWARP RNIC):? '(?P<device>[^'\s]{1,64})'"
_DEVICE = re.compile(_DEVICE_PATTERN)
_PORT = re.compile(r"Port ([0-9]{1,3}):")
_RATE = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,3})?)(?: \(\w+\))?")
_DEVICE_NAMES = {"CA type": "model", "Firmware version": "firmware", "Node GUID": "guid"}
_PORT_FIELDS = ("State", "Physical state", "Rate", "Base lid", "SM lid", "Port GUID", "Link layer")
_PASSED_OVER = ("Switch type", "Number of ports", "Hardware version", "System image GUID", "LMC", "Capability mask")

looks_like_ibstat = recogniser(rf"{_DEVICE_PATTERN}[ \t]*$")


def parse_ibstat(text: str, file: str) -> Report:
    report = Report()
    for host, lines in lines_by_host(text).items():
        _read_host({"host": host} if host else {}, lines, file, report)
    for record in report.records:
        if record.values.get("state") in (None, "DOWN"):
            # A port that is down still prints a rate.
            record.values.pop("rate", None)
            record.values.pop("rate_bytes_per_second", None)
    return report


def _read_host(host: dict[str, Value], lines: list[Line], file: str, report: Report) -> None:
    device: dict[str, Value] | None = None
    port: Record | None = None
    seen: set[str] = set()
    for line in lines:
        label, _, text = (part.strip() for part in line[1].partition(":"))
        if found := _DEVICE.fullmatch(line[1]):
            device, port, seen = host | {"device": found["device"]}, None, set()
        elif device and (found := _PORT.fullmatch(line[1])):
            port, seen = Record(ADAPTER, COUNTED, device | {"port": int(found[1])}), set()
            report.records.append(port)
        elif port and (label in _DEVICE_NAMES or label in seen):
            # The line that starts the next adapter or port was lost.
            device, port = device if label in seen else None, None
            skip(line, "ibstat", file, report)
        elif port and label in _PORT_FIELDS and _add_field(port, label, text):
            seen.add(label)
        elif device and label in _DEVICE_NAMES and (label != "Node GUID" or _is_guid(text)):
            device |= {_DEVICE_NAMES[label]: text.lower() if label == "Node GUID" else text} if text else {}
        elif label not in _PASSED_OVER:
            skip(line, "ibstat", file, report)


def _is_guid(text: str) -> bool:
    # ibstat prints all 16 digits, so fewer mean that the line was cut.
    return len(text) == len("0x") + 16 and bool(re.fullmatch(GUID, text))


def _add_field(port: Record, label: str, text: str) -> bool:
    """False if the text is not what this field holds."""
    if label == "State" and state(text) in ("DOWN", "INIT", "ARMED", "ACTIVE"):
        port.values["state"] = state(text)
    elif label == "Physical state" and text:
        port.values["physical_state"] = text
    elif label == "Rate" and (found := _RATE.fullmatch(text)):
        port.values |= {"rate": f"{found[1]} Gb/sec", "rate_bytes_per_second": round(float(found[1]) * 1e9 / 8)}
    elif label in ("Base lid", "SM lid") and (lid := count(text)) is not None:
        port.id["lid" if label == "Base lid" else "sm_lid"] = lid
    elif label == "Port GUID" and _is_guid(text):
        port.id["port_guid"] = guid(text)
    elif label == "Link layer" and text:
        port.id["link_layer"] = "InfiniBand" if text == "IB" else text
    else:
        return False
    return True
