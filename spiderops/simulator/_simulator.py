"""The running simulator: the world, its servers and its syslog sender."""

import contextlib
import json
import socket
import threading
import time
from collections import deque
from pathlib import Path

from spiderops.simulator._faults import FaultBook
from spiderops.simulator._https import HttpsServer
from spiderops.simulator._logs import Narrator
from spiderops.simulator._model import Model
from spiderops.simulator._setup import prepared_layout, prepared_ports
from spiderops.simulator._ssh import SshServer
from spiderops.simulator._world import World
from spiderops.times import from_epoch

_TICK_SECONDS = 0.5


class Simulator:
    def __init__(self, folder: Path) -> None:
        layout, self._ports = prepared_layout(folder), prepared_ports(folder)
        assert layout
        self.world = World(Model(layout), time.time())
        self.faults = FaultBook(folder, layout)
        # Before the first reply, or a restart would bring the old disks back for a moment.
        self.world.fit_disks(self.faults.all())
        self._truth_file = folder / "truth.json"
        self._write_truth()
        self._narrator = Narrator(self.world)
        self._https = HttpsServer(self.world, self._ports.https, folder)
        self._ssh = SshServer(self.world, self._ports.ssh, folder)
        self._syslog: socket.socket | None = None
        # Like rsyslog, it queues lines while the receiver is away.
        self._unsent: deque[str] = deque(maxlen=200_000)

    def run(self, stop: threading.Event) -> None:
        with contextlib.closing(self):
            while not stop.wait(_TICK_SECONDS):
                self.tick(time.time())

    def tick(self, now: float) -> None:
        faults, slow_count = self.faults.all(), len(self.world.model.slow_disks)
        stamp = from_epoch(now).isoformat(timespec="microseconds")
        with self.world.lock:
            self.world.advance(now, faults)
            self._unsent.extend(f"<4>{stamp} {host} {text}\n" for host, text in self._narrator.messages())
            if len(self.world.model.slow_disks) != slow_count:
                self._write_truth()
        self._ssh.apply_faults()
        self._send_logs()

    def close(self) -> None:
        self._ssh.close()
        self._https.close()
        if self._syslog:
            self._syslog.close()

    def _write_truth(self) -> None:
        layout, factors = self.world.layout, self.world.model.slow_disks
        slow = {layout.serials[disk]: factor for disk, factor in factors.items()}
        slow_osts = sorted(layout.targets[disk * layout.ost_count // layout.disk_count] for disk in factors)
        self._truth_file.write_text(json.dumps({"slow_disks": slow, "slow_osts": slow_osts}, indent=1))

    def _send_logs(self) -> None:
        if not self._unsent:
            return
        try:
            self._syslog = self._syslog or socket.create_connection(("127.0.0.1", self._ports.syslog), timeout=10)
            self._syslog.sendall("".join(self._unsent).encode())
            self._unsent.clear()
        except OSError:
            if self._syslog:
                self._syslog.close()
            self._syslog = None
