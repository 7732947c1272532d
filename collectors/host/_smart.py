"""What smartctl says of ATA, SAS and NVMe disks. Its text is first given the shape of its JSON."""

import re
from typing import Any

from collectors.host._smart_text import looks_like_text, text_documents
from collectors.host._values import at, json_documents, known, label, listed, whole
from collectors.records import CollectionError, Record, Report, Value
from collectors.sources import ABSENT, ServerSource
from collectors.text import count, excerpt
from collectors.transports import CommandResult

_SOURCE = "smart"
_JSON = re.compile(r'"(?:json_format_version|smartctl|ata_smart_attributes)" ?: ?[\[{]|"info_name" ?: ?"/dev/')
_ASLEEP = re.compile(r"Device is in [^\n]{1,40} mode, exit")
# Makers of flash reuse the numbers for other things, so the name has to fit too.
_ATTRIBUTES = {
    5: ("reallocated_sectors", re.compile("Realloc|Retired")),
    197: ("pending_sectors", re.compile("Pending")),
    198: ("uncorrected_errors", re.compile("Uncorr")),
    199: ("link_errors", re.compile("CRC")),
}
_NVME = "nvme_smart_health_information_log"
# NAA 6 is the name of a RAID volume, not of a disk.
_EACH = (
    "for d in /sys/block/sd* /sys/class/nvme/nvme*; do "
    '[ -e "$d" ] && ! grep -qs "^naa.6" "$d/device/wwid" && echo "/dev/${d##*/}"; done; true'
)


def recognises(text: str) -> bool:
    return bool(_JSON.search(text[:8192]) and re.search(r"^\{", text[:8192], re.MULTILINE)) or looks_like_text(text)


def parse(text: str, file: str) -> Report:
    report, asleep = _parse(text, file)
    for line in asleep:
        report.warn(file, line, "the disk was asleep, and was left so")
    return report


def _parse(text: str, file: str) -> tuple[Report, list[int]]:
    report, asleep = Report(), []
    read = text_documents if looks_like_text(text) else json_documents
    for document, line, is_whole in read(text, file, report):
        messages = "; ".join(label(at(each, "string")) for each in listed(document, "smartctl", "messages"))
        # The exit status is a mask of findings, so it says nothing of whether the reply is good.
        if values := _values(document):
            names = _names(document)
            # A disk's attributes are those first seen, and these two change.
            values |= known(seen_as=names.get("device"), firmware=names.get("firmware"))
            report.records.append(Record("smart_disk", _SOURCE, names, values))
        elif _ASLEEP.search(messages):
            asleep.append(line)
        elif is_whole and at(document, "smart_support", "available") is not False:
            device = label(at(document, "device", "name")) or "a disk"
            report.warn(file, line, f"smartctl gave no health of {device}: {messages or 'it gives no reason'}")
    return report, asleep


def _names(document: Any) -> dict[str, Value]:
    def first(*keys: str) -> str:
        return next((text for key in keys if (text := label(at(document, key)))), "")

    wwn = first("logical_unit_id").removeprefix("0x")
    naa, oui, unit = (whole(at(document, "wwn", part)) for part in ("naa", "oui", "id"))
    if naa is not None and oui is not None and unit is not None:
        wwn = f"{naa:x}{oui:06x}{unit:09x}"
    return known(
        device=label(at(document, "device", "name")),
        protocol=label(at(document, "device", "protocol")),
        wwn=wwn.upper() if re.fullmatch(r"[0-9a-fA-F]{16,32}", wwn) and wwn[1:].strip("0") else None,
        vendor=first("scsi_vendor", "vendor"),
        # Arrays and RAID cards give a SAS disk's product as its model.
        model=first("scsi_product", "product", "model_name"),
        serial=first("serial_number"),
        firmware=first("firmware_version", "scsi_revision", "revision"),
    )


