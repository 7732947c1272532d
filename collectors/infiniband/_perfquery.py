"""`perfquery`, with basic, extended or detailed counters. It names a port only by LID or route, and number."""

import re

from collectors.infiniband._counters import BY_LABEL, TRAFFIC, put_labelled
from collectors.infiniband._lines import Line, lines_by_host, recogniser, skip
from collectors.infiniband._ports import ADAPTER, COUNTED
from collectors.records import Record, Report, Value
from collectors.text import count, excerpt

_TITLE = r"# ?(?P<what>Port[\w ]{0,60}): (?:Lid (?P<lid>[0-9]{1,5})|DR path)"
_HEADER = re.compile(rf"{_TITLE}(?P<route>.{{0,200}}?) port (?P<port>[0-9]{{1,3}})(?: \(.*\))?")
_FIELD = re.compile(r"(?P<label>[A-Za-z][A-Za-z0-9]{0,60}):\.*(?P<text>.*)")
_NO_COUNTERS = ("PortSelect", "CounterSelect", "CounterSelect2")
_ALL_PORTS = 255

looks_like_perfquery = recogniser(_TITLE)

#: A header, and the counts under it by label.
_Block = tuple[re.Match[str], dict[str, int]]


def parse_perfquery(text: str, file: str) -> Report:
    report = Report()
    records: dict[str, Record] = {}
    blocks = [block for lines in lines_by_host(text).values() for block in _blocks(lines, file, report)]
    # Where a port was asked both ways, its extended counters replace the basic ones.
    for header, counts in sorted(blocks, key=lambda block: "extended" in block[0]["what"]):
        new = _record(header)
        record = records.setdefault(str(new.id), new)
        for label, number in counts.items():
            # Some adapters answer the extended query with 32 bits of traffic.
            is_wide = "extended" in header["what"] and BY_LABEL.get(label) not in TRAFFIC
            put_labelled(record.values, label, number, is_wide=is_wide)
    report.records = list(records.values())
    return report


def _blocks(lines: list[Line], file: str, report: Report) -> list[_Block]:
    blocks: list[_Block] = []
    #: The labels under the latest header. One that comes again shows that the next port's header was lost.
    seen: set[str] | None = None
    for line in lines:
        if header := _HEADER.fullmatch(line[1]):
            blocks.append((header, {}))
            seen = set()
            continue
        found = _FIELD.fullmatch(line[1])
        if not found or seen is None or found["label"] in seen:
            skip(line, "perfquery", file, report)
            if line[1].startswith("#") or (found and seen and found["label"] in seen):
                seen = None
        elif found["label"] in _NO_COUNTERS:
            seen.add(found["label"])
        elif (number := count(found["text"])) is None:
            report.warn(file, line[0], f"{found['label']}: not a count: {excerpt(found['text'])}")
        else:
            seen.add(found["label"])
            blocks[-1][1][found["label"]] = number
    return blocks


def _record(header: re.Match[str]) -> Record:
    names: dict[str, Value] = {"lid": int(header["lid"])} if header["lid"] else {"route": header["route"].strip()}
    if int(header["port"]) == _ALL_PORTS:
        return Record("switch", COUNTED, names)
    return Record(ADAPTER, COUNTED, names | {"port": int(header["port"])})
