"""From what the trials gave to what an admin should do, said once for all the nodes that it is true of."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from collectors.registry import SERVER_SOURCES
from collectors.sources import MAX_DUTY_CYCLE
from spiderops.nodesets import fold
from spiderops.polling.doctor._survey import telling_programs
from spiderops.polling.doctor._trials import Trial, Visit

Level = Literal["failed", "warning", "missing", "hint", "skipped", "ok"]
_LEVELS = ("failed", "warning", "missing", "hint", "skipped", "ok")
# Beyond this, the order of log lines from different servers misleads.
_MAX_CLOCK_SKEW_SECONDS = 2
_SUDOERS = "Install the lines from `spiderops doctor --sudoers`."

#: The cause, how to know it, and the fix. The first that matches a message holds.
#: A message has the transports' words, or those of a program on the server.
_CAUSES = (
    (
        "host-key-changed",
        r"host key .* changed",
        "If it was reinstalled, replace its key. If not, find out why.",
    ),
    (
        "host-key-unknown",
        r"host key .* not known",
        "Fetch the keys with `ssh-keyscan`, compare the fingerprints with the servers' own, and add them there.",
    ),
    ("forced-command", r"forced command", "Its script is older than this SpiderOps or this site file."),
    ("secret", r"environment variable", "Set it for this command, as for the poller."),
    (
        "login-refused",
        r"no key from the key files",
        "Put the public half of `ssh.key_file` in the account's authorized_keys, and check `ssh.user`.",
    ),
    ("login-refused", r"HTTP 40[13]|login refused|refused.* login", "Check `user` and `password` in the site file."),
    ("no-shell", r"runs no shell commands", "Give the account a login shell, such as /bin/sh."),
    ("sudo-missing", r"sudo: (command )?not found", "Install sudo, or log in as root with `sudo = false`."),
    ("sudo-path", r"sudo: \S+: command not found", "Add the program's folder to `secure_path` in sudoers."),
    ("sudo-refused", r"sudo: .*(password|tty|terminal)|not allowed to execute|not in the sudoers", _SUDOERS),
    ("stuck", r"stuck on the server", "Look there for processes in state D: `ps -eo stat,pid,etime,args | grep ^D`."),
    ("no-flock", r"no `flock`", "Install util-linux."),
    (
        "tls",
        r"CERTIFICATE|certificate|SSL|TLS",
        "Set `ca_file` to the certificate or its issuer, and use a name or address that the certificate lists.",
    ),
    (
        "name-unknown",
        r"its name is not known|name service does not answer|Name or service not known|name resolution",
        "Check the name in the site file, or give it a HostName in the OpenSSH configuration.",
    ),
    ("port-closed", r"[Cc]onnection (was )?refused", "Check that the service runs, and its port in the site file."),
    (
        "connection-lost",
        r"closed the connection|connection (was )?(closed|lost)|reset by peer",
        "Read the log of its sshd.",
    ),
    ("slow", r"did not end within", "Run it by hand on the server. If it is only slow, raise `polling.timeout`."),
    ("unreachable", r"in time|timed out|unreachable|[Nn]o route", "Check that it is up, and the firewalls on the way."),
    ("debugfs", r"debugfs", ""),
    ("needs-root", r"Permission denied|not permitted|must be .*root|needs `sudo", ""),
)


@dataclass(frozen=True)
class Finding:
    level: Level
    #: A short name for scripts, such as `sudo-refused`.
    cause: str
    #: Of the first of the nodes. Those of the others differ at most in names, addresses and numbers.
    message: str
    fix: str = ""
    #: Empty for what is true of a whole node.
    sources: tuple[str, ...] = ()
    #: A node set. Empty for what is true of this machine.
    nodes: str = ""


def findings(visits: Iterable[Visit]) -> list[Finding]:
    """Worst first."""
    first: dict[tuple[str, ...], Finding] = {}
    nodes: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = defaultdict(list)
    troubles = set()
    for visit in visits:
        troubles.add(visit.ping_trouble)
        for finding in _of_node(visit):
            likeness = (finding.level, finding.cause, _general(finding.message, visit.node), finding.fix)
            first.setdefault((*likeness, *finding.sources), finding)
            nodes[likeness, finding.sources].append(visit.node)
    # Sources that have the same finding on the same nodes share a line too.
    folded: dict[tuple[str, ...], Finding] = {}
    for (alike, sources), names in nodes.items():
        node_set, example = fold(names), first[*alike, *sources]
        earlier = folded.get((*alike, node_set), replace(example, nodes=node_set, sources=()))
        folded[*alike, node_set] = replace(earlier, sources=(*earlier.sources, *sources))
    own = [Finding("warning", "cannot-ping", trouble) for trouble in troubles if trouble]
    return sorted([*own, *folded.values()], key=lambda finding: _LEVELS.index(finding.level))


def _general(message: str, node: str) -> str:
    return re.sub(r"SHA256:\S+|[0-9]+", "#", message.replace(node, "NODE"))


def _of_node(visit: Visit) -> Iterator[Finding]:
    if visit.group and visit.group.transport == "push":
        fix = "On the server, run the push script with `--save FILE`, and give the file to `spiderops parse`."
        yield Finding("skipped", "pushed", "it pushes, so it cannot be tried from here", fix)
    if visit.error:
        ping = {True: " (it answers ping)", False: " (it does not answer ping)", None: ""}[visit.answers_ping]
        yield _explained("failed", visit.error + ping, visit, None)
    if visit.survey and abs(skew := visit.survey.clock_skew or 0) > _MAX_CLOCK_SKEW_SECONDS:
        message = f"its clock is {abs(skew):.0f} s {'ahead of' if skew > 0 else 'behind'} this machine's"
        yield Finding("warning", "clock-skew", message, "Run chrony or NTP on both: incidents rest on log times.")
    for trial in visit.trials:
        yield from (replace(finding, sources=(trial.source,)) for finding in _of_trial(visit, trial))
    yield from _opt_ins(visit)


def _of_trial(visit: Visit, trial: Trial) -> Iterator[Finding]:
    source = SERVER_SOURCES.get(trial.source) if visit.group else None
    has = visit.survey.programs if visit.survey else {}
    packages = dict(source.programs) if source else {}
    lacks = [
        name for name in dict.fromkeys([*packages, *(telling_programs(source) if source else ())]) if name not in has
    ]
    # A source may pass over sudo's refusal in silence, taking it for a device that is not there.
    refusal = re.search(r"^(?:\S+: ){0,2}sudo: (?!unable to resolve).*", trial.stderr, re.M)
    notices = [str(notice) for notice in trial.report.notices]
    if trial.skipped:
        yield Finding("skipped", "recovery", trial.skipped, "Try again once it has recovered.")
    elif refusal and not trial.report.records:
        yield _explained("failed", refusal[0][:300], visit, trial)
    elif trial.error:
        yield _explained("failed", trial.error, visit, trial)
    elif refusal or notices:
        more = f" (and {len(notices) - 1} more)" if len(notices) > 1 and not refusal else ""
        yield _explained("warning", refusal[0][:300] if refusal else notices[0] + more, visit, trial)
    elif trial.report.records:
        yield Finding("ok", "works", "works")
    elif lacks:
        names, wanted = ", ".join(lacks), ", ".join(dict.fromkeys(packages.get(name, name) for name in lacks))
        fix = f"Install {wanted} if the server has what it reads. Otherwise leave it out of `sources`."
        yield Finding("missing", "program-missing", f"not installed: {names}", fix)
    else:
        yield Finding("missing", "nothing-found", "finds nothing to read", "That is harmless if there is nothing.")
    if not trial.error and (duty := (trial.wall_seconds or 0) / trial.interval) > MAX_DUTY_CYCLE and source:
        fix = "It backs off by itself." if source.heavy else f"Raise `polling.intervals.{source.name}`."
        yield Finding("hint", "costly", f"takes {duty:.0%} of its interval of {trial.interval:g} s", fix)


def _explained(level: Level, message: str, visit: Visit, trial: Trial | None) -> Finding:
    cause, fix = next(((cause, fix) for cause, sign, fix in _CAUSES if re.search(sign, message)), ("other", ""))
    if cause in ("debugfs", "needs-root") and visit.survey and trial:
        if not (visit.sudo or visit.survey.is_root):
            fix = f"Set `sudo = true` under [ssh]. {_SUDOERS}"
        elif cause == "debugfs" and not visit.survey.has_debugfs:
            fix = "Mount it: `mount -t debugfs none /sys/kernel/debug`."
        elif cause == "debugfs":
            fix = "Even root cannot read it. See whether the kernel is in lockdown, as under Secure Boot."
    return Finding(level, cause, message, fix)


def _opt_ins(visit: Visit) -> Iterator[Finding]:
    """Judged by the survey alone: a source that a site has not asked for is never run."""
    if not (visit.survey and visit.group):
        return
    for name, source in SERVER_SOURCES.items():
        if source.by_default or name in visit.group.sources or not (telling_programs(source) or source.each):
            continue
        if visit.survey.has_programs_of(source) and (not source.each or visit.survey.listings.get(name)):
            fix = "Add it to `sources` if you want it, and see here what it costs."
            yield Finding("hint", "opt-in", "is not turned on, and the server has what it needs", fix, (name,))
