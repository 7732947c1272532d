"""The lines of a saved session, without what the shell and pdsh added."""

import re
from collections import defaultdict
from collections.abc import Callable

from collectors.records import Report
from collectors.text import excerpt

#: Its number in the file, and its text without the indentation.
Line = tuple[int, str]

_HOST = re.compile(r"(?!(?:CA|Switch|Router|ibwarn|ibpanic):)([\w.-]{1,255}):(?: |$)")
_PROMPT = re.compile(r"(?:\[[\w.-]+@[^\]]*\]|[\w.-]+@[\w.-]+:\S*|bash-[0-9.]+) ?[#$>](?: |$)|\$ ")
_COMPLAINT = re.compile(r"ibwarn:|ibpanic:|\S{0,200}\.c:[0-9]+; |\w{1,30}: iberror:")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[mK]")
# The tools cut names at 64 bytes, and their longest line lists 25 counters.
_MAX_LINE = 4096
_HEAD = 2**18


def recogniser(pattern: str) -> Callable[[str], bool]:
    """Whether some line near the top of a text starts with `pattern`."""
    compiled = re.compile(rf"^(?:[\w.-]{{1,255}}: )?[ \t]{{0,40}}(?:{pattern})", re.MULTILINE)
    return lambda text: bool(compiled.search(_plain(text[:_HEAD])))


def lines_by_host(text: str) -> dict[str, list[Line]]:
    """The host is empty unless pdsh or clush put its name on each line."""
    numbered = enumerate(_plain(text).split("\n"), 1)
    lines = [(number, line[:_MAX_LINE]) for number, line in numbered if line.strip() and not _PROMPT.match(line)]
    prefixes = [_HOST.match(line) for _, line in lines]
    is_prefixed = 2 * sum(map(bool, prefixes)) > len(lines)
    hosts: dict[str, list[Line]] = defaultdict(list)
    for (number, line), prefix in zip(lines, prefixes, strict=True):
        host, rest = (prefix[1], line[prefix.end() :]) if prefix and is_prefixed else ("", line)
        if rest.strip():
            hosts[host].append((number, rest.strip()))
    return hosts


def _plain(text: str) -> str:
    """Without what `grep --color` and a paste from a web page add."""
    return _COLOUR.sub("", text).replace("\N{NO-BREAK SPACE}", " ")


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
