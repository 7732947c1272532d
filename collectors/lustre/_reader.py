"""Splitting text into parameters, as it arrives."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import PurePath

from collectors.lustre._jobs import JobReader
from collectors.lustre._node import Node
from collectors.lustre._parameters import FOLDERS, Parameter, guess_name, parameter_name
from collectors.lustre._parser import finish, read_parameter
from collectors.records import CollectionError, Report
from collectors.text import MAX_FILE_BYTES, excerpt

_TOP_LEVEL = (
    "version|health_check|memused|memused_max|lnet_memused|devices|jobid_var|jobid_name|nis|(?:export|peer)s_summed"
)
_KNOWN = re.compile(
    rf"^[ \t]*(?:(?:(?:{FOLDERS})\.[^\s=]+|{_TOP_LEVEL})=|stats=\n?(?:[0-9]+ ){{10}}[0-9]|routes=\s*Routing "
    r"|routers=\s*ref |peers=\s*nid |buffers=\s*pages |==> \S*/(?:fs|debug|sys)/(?:lustre|lnet)/)",
    re.MULTILINE,
)
# `name=` from lctl, or the heading that `tail` and `head` put above each file.
_NAME = re.compile(r"[ \t]*([a-z][^\s=]*)=|==> (\S+) <==")
_JOBS = re.compile(r"(?:obdfilter|mdt)\.([^.]+)\.job_stats")
_PROMPT = re.compile(r"(?:\[\w+@[^\]]*\]|\w+@[^\s:]+:\S*|\S+:~ |)[#$](?: |$)")
_HOST_PREFIX = re.compile(r"([A-Za-z0-9][\w.-]{0,252}):(?: |$)")
# lctl complains of every pattern that does not apply to this node.
_COMPLAINT = "error: get_param:"
_MAX_LINE = 2**20
_MAX_HOSTS = 4096
_MAX_WARNINGS = 1000
_RECORDS_PER_PART = 1000


def looks_like_lustre(text: str) -> bool:
    return _is_plain(text) or _has_host_prefixes(text)


def parse_lustre(text: str, file: str = "lctl") -> Report:
    """Read the output of `lctl`, `lnetctl` or `lfs df`. Parameters that SpiderOps does not use are passed over."""
    report = Report()
    for _, part in stream_lustre([text], file):
        report.extend(part)
    return report


def parse_lustre_files(files: Iterable[tuple[str, str, str]]) -> Report:
    """Read a copied tree, given as (parameter name, text, file) for each of its files."""
    reader = Reader("")
    for name, text, reader.file in files:
        reader.begin(name)
        reader.number = 1
        reader.add(text)
        reader.end()
    return reader.finish()


def stream_lustre(pieces: Iterable[str], file: str) -> Iterator[tuple[str, Report]]:
    """Records in parts, so that jobs never pile up. Each has its host, if pdsh or clush gathered several."""
    readers: dict[str, Reader] = {}
    failure = Report()
    try:
        for host, text, number in _by_host(_whole_lines(pieces)):
            if host not in readers:
                if len(readers) == _MAX_HOSTS:
                    raise CollectionError(f"names more than {_MAX_HOSTS} hosts")
                readers[host] = Reader(file)
            readers[host].number = number or readers[host].number
            readers[host].feed(text)
            if part := readers[host].take_part():
                yield _from_host(host if len(readers) > 1 else "", part)
    except CollectionError as error:
        failure.warn(file, None, f"{error}; the rest is left out")
    for host, reader in readers.items():
        yield _from_host(host if len(readers) > 1 else "", reader.finish(was_cut=bool(failure.notices)))
    if failure.notices or not readers:
        yield "", failure


class Reader:
    """Takes one node's output in pieces of whole lines."""

    def __init__(self, file: str) -> None:
        self.file = file
        #: Of the next line.
        self.number = 1
        self._node = Node()
        self._parameter: Parameter | None = None
        self._jobs: JobReader | None = None
        self._held = 0

    def feed(self, text: str) -> None:
        start = position = 0
        # Looking for `=` is many times faster than looking at each line.
        while (equals := text.find("=", position)) >= 0:
            line_start = text.rfind("\n", 0, equals) + 1
            position = text.find("\n", equals) + 1 or len(text)
            if found := _NAME.match(text, line_start):
                self.add(text[start:line_start])
                self.begin(found[1] or _name_of(found[2]) or "unknown")
                start = found.end()
        self.add(text[start:])

    def begin(self, name: str) -> None:
        self.end()
        if name.endswith("job_stats") and (found := _JOBS.fullmatch(name)):
            self._jobs = JobReader(name, found[1], self.file, self._node.report)
        else:
            self._parameter = Parameter(name, self.file)

    def add(self, text: str) -> None:
        """More of the current parameter's value."""
        if not text:
            return
        if not (self._jobs or self._parameter):
            guessed = guess_name(text, self.file)
            self.begin(_name_of(self.file) or (guessed[0] if guessed and _JOBS.fullmatch(guessed[0]) else ""))
        if self._jobs:
            self.number = self._jobs.feed(text, self.number)
            return
        self._held += len(text)
        if self._held > MAX_FILE_BYTES:
            raise CollectionError(f"has more than {MAX_FILE_BYTES // 2**20} MiB besides job_stats")
        lines, first = text.split("\n"), self.number
        self.number += len(lines) - 1
        may_hold_others = "#" in text or "$" in text or _COMPLAINT in text
        for number, line in enumerate(lines, first):
            if may_hold_others and _PROMPT.match(line):
                self.begin("")
            elif self._parameter and line.strip() and not (may_hold_others and line.startswith(_COMPLAINT)):
                self._parameter.lines.append((number, line))
        if self._parameter:
            self._parameter.ends_abruptly = not text.endswith("\n")

    def end(self) -> None:
        parameter, jobs = self._parameter, self._jobs
        self._parameter = self._jobs = None
        if jobs:
            jobs.close()
        if parameter and not parameter.name:
            self._name(parameter)
        if not (parameter and parameter.lines):
            return
        if parameter.name.endswith("job_stats") and (found := _JOBS.fullmatch(parameter.name)):
            jobs = JobReader(parameter.name, found[1], self.file, self._node.report)
            jobs.feed("".join(f"{line}\n" for _, line in parameter.lines), parameter.lines[0][0])
            jobs.close()
        else:
            read_parameter(self._node, parameter)

    def take_part(self) -> Report | None:
        """The records that are finished, once there are many."""
        report = self._node.report
        del report.notices[_MAX_WARNINGS + 1 :]
        if len(report.records) < _RECORDS_PER_PART:
            return None
        part, report.records = Report(report.records), []
        return part

    def finish(self, *, was_cut: bool = False) -> Report:
        if was_cut:
            # Lines lost from the end of a counter file would read as zeros.
            self._parameter = None
        self.end()
        return finish(self._node)

    def _name(self, parameter: Parameter) -> None:
        head = "\n".join(line for _, line in parameter.lines[:100])
        parameter.name, above = guess_name(head, self.file) or ("", len(parameter.lines))
        for number, line in parameter.lines[:above]:
            self._node.report.warn(self.file, number, f"not a name=value line: {excerpt(line)}")
        del parameter.lines[:above]


