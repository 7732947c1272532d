"""What the push script writes. Every line of a reply is marked, so no reply can pass for the frame around it.

#spiderops-capture 1 node=oss1
#source lustre started=1769868000.02
|a line of standard output
!a line of standard error
#end lustre status=0 ended=1769868000.11
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from collectors.formats import Format
from collectors.records import CollectionError, Report
from collectors.sources import ServerSource
from collectors.text import check_lines, excerpt
from collectors.transports import MAX_REPLY_BYTES, CommandResult
from collectors.transports.guard import admitted

#: One reply of the largest size, with its marks.
MAX_CAPTURE_BYTES = MAX_REPLY_BYTES * 5 // 4
# The prefix is pdsh's or clush's.
_HEADER = re.compile(r"^(?P<prefix>[\w.-]{1,253}: )?#spiderops-capture (?P<version>[0-9]+) node=(?P<node>\S+)", re.M)
# Not every `date` knows %N.
_TIME = r"(?P<time>[0-9]{1,11}(?:\.[0-9]+)?)\S*"
_START = re.compile(rf"#source (?P<name>[\w-]{{1,100}}) started={_TIME}\s*")
_END = re.compile(rf"#end (?P<name>[\w-]+) status=(?P<status>[0-9]{{1,3}}|late|large) ended={_TIME}\s*")
_FAILURES = {
    "late": "the command did not end in time",
    "large": f"the reply passed the limit of {MAX_REPLY_BYTES // 2**20} MiB",
}
_KILLED = 137
_MAX_STRAY_LINES = 20


@dataclass
class Reply:
    """What one source's command gave. Times are on the server's clock."""

    node: str
    source: str
    line: int
    started: float
    #: None if the capture was cut short.
    ended: float | None = None
    status: str = str(_KILLED)
    stdout: list[str] = field(default_factory=list)
    stderr: list[str] = field(default_factory=list)
    first_garbled_line: int | None = None

    def parse(self, sources: Mapping[str, ServerSource], file: str) -> Report:
        """As a poll of the source would have it. Raises CollectionError where that would."""
        if self.source not in sources:
            raise CollectionError("this version of SpiderOps has no such source")
        if self.status in _FAILURES:
            raise CollectionError(_FAILURES[self.status])
        cut = "the capture ends before this reply does"
        stdout, stderr = ("\n".join([*lines, ""]) for lines in (self.stdout, self.stderr))
        try:
            report = sources[self.source].parse(admitted(CommandResult(stdout, stderr, int(self.status))))
        except CollectionError:
            if self.ended is None:
                raise CollectionError(cut) from None
            raise
        if self.ended is None:
            report.warn(file, self.line, cut)
        if self.first_garbled_line:
            report.warn(file, self.first_garbled_line, "expected a line that starts with | or !")
        if self.ended is None or self.first_garbled_line:
            report.complete.clear()
        return report


def read_replies(text: str, file: str, report: Report) -> Iterator[Reply]:
    """Warns in `report` of what belongs to no reply. Raises CollectionError unless `text` is a capture."""
    header = _HEADER.search(text[:8192])
    if not header:
        raise CollectionError("expected the output of the push script, which starts with #spiderops-capture")
    if header["version"] != "1":
        raise CollectionError(f"the capture is of version {header['version'][:9]}; this SpiderOps reads version 1")
    check_lines(text)
    prefix, node, strays = header["prefix"] or "", header["node"], 0
    reply: Reply | None = None
    # A last line without its end may be cut anywhere, even inside a number.
    *lines, last = text[header.start() :].split("\n")
    lines += [last] if _END.fullmatch(last.removeprefix(prefix)) and "." in last.rpartition("=")[2] else []
    for number, whole in enumerate(lines, text.count("\n", 0, header.start()) + 1):
        line = whole.removeprefix(prefix)
        if reply and line.startswith(("|", "!")):
            (reply.stdout if line[0] == "|" else reply.stderr).append(line[1:])
        elif (another := _HEADER.match(whole)) and another["node"] != node:
            report.warn(file, number, f"only {excerpt(node)} is read; give each node's capture a file of its own")
            if not prefix:
                break
        elif another or not line.strip() or not whole.startswith(prefix):
            continue
        elif start := _START.fullmatch(line):
            if reply:
                yield reply
            reply = Reply(node, start["name"], number, float(start["time"]))
        elif reply and (end := _END.fullmatch(line)) and end["name"] == reply.source:
            reply.status, reply.ended = end["status"], float(end["time"])
            yield reply
            reply = None
        elif reply:
            # The source's parser must see the damage, or it might take a lost counter for zero.
            reply.stdout.append(line)
            reply.first_garbled_line = reply.first_garbled_line or number
        elif (strays := strays + 1) <= _MAX_STRAY_LINES:
            report.warn(file, number, f"belongs to no source: {excerpt(line)}")
    if reply:
        yield reply


def capture_format(sources: Mapping[str, ServerSource]) -> Format:
    return Format("push", lambda text: bool(_HEADER.search(text[:8192])), partial(_parse_file, sources))


def _parse_file(sources: Mapping[str, ServerSource], text: str, file: str) -> Report:
    whole = Report()
    try:
        replies = list(read_replies(text, file, whole))
    except CollectionError as error:
        whole.warn(file, None, str(error))
        return whole
    for reply in replies:
        try:
            report = reply.parse(sources, file)
        except CollectionError as error:
            whole.warn(file, reply.line, f"{reply.source}: {error}")
            continue
        for record in report.records:
            # So that two captures give rates over the time that really passed between them.
            record.clock = record.clock or reply.ended
        for notice in report.notices:
            line, message = (notice.line, notice.message) if notice.file == file else (reply.line, str(notice))
            whole.warn(file, line, f"{reply.source}: {message}")
        whole.records += report.records
        whole.complete |= report.complete
    return whole
