"""DDN S2A, through its socket API. A reply is `status@pair count@key@value@...@$`, and keys repeat."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

from collectors.raid._histograms import latency_tails
from collectors.raid._item import known
from collectors.raid.sources import Console, ControllerSource
from collectors.records import CollectionError, Record, Report, Value
from collectors.text import count, excerpt

_INVENTORY = "ddn-s2a-inventory"
_START = re.compile(r"^[ \t]*(?P<status>-?[0-9]{1,6})@(?P<pairs>[0-9]{1,6})@(?=[A-Za-z$])", re.MULTILINE)
_NUMBER = re.compile(r"[0-9]{1,20}(\.[0-9]{1,9})?")
_RATES = {
    **{f"{way}_MBs": (f"{way.lower()}_bytes_per_second", 2**20) for way in ("Read", "Write", "Rebuild", "Verify")},
    **{f"{way}_IOs": (f"{way.lower()}_ops_per_second", 1) for way in ("Read", "Write")},
    "Read_Hits": ("read_hit_percent", 1),
}
# The stem of a fault's keys: the kind of part, and its state.
_FAULTS = {
    "disk": ("disk", "failed"),
    "avr_fan_ctrl": ("fan", "failed"),
    "avr_pwr_sup": ("power_supply", "failed"),
    "avr_temp_W": ("thermal_sensor", "warning"),
    "avr_temp_C": ("thermal_sensor", "critical"),
}
# Key, its value when all is well, and what any other value means.
_TROUBLES = (
    ("ping_fault", "FALSE", "a ping fault"),
    ("system_fully_booted", "TRUE", "not fully booted"),
    ("cache_coherency", "established", "no cache coherency"),
    ("dual_comm_established", "TRUE", "no link between the controllers"),
    ("ethernet_working", "established", "no Ethernet between the controllers"),
)

_Fields = dict[str, list[str]]
_Warn = Callable[[str], None]


def looks_like_s2a(text: str) -> bool:
    return bool(_START.search(text[:1024]))


def parse_s2a(text: str, file: str = "reply") -> Report:
    report = Report()
    for number, line in enumerate(text.split("\n"), 1):
        if start := _START.match(line):
            warn = partial(report.warn, file, number)
            # The last word is `$`, or else one that was cut.
            *words, last = line[start.end() :].split("@")
            if is_cut := not last.startswith("$") or len(words) % 2:
                warn("the reply is cut short, or has lost an @")
            if start["status"] != "0":
                warn(f"refused with status {start['status']}: {excerpt(' '.join(words))}")
                continue
            fields: _Fields = defaultdict(list)
            for key, value in zip(words[::2], words[1::2], strict=False):
                fields[key].append(value.strip()[:200])
            report.records += [*_rates(fields, warn), *_faults(fields, warn, is_whole=not is_cut)]
            report.records += [] if is_cut else _delays(fields, warn)
    if not report.records and not report.notices and not looks_like_s2a(text):
        report.warn(file, 1, f"not a reply of the S2A API: {excerpt(text)}")
    return report


def _rates(fields: _Fields, warn: _Warn) -> Iterator[Record]:
    whole: dict[str, Value] = {}
    ports: dict[int, dict[str, Value]] = defaultdict(dict)
    for key, (name, unit) in _RATES.items():
        places = [(whole, text) for text in fields[f"All_ports_{key}"]]
        for values, text in places + [(ports[port], text) for port, text in enumerate(fields[key], 1)]:
            if _NUMBER.fullmatch(text):
                values[name] = float(text) * unit
            else:
                warn(f"{key} is not a number: {excerpt(text)}")
    if whole:
        yield Record("array", "ddn-s2a-rates", {}, whole)
    for port, values in ports.items():
        yield Record("host_port", "ddn-s2a-rates", {"reference": f"host_port{port}", "slot": port}, values)


def _delays(fields: _Fields, warn: _Warn) -> list[Record]:
    labels = fields["time_interval_in_seconds"]
    if not labels:
        return []
    edges = [math.inf if each.startswith(">") else float(each) if _NUMBER.fullmatch(each) else 0 for each in labels]
    if not all(low < high for low, high in pairwise([0, *edges])):
        warn("the intervals of the delay histogram do not rise")
        return []
    # Empty buckets at the end are left out.
    closed = (*(edge for edge in edges if edge < math.inf), math.inf)
    values: dict[str, Value] = {}
    for side, prefix in (("host", ""), ("disk", "disk_")):
        for way in ("read", "write"):
            counts = [number for text in fields[f"{side}_{way}s"] if (number := count(text)) is not None]
            if len(counts) == len(labels):
                values |= latency_tails(prefix + way, closed, counts)
            else:
                warn(f"{side}_{way}s does not have a count for each interval")
    return [Record("array", "ddn-s2a-delays", {}, values)] if values else []


def _faults(fields: _Fields, warn: _Warn, *, is_whole: bool) -> Iterator[Record]:
    """Only parts that have failed are listed, so they are told as the array's own faults and not as components."""
    values: dict[str, Value] = {}
    for stem, (kind, status) in _FAULTS.items():
        for text in fields[f"{stem}_failures_count"][:1]:
            items, number = fields[f"failed_{stem}_item"], count(text)
            if number is None:
                warn(f"{stem}_failures_count is not a count: {excerpt(text)}")
                is_whole = False
            unnamed = [f"{number - len(items)} unnamed"] if number and number > len(items) else []
            values[f"{status}_{kind}_names"] = items + unnamed
    troubles = [words for key, good, words in _TROUBLES if any(each != good for each in fields[key])]
    if values or troubles:
        status_ = "warning" if troubles else "optimal" if is_whole else None
        yield Record("array", _INVENTORY, {}, values | known(status=status_, reason=", ".join(troubles) or None))
    for unit in (1, 2):
        for text in fields[f"hstd{unit}_online_failure"][:1]:
            detail = next(iter(fields[f"hstd{unit}_online_status"]), None)
            # `Not installed` is the absent partner of a single controller.
            if text in ("TRUE", "FALSE") and (detail or "").lower() != "not installed":
                state = known(status="failed" if text == "TRUE" else "optimal", reason=detail)
                yield Record("controller", _INVENTORY, {"controller": f"unit{unit}", "label": f"unit{unit}"}, state)


def _collect(code: str, console: Console, deadline: float, _system_id: str | None) -> Report:
    address, reply = console.ask(code, deadline)
    report = parse_s2a(reply, f"command {code}")
    if not report.records:
        raise CollectionError(
            str(report.notices[0]) if report.notices else f"command {code} gave nothing that is known"
        )
    for record in report.records:
        # Each controller of a couplet counts for itself.
        record.epoch = address
    return report


S2A = (
    ControllerSource("ddn-s2a-health", partial(_collect, "1600"), "health"),
    ControllerSource("ddn-s2a-rates", partial(_collect, "2300"), "traffic"),
    ControllerSource("ddn-s2a-delays", partial(_collect, "2301"), "histograms"),
)