def _name_of(path: str) -> str | None:
    place = parameter_name(PurePath(path))
    return place[1] if place else None


def _is_plain(text: str) -> bool:
    return bool(guess_name(text, "") or _KNOWN.search(text))


def _has_host_prefixes(text: str) -> bool:
    found = [(line, _HOST_PREFIX.match(line)) for line in text[:8192].split("\n") if line.strip()]
    prefixed = [(prefix[1], line[prefix.end() :]) for line, prefix in found if prefix]
    if not prefixed or len(prefixed) < 0.6 * len(found):
        return False
    return _is_plain("\n".join(line for host, line in prefixed if host == prefixed[-1][0] or host == prefixed[0][0]))


def _whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    rest = ""
    for piece in pieces:
        end = piece.rfind("\n") + 1
        if end:
            yield rest + piece[:end]
        rest = piece[end:] if end else rest + piece
        if len(rest) > _MAX_LINE:
            raise CollectionError(f"has a line longer than {_MAX_LINE // 2**20} MiB")
    if rest:
        yield rest


def _by_host(pieces: Iterable[str]) -> Iterator[tuple[str, str, int | None]]:
    """Each run of one host's lines, and the number of its first unless it follows the last run."""
    number, prefixed = 1, None
    for piece in pieces:
        if prefixed is None:
            prefixed = _has_host_prefixes(piece)
        if not prefixed:
            yield "", piece, None
        else:
            lines = [(_HOST_PREFIX.match(line), line) for line in re.findall(r".*\n|.+", piece)]
            # What has no prefix is from the shell or from pdsh itself.
            rows = [(at, its[1], line[its.end() :]) for at, (its, line) in enumerate(lines, number) if its]
            for host, group in groupby(rows, key=lambda row: row[1]):
                run = list(group)
                yield host, "".join(row[2] for row in run), run[0][0]
            number += piece.count("\n")


def _from_host(host: str, report: Report) -> tuple[str, Report]:
    for record in report.records if host else ():
        record.id["host"] = host
    return host, report
