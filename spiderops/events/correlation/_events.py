"""The part of a log that correlation needs, in a form that is cheap to hold and to store."""

import heapq
import marshal
import re
import tempfile
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import IO

from collectors.logs import Entry

#: Time, host, kind, target, peer, device, instance, count, part, text, file and line. A plain tuple, for speed.
#: It waits in the database as JSON, so the layout must stay.
Event = tuple[float, str, str, str | None, str | None, str | None, str | None, int, str | None, str, str, int]

#: Values of `part`, besides the entries' own. The line only shows which host serves its target.
SERVES = "serves"
#: Lines of one unknown kind. `kind` is the template's text, `device` its id, and `instance` some of the hosts.
UNKNOWN_KERNEL, UNKNOWN_OTHER, UNKNOWN_SKIPPED = "unknown-kernel", "unknown-other", "unknown-skipped"

#: Stands in for a target in lines about an MGS, which fails over like one.
MGS_PREFIX = "MGC"

_MGS_DEVICE = re.compile(rf"{MGS_PREFIX}[0-9a-f.:]+@[a-z0-9]+")
_BUCKET_SECONDS = 10
_HOSTS_PER_BUCKET = 20
_EVENTS_IN_MEMORY = 400_000
_EVENTS_PER_BLOCK = 5000
# After a target's name, these mean that it is the remote one.
_REMOTE = re.compile(r"-(?:osc|mdc|osp|lwp)-|->|\bimport\b")


def is_own_target(target: str, message: str) -> bool:
    """Servers begin their messages with the bare name of their own target."""
    return (f" {target}: " in message or f" {target}-osd: " in message) and not _REMOTE.search(message)


def condense(entries: Iterable[Entry]) -> list[Event]:
    """Every entry must have a time."""
    events: list[Event] = []
    unknown: dict[tuple[str, float, str | None], tuple[Entry, list[int], set[str]]] = {}
    served: dict[str, str] = {}
    for entry in entries:
        kind, time, target = entry.kind, entry.time or 0, entry.target
        if kind and kind.role not in ("routine", "repeats", "trace"):
            text = entry.text if entry.file else entry.message
            if not target and kind.about == "server" and (found := _MGS_DEVICE.search(text)):
                target = found[0]
            events.append(
                (
                    *(time, entry.host, kind.name, target, entry.peer, entry.device, entry.instance),
                    *(entry.count, entry.part, text, entry.file, entry.line),
                )
            )
            continue
        may_be_own = not entry.part and (not kind or kind.about == "reporter")
        if target and may_be_own and served.get(target) != entry.host and is_own_target(target, entry.message):
            served[target] = entry.host
            events.append((time, entry.host, "", target, None, None, None, 0, SERVES, "", "", 0))
        if template := entry.template:
            key = (template.id, time // _BUCKET_SECONDS, entry.part)
            _, total, hosts = unknown.get(key) or unknown.setdefault(key, (entry, [0], set()))
            total[0] += entry.count
            if len(hosts) < _HOSTS_PER_BUCKET:
                hosts.add(entry.host)
    return events + [_unknown(first, total[0], hosts) for first, total, hosts in unknown.values()]


def _unknown(first: Entry, count: int, hosts: set[str]) -> Event:
    assert first.template
    part = UNKNOWN_KERNEL if first.program in (None, "kernel") else UNKNOWN_OTHER
    part = UNKNOWN_SKIPPED if first.part else part
    text = first.text if first.file else first.message
    names = (first.target, first.peer, first.template.id, " ".join(sorted(hosts)))
    return (first.time or 0, first.host, first.template.text, *names, count, part, text, first.file, first.line)


class EventSorter:
    """Puts any number of events in order of time. What does not fit in memory waits in temporary files."""

    def __init__(self, in_memory: int = _EVENTS_IN_MEMORY) -> None:
        self._limit = in_memory
        self._events: list[Event] = []
        self._runs: list[IO[bytes]] = []

    def add(self, events: Iterable[Event]) -> None:
        if len(self._events) >= self._limit:
            self._events.sort(key=itemgetter(0))
            run = tempfile.TemporaryFile()  # noqa: SIM115 - closed once it is read
            for first in range(0, len(self._events), _EVENTS_PER_BLOCK):
                block = marshal.dumps(self._events[first : first + _EVENTS_PER_BLOCK])
                run.write(len(block).to_bytes(4) + block)
            self._runs.append(run)
            self._events = []
        self._events += events

    def __iter__(self) -> Iterator[Event]:
        self._events.sort(key=itemgetter(0))
        return iter(heapq.merge(*map(_read_run, self._runs), self._events, key=itemgetter(0)))


def _read_run(run: IO[bytes]) -> Iterator[Event]:
    with run:
        run.seek(0)
        while size := run.read(4):
            yield from marshal.loads(run.read(int.from_bytes(size)))
