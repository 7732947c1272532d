"""A saved `/proc/mounts`, which shows the targets and file systems that a node had mounted."""

import re

from collectors.records import Record, Report, Value
from collectors.text import excerpt

_ROW = re.compile(r"(?P<device>\S+) (?P<path>/\S*) (?P<type>[\w.-]+) (?P<options>r[ow](?:,\S+)?) [0-9] [0-9] *")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2})")


def looks_like_mounts(text: str) -> bool:
    lines = [line for line in text[:8192].split("\n") if line.strip()][:10]
    return bool(lines) and 2 * sum(bool(_ROW.fullmatch(line)) for line in lines) >= len(lines)


def parse_mounts(text: str, file: str) -> Report:
    report = Report()
    for number, line in enumerate(text.split("\n"), 1):
        if not (row := _ROW.fullmatch(line)):
            if line.strip():
                report.warn(file, number, f"expected a device, a path, a type and options: {excerpt(line)}")
            continue
        names: dict[str, Value] = {key: _unescaped(row[key]) for key in ("device", "path", "type")}
        options = dict(option.partition("=")[::2] for option in row["options"].split(","))
        if row["type"] == "lustre" and "svname" in options:
            names["target"] = options["svname"]
        elif row["type"] == "lustre" and ":/" in row["device"]:
            names["filesystem"] = row["device"].partition(":/")[2].partition("/")[0]
        # A target's own mount point is always `ro`, which says nothing of its back end.
        is_target = row["type"] == "lustre" and "filesystem" not in names
        report.records.append(Record("mount", "mounts", names, {} if is_target else {"read_only": "ro" in options}))
    return report


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 8) or 32), text)
