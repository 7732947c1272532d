"""From lines of text to entries: each with its time, host and kind, and tied to the line that it continues."""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from collectors.logs._catalogue import Catalogue
from collectors.logs._header import HeaderParser
from collectors.logs._kinds import MessageKind
from collectors.logs._templates import Template, Templates

_MAX_HOSTS = 100_000
# Other lines can come between a message and its "Skipped".
_LINES_REMEMBERED = 12
_BOOT_SECONDS = 300
_REPEATED = re.compile(r"message repeated ([0-9]{1,9}) times: \[ ?(?:\[ *[0-9.]+\] )?(.*?) ?\]$", re.DOTALL)
# These log what users type, so a `grep LBUG` shows in their lines. Only a site's own kinds apply to them.
_QUOTING = frozenset(
    [
        "sudo",
        "su",
        "sshd",
        "sshd-session",
        "login",
        "bash",
        "-bash",
        "sh",
        "snoopy",
        "audit",
        "auditd",
        "audispd",
        "audisp-syslog",
        "cron",
        "CRON",
        "crond",
        "CROND",
        "systemd",
        "slurmd",
        "slurmstepd",
        "slurmctld",
        "ansible-command",
        "ansible-ansible.legacy.command",
    ]
)
_NO_HOSTS = (None, "localhost", "localhost.localdomain")


@dataclass(slots=True)
class Entry:
    #: Epoch seconds, as the line gives them.
    time: float | None
    uptime: float | None
    host: str
    program: str | None
    message: str
    #: The whole line.
    text: str
    kind: MessageKind | None
    target: str | None
    peer: str | None
    device: str | None
    instance: str | None
    #: How many messages the line stands for: none for a stack frame, and N for "Skipped N".
    count: int = 1
    #: `trace` or `repeats` if the line belongs to an earlier one. It then has that line's kind and names.
    part: str | None = None
    template: Template | None = None
    file: str = ""
    line: int = 0
    #: The number of the line that it belongs to.
    parent_line: int | None = None


class Reader:
    """Give it each host's lines in the order in which they were written."""

    def __init__(self, headers: HeaderParser, catalogue: Catalogue, templates: Templates) -> None:
        self._parse, self._classify, self._match = headers.parse, catalogue.classify, templates.match
        self._recent: dict[str, deque[Entry]] = {}
        self._own_kinds = catalogue.own_kinds

    def read(self, lines: Iterable[tuple[str, str]], file: str = "", first_number: int = 1) -> list[Entry]:
        """An entry for every line. Each comes with its sender, which stands in where it names no host."""
        entries = []
        parse, classify, recent = self._parse, self._classify, self._recent
        previous = None
        for number, (sender, text) in enumerate(lines, first_number):
            time, uptime, host, program, message = parse(text)
            if host is None or host in _NO_HOSTS:
                # journalctl indents the further lines of a message.
                host = previous.host if previous and file and text.startswith((" ", "\t")) else sender
            searched, count = message, 1
            if "#012" in message:
                searched = message.replace("#012", "\n").strip().partition("\n")[0]
            elif message.startswith("message repeated") and (found := _REPEATED.match(message)):
                searched, count = found[2], int(found[1])
            kind, target, peer, device, instance, repeats = classify(searched)
            if kind and program in _QUOTING and kind not in self._own_kinds:
                kind = None
            entry = previous = Entry(
                time,
                uptime,
                host,
                program,
                message,
                text,
                kind,
                target,
                peer,
                device,
                instance,
                count,
                None,
                None,
                file,
                number,
            )
            entries.append(entry)
            if (history := recent.get(host)) is None:
                if len(recent) >= _MAX_HOSTS:
                    recent.clear()
                history = recent[host] = deque(maxlen=_LINES_REMEMBERED)
            if kind is None:
                if message:
                    entry.template = self._match(program, searched)
                    history.append(entry)
            elif kind.role == "repeats":
                _attach(entry, _repeated_entry(history, message), "repeats", repeats)
            elif kind.role == "trace":
                _attach(entry, _traced_entry(history, entry), "trace", 0)
            else:
                if kind.usual_at_boot and uptime is not None and uptime < _BOOT_SECONDS:
                    entry.count = 0
                history.append(entry)
        return entries


def _attach(entry: Entry, parent: Entry | None, part: str, count: int) -> None:
    entry.part, entry.count = part, count
    if parent:
        entry.kind, entry.template, entry.parent_line = parent.kind, parent.template, parent.line
        entry.target, entry.peer, entry.device, entry.instance = (
            parent.target,
            parent.peer,
            parent.device,
            parent.instance,
        )


def _repeated_entry(history: deque[Entry], message: str) -> Entry | None:
    """A located "Skipped" repeats its file and function. Any other has only its prefix to go by."""
    prefix, is_lustre, _ = message.partition("Skipped ")
    if not is_lustre:
        return history[-1] if history else None
    place = prefix[prefix.find("(") :] if "(" in prefix else ""
    prefix = prefix.partition(" ")[0]
    alike = None
    for entry in reversed(history):
        if entry.message.startswith(prefix):
            if place in entry.message if place else "()) " not in entry.message:
                return entry
            alike = alike or entry
    return None if place else alike


def _traced_entry(history: deque[Entry], frame: Entry) -> Entry | None:
    """Routine lines may come between a message and its stack."""
    for entry in reversed(history):
        if entry.time and frame.time and abs(frame.time - entry.time) > 30:
            break
        if entry.program == frame.program and entry.kind and entry.kind.severity != "info":
            return entry
        if entry.message.startswith(("WARNING: CPU", "WARNING: at")):
            return entry
    return None
