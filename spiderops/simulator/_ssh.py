"""One SSH server for all simulated hosts. The user name says which host is meant."""

import contextlib
import logging
import re
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import paramiko
from paramiko.common import AUTH_FAILED, AUTH_SUCCESSFUL, OPEN_SUCCEEDED

from collectors.registry import SERVER_SOURCES
from collectors.transports._ssh_transport import Transport
from spiderops.simulator._server_groups import SUBJECTS, served_sources
from spiderops.simulator._world import World

#: By the name of the source.
_REPLIES = {name: reply for subject in SUBJECTS for name, reply in subject.REPLIES.items()}

logging.getLogger("paramiko").setLevel(logging.CRITICAL)


def _survey(world: World, host: int) -> Iterator[str]:
    """For `spiderops doctor`: a host has the programs of the sources that it serves."""
    yield from (f"time {time.time():.0f}", "uid 0", "user root", "debugfs")
    for name in served_sources(world.layout, host):
        source = SERVER_SOURCES[name]
        yield from (f"program {each[0]} /usr/sbin/{each[0]}" for each in (*source.programs, *source.privileged))


class SshServer:
    def __init__(self, world: World, port: int, folder: Path) -> None:
        self.world = world
        self.client_key = paramiko.PKey.from_path(folder / "client-key")
        self.workers = ThreadPoolExecutor(4)
        #: Hosts on which a command hangs, and so holds its lock.
        self.stuck: set[int] = set()
        self._host_key = paramiko.PKey.from_path(folder / "host-key")
        self._listener = socket.create_server(("127.0.0.1", port), backlog=1024)
        self._sessions: list[_Session] = []
        threading.Thread(target=self._accept, daemon=True).start()

    def apply_faults(self) -> None:
        hanging = self.world.subjects("lctl-hang")
        self.stuck = {host for host in set(self.stuck) if self.world.layout.hosts[host] in hanging}
        for session in list(self._sessions):
            if not session.transport.is_active() or not session.is_reachable():
                self._sessions.remove(session)
                session.transport.close()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        for session in self._sessions:
            session.transport.close()
        self.workers.shutdown()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                session = _Session(self, Transport(connection))
                # Fewer idle wake-ups than paramiko's ten a second.
                connection.settimeout(5)
                # paramiko may deadlock when it starts to renew the keys, and this is loopback.
                session.transport.packetizer.REKEY_BYTES = 2**62
                session.transport.add_server_key(self._host_key)
                session.transport.start_server(threading.Event(), session)
                self._sessions.append(session)


class _Session(paramiko.ServerInterface):
    def __init__(self, server: SshServer, transport: paramiko.Transport) -> None:
        self.transport = transport
        self.host: int | None = None
        self._server, self._world = server, server.world
        # paramiko closes a channel that nobody refers to. It is for the client to close.
        self._channels: deque[paramiko.Channel | None] = deque(maxlen=32)

    def is_reachable(self) -> bool:
        return self.host is None or not (self._world.is_cut_off() or self._world.is_down(self.host))

    def get_allowed_auths(self, username: str) -> str:
        return "publickey"

    def check_auth_publickey(self, username: str, key: paramiko.PKey) -> int:
        hosts = self._world.layout.hosts
        if key != self._server.client_key or username not in hosts:
            return AUTH_FAILED
        self.host = hosts.index(username)
        if not self.is_reachable():
            raise EOFError
        return AUTH_SUCCESSFUL

    def check_channel_request(self, kind: str, chanid: int) -> int:
        return OPEN_SUCCEEDED

    def check_channel_exec_request(self, channel: paramiko.Channel, command: bytes) -> bool:
        self._channels.append(self.transport.accept(0))
        self._server.workers.submit(self._answer, channel, command.decode(errors="replace"))
        return True

    def _answer(self, channel: paramiko.Channel, command: str) -> None:
        assert self.host is not None
        # No command is ever run: each is recognised by the file that it locks.
        locked = re.search(r"9< *([\w/.-]+)", command)
        source = next((name for name, each in SERVER_SOURCES.items() if locked and each.lock_path == locked[1]), "")
        reply = _REPLIES.get(source)
        hangs = self._world.layout.hosts[self.host] in self._world.subjects("lctl-hang")
        if not locked:
            reply = _survey if "$(date +%s)" in command else None
        status = 0 if reply else 127
        if source and source not in served_sources(self._world.layout, self.host):
            # As on a server that lacks the program or device.
            reply, status = None, 127 if "exit 127" in command else 0
        if hangs and source == "lustre":
            when_locked = re.search(r"flock -w \S+ 9 \|\| exit ([0-9]+)", command)
            if not (when_locked and self.host in self._server.stuck):
                self._server.stuck.add(self.host)
                return
            reply, status = None, int(when_locked[1])
        with self._world.lock:
            text = "".join(f"{line}\n" for line in reply(self._world, self.host)) if reply else ""
        with contextlib.suppress(OSError, EOFError):
            channel.sendall(text.encode())
            channel.send_exit_status(status)
            channel.shutdown_write()
