"""The text that a server's tools print, as people save it."""

import re
from collections import defaultdict
from collections.abc import Callable

from collectors.records import Report

#: Each line with its number.
Lines = list[tuple[int, str]]

# zpool's own headings look like the prefixes of pdsh and clush.
_PREFIX = re.compile(r"(?!(?:pool|state|status|action|scan|see|config|errors|remove|expand):)([\w.-]{1,100}):(?: |$)")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")
_TITLE_LINES = 6


def starts_with(pattern: re.Pattern[str], text: str) -> bool:
    """True if one of the first lines fits. Further down, it would be a log or a report that quotes the tool."""
    lines = [line for line in _COLOUR.sub("", text[:8192]).split("\n") if line.strip()][:_TITLE_LINES]
    return any(pattern.match(line) or pattern.match(_without_prefix(line)) for line in lines)


def parse_each_host(text: str, file: str, parse: Callable[[Lines, str], Report]) -> Report:
    """Output that pdsh or clush gathered is read host by host, and its records name their host."""
    lines = list(enumerate(_COLOUR.sub("", text).split("\n"), 1))
    hosts: dict[str, Lines] = defaultdict(list)
    for number, line in lines:
        if found := _PREFIX.match(line):
            hosts[found[1]].append((number, line[found.end() :]))
    if 2 * sum(map(len, hosts.values())) <= sum(bool(line.strip()) for _, line in lines):
        return parse(lines, file)
    report = Report()
    for host, own in hosts.items():
        part = parse(own, file)
        for record in part.records:
            record.id["host"] = host
        report.extend(part)
    return report


def _without_prefix(line: str) -> str:
    found = _PREFIX.match(line)
    return line[found.end() :] if found else line
