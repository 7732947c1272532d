"""Lines for sudoers that admit the sources' privileged commands, word for word, and nothing else."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from collectors.registry import SERVER_SOURCES
from collectors.sources import ServerSource
from collectors.text import excerpt
from spiderops.nodesets import fold
from spiderops.polling.doctor._survey import Survey
from spiderops.polling.doctor._trials import Visit

# All three come from a server, and go into a file that grants root.
_USER = re.compile(r"[a-z_][\w.@-]*", re.ASCII)
_PATH = re.compile(r"(/\w[\w.+-]*)+", re.ASCII)
_LISTED = re.compile(r"[\w/][\w./:@+,=-]*", re.ASCII)
_HEAD = """\
# Made by `spiderops doctor --sudoers`. Check it with `visudo -cf FILE`, and install it as /etc/sudoers.d/spiderops
# with mode 0440. Make it anew after an upgrade of SpiderOps, or when a server gains a program, device or pool.
# A backslash makes a pattern plain text: it is passed to the program as it stands, and admits nothing else.
"""


def sudoers(visits: Iterable[Visit]) -> tuple[str, list[str]]:
    """One file for all the servers, and warnings of what it lacks."""
    lines: dict[str, dict[str, None]] = defaultdict(dict)
    needed_on: dict[str, list[str]] = defaultdict(list)
    gaps: dict[str, list[str]] = defaultdict(list)
    users = set()
    for visit in visits:
        if not (visit.survey and visit.group):
            gap = "not reached" if visit.error else "it pushes, so its programs cannot be looked up from here"
            gaps[gap].append(visit.node)
            continue
        if not _USER.fullmatch(user := visit.survey.user):
            gaps[f"cannot write the account's name {excerpt(user)}"].append(visit.node)
            continue
        for name in dict.fromkeys(visit.group.sources):
            problems: list[str] = []
            for command in _commands(SERVER_SOURCES[name], visit.survey, problems):
                lines[name][f"{user} ALL = (root) NOPASSWD: {command}"] = None
                needed_on[name].append(visit.node)
                users.add(user)
            for problem in problems:
                gaps[f"{name}: {problem}"].append(visit.node)
    text = [_HEAD, *(f"Defaults:{user} !requiretty" for user in sorted(users))]
    for name, own in lines.items():
        text += ["", f"# {name}, on {fold(set(needed_on[name]))}", *own]
    return "\n".join([*text, ""]), [f"no lines for {fold(nodes)}: {gap}" for gap, nodes in gaps.items()]


def _commands(source: ServerSource, survey: Survey, problems: list[str]) -> Iterator[str]:
    listed = survey.listings.get(source.name, [])
    if source.name in survey.failed_listings:
        problems.append(survey.failed_listings[source.name])
    problems += [f"{excerpt(each)} is not a plain name" for each in listed if not _LISTED.fullmatch(each)]
    for program, *words in source.privileged:
        if not (path := survey.programs.get(program)):
            continue
        if not _PATH.fullmatch(path):
            problems.append(f"{excerpt(path)} is not a plain absolute path")
        elif program in survey.writable and not survey.is_root:
            problems.append(f"{survey.user} can replace {path}, and would be root by it")
        else:
            for each in filter(_LISTED.fullmatch, listed) if any("{each}" in word for word in words) else [""]:
                # Without arguments, sudoers admits any. `""` admits none.
                yield f"{path} " + (_escaped([word.replace("{each}", each) for word in words]) or '""')


def _escaped(words: list[str]) -> str:
    """A backslash is undone twice: as the file is read, and as the pattern is matched."""
    text = " ".join(re.sub(r"[*?\[\],:=# \t]", r"\\\g<0>", word.replace("\\", "\\" * 4)) for word in words)
    # From sudo 1.9.10, a leading ^ starts a regular expression.
    return f"\\{text}" if text.startswith("^") else text
