"""Paging about the two faults that stop all other pages: no database, and no evaluation.

It runs in the poller, the receiver and the worker, so that any one of them is enough. Of those that share a state
folder, the one with the lock on the file acts. The file keeps the open alerts for whichever is next.
"""

import contextlib
import fcntl
import json
import logging
import os
import shutil
import socket
import threading
import time
from pathlib import Path

from django.utils import timezone

from spiderops.alerts._vital_signs import LOOK_SECONDS, VitalSigns
from spiderops.alerts.engine import due_receivers
from spiderops.alerts.models import Evaluation
from spiderops.alerts.rules import Context, Rule
from spiderops.notifications._direct import DirectAlert, DirectSender
from spiderops.notifications.message import Message
from spiderops.site import Site
from spiderops.times import describe_age, from_epoch, iso

DATABASE_DOWN = Rule(
    name="spiderops-database-down",
    urgency="page",
    meaning="SpiderOps cannot write to its database. It raises no other alert until it can.",
    advice="Check PostgreSQL and its disk. The private one logs to logs/postgres.log in the state folder.",
    hold=60,
)
ALERTING_STOPPED = Rule(
    name="spiderops-alerting-stopped",
    urgency="page",
    meaning="The alerts are not being evaluated, because Redis, beat or every worker is down.",
    advice="See that part's log in the state folder.",
    hold=90,
)

_SUBJECT = "SpiderOps"
# With less, a part that works would page. A worker may rest between rounds, and a round may take as long again.
_LEAST_HOLDS = {
    DATABASE_DOWN.name: 3 * LOOK_SECONDS,
    ALERTING_STOPPED.name: 2 * Evaluation.LONGEST_REST_SECONDS + LOOK_SECONDS,
}
# A database that starts and fails again is one alert.
_CALM_SECONDS = 30
# The file is written in place and never grows, so that it can be on a full disk.
_FILE_BYTES = 2**15
_LOW_DISK_BYTES = 64 * 2**20
_log = logging.getLogger(__name__)


def stand_watch(site: Site, file: Path) -> None:
    """Returns at once."""
    threading.Thread(target=_Sentinel(site, file).run, name="sentinel", daemon=True).start()


