"""The text that a server's tools print, as people save it."""

import re
from collections.abc import Callable

from collectors._sessions import Line, by_host, plain, split_prefix
from collectors.records import Report

Lines = list[Line]

_ZPOOL_HEADINGS = {"pool", "state", "status", "action", "scan", "see", "config", "errors", "remove", "expand"}
_TITLE_LINES = 6


def starts_with(pattern: re.Pattern[str], text: str) -> bool:
    """True if one of the first lines fits. Further down, it would be a log or a report that quotes the tool."""
    lines = [line for line in plain(text[:8192]).split("\n") if line.strip()][:_TITLE_LINES]
    return any(pattern.match(line) or pattern.match(split_prefix(line, _ZPOOL_HEADINGS)[1]) for line in lines)


def parse_each_host(text: str, file: str, parse: Callable[[Lines, str], Report]) -> Report:
    """Output that pdsh or clush gathered is read host by host, and its records name their host."""
    lines = list(enumerate(plain(text).split("\n"), 1))
    if not (hosts := by_host(lines, _ZPOOL_HEADINGS)):
        return parse(lines, file)
    report = Report()
    hosts.pop("", None)
    for host, own in hosts.items():
        part = parse(own, file)
        for record in part.records:
            record.id["host"] = host
        report.extend(part)
    return report
