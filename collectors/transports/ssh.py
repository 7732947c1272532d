"""Commands on a server, over one kept SSH connection."""

import contextlib
import logging
import shlex
import threading
import time

import paramiko

from collectors.records import CollectionError
from collectors.text import decode
from collectors.transports import CommandResult, DeadlineExceeded, check_size
from collectors.transports._ssh_config import SshOptions, resolve
from collectors.transports._ssh_connection import SSH_ERRORS, Connection
from collectors.transports._watchdog import watchdog

__all__ = ["SshOptions", "SshShell"]

# paramiko logs a traceback for each failed connection. The failure is reported as the source's health.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


class SshShell:
    """Safe to share between threads: each command has a channel of its own."""

    def __init__(self, host: str, options: SshOptions | None = None) -> None:
        self._host = host
        self._options = options or SshOptions()
        self._connection: Connection | None = None
        self._lock = threading.Lock()

    def run(self, script: str, timeout: float) -> CommandResult:
        deadline = time.monotonic() + timeout
        with self._lock:
            connection = self._connection = self._connection or Connection(resolve(self._host, self._options))
        transport = connection.transport(deadline)
        channel = None
        try:
            with watchdog(deadline, transport.close):
                channel = transport.open_session(timeout=timeout)
                # The account's login shell may be csh.
                channel.exec_command(f"sh -c {shlex.quote(script)}")
            # From here a slow command costs only its channel, and the host's other sources go on.
            return _read_result(channel, deadline)
        except SSH_ERRORS as error:
            if isinstance(error, TimeoutError) or time.monotonic() >= deadline:
                raise DeadlineExceeded(f"the command did not end within {timeout:g} s") from error
            if not isinstance(error, paramiko.SSHException):
                # The socket is broken, though paramiko's thread may not have noticed yet.
                transport.close()
            raise CollectionError(f"SSH to {self._host}: {str(error) or 'connection closed'}") from error
        finally:
            if channel:
                with contextlib.suppress(*SSH_ERRORS):
                    channel.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()


def _read_result(channel: paramiko.Channel, deadline: float) -> CommandResult:
    stdout, stderr = bytearray(), bytearray()
    ended = False
    while not ended:
        remaining = deadline - time.monotonic()
        if remaining <= 0:
            raise TimeoutError
        # Unread error output would fill the channel's window, so look at it now and then.
        channel.settimeout(min(remaining, 0.5))
        with contextlib.suppress(TimeoutError):
            chunk = channel.recv(2**18)
            stdout += chunk
            ended = not chunk
        while channel.recv_stderr_ready():
            stderr += channel.recv_stderr(2**18)
            check_size(len(stderr))
        check_size(len(stdout))
    if not channel.status_event.wait(max(deadline - time.monotonic(), 0)):
        raise TimeoutError
    if channel.exit_status == -1:
        raise CollectionError("the command was cut off before its end")
    return CommandResult(decode(bytes(stdout)), decode(bytes(stderr)), channel.exit_status)
