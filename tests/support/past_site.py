"""The small site, watched from a time in the past."""

import contextlib
import time
from types import SimpleNamespace

from spiderops.cli._demo import _different_ports
from spiderops.simulator import Ports, _faults, _simulator, prepare_site
from spiderops.site import load_site
from tests.support.watching import Watch


@contextlib.contextmanager
def watched_site(folder, monkeypatch, start, watch=Watch):
    site = load_site(prepare_site(folder, "small", Ports(*_different_ports(3, besides=0))))
    offset = time.time() - start
    monkeypatch.setattr(_simulator, "time", SimpleNamespace(time=lambda: time.time() - offset))
    with contextlib.closing(_simulator.Simulator(folder)) as simulator:
        monkeypatch.setattr(_faults, "time", SimpleNamespace(time=lambda: simulator.world.now))
        simulator.site = site
        yield watch(simulator)
