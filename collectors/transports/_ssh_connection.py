"""One kept SSH connection: opened on demand, with a strict host key check."""

import contextlib
import socket
import threading
import time
import weakref
from collections.abc import Generator
from typing import Any

import paramiko
from paramiko.pkey import UnknownKeyType

from collectors.records import CollectionError
from collectors.transports import DeadlineExceeded
from collectors.transports._known_hosts import KnownKeys, known_keys
from collectors.transports._reply import read_piece
from collectors.transports._ssh_config import Endpoint
from collectors.transports._ssh_transport import SSH_ERRORS, Transport
from collectors.transports._watchdog import watchdog
from collectors.transports._wording import in_plain_words

_IDLE_WAKE_SECONDS = 5
#: Twice what OpenSSH allows one AES key.
_REKEY_BYTES = 2**37

# Hosts behind one jump host share its connection; hundreds of logins would trip its MaxStartups.
_jump_hosts: "weakref.WeakValueDictionary[Endpoint, Connection]" = weakref.WeakValueDictionary()
_jump_hosts_lock = threading.Lock()


class _ReadAheadSocket(socket.socket):
    """paramiko reads a packet in two or three pieces, and each system call hands the interpreter to another thread."""

    _ahead = memoryview(b"")

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        ahead = self._ahead or memoryview(read_piece(lambda buffer: self.recv_into(buffer, 0, flags)))
        self._ahead = ahead[size:]
        return bytes(ahead[:size])


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self._transport: Transport | None = None
        self._lock = threading.Lock()
        self._jump: Connection | None = None
        if endpoint.jump:
            jump = Connection(endpoint.jump)
            with _jump_hosts_lock:
                self._jump = _jump_hosts.setdefault(endpoint.jump, jump)

    def transport(self, deadline: float) -> Transport:
        place = f"{self.endpoint.user}@{self.endpoint.address}:{self.endpoint.port}"
        if not self._lock.acquire(timeout=max(deadline - time.monotonic(), 0)):
            raise DeadlineExceeded(f"SSH to {place}: no answer in time")
        try:
            if not (self._transport and self._transport.is_active()):
                self.close()
                self._transport = self._connect(deadline)
            return self._transport
        except SSH_ERRORS as error:
            if time.monotonic() >= deadline:
                raise DeadlineExceeded(f"SSH to {place}: no answer in time") from error
            raise CollectionError(f"SSH to {place}: {in_plain_words(error)}") from error
        finally:
            self._lock.release()

    def close(self) -> None:
        if self._transport:
            self._transport.close()

    def _connect(self, deadline: float) -> Transport:
        known = known_keys(self.endpoint.key_name, self.endpoint.known_hosts)
        transport = Transport(self._open_socket(deadline))
        # paramiko's thread would wake ten times a second, which on hundreds of connections starves the rest.
        transport.sock.settimeout(_IDLE_WAKE_SECONDS)
        # When paramiko itself starts to renew the keys, it deadlocks if a command ends meanwhile. sshd does so in time.
        transport.packetizer.REKEY_BYTES = _REKEY_BYTES
        try:
            with watchdog(deadline, transport.close):
                _prefer_known_key_types(transport, known)
                _prefer_cheap_ciphers(transport)
                transport.start_client(timeout=max(deadline - time.monotonic(), 0.01))
                self._check_host_key(transport.get_remote_server_key(), known)
                self._log_in(transport)
        except BaseException:
            transport.close()
            raise
        # Traffic on an idle connection is how a dead jump host gets noticed.
        transport.set_keepalive(30)
        return transport

    def _open_socket(self, deadline: float) -> Any:
        address = (self.endpoint.address, self.endpoint.port)
        if self._jump:
            via = self._jump.transport(deadline)
            timeout = max(deadline - time.monotonic(), 0.01)
            return via.open_channel("direct-tcpip", address, ("127.0.0.1", 0), timeout=timeout)
        if self.endpoint.proxy_command:
            return paramiko.ProxyCommand(self.endpoint.proxy_command)
        connection = socket.create_connection(address, timeout=max(deadline - time.monotonic(), 0.01))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 60_000)
        return _ReadAheadSocket(fileno=connection.detach())

    def _check_host_key(self, key: paramiko.PKey, known: KnownKeys) -> None:
        if known.accepts(key):
            return
        problem = "has changed or was revoked" if known.trusted else "is not known"
        raise CollectionError(
            f"the host key of {self.endpoint.key_name} {problem} (it offers {key.fingerprint}); "
            f"verify it and put it in {self.endpoint.known_hosts[0]}"
        )

    def _log_in(self, transport: Transport) -> None:
        problems: list[str] = []
        with contextlib.closing(self._keys(problems)) as keys:
            for key in keys:
                with contextlib.suppress(paramiko.AuthenticationException):
                    transport.auth_publickey(self.endpoint.user, key)
                if transport.is_authenticated():
                    return
                if not transport.is_active():
                    raise EOFError("the server closed the connection during login")
        details = "".join(f"; {problem}" for problem in problems)
        raise paramiko.AuthenticationException(f"no key from the key files or the agent was accepted{details}")

    def _keys(self, problems: list[str]) -> Generator[paramiko.PKey, None, None]:
        passphrase = self.endpoint.passphrase.encode() if self.endpoint.passphrase else None
        for file in self.endpoint.key_files:
            if not file.exists():
                continue
            try:
                try:
                    key = paramiko.PKey.from_path(file)
                except (TypeError, ValueError):
                    key = paramiko.PKey.from_path(file, passphrase)  # type: ignore[arg-type]  # it needs bytes
            except (TypeError, ValueError, UnknownKeyType, *SSH_ERRORS) as error:
                problems.append(f"cannot load {file}: {error}")
            else:
                yield key
        with contextlib.closing(paramiko.Agent()) as agent:
            yield from agent.get_keys()


def _prefer_known_key_types(transport: Transport, known: KnownKeys) -> None:
    """Otherwise a server with several keys may present one that known_hosts does not list."""
    types = set(known.trusted.values())
    if "ssh-rsa" in types:
        types |= {"rsa-sha2-256", "rsa-sha2-512"}
    options = transport.get_security_options()
    options.key_types = sorted(options.key_types, key=lambda name: name not in types)


def _prefer_cheap_ciphers(transport: Transport) -> None:
    """GCM needs no second pass to authenticate a packet."""
    options = transport.get_security_options()
    options.ciphers = sorted(options.ciphers, key=lambda name: "-gcm" not in name)
