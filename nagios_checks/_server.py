"""What the plugins that run on a server share: reading its sources, and remembering what was normal."""

import argparse
import contextlib
import os
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

import nagiosplugin

from collectors.records import CollectionError, Record, Value
from collectors.sources import ServerSource
from collectors.transports import DeadlineExceeded
from collectors.transports.guard import StillRunning
from collectors.transports.local import LocalShell
from nagios_checks._plugin import RANKS, Outcome, Parser, run

# A packet of NRPE 2 has 1,024 bytes, of which one ends the string. Its client waits for 10 s.
_NRPE_BYTES = 1023
_NRPE_SECONDS = 8
_STATE_ROOT = Path("/var/tmp")


class Survey:
    """One run of a plugin: what it read, and what it found."""

    def __init__(self, name: str, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.checked = 0
        #: False once a source has failed or given a flawed reply. What is not listed may then still be there.
        self.is_whole = True
        self._name = name
        self._deadline = time.monotonic() + arguments.timeout
        self._problems: list[tuple[str, str]] = []

    def read(self, source: ServerSource) -> list[Record]:
        timeout = max(round(self._deadline - time.monotonic(), 1), 0.1)
        try:
            report = source.collect(LocalShell(), timeout=timeout, sudo=getattr(self.arguments, "sudo", False))
        except CollectionError as error:
            self.is_whole = False
            # A read that hangs in the kernel is a fault of the server, not of the plugin.
            hangs = isinstance(error, DeadlineExceeded | StillRunning)
            self.found("critical" if hangs else "unknown", f"{source.name}: {error}")
            if hangs:
                self.found("unknown", f"{source.name} was not read")
            return []
        if not report.complete:
            self.is_whole = False
            self.found("unknown", f"{source.name} gave a flawed reply: {'; '.join(map(str, report.notices[:2]))}")
        return report.records

    def found(self, status: str, text: str) -> None:
        self._problems.append((status, text))

    @contextlib.contextmanager
    def memory(self) -> Iterator[Any]:
        """A dictionary that lasts from run to run. Without its file the plugin still tells what it can see."""
        cookie = None
        try:
            cookie = nagiosplugin.Cookie(str(self.arguments.state_file or self._private_file()))
            cookie.open()
        except (OSError, ValueError) as error:
            self.found("unknown", f"cannot use the state file: {error}")
            if cookie is not None:
                cookie.close()
            cookie = nagiosplugin.Cookie()
            cookie.open()
        with contextlib.closing(cookie):
            if self.arguments.forget:
                cookie.clear()
            yield cookie
            try:
                cookie.commit()
            except OSError as error:
                self.found("unknown", f"cannot write the state file: {error}")

    def _private_file(self) -> Path:
        folder = _STATE_ROOT / f"spiderops-plugins-{os.geteuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        # Anyone can make a name in /var/tmp.
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o022:
            raise PermissionError(f"{folder} is not this user's own folder")
        return folder / f"{self._name}.json"

    def outcome(self, subject: str) -> Outcome:
        problems = sorted(self._problems, key=lambda problem: -RANKS.index(problem[0]))
        if problems:
            more = f" (and {len(problems) - 1} more)" if problems[1:] else ""
            outcome = Outcome(problems[0][0], problems[0][1] + more)
        elif self.checked:
            outcome = Outcome("ok", f"{subject}: {self.checked} checked, no problems")
        else:
            outcome = Outcome("unknown", f"no {subject} to check")
        outcome.details = [text for _, text in problems[1:]]
        outcome.is_blind |= any(status == "unknown" for status, _ in problems)
        outcome.counts = {"problems": len(problems), "checked": self.checked}
        return outcome


def server_parser(name: str, description: str, *, sudo: bool = False, state: bool = False) -> Parser:
    parser = Parser(f"check_spiderops_{name}", description, timeout=_NRPE_SECONDS, max_bytes=_NRPE_BYTES)
    if sudo:
        parser.add_argument("--sudo", action="store_true", help="run the privileged programs with `sudo -n`")
    if state:
        default = f"{_STATE_ROOT}/spiderops-plugins-UID/{name}.json"
        parser.add_argument("--state-file", metavar="FILE", help=f"what earlier runs saw (default: {default})")
        parser.add_argument("--forget", action="store_true", help="take what is there now as normal")
    return parser


def run_survey(name: str, subject: str, judge: Callable[[Survey], None], arguments: argparse.Namespace) -> NoReturn:
    def probe() -> Outcome:
        survey = Survey(name, arguments)
        judge(survey)
        return survey.outcome(subject)

    run(name, probe, arguments)


def number(value: Value | None) -> float | None:
    return value if isinstance(value, int | float) else None


def names(value: Value | None) -> list[str]:
    return value if isinstance(value, list) else []
