"""The parts of one card, from the `Response Data` of any command."""

import re
from collections.abc import Iterator

from collectors.raid._item import Item, known
from collectors.records import Record, Value

SOURCE = "storcli-inventory"

_DRIVE_KEY = re.compile(r"Drive /c[0-9]+(?:/e[0-9]+)?/s[0-9]+")
_DRIVE_PATH = re.compile(r"/c[0-9]+(?:/e(?P<tray>[0-9]{1,9}))?/s(?P<slot>[0-9]{1,9})")
_DRIVE_PLACE = re.compile(r"(?P<tray>[0-9]{1,9})? *: *(?P<slot>[0-9]{1,9})")
_DRIVE_STATES = {
    **dict.fromkeys(("onln", "ugood", "jbod", "ghs", "dhs"), "optimal"),
    **dict.fromkeys(("ubad", "failed", "ubunsp"), "failed"),
    **dict.fromkeys(("rbld", "cpybck"), "rebuilding"),
    "offln": "offline",
    "msng": "removed",
}
# `Pdgd` is a RAID 6 that can still lose a drive, and `Dgrd` any level that cannot.
_VOLUME_STATES: dict[str, dict[str, Value]] = {
    "optl": {"status": "optimal"},
    "pdgd": {"status": "degraded", "redundancy": 1},
    "dgrd": {"status": "degraded", "redundancy": 0},
    "ofln": {"status": "failed"},
    "rec": {"status": "recovering"},
}
_STATES = {"optimal": "optimal", "ok": "optimal", "needs attention": "warning", "failed": "failed"}
_ERRORS = {
    "Media Error Count": "media_errors",
    "Other Error Count": "other_errors",
    "Predictive Failure Count": "predictive_failures",
}


def read_parts(data: Item) -> Iterator[Record]:
    if "Basics" in data.fields:
        yield from _card(data)
    for key in ("Enclosure LIST", "Enclosure Information"):
        for each in data.children(key):
            if (tray := each.number("EID")) is not None:
                names = known(enclosure=f"e{tray}", tray=tray, model=each.text("ProdID"))
                yield Record("enclosure", SOURCE, names, _state(each, "State") | known(slots=each.number("Slots")))
    for key in ("BBU_Info", "Cachevault_Info"):
        for each in data.children(key):
            values = _state(each, "State") | known(temperature_celsius=_celsius(each.text("Temp")))
            yield Record("battery", SOURCE, known(reference="battery", model=each.text("Model")), values)
    for key in ("VD LIST", "Virtual Drives"):
        for each in data.children(key) if isinstance(data.fields.get(key), list) else ():
            yield from _volume(each, None)
    for key in ("PD LIST", "JBOD LIST", "Drive Information"):
        for each in data.children(key):
            yield from _drive(each, None, "")
    for holder in (data, data.child("Physical Device Information")):
        for key in holder.fields:
            if _DRIVE_KEY.fullmatch(key):
                for each in holder.children(key):
                    yield from _drive(each, holder.child(f"{key} - Detailed Information"), key)
            elif found := re.fullmatch(r"/c[0-9]+/v([0-9]+)", key):
                for each in holder.children(key):
                    yield from _volume(each, holder.child(f"VD{found[1]} Properties"))


def read_rebuild(row: Item) -> Iterator[Record]:
    place = _DRIVE_PATH.fullmatch(row.text("Drive-ID") or "")
    if place and (row.text("Progress%") or "-") != "-":
        yield Record("disk", SOURCE, _place(place), known(progress_percent=row.number("Progress%")))


def _state(item: Item, key: str) -> dict[str, Value]:
    word = item.text(key)
    return known(status=word and _STATES.get(word.lower(), word.lower()))


def _celsius(text: str | None) -> int | None:
    found = re.match(r"([0-9]{1,3}) ?C", text or "")
    return int(found[1]) if found else None


