"""Whether the database takes writes and the alerts are evaluated, as seen from outside Celery."""

import hashlib
import os
import time
import uuid
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import NoReturn

import redis
from django.conf import settings
from django.db import OperationalError, connection

from spiderops.alerts.models import Evaluation
from spiderops.inventory.models import Heartbeat
from spiderops.sql import execute

LOOK_SECONDS = 2
_RENEW_KEYS = """
    INSERT INTO notifications_nextoutage AS held (rule, key, checked_at)
    SELECT rule, replace(gen_random_uuid()::text, '-', ''), now() FROM unnest(%s::text[]) AS rule
    ON CONFLICT (rule) DO UPDATE SET checked_at = excluded.checked_at,
        key = CASE WHEN held.key = ANY(%s::text[])
            THEN left(encode(sha256(convert_to(held.key, 'UTF8')), 'hex'), 32) ELSE held.key END
    RETURNING rule, key
"""


@dataclass
class VitalSigns:
    """`keep_looking` has a thread of its own, since a frozen database never answers. Times are monotonic."""

    rules: Collection[str]
    written_at: float = field(default_factory=time.monotonic)
    #: Why the last write failed. Empty while it hangs.
    database_error: str = ""
    #: None until an evaluation has been seen to end.
    evaluated_at: float | None = None
    #: For how long the database has been watched without an evaluation.
    unevaluated_seconds: float = 0
    has_worker: bool = False
    has_written: bool = False
    #: For each rule, the key of its next alert.
    keys: dict[str, str] = field(default_factory=dict)
    #: Keys whose alerts have ended.
    used: list[str] = field(default_factory=list)
    _last_evaluation: datetime | None = None

    def next_key(self, rule: str) -> str:
        """Each follows from the last, as in the database. So hosts agree even if it fails again at once."""
        key = self.keys.get(rule) or uuid.uuid4().hex
        while key in self.used:
            key = hashlib.sha256(key.encode()).hexdigest()[:32]
        return key

    def keep_looking(self) -> NoReturn:
        while True:
            try:
                self._look()
            except Exception as error:
                self.database_error = _reason(error)
                connection.close()
            time.sleep(LOOK_SECONDS)

    def _look(self) -> None:
        self.keys = dict(execute(_RENEW_KEYS, [sorted(self.rules), list(self.used)]))
        # A database on a full disk still takes the change above, which needs no new page, but no samples.
        for trouble in Heartbeat.alive(15).values_list("details__not_storing", flat=True):
            if trouble:
                raise OperationalError(trouble)
        last = Evaluation.objects.values_list("finished_at", flat=True).first()
        # A beat from before the evaluations stopped says nothing.
        self.has_worker = Heartbeat.alive(min(self.unevaluated_seconds / 2, 30)).filter(part="worker").exists()
        now = time.monotonic()
        if self.has_written and last != self._last_evaluation:
            self.evaluated_at, self.unevaluated_seconds = now, 0
        else:
            # The time without the database is another alert's.
            self.unevaluated_seconds += min(now - self.written_at, 2 * LOOK_SECONDS)
        self._last_evaluation, self.written_at, self.database_error, self.has_written = last, now, "", True

    def why_unevaluated(self) -> tuple[str, str]:
        """The cause, and the part whose log tells more."""
        try:
            has_tasks = _has_tasks()
        except (redis.RedisError, ValueError):
            return "Redis does not answer", "redis"
        if self.has_worker:
            return "a worker runs, but its evaluation fails or hangs", "worker"
        if has_tasks is None:
            return "Redis, beat or the worker is down", "worker"
        return ("no worker takes the tasks", "worker") if has_tasks else ("beat sends no tasks", "beat")


def _has_tasks() -> bool | None:
    """None in a poller or receiver that was not told where Redis is."""
    if not (url := os.environ.get("REDIS_URL")):
        return None
    with redis.Redis.from_url(url, socket_connect_timeout=3, socket_timeout=3) as server:
        return bool(server.exists(settings.CELERY_TASK_DEFAULT_QUEUE))


def _reason(error: Exception) -> str:
    text = str(error).strip() or type(error).__name__
    if "FATAL:" in text:
        return text.partition("FATAL:")[2].strip().splitlines()[0]
    if "Connection refused" in text or "No such file or directory" in text:
        return "PostgreSQL is not running"
    return "PostgreSQL does not answer" if "timeout expired" in text else text.splitlines()[0]
