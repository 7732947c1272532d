import contextlib
import threading

from spiderops.cli._demo import _different_ports
from spiderops.simulator import Ports, prepare_site
from spiderops.simulator._simulator import Simulator
from spiderops.site import load_site


@contextlib.contextmanager
def in_thread(run):
    """Call `run(stop)` in a thread for the length of the block."""
    from django.db import connection

    stop = threading.Event()

    def target():
        with contextlib.closing(connection):
            run(stop)

    thread = threading.Thread(target=target)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextlib.contextmanager
def running_simulator(folder):
    folder.mkdir()
    site_file = prepare_site(folder, "small", Ports(*_different_ports(3, besides=0)))
    simulator = Simulator(folder)
    simulator.folder, simulator.site = folder, load_site(site_file)
    with in_thread(simulator.run):
        yield simulator
