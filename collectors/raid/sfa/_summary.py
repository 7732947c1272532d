"""`show subsystem summary`: a table for each kind of part, under a banner of stars.

Columns differ between releases, so only those at the ends of a row are read. docs/arrays.md says what each rests on.
"""

import re
from collections import Counter
from collections.abc import Callable

from collectors.raid._item import known
from collectors.raid.sfa._inventory import SOURCE
from collectors.records import Record, Report, Value
from collectors.text import excerpt

_BANNER = re.compile(r"^ {0,8}\* {1,20}(?P<title>[A-Za-z][A-Za-z ]{1,40}?)(?:\(s\))? {1,20}\* *$", re.MULTILINE)
_ROW = re.compile(r"[0-9]{1,9}(?: |$)")
_TOTAL = re.compile(r"Total (?P<title>Physical Disk|Virtual Disk)s: (?P<count>[0-9]{1,9})")
_MAX_ROW = 300
_NEEDED = ("Controller", "Physical Disk", "Pool", "Virtual Disk", "Enclosure")
_JOBS = "Background Jobs"

_INDEX = r"(?P<index>[0-9]{1,9})"
_WORD = r"[A-Z][A-Z_]{1,19}"
_STATES = {
    **dict.fromkeys(("GOOD", "NORM", "NORMAL", "READY", "OK", "TRUE", "SPARE", "HOT_SPARE"), "optimal"),
    **dict.fromkeys(("FAIL", "FAILED", "FALSE", "NOK"), "failed"),
    **dict.fromkeys(("DEGRAD", "DEGRADED", "NORED"), "degraded"),
    **dict.fromkeys(("CRITICL", "CRITICAL", "FAULT", "FLT"), "critical"),
    **dict.fromkeys(("MISS", "AMIS", "MNRB"), "removed"),
    **dict.fromkeys(("RBLD", "WTRB"), "rebuilding"),
    "WARN": "warning",
}
_ACTIONS = {"REBUILD": "reconstructing", "VERIFY": "verifying", "INITIALIZE": "initializing"}


def looks_like_summary(text: str) -> bool:
    return any(banner["title"] in _TABLES for banner in _BANNER.finditer(text[:8192])) and "Idx" in text[:8192]


def parse_summary(text: str, file: str) -> Report:
    """`complete` says that every table was there, and whole."""
    report, title, rows = Report(), "", Counter[str]()
    spare_pools, ends_in_row = set(), False
    lines = text.split("\n")
    for number, printed in enumerate(lines, 1):
        line = " ".join(printed.split())
        is_row = bool(_ROW.match(line))
        ends_in_row = is_row if line else ends_in_row
        if banner := _BANNER.match(printed):
            title = banner["title"]
            rows[title] += 0
        elif (total := _TOTAL.fullmatch(line)) and total["title"] == title:
            if int(total["count"]) != rows[title]:
                report.warn(file, number, f"{rows[title]} rows stand above {excerpt(line)}")
            title = ""
        elif line.startswith("Found:"):
            # A count of each model follows the disks, and looks much like them.
            rows["models"] += 1
        elif is_row and title == "Spare Pool":
            spare_pools.add(f"pool{int(line.split()[0])}")
        elif is_row and title in _TABLES and not (title == "Physical Disk" and rows["models"]):
            rows[title] += 1
            pattern, read = _TABLES[title]
            # A last row without its line end may have lost letters.
            if number < len(lines) and len(line) <= _MAX_ROW and (found := pattern.fullmatch(line)):
                report.records.append(read(found))
            else:
                report.warn(file, number, f"not a row of the table {title} that SpiderOps knows: {excerpt(line)}")
    _relate(report.records, spare_pools)
    if not report.notices and not ends_in_row and all(rows[each] for each in _NEEDED):
        report.complete.add(SOURCE)
    if _JOBS in rows and report.complete:
        for pool in (each for each in report.records if each.kind == "raid_group"):
            pool.values["action"] = "none"
    return report


def _relate(records: list[Record], spare_pools: set[str]) -> None:
    is_partner_down = any(each.values.get("controller_slots") and each.values["status"] == "failed" for each in records)
    for each in records:
        if each.kind == "disk" and str(each.id.get("group")) in spare_pools:
            del each.id["group"]
        if each.kind == "disk":
            each.values["spare"] = "group" not in each.id and each.values["status"] == "optimal"
        # The controller that answers is not the one that has failed.
        elif each.kind == "controller" and is_partner_down and each.values["locality"] == "remote":
            each.values["status"] = "failed"
    for each in records:
        # The controller's own fault tells it.
        if each.values.get("controller_slots") and each.values["status"] == "failed":
            each.values["status"] = "warning"
    records[:] = [each for each in records if each.kind != "raid_group" or each.id["reference"] not in spare_pools]


def _health(*words: str) -> dict[str, Value]:
    """A word that no list knows is shown as it is, and never passes for healthy."""
    statuses = [_STATES.get(re.split("[* ]", word)[0], word) for word in words]
    bad = [each for each in statuses if each != "optimal"]
    if not bad:
        return {"status": "optimal"}
    status = next((each for each in ("failed", "removed") if each in bad), bad[0])
    return known(status=status, reason=None if list(words) == [status] else " ".join(words))


