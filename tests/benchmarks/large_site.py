"""The whole product on `spider2` with its week of history, with the simulator and a pager beside it."""

import contextlib
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from http.server import HTTPServer

import django
import psycopg

from spiderops.cli._demo import _different_ports
from spiderops.cli._product import free_port
from spiderops.simulator import FaultBook, Ports, is_listening, prepare_site, prepared_layout
from spiderops.stack import StateFolder
from tests.benchmarks.usage import tree
from tests.support.processes import Product, eventually

PARTS = ("poller", "postgres", "worker", "web", "receiver", "beat", "redis")


@dataclass
class LargeSite:
    product: Product
    simulator: subprocess.Popen
    faults: FaultBook
    pager: HTTPServer
    database: psycopg.Connection

    def processes(self):
        parts = {part: tree(self.product.pid(part)) for part in PARTS}
        return parts | {"supervisor": [self.product.process.pid]}


@contextlib.contextmanager
def large_site(folder, name="spider2"):
    """A folder that was used before keeps its history."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "spiderops.settings"
    django.setup()
    from tests.support.receivers import Webhook, secret

    world, ports = folder / "simulator", Ports(*_different_ports(3, besides=0))
    world.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o755)
    command = [sys.executable, "-m", "spiderops.simulator"]
    with Webhook(folder) as pager, contextlib.ExitStack() as stack:
        config = prepare_site(world, name, ports)
        # The simulator's log lines go astray, so that only polls can tell of a fault.
        text = config.read_text().replace(f"port = {ports.syslog}", f"port = {free_port()}")
        text = re.sub("disk_latency_interval = .*", "disk_latency_interval = 60", text)
        config.write_text(f'url = "http://127.0.0.1"\n{text}')
        with config.open("a") as file:
            key = secret(folder, "signing-key")["file"]
            file.write(
                f'[[receivers]]\nname = "pager"\ntype = "webhook"\nurl = "{pager.url}"\nsigning_key.file = "{key}"\n'
            )
        simulator = stack.enter_context(subprocess.Popen([*command, "serve", world]))
        stack.callback(simulator.terminate)
        eventually(lambda: is_listening(ports))
        product = stack.enter_context(Product(folder / "state", "up", "--config", config))
        published = StateFolder(product.state).published()
        if not (world / "history-written").exists():
            subprocess.run([*command, "history", world], env=os.environ | published, check=True)
        database = stack.enter_context(psycopg.connect(published["DATABASE_URL"], autocommit=True))
        yield LargeSite(product, simulator, FaultBook(world, prepared_layout(world)), pager, database)