def _values(document: Any) -> dict[str, Value]:
    def number(*keys: str) -> int | None:
        return whole(at(document, *keys))

    passed, hours = at(document, "smart_status", "passed"), number("power_on_time", "hours")
    log = [number("scsi_error_counter_log", way, "total_uncorrected_errors") for way in ("read", "write", "verify")]
    uncorrected = [each for each in (*log, number(_NVME, "media_errors")) if each is not None]
    used = (number(_NVME, "percentage_used"), number("scsi_percentage_used_endurance_indicator"))
    values = known(
        failure_predicted=not passed if isinstance(passed, bool) else None,
        # A SAS disk without a sensor gives 0.
        temperature_celsius=number("temperature", "current") or None,
        power_on_seconds=None if hours is None else hours * 3600 + (number("power_on_time", "minutes") or 0) * 60,
        reallocated_sectors=number("scsi_grown_defect_list"),
        pending_sectors=number("scsi_pending_defects", "count"),
        uncorrected_errors=sum(uncorrected) if uncorrected else None,
        critical_warning=number(_NVME, "critical_warning"),
        life_used=next((each / 100 for each in used if each is not None), None),
    ) | _attributes(listed(document, "ata_smart_attributes", "table"))
    size = number("user_capacity", "bytes") or number("nvme_total_capacity")
    return values and values | known(capacity_bytes=size)


def _attributes(table: list[Any]) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for row in table:
        if meaning := _ATTRIBUTES.get(whole(at(row, "id")) or 0):
            # The raw number may pack several. The text starts with the one that counts.
            raw = count(re.split(r"[ /]", label(at(row, "raw", "string")))[0])
            if raw is not None and meaning[1].search(label(at(row, "name"))):
                values[meaning[0]] = raw
    if failing := [label(at(row, "name")) for row in table if at(row, "when_failed") == "now"]:
        values["failing_attributes"] = failing
    return values


def _arguments(type_: str, device: str) -> tuple[str, ...]:
    # Left to find the type itself, smartctl may wake the disk before it asks whether it sleeps.
    return "smartctl", "--json=c", "-d", type_, "-n", "standby", "-i", "-H", "-A", "-l", "error", device


def _command(sudo: str) -> str:
    read = " ".join(_arguments('"$type"', '"$disk"'))
    return (
        f"command -v smartctl >/dev/null || exit {ABSENT}; seen=; for disk in $({_EACH}); do "
        'in_sys="/sys/block/${disk##*/}/device"; wwid=$(cat "$in_sys/wwid" 2>/dev/null); '
        # One path to a disk is enough.
        'case "$seen" in *"<${wwid:-$disk}>"*) continue;; esac; seen="$seen<${wwid:-$disk}>"; '
        'type=scsi; grep -qs "^ATA" "$in_sys/vendor" && type=sat; case "$disk" in */nvme*) type=nvme;; esac; '
        f"{sudo}{read}; echo; done"
    )


def _parse_reply(result: CommandResult) -> Report:
    if result.status == ABSENT:
        return Report(complete={_SOURCE})
    report, asleep = _parse(result.stdout, "smartctl")
    if "UNRECOGNIZED OPTION" in result.stdout:
        raise CollectionError("this smartctl has no --json, which came with smartmontools 7.0")
    if result.stdout.strip() and not (report.records or report.notices or recognises(result.stdout)):
        report.warn("smartctl", 1, f"expected JSON: {excerpt(result.stdout[:200])}")
    if result.status or result.stderr.strip():
        report.warn("smartctl", None, f"ended with status {result.status}: {result.stderr.strip()[:300]}")
    if report.notices and not report.records:
        raise CollectionError(report.notices[0].message)
    # A sleeping disk gives no name, and is not gone.
    if not report.notices and not asleep:
        report.complete.add(_SOURCE)
    return report


SMART = ServerSource(
    _SOURCE,
    _command,
    "/proc/vmstat",
    _parse_reply,
    privileged=tuple(_arguments(type_, "{each}") for type_ in ("sat", "scsi", "nvme")),
    each=_EACH,
    programs=(("smartctl", "smartmontools"),),
    by_default=False,
    least_interval=3600,
    heavy=True,
)