def _controller(row: re.Match[str]) -> Record:
    names: dict[str, Value] = {"controller": f"controller{int(row['index'])}", "label": row["name"]}
    values: dict[str, Value] = {"status": "optimal", "role": row["role"].lower(), "locality": row["locality"].lower()}
    return Record("controller", SOURCE, names, values)


def _disk(row: re.Match[str]) -> Record:
    names = known(
        reference=f"pd{int(row['index'])}",
        # A disk that is gone may have only zeros.
        wwn=row["wwn"].upper() if row["wwn"].strip("0") else None,
        vendor=row["vendor"],
        model=row["model"],
        serial=row["serial"],
        group=f"pool{int(row['pool'])}" if row["pool"].isdigit() else None,
        enclosure=f"enclosure{int(row['enclosure'])}",
        tray=int(row["enclosure"]),
        slot=int(row["slot"]),
    )
    return Record("disk", SOURCE, names, _health(row["health"], row["state"]))


def _pool(row: re.Match[str]) -> Record:
    values = _health(row["state"]) | known(
        redundancy=0 if row["state"] == "NORED" else None, write_locked=row["state"] == "AWL" or None
    )
    return Record("raid_group", SOURCE, {"reference": f"pool{int(row['index'])}", "name": row["name"]}, values)


def _volume(row: re.Match[str]) -> Record:
    names = known(reference=f"vd{int(row['index'])}", name=row["name"], group=f"pool{int(row['pool'])}")
    owner = re.search(r" ([01])\([LR]\) ", row["rest"])
    return Record("volume", SOURCE, names | known(controller=owner and f"controller{owner[1]}"), _health(row["state"]))


def _job(row: re.Match[str]) -> Record:
    action = next((action for word, action in _ACTIONS.items() if word in row["type"]), None)
    names = known(reference=f"job{int(row['index'])}", target=f"pool{int(row['pool'])}")
    values = known(action=action, action_state=row["state"].lower(), progress_percent=int(row["percent"]))
    return Record("array_job", SOURCE, names, values)


def _enclosure(row: re.Match[str]) -> Record:
    names = known(enclosure=f"enclosure{int(row['index'])}", tray=int(row["index"]), model=row["model"])
    values = _health(row["state"]) | {"controller_slots": int(row["type"] == "CONTROLLER")}
    return Record("enclosure", SOURCE, names, values)


def _battery(row: re.Match[str]) -> Record:
    enclosure = f"enclosure{int(row['enclosure'])}"
    names = known(reference=f"{enclosure}-battery{int(row['index'])}", enclosure=enclosure, tray=int(row["enclosure"]))
    values = _health(row["state"]) | {"charge_percent": int(row["charge"])}
    if row["present"] == "FALSE" or row["ac_failure"] == "TRUE":
        values["status"] = "removed" if row["present"] == "FALSE" else "noinput"
    return Record("battery", SOURCE, names | {"slot": int(row["slot"])}, values)


_TABLES: dict[str, tuple[re.Pattern[str], Callable[[re.Match[str]], Record]]] = {
    title: (re.compile(pattern, re.ASCII), read)
    for title, pattern, read in (
        (
            "Controller",
            rf"{_INDEX} (?P<name>\S+) (?P<role>PRIMARY|SECONDARY) (?P<locality>LOCAL|REMOTE) .*",
            _controller,
        ),
        (
            "Physical Disk",
            r"(?P<enclosure>[0-9]{1,9}) (?:[0-9]+ )?(?P<slot>[0-9]{1,9}) "
            r"(?:(?P<vendor>[A-Za-z]\S*) (?P<model>\S+) .* (?P<serial>\S+) )?"
            rf"(?P<pool>[0-9]{{1,9}}|{_WORD}) (?P<health>{_WORD}) {_INDEX} (?P<state>{_WORD}(?:\*[LR]?| [LR])?)"
            r" ?\+? (?P<wwn>[0-9a-fA-F]{16})(?: \S+)?",
            _disk,
        ),
        ("Pool", rf"{_INDEX} (?P<name>\S+) (?P<state>{_WORD}) ?(?:\(FLT\))? [0-9].*", _pool),
        (
            "Virtual Disk",
            rf"{_INDEX} (?P<name>\S+) (?P<state>{_WORD}) (?P<pool>[0-9]{{1,9}})(?P<rest> [0-9].*)",
            _volume,
        ),
        (
            _JOBS,
            rf"{_INDEX} (?P<type>[A-Z_ ]+) POOL:(?P<pool>[0-9]{{1,9}}) \([^()]*\) ?(?P<state>{_WORD})"
            r" (?P<percent>[0-9]{1,3})%.*",
            _job,
        ),
        (
            "Enclosure",
            rf"{_INDEX} \S+ (?P<type>{_WORD}) 0x\w+ \S+ (?P<model>\S+) (?:.* )?(?P<state>{_WORD})",
            _enclosure,
        ),
        (
            "UPS",
            rf"{_INDEX} (?P<enclosure>[0-9]{{1,9}}) (?P<slot>[0-9]{{1,9}}) (?P<present>TRUE|FALSE)"
            rf" (?P<charge>[0-9]{{1,3}})% [0-9]+ min (?:TRUE|FALSE) (?P<ac_failure>TRUE|FALSE) (?P<state>{_WORD})\b.*",
            _battery,
        ),
    )
}
