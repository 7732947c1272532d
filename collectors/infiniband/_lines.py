"""The lines of a saved session, without what the shell and pdsh added."""

import re
from collections.abc import Callable

from collectors._sessions import Line as Line
from collectors._sessions import by_host, plain
from collectors.records import Report
from collectors.text import excerpt

_HEADINGS = {"CA", "Switch", "Router", "ibwarn", "ibpanic"}
_PROMPT = re.compile(r"(?:\[[\w.-]+@[^\]]*\]|[\w.-]+@[\w.-]+:\S*|bash-[0-9.]+) ?[#$>](?: |$)|\$ ")
_COMPLAINT = re.compile(r"ibwarn:|ibpanic:|\S{0,200}\.c:[0-9]+; |\w{1,30}: iberror:")
# The tools cut names at 64 bytes, and their longest line lists 25 counters.
_MAX_LINE = 4096
_HEAD = 2**18


def recogniser(pattern: str) -> Callable[[str], bool]:
    """Whether some line near the top of a text starts with `pattern`."""
    compiled = re.compile(rf"^(?:[\w.-]{{1,255}}: )?[ \t]{{0,40}}(?:{pattern})", re.MULTILINE)
    return lambda text: bool(compiled.search(plain(text[:_HEAD])))


def lines_by_host(text: str) -> dict[str, list[Line]]:
    """Without indentation. The host is empty unless pdsh or clush put its name on each line."""
    numbered = enumerate(plain(text).split("\n"), 1)
    lines = [(number, line[:_MAX_LINE]) for number, line in numbered if line.strip() and not _PROMPT.match(line)]
    hosts = by_host(lines, _HEADINGS) or {"": lines}
    stripped = {host: [(number, line.strip()) for number, line in own if line.strip()] for host, own in hosts.items()}
    return {host: own for host, own in stripped.items() if own}


def all_lines(text: str) -> list[Line]:
    """For the tools that tell of the whole fabric, whichever host ran them."""
    return [line for lines in lines_by_host(text).values() for line in lines]


def is_complaint(line: str) -> bool:
    """Whether the tool wrote this to its standard error."""
    return bool(_COMPLAINT.match(line))


def skip(line: Line, tool: str, file: str, report: Report) -> None:
    number, text = line
    cause = f"{tool} complained" if is_complaint(text) else f"cannot be read as {tool} output here"
    report.warn(file, number, f"{cause}: {excerpt(text)}")
