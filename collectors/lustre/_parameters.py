"""Finding named parameters in `lctl get_param` output and in copied trees."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath

from collectors.records import Report
from collectors.text import excerpt

TARGET = r"[A-Za-z0-9_-]+?-(?:OST|MDT)[0-9a-f]{4}"

_FOLDERS = "obdfilter|mdt|mds|ost|mgs|mgc|mdd|mdc|osc|osp|lod|lov|lmv|llite|ldlm|qmt|osd-[a-z]+"
_TOP_LEVEL = "version|health_check|memused|memused_max|lnet_memused|devices|jobid_var|jobid_name|nis"
_ASSIGNMENT = re.compile(r"([a-z][^\s=]*)=(.*)")
_KNOWN_ASSIGNMENT = re.compile(rf"^[ \t]*(?:(?:{_FOLDERS})\.[^\s=]+|{_TOP_LEVEL})=", re.MULTILINE)
_ROOT = re.compile(r"(?P<tree>(?:^|.*/))(?:(?:proc|sys)/fs|sys/kernel/debug|proc/sys)/(?:lustre|lnet)/(?P<name>.+)")
_ROOTLESS = re.compile(
    rf"(?P<tree>(?:^|.*?/))(?P<name>(?:{_FOLDERS})/(?:{TARGET}|MGS|MDS|OSS|services|namespaces)/.+|health_check)"
)
_PROMPT = re.compile(r"(?:\[\w+@[^\]]*\]|\w+@\S+:\S*|\S+:~ |)[#$](?: |$)")
_BARE_COUNTERS = re.compile(r"^snapshot_time +[0-9.]+ secs\.[un]secs", re.MULTILINE)


@dataclass(slots=True)
class Parameter:
    name: str
    file: str
    #: Non-blank lines of the value, with their numbers in the file.
    lines: list[tuple[int, str]] = field(default_factory=list)
    #: Its last line is the file's, and has no line end. That is common, but it is also how a cut file ends.
    ends_abruptly: bool = False

    @property
    def text(self) -> str:
        return self.lines[0][1].strip() if self.lines else ""

    @property
    def line(self) -> int | None:
        return self.lines[0][0] if self.lines else None


def looks_like_lustre(text: str) -> bool:
    return bool(_KNOWN_ASSIGNMENT.search(text) or _guess_name(text, ""))


def parameter_name(path: PurePath) -> tuple[str, str] | None:
    """The root of the copied tree that a file is in and the file's name for `lctl`, or None."""
    found = _ROOT.fullmatch(path.as_posix()) or _ROOTLESS.fullmatch(path.as_posix())
    if not found:
        return None
    return found["tree"], found["name"].removesuffix(".gz").replace("/", ".")


def whole_file(name: str, text: str, file: str) -> Parameter:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    return Parameter(name, file, lines, ends_abruptly=not text.endswith("\n"))


def split_parameters(text: str, file: str, report: Report) -> Iterator[Parameter]:
    if not _KNOWN_ASSIGNMENT.search(text) and (name := _guess_name(text, file)):
        yield whole_file(name, text, file)
        return
    current: Parameter | None = None
    for number, line in enumerate(text.split("\n"), 1):
        if "=" in line and (found := _ASSIGNMENT.fullmatch(line.strip())):
            if current:
                yield current
            current = Parameter(found[1], file, [(number, found[2])] if found[2] else [])
        elif not line.strip() or line.startswith("error: get_param:"):
            # lctl complains of every pattern that does not apply to this node.
            continue
        elif current and not _PROMPT.match(line):
            current.lines.append((number, line))
        else:
            report.warn(file, number, f"not a name=value line: {excerpt(line)}")
    if current:
        current.ends_abruptly = not text.endswith("\n")
        yield current


def _guess_name(text: str, file: str) -> str | None:
    """Name the value of a single file that was saved without its name. `?` is an unknown target."""
    head = text[:8192].lstrip()
    if head.startswith("job_stats:"):
        leaf = "job_stats"
    elif re.match(r"status: (COMPLETE|INACTIVE|RECOVERING|WAITING)", head):
        leaf = "recovery_status"
    elif re.match(r"(healthy|NOT HEALTHY|LBUG|device \S+ reported unhealthy)\s*$", head.partition("\n")[0]):
        return "health_check"
    elif _BARE_COUNTERS.match(head):
        leaf = "stats"
    else:
        return None
    if re.search(r"^req_waittime ", head, re.MULTILINE):
        return "ldlm.services.?.stats"
    named = re.search(r"(?<![A-Za-z0-9_])(?:[A-Za-z0-9_]+-)?(OST|MDT)[0-9a-f]{4}", PurePath(file).name)
    is_mdt = named[1] == "MDT" if named else re.search(r"^\s*(open|close)\b", head, re.MULTILINE)
    target = named[0] if named else "?"
    if is_mdt:
        return f"mdt.{target}.{'md_stats' if leaf == 'stats' else leaf}"
    return f"obdfilter.{target}.{leaf}"
