"""The syslog receiver, on UDP and TCP, and on files that it follows."""

import asyncio
import contextlib
import ipaddress
import logging
import socket
import threading
import time
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any

from django import db

from collectors.logs import MAX_LINE_BYTES, Deframer
from collectors.text import decode
from spiderops._rates import Allowances, Rate
from spiderops.events._follow import Follower
from spiderops.events._journal import Journal
from spiderops.events.store import Lines, LineStore
from spiderops.inventory.models import Heartbeat
from spiderops.site import Site
from spiderops.spool import Item, Outbox

__all__ = ["Receiver"]

_LINES_PER_BATCH = 2000
# From each sender. A relay that leaks them must not use up the files that the spool needs.
_MAX_CONNECTIONS = 1000
# From each sender too, and well over a whole centre's storm through one relay. A loop must not fill the disk.
_RATE = Rate("lines", 50_000, 5_000_000)
_FLUSH_SECONDS = 0.5
_log = logging.getLogger(__name__)


class Receiver(asyncio.DatagramProtocol):
    def __init__(self, site: Site, port: int, folder: Path) -> None:
        self._address = (site.syslog.listen, port)
        self._networks = site.syslog.allow
        self._connections: Counter[str] = Counter()
        self._store = LineStore(site)
        self._follower = Follower(site.syslog.follow, socket.gethostname(), LineStore(site))
        self._has_files, self._files_read_at = bool(site.syslog.follow), 0.0
        self._stored_until = 0.0
        self._journal = Journal(folder)
        self._outbox = Outbox(folder, self._deliver, group_size=5, release=self._journal.release)
        self._refused = 0
        self._allowances = Allowances()
        self._is_allowed = lru_cache(maxsize=65536)(self._in_allowed_network)

    def run(self, stop: threading.Event) -> None:
        flushed = threading.Event()
        writer = threading.Thread(target=self._outbox.run, args=(flushed,))
        follower = threading.Thread(target=self._follow, args=(flushed,))
        writer.start()
        follower.start()
        try:
            asyncio.run(self._serve(stop))
        finally:
            self._flush()
            flushed.set()
            writer.join()
            follower.join()

    def datagram_received(self, data: bytes, address: tuple[Any, ...]) -> None:
        if not self._admit(address[0]):
            return
        if self._allowances.take(_RATE, address[0], time.monotonic()):
            self._refused += 1
        else:
            self._add(address[0], [data[:MAX_LINE_BYTES]])

    async def _serve(self, stop: threading.Event) -> None:
        left_behind = self._journal.left_behind()
        server = await asyncio.start_server(self._read_stream, *self._address, backlog=1024)
        # Only with the port is it sure that no other receiver is still writing these.
        for batch in left_behind:
            self._outbox.put(batch.to_json())
        udp, _ = await asyncio.get_running_loop().create_datagram_endpoint(lambda: self, self._address)
        udp.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8 * 2**20)
        threading.Thread(target=self._keep_beating, args=(stop,), daemon=True).start()
        with contextlib.closing(server), contextlib.closing(udp):
            while not stop.is_set():
                await asyncio.sleep(_FLUSH_SECONDS)
                self._flush()

    async def _read_stream(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        sender, deframer = writer.get_extra_info("peername")[0], Deframer()
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if self._connections[sender] >= _MAX_CONNECTIONS:
            self._refused += 1
            writer.close()
            return
        self._connections[sender] += 1
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
            while self._admit(sender) and (data := await reader.read(2**16)):
                self._add(sender, messages := deframer.feed(data))
                # TCP makes the sender wait, so nothing need be lost.
                while wait := self._allowances.take(_RATE, sender, time.monotonic(), count=len(messages)):
                    await asyncio.sleep(wait)
                # A sender that always has more must not starve the others.
                await asyncio.sleep(0)
        self._connections[sender] -= 1
        self._add(sender, deframer.finish())

    def _admit(self, sender: str) -> bool:
        allowed = self._is_allowed(sender)
        self._refused += not allowed
        return allowed

    def _in_allowed_network(self, sender: str) -> bool:
        address = ipaddress.ip_address(sender)
        address = getattr(address, "ipv4_mapped", None) or address
        allowed = any(address in network for network in self._networks)
        if not allowed:
            _log.warning("refusing syslog from %s: it is not in syslog.allow", sender)
        return allowed

    def _add(self, sender: str, messages: list[bytes]) -> None:
        self._journal.add(sender, [decode(message).rstrip() for message in messages])
        if len(self._journal) >= _LINES_PER_BATCH:
            self._flush()

    def _flush(self) -> None:
        if len(self._journal):
            self._outbox.put(self._journal.take().to_json())

    def _deliver(self, items: list[Item]) -> None:
        for item in items:
            self._store.store(Lines(**item))
            self._stored_until = item["received_at"]

    def _follow(self, stop: threading.Event) -> None:
        is_failing = False
        while self._has_files and not stop.is_set():
            started = time.time()
            try:
                if self._follower.step():
                    continue
                self._files_read_at, is_failing = started, False
            except Exception as error:
                if not is_failing:
                    _log.warning("cannot store followed lines, so they wait in their files: %s", error)
                is_failing = True
                db.connection.close()
            stop.wait(_FLUSH_SECONDS)
        db.connection.close()

    def _status(self) -> dict[str, object]:
        until = time.time() - _FLUSH_SECONDS if self._outbox.is_idle else self._stored_until
        return {
            "dropped": self._outbox.dropped,
            "not_storing": self._outbox.trouble,
            "refused": self._refused,
            "unreadable": dict(list(self._follower.errors.items())[:10]),
            # Never 0, which would read as unknown.
            "stored_until": max(1, min(until, self._files_read_at) if self._has_files else until),
        }

    def _keep_beating(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                Heartbeat.beat("receiver", socket.gethostname(), **self._status())
            except Exception as error:
                _log.warning("cannot record a heartbeat: %s", error)
                db.connection.close()
            stop.wait(5)
        db.connection.close()
