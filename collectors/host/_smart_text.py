"""smartctl's text (`-a`, `-x` and their parts), turned into the keys of its JSON."""

import re
from collections.abc import Iterator
from typing import Any

from collectors.records import Report
from collectors.text import count, excerpt

_BANNER = re.compile(r"smartctl (?:version )?[0-9]+\.[0-9]+ ")
_INFORMATION = "=== START OF INFORMATION SECTION ==="
_TELLTALE = re.compile(rf"^(?:{_BANNER.pattern}|=== START OF (?:INFORMATION|(?:READ )?SMART DATA) SECTION)", re.M)
_NVME = "nvme_smart_health_information_log"
_TEXTS = {
    "device model": "model_name",
    "model number": "model_name",
    "vendor": "scsi_vendor",
    "product": "scsi_product",
    "revision": "scsi_revision",
    "serial number": "serial_number",
    "firmware version": "firmware_version",
    "logical unit id": "logical_unit_id",
    "lu wwn device id": "logical_unit_id",
}
# Digits are grouped as the locale has it.
_GROUPED = r"([0-9][0-9,.'\u2019\s]{0,30}?)"
_CELSIUS = r"([0-9]{1,3}) C(?:elsius)?"
#: For each label, where its number goes and what the text must look like.
_NUMBERS = {
    "user capacity": (("user_capacity", "bytes"), rf"{_GROUPED} bytes.*"),
    "total nvm capacity": (("nvme_total_capacity",), rf"{_GROUPED}(?: \[.*)?"),
    "current drive temperature": (("temperature", "current"), _CELSIUS),
    "current temperature": (("temperature", "current"), _CELSIUS),
    "temperature": (("temperature", "current"), _CELSIUS),
    "power on hours": (("power_on_time", "hours"), _GROUPED),
    "elements in grown defect list": (("scsi_grown_defect_list",), _GROUPED),
    "pending defect count": (("scsi_pending_defects", "count"), r"([0-9]{1,20}) Pending.*"),
    "percentage used endurance indicator": (("scsi_percentage_used_endurance_indicator",), r"([0-9]{1,3})%"),
    "percentage used": ((_NVME, "percentage_used"), r"([0-9]{1,3})%"),
    "media and data integrity errors": ((_NVME, "media_errors"), _GROUPED),
    "critical warning": ((_NVME, "critical_warning"), r"(0x[0-9a-f]{2})"),
}
_POWER_ON = re.compile(
    r"Accumulated power on time, hours:minutes (?P<hours>[0-9]{1,9}):(?P<minutes>[0-9]{2})"
    r"|number of hours powered up = (?P<decimal>[0-9]{1,9})[.,]"
)
_ATTRIBUTE_START = re.compile(r"[0-9]{1,3} [A-Za-z][\w/-]+ +(?:0x[0-9a-f]{4}|[-POSRCK]{6})")
# The usual layout has two columns more than `--format=brief`.
_ATTRIBUTE = re.compile(
    r"(?P<id>[0-9]{1,3}) (?P<name>\S+) +\S+ +(?:[-0-9]{3} +){3}(?:(?:Pre-fail|Old_age) +\w+ +)?"
    r"(?P<failed>-|FAILING_NOW|NOW|In_the_past|Past) +(?P<raw>[0-9].*)"
)
_MAX_LINE = 300


def looks_like_text(text: str) -> bool:
    return bool(_TELLTALE.search(text[:4096]))


def text_documents(text: str, file: str, report: Report) -> Iterator[tuple[Any, int, bool]]:
    """As `json_documents`. A loop over disks gives one report after another."""
    document: dict[str, Any] = {}
    start = 1
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()[:_MAX_LINE]
        if _BANNER.match(line) or (line == _INFORMATION and "serial_number" in document):
            if document:
                yield document, start, True
            document, start = {"smartctl": {"messages": []}}, number
        elif not _read_line(line, document):
            report.warn(file, number, f"a line of smartctl's is cut short or garbled: {excerpt(line)}")
    yield document, start, True


def _read_line(line: str, document: dict[str, Any]) -> bool:
    """False for a line that should hold a value, and does not."""
    name, _, rest = line.partition(":")
    name, rest = name.lower(), rest.strip()
    if name in _TEXTS:
        if rest != "[No Information Found]":
            document[_TEXTS[name]] = rest.replace(" ", "") if _TEXTS[name] == "logical_unit_id" else rest
    elif name in _NUMBERS:
        keys, shape = _NUMBERS[name]
        if not (found := re.fullmatch(shape, rest)):
            return bool(re.match(r"<?not available|\? Celsius|[A-Za-z]", rest))
        _put(document, keys, int(found[1], 16) if "x" in found[1] else int(re.sub(r"[^0-9]", "", found[1])))
    elif name == "smart overall-health self-assessment test result":
        if rest in ("PASSED", "FAILED!", "FAILED"):
            document["smart_status"] = {"passed": rest == "PASSED"}
        return rest in ("PASSED", "FAILED!", "FAILED", "UNKNOWN!")
    elif name == "smart health status":
        # A SAS disk that fails gives its reason, and not the word.
        if is_verdict := rest == "OK" or "asc=" in rest or "FAILURE" in rest:
            document["smart_status"] = {"passed": rest == "OK"}
        return is_verdict
    elif line.startswith(("read:", "write:", "verify:")):
        words = rest.split()
        if len(words) != 7 or count(words[-1]) is None:
            return False
        _put(document, ("scsi_error_counter_log", name, "total_uncorrected_errors"), count(words[-1]))
    elif found := _POWER_ON.match(line):
        time = {"hours": int(found["hours"] or found["decimal"]), "minutes": int(found["minutes"] or 0)}
        document.setdefault("power_on_time", time)
    elif _ATTRIBUTE_START.match(line):
        return _read_attribute(line, document)
    elif re.match(r"Device is in .* mode|Smartctl open device|A mandatory SMART command", line):
        document.setdefault("smartctl", {"messages": []})["messages"].append({"string": line})
    return True


def _read_attribute(line: str, document: dict[str, Any]) -> bool:
    if not (found := _ATTRIBUTE.fullmatch(line)):
        return False
    row = {"id": int(found["id"]), "name": found["name"], "raw": {"string": found["raw"]}}
    row["when_failed"] = "now" if found["failed"].endswith("NOW") else ""
    document.setdefault("ata_smart_attributes", {"table": []})["table"].append(row)
    first = count(re.split(r"[^0-9]", found["raw"])[0])
    # 194 comes after 190, and so wins where a disk has both.
    if row["id"] in (190, 194) and "Temp" in found["name"] and first and first < 128:
        _put(document, ("temperature", "current"), first)
    elif row["id"] == 9 and "Hours" in found["name"]:
        _put(document, ("power_on_time", "hours"), first)
    return True


def _put(document: dict[str, Any], keys: tuple[str, ...], value: int | None) -> None:
    for key in keys[:-1]:
        document = document.setdefault(key, {})
    document[keys[-1]] = value