def _bytes(text: str | None) -> int | None:
    """The tool's GB and TB are powers of two."""
    found = re.match(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([KMGTP])i?B", text or "")
    return round(float(found[1]) * 1024 ** ("KMGTP".index(found[2]) + 1)) if found else None


def _counts(item: Item, names: dict[str, str]) -> dict[str, Value]:
    """A plain HBA has `N/A` for what it does not count."""
    return item.numbers({key: name for key, name in names.items() if item.text(key) not in ("N/A", "NA", "-")})


def _card(data: Item) -> Iterator[Record]:
    basics, version, status = data.child("Basics"), data.child("Version"), data.child("Status")
    names = known(
        model=basics.text("Model"),
        serial=basics.text("Serial Number"),
        firmware=version.text("Firmware Package Build", "Firmware Version"),
    )
    values = _state(status, "Controller Status") | _counts(
        status,
        {"Memory Correctable Errors": "corrected_memory_errors", "Memory Uncorrectable Errors": "memory_errors"},
    )
    values |= _counts(data.child("HwCfg"), {"ROC temperature(Degree Celsius)": "temperature_celsius"})
    if status.text("Any Offline VD Cache Preserved") == "Yes" and values.get("status") != "failed":
        values |= {"status": "warning", "reason": "it holds cached writes for a volume that is offline"}
    yield Record("array", SOURCE, dict(names))
    yield Record("controller", SOURCE, names | {"controller": "controller", "label": "controller"}, values)


def _volume(row: Item, properties: Item | None) -> Iterator[Record]:
    found = re.fullmatch(r"([0-9]{1,9}|-)/([0-9]{1,9})", row.text("DG/VD") or "")
    if not found:
        row.warn("has no DG/VD")
        return
    word, cache, level = row.text("State"), row.text("Cache") or "", (row.text("TYPE") or "").lower() or None
    state = _VOLUME_STATES.get((word or "").lower()) or known(status=word)
    group = f"dg{found[1]}" if found[1] != "-" else None
    names = known(reference=f"v{found[2]}", name=f"v{found[2]}", label=row.text("Name"), raid_level=level, group=group)
    values = known(
        capacity_bytes=_bytes(row.text("Size")),
        write_cache_active="WB" in cache if re.search("W[BT]", cache) else None,
    )
    if properties:
        wanted, naa = properties.text("Write Cache(initial setting)"), properties.text("SCSI NAA Id")
        values |= known(write_cache_enabled="back" in wanted.lower() if wanted else None)
        names |= known(uuid=naa and naa.upper(), device=properties.text("OS Drive Name"))
    if group:
        yield Record("raid_group", SOURCE, known(reference=group, name=group, raid_level=level), dict(state))
    yield Record("volume", SOURCE, names | {"controller": "controller"}, state | values)


def _place(found: re.Match[str]) -> dict[str, Value]:
    """Drives on no enclosure have a slot all the same."""
    tray, slot = found["tray"], int(found["slot"])
    enclosure = f"e{int(tray)}" if tray else "direct"
    return {
        "reference": f"{enclosure}/s{slot}",
        "enclosure": enclosure,
        "tray": int(tray) if tray else "-direct",
        "slot": slot,
    }


def _drive(row: Item, details: Item | None, key: str) -> Iterator[Record]:
    place = _DRIVE_PLACE.fullmatch(row.text("EID:Slt") or "")
    if not place:
        row.warn("has no EID:Slt")
        return
    word, group = row.text("State"), row.text("DG") or ""
    is_spare = word in ("GHS", "DHS")
    names = _place(place) | known(
        device_id=row.text("DID"),
        model=row.text("Model"),
        media=(row.text("Med") or "").lower() or None,
        # A dedicated spare names the group that it waits for.
        group=f"dg{group}" if group.isdigit() and not is_spare else None,
    )
    values = known(
        status=word and _DRIVE_STATES.get(word.lower(), word), spare=is_spare, capacity_bytes=_bytes(row.text("Size"))
    )
    if word in ("Rbld", "Cpybck"):
        values["action"] = "reconstructing" if word == "Rbld" else "copyback"
    if details:
        state, device = details.child(f"{key} State"), details.child(f"{key} Device attributes")
        wwn = (device.text("WWN") or "").upper()
        names |= known(
            wwn=wwn if re.fullmatch("[0-9A-F]{16,32}", wwn) and wwn.strip("0") else None,
            serial=device.text("SN"),
            vendor=device.text("Manufacturer Id"),
            firmware=device.text("Firmware Revision"),
        )
        values |= _counts(state, _ERRORS) | known(temperature_celsius=_celsius(state.text("Drive Temperature")))
        alert = state.text("S.M.A.R.T alert flagged by drive")
        if alert in ("Yes", "No") or "predictive_failures" in values:
            values["failure_predicted"] = alert == "Yes" or bool(values.get("predictive_failures"))
    yield Record("disk", SOURCE, names, values)
