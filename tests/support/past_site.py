"""The small site, watched from a fixed time in the past."""

import contextlib
import time
from types import SimpleNamespace

from spiderops.cli._demo import _different_ports
from spiderops.simulator import Ports, _faults, _simulator, prepare_site
from spiderops.site import load_site
from tests.support.watching import Watch

# The simulator's jobs and stragglers depend on the date, so this is their seed.
MIDNIGHT = 1_736_899_200


@contextlib.contextmanager
def watched_site(folder, monkeypatch, watch=Watch, **polling):
    site = load_site(prepare_site(folder, "small", Ports(*_different_ports(3, besides=0))))
    offset = time.time() - MIDNIGHT
    monkeypatch.setattr(_simulator, "time", SimpleNamespace(time=lambda: time.time() - offset))
    with contextlib.closing(_simulator.Simulator(folder)) as simulator:
        monkeypatch.setattr(_faults, "time", SimpleNamespace(time=lambda: simulator.world.now))
        simulator.site = site.model_copy(update={"polling": site.polling.model_copy(update=polling)})
        yield watch(simulator)