class _Sentinel:
    def __init__(self, site: Site, file: Path) -> None:
        self._site, self._file, self._sender = site, file, DirectSender(site)
        self._context = Context(timezone.now(), site)
        self._descriptor: int | None = None
        self._saved = b""
        self._alerts: list[DirectAlert] = []
        #: By rule: since when all has been well.
        self._well_since: dict[str, float] = {}

    def run(self) -> None:
        # Several pages are better than none.
        with contextlib.suppress(OSError):
            self._descriptor = os.open(self._file, os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        signs = VitalSigns((DATABASE_DOWN.name, ALERTING_STOPPED.name))
        self._load(signs)
        threading.Thread(target=signs.keep_looking, name="vital-signs", daemon=True).start()
        while True:
            try:
                self._judge(signs)
                # Before sending, so that a process that dies at it leaves the key behind.
                self._save(signs)
                self._tell()
                self._save(signs)
            except Exception:
                _log.exception("the sentinel failed")
            time.sleep(LOOK_SECONDS / 2)

    def _judge(self, signs: VitalSigns) -> None:
        silence = time.monotonic() - signs.written_at
        is_writable = signs.has_written and not signs.database_error and silence < _LEAST_HOLDS[DATABASE_DOWN.name]
        self._end_if_calm(DATABASE_DOWN, signs, signs.written_at if is_writable else None)
        is_evaluated = signs.unevaluated_seconds < self._hold(ALERTING_STOPPED)
        self._end_if_calm(ALERTING_STOPPED, signs, signs.evaluated_at if is_evaluated else None)
        if self._is_due(DATABASE_DOWN, silence):
            cause = signs.database_error or "PostgreSQL does not answer"
            self._raise(
                DATABASE_DOWN,
                signs,
                silence,
                f"SpiderOps on {socket.gethostname()} cannot write to its database: {cause}{self._disk_note()}",
                "No fault is paged until it is back. Polls and log lines wait in the spool.",
                DATABASE_DOWN.advice,
            )
        if is_writable and self._is_due(ALERTING_STOPPED, signs.unevaluated_seconds):
            cause, part = signs.why_unevaluated()
            self._raise(
                ALERTING_STOPPED,
                signs,
                signs.unevaluated_seconds,
                f"SpiderOps has stopped evaluating alerts: {cause}",
                "No fault is paged until it is back. Polls and log lines are still stored.",
                f"See logs/{part}.log in the state folder.",
            )

    def _hold(self, rule: Rule) -> float:
        hold = self._context.setting(rule, "hold", _SUBJECT)
        return float(max(rule.hold if hold is None else hold, _LEAST_HOLDS[rule.name]))

    def _open(self, rule: Rule) -> DirectAlert | None:
        return next((each for each in self._alerts if each.trigger.rule == rule.name and not each.resolve_note), None)

    def _is_due(self, rule: Rule, seconds: float) -> bool:
        is_enabled = self._context.setting(rule, "enabled", _SUBJECT) is not False
        return is_enabled and seconds >= self._hold(rule) and not self._open(rule)

    def _end_if_calm(self, rule: Rule, signs: VitalSigns, well_at: float | None) -> None:
        """`well_at` is when all was last seen to work. None while it does not."""
        if well_at is None:
            self._well_since.pop(rule.name, None)
            return
        calm = well_at - self._well_since.setdefault(rule.name, well_at)
        if (alert := self._open(rule)) and calm >= min(_CALM_SECONDS, self._hold(rule) / 3):
            alert.resolve_note = f"cleared after {describe_age(time.time() - alert.told[''])}"
            signs.used = [*signs.used[-20:], alert.trigger.key]
            _log.warning("%s has cleared", rule.name)

    def _raise(self, rule: Rule, signs: VitalSigns, seconds: float, summary: str, impact: str, advice: str) -> None:
        message = Message(
            key=signs.next_key(rule.name),
            action="trigger",
            urgency=self._context.setting(rule, "urgency", _SUBJECT) or rule.urgency,
            severity="critical",
            rule=rule.name,
            subject=_SUBJECT,
            summary=summary[:1000],
            impact=impact,
            next_step=advice,
            since=iso(from_epoch(time.time() - seconds)),
        )
        _log.error("%s", summary)
        # A receiver that stays down keeps ended alerts waiting, and the file has room for only so many.
        ended = [each for each in self._alerts if each.resolve_note]
        self._alerts = [each for each in self._alerts if each not in ended[:-4]]
        self._alerts.append(DirectAlert(message, told={"": time.time()}))

    def _disk_note(self) -> str:
        with contextlib.suppress(OSError):
            if (free := shutil.disk_usage(self._file.parent).free) < _LOW_DISK_BYTES:
                return f"; the disk of {self._file.parent} has {free / 2**20:.0f} MiB left"
        return ""

    def _tell(self) -> None:
        for alert in list(self._alerts):
            if not alert.resolve_note:
                self._sender.trigger(alert, self._notes(alert))
            elif self._sender.resolve(alert):
                self._alerts.remove(alert)

    def _notes(self, alert: DirectAlert) -> dict[str, str]:
        """For each receiver that is due, by the same routes as any alert."""
        message, now = alert.trigger, time.time()
        due = due_receivers(
            self._site,
            urgency=message.urgency,
            severity=message.severity,
            rules=[message.rule],
            subjects=[_SUBJECT],
            told=alert.told,
            now=now,
        )
        note = f"still open after {describe_age(now - alert.told[''])}"
        return {name: "" if reason == "first" else note for name, reason in due.items()}

    def _load(self, signs: VitalSigns) -> None:
        if self._descriptor is not None:
            with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
                stored = json.loads(os.pread(self._descriptor, 2 * _FILE_BYTES, 0))
                self._alerts = [DirectAlert.from_json(each) for each in stored["alerts"]]
                signs.keys, signs.used = stored["keys"], stored["used"]

    def _save(self, signs: VitalSigns) -> None:
        state = {"alerts": [each.to_json() for each in self._alerts], "keys": signs.keys, "used": signs.used}
        data = json.dumps(state).encode().ljust(_FILE_BYTES)
        if self._descriptor is not None and data != self._saved:
            with contextlib.suppress(OSError):
                os.pwrite(self._descriptor, data, 0)
                os.ftruncate(self._descriptor, len(data))
                self._saved = data
