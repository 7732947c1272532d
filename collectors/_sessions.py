"""Output saved from a terminal: of one host, or of many through pdsh or clush."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

#: Its number in the file, and its text.
Line = tuple[int, str]

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[mK]")
_PREFIX = re.compile(r"(\w[\w.-]{0,252}):(?: |$)")


def plain(text: str) -> str:
    """Without the colours of a terminal, and the spaces that do not break, from mail or a web page."""
    return _COLOUR.sub("", text).replace("\N{NO-BREAK SPACE}", " ")


def split_prefix(line: str, headings: Collection[str] = ()) -> tuple[str, str]:
    """The host, if there is one, and the rest. `headings` are the tool's own words that look like a host."""
    found = _PREFIX.match(line)
    return (found[1], line[found.end() :]) if found and found[1] not in headings else ("", line)


def by_host(lines: Iterable[Line], headings: Collection[str] = ()) -> dict[str, list[Line]]:
    """Nothing unless most lines have a host's prefix. Those without one are under the empty name."""
    hosts: dict[str, list[Line]] = defaultdict(list)
    lead = 0
    for number, line in lines:
        host, rest = split_prefix(line, headings)
        lead += 1 if host else -bool(line.strip())
        # clush reports failures under its own name.
        hosts["" if host == "clush" else host].append((number, line if host == "clush" else rest))
    return dict(hosts) if lead > 0 else {}
