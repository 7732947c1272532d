"""The simulated site, polled, correlated and judged on a clock that the test moves."""

import time
from concurrent.futures import ThreadPoolExecutor

from spiderops.alerts.evaluation import evaluate
from spiderops.events.incidents import correlate_pending
from spiderops.events.store import Lines, LineStore
from spiderops.inventory.models import Heartbeat
from spiderops.inventory.tasks import link_targets_to_volumes
from spiderops.notifications.models import Notification
from spiderops.polling import _leases
from spiderops.polling._controllers import controller_polls
from spiderops.polling._plan import plan
from spiderops.polling.commit import commit
from spiderops.polling.poller import _poll_once
from spiderops.site import Site
from spiderops.slowdowns._watching import watch
from spiderops.times import from_epoch


def site_with(site=None, **sections):
    """With a receiver `pager` unless others are given. Nothing is delivered to it."""
    sections = {"receivers": [{"name": "pager", "type": "email", "to": ["pager@example.org"]}]} | sections
    given = Site.model_validate(sections)
    return (site or given).model_copy(update={name: getattr(given, name) for name in sections})


def sent(action=None):
    rows = Notification.objects.order_by("id")
    return [row.content | {"receiver": row.receiver} for row in (rows.filter(action=action) if action else rows)]


class Watch:
    """The simulator must have been started far enough in the past for the test never to reach the present."""

    def __init__(self, simulator, **sections):
        self.simulator, self.site = simulator, site_with(simulator.site, **sections)
        self._servers = [poll for poll in plan(self.site) if poll.node_kind == "host"]
        self._lines, self._polled_at = LineStore(self.site), {}
        _leases.register(plan(self.site))
        _leases.rebalance("poller")
        self.wait(10)
        link_targets_to_volumes()

    @property
    def now(self):
        return from_epoch(self.simulator.world.now)

    def wait(self, *steps):
        for seconds in steps:
            self._round(self.simulator.world.now + seconds)

    def _round(self, now):
        assert now < time.time()
        self.simulator.tick(now)
        # Fresh connections, because an array that failed is rested by the real clock.
        arrays = [poll for group in self.site.controllers for poll in controller_polls(self.site, group)]
        due = [x for x in self._servers + arrays if now >= self._polled_at.get((x.node, x.collector), 0) + x.interval]
        with ThreadPoolExecutor(4) as threads:
            batches = list(threads.map(_poll_once, due))
        for batch in batches:
            batch.time = self._polled_at[batch.node, batch.collector] = now
        for part in Heartbeat.PARTS:
            Heartbeat.beat(part, "poller")
        commit(batches, poller="poller")
        unsent = self.simulator._unsent
        self._lines.store(Lines(received_at=now, lines=[("", unsent.popleft().rstrip()) for _ in range(len(unsent))]))
        correlate_pending(self.site, self.now)
        watch(self.now)
        assert evaluate(self.site, self.now)
