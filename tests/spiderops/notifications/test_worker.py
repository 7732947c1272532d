"""With a real Celery worker, beat and Redis."""

import contextlib
import os
import subprocess

import redis

from spiderops.inventory.models import Heartbeat
from spiderops.notifications.models import Notification
from spiderops.notifications.outbox import enqueue
from spiderops.stack import StateFolder, Supervisor, start_redis
from tests.support.processes import COMMAND, eventually, spiderops
from tests.support.receivers import PagerDuty, Webhook, message


def test_no_page_is_lost_to_a_killed_worker_a_flushed_redis_or_hanging_receivers(db, hook, configure, tmp_path):
    state = StateFolder(tmp_path / "state")
    with contextlib.ExitStack() as stack:
        pagerduty, hanging = stack.enter_context(PagerDuty(tmp_path)), stack.enter_context(Webhook(tmp_path))
        # More than the worker has threads for its tasks.
        dead = [f"dead{number}" for number in range(7)]
        configure(pagerduty.receiver(), hook.receiver(), *map(hanging.receiver, dead))
        redis_url = start_redis(state, stack.enter_context(Supervisor(state.folder("logs"), print)))
        broker = stack.enter_context(redis.Redis.from_url(redis_url))
        env = {"DATABASE_URL": db, "REDIS_URL": redis_url}

        def serve(part):
            command = [*COMMAND, "serve", part, "--state-dir", state.path, "--config", tmp_path / "site.toml"]
            process = stack.enter_context(subprocess.Popen(command, env=os.environ | env))
            stack.callback(process.kill)
            return process

        hanging.answering.clear()
        pagerduty.answering.clear()
        enqueue(message("mid-send"), ["pager"])
        worker = serve("worker")
        eventually(lambda: pagerduty.requests)
        worker.kill()
        worker.wait()
        pagerduty.script = [(500, {})]
        pagerduty.answering.set()
        assert Notification.objects.get().status == "pending"

        enqueue(message("flushed"), [*dead, "pager", "hook"])
        broker.flushall()
        serve("worker")
        eventually(lambda: pagerduty.open.keys() == {"mid-send", "flushed"} and len(hanging.requests) >= len(dead))
        serve("beat")
        eventually(lambda: Heartbeat.objects.filter(part="worker").exists())

        enqueue(message("flushed", "resolve"), [*dead, "pager"])
        broker.flushall()
        eventually(lambda: pagerduty.open.keys() == {"mid-send"})
        result = spiderops("notify-test", "hook", "--resolve-at-once", "--state-dir", tmp_path / "other", env=env)
        assert (result.returncode, result.stdout) == (0, "hook: trigger delivered\n"), result.stderr
        eventually(lambda: [each.json["action"] for each in hook.accepted] == ["trigger", "trigger", "resolve"])
        assert hanging.accepted == []
