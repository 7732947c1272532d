"""Controllers that take a command and answer with text: over SSH, or over the S2A's own socket."""

import contextlib
import socket
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

import paramiko

from collectors.records import CollectionError
from collectors.transports import DeadlineExceeded, RefusedRequest
from collectors.transports._pair import CONNECT_SECONDS, LOGIN_REFUSED, Pair
from collectors.transports._reply import Reply, read_piece
from collectors.transports._ssh_config import Endpoint, SshOptions, resolve
from collectors.transports._ssh_connection import Connection
from collectors.transports._ssh_transport import SSH_ERRORS, Transport
from collectors.transports._watchdog import watchdog
from collectors.transports._wording import in_plain_words

__all__ = ["S2aConsole", "SshConsole"]


class S2aConsole:
    """One connection for each command. The protocol has no encryption, not even of the password."""

    def __init__(self, urls: Sequence[str], *, user: str, password: str) -> None:
        self._pair, self._login = Pair(urls), f"{user}@{password}"

    def ask(self, command: str, deadline: float) -> tuple[str, str]:
        return self._pair.ask(partial(self._ask, command), deadline)

    def _ask(self, command: str, url: str, deadline: float) -> tuple[str, str]:
        parts = urlsplit(url)
        try:
            timeout = min(max(deadline - time.monotonic(), 0.01), CONNECT_SECONDS)
            with socket.create_connection((parts.hostname, parts.port or 8008), timeout) as connection:
                connection.sendall(f"{command}@{self._login}@0@0@$".encode())
                return url, _read_to_end(connection, url, deadline)
        except OSError as error:
            raise CollectionError(f"{url}: {in_plain_words(error)}") from error


class SshConsole:
    """A command line that is no shell, so each command is sent as it is. Without a password, keys are tried."""

    def __init__(self, urls: Sequence[str], options: SshOptions, password: str | None) -> None:
        self._pair, self._options, self._password = Pair(urls), options, password
        self._connections: dict[str, Connection] = {}

    def ask(self, command: str, deadline: float) -> tuple[str, str]:
        return self._pair.ask(partial(self._ask, command), deadline)

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()

    def _ask(self, command: str, url: str, deadline: float) -> tuple[str, str]:
        if url not in self._connections:
            parts = urlsplit(url)
            endpoint = resolve(parts.hostname or "", replace(self._options, port=parts.port))
            self._connections.setdefault(url, _Login(endpoint, self._password))
        try:
            transport = self._connections[url].transport(deadline)
        except DeadlineExceeded as error:
            # It is away, not struggling.
            raise CollectionError(str(error)) from error
        try:
            with watchdog(deadline, transport.close):
                channel = transport.open_session(timeout=max(deadline - time.monotonic(), 0.01))
                channel.set_combine_stderr(True)
                channel.exec_command(command)
            try:
                return url, _read_to_end(channel, url, deadline)
            finally:
                with contextlib.suppress(*SSH_ERRORS):
                    channel.close()
        except SSH_ERRORS as error:
            transport.close()
            raise CollectionError(f"{url}: {in_plain_words(error)}") from error


class _Login(Connection):
    def __init__(self, endpoint: Endpoint, password: str | None) -> None:
        super().__init__(endpoint)
        self._password = password

    def _log_in(self, transport: Transport) -> None:
        if self._password is None:
            return super()._log_in(transport)
        try:
            transport.auth_password(self.endpoint.user, self._password)
        except paramiko.AuthenticationException:
            if not transport.is_active():
                raise EOFError("the controller closed the connection during login") from None
            message = f"SSH to {self.endpoint.address}: login refused; check the user and password"
            raise RefusedRequest(message, LOGIN_REFUSED) from None
        return None


def _read_to_end(stream: socket.socket | paramiko.Channel, url: str, deadline: float) -> str:
    with Reply() as reply, contextlib.suppress(TimeoutError):
        while (remaining := deadline - time.monotonic()) > 0:
            stream.settimeout(remaining)
            chunk = read_piece(stream.recv_into) if isinstance(stream, socket.socket) else stream.recv(2**18)
            if not chunk:
                return reply.text()
            reply.add(chunk)
    raise DeadlineExceeded(f"{url}: no full reply in time")
