"""What the simulator did and served, against what was stored."""

import contextlib
from collections import defaultdict
from unittest import mock

import pytest

from spiderops.inventory.models import Source
from spiderops.metrics.families import FAMILIES, RAW
from spiderops.simulator import _ssh
from spiderops.simulator._history import _keys
from spiderops.sql import execute
from tests.support.processes import eventually

# Devices print whole bytes or sectors.
_ROUNDING = 512


def small_site(simulator, polling="interval = 1\ntimeout = 10", sources='"lustre"'):
    """The text of a site file with only Lustre and the E-Series arrays, which is cheap enough to poll each second."""
    whole = (simulator.folder / "site.toml").read_text()
    ssh, arrays = whole.partition("[polling]")[0], whole.split("[[controllers]]")[1]
    servers = f'[[servers]]\nnodes = "oss[1-8],mds[1-2]"\nsources = [{sources}]'
    return f"{ssh}\n[polling]\nping = false\n{polling}\n{servers}\n[[controllers]]{arrays}"


def site_with_jobs(simulator):
    return small_site(simulator, "interval = 1\ntimeout = 10\nintervals.lustre-jobs = 4", '"lustre", "lustre-jobs"')


class Truth:
    """The world stands still at first, so that the first polls give the baseline of exactly `world.totals`."""

    def __init__(self, simulator):
        self.simulator, self.world = simulator, simulator.world
        self.tick, self.is_moving = simulator.tick, False
        #: By host: the moments of the world at which its Lustre counters were read.
        self.served = defaultdict(set)
        self._undo = contextlib.ExitStack()

    def __enter__(self):
        reply = _ssh._REPLIES["lustre"]

        def noted(world, host):
            self.served[host].add(world.now)
            return reply(world, host)

        self._undo.enter_context(mock.patch.dict(_ssh._REPLIES, lustre=noted))
        self._undo.enter_context(mock.patch.object(self.simulator, "tick", self._tick))
        self.start = self.world.totals
        return self

    def __exit__(self, *_):
        self._undo.close()

    def _tick(self, now):
        if self.is_moving:
            self.tick(now)

    def begin(self):
        """Call it once pollers run."""
        eventually(lambda: Source.objects.exists() and not Source.objects.filter(last_success=None).exists())
        self.start, self.is_moving = self.world.totals, True

    def wait_for_polls(self, count):
        wanted = {host: len(moments) + count for host, moments in self.served.items()}
        eventually(lambda: all(len(self.served[host]) >= number for host, number in wanted.items()))

    def stored(self, family, tier=RAW):
        table, keys = FAMILIES[family].table(tier), _keys(self.world.layout)[family]
        query = f"SELECT key, sum(write_bytes) FROM {table} JOIN inventory_component ON id = component_id GROUP BY 1"
        sums = dict(execute(query))
        return [sums.get(key) or 0 for key in keys]

    def done(self, family):
        return (self.world.totals[family]["write_bytes"] - self.start[family]["write_bytes"]).tolist()

    def differences(self, tier=RAW):
        """The OSTs and E-Series volumes whose stored bytes are not what the simulator wrote."""
        layout = self.world.layout
        counts = {"ost": layout.ost_count, "volume": layout.first_sfa * layout.groups_per_array}
        return [
            (family, number, stored, done)
            for family, count in counts.items()
            for number, stored, done in zip(range(count), self.stored(family, tier), self.done(family), strict=False)
            if not done or stored != pytest.approx(done, abs=_ROUNDING, rel=0)
        ]

    def jobs_add_up(self, table="workload_jobs"):
        """The heavy jobs and the remainders together wrote what the OSTs did."""
        stored = execute(f"SELECT sum(write_bytes) FROM {table}")[0][0]
        return stored == pytest.approx(sum(self.done("ost")), abs=_ROUNDING * self.world.layout.ost_count, rel=0)

    @contextlib.contextmanager
    def settled(self, timeout=90):
        """Stops the world, and fails unless the stored totals then become the simulator's."""
        self.is_moving = False
        with contextlib.suppress(AssertionError):
            eventually(lambda: not self.differences(), timeout)
        assert self.differences() == []
        yield
        self.is_moving = True

    def polls_without_an_interval(self):
        """Over all OSS. A poll that was lost, or fenced off, is folded into the next interval."""
        query = "SELECT key, count(seconds) FROM samples_ost JOIN inventory_component ON id = component_id GROUP BY 1"
        counts, layout = dict(execute(query)), self.world.layout
        first_osts = {host: layout.targets[layout.homes.index(host)] for host in range(len(layout.oss))}
        return sum(len(self.served[host]) - 1 - counts[name] for host, name in first_osts.items())
