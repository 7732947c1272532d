"""Commands on a server, over one kept SSH connection."""

import contextlib
import logging
import shlex
import threading
import time

import paramiko

from collectors.records import CollectionError
from collectors.transports import CommandResult, DeadlineExceeded
from collectors.transports._reply import Reply
from collectors.transports._ssh_config import SshOptions, resolve
from collectors.transports._ssh_connection import SSH_ERRORS, Connection
from collectors.transports._watchdog import watchdog
from collectors.transports._wording import in_plain_words

__all__ = ["SshOptions", "SshShell"]

# What a server may send ahead of the reader, and so what a flood holds in each channel.
_WINDOW_BYTES = 2**19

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
                channel = transport.open_session(window_size=_WINDOW_BYTES, timeout=timeout)
                # The account's login shell may be csh.
                channel.exec_command(f"sh -c {shlex.quote(script)}")
            # From here a slow command costs only its channel, and the host's other sources go on.
            with Reply() as stdout, Reply() as stderr:
                return _read_result(channel, stdout, stderr, deadline)
        except SSH_ERRORS as error:
            if isinstance(error, TimeoutError) or time.monotonic() >= deadline:
                raise DeadlineExceeded(f"the command did not end within {timeout:g} s") from error
            if not isinstance(error, paramiko.SSHException):
                # The socket is broken, though paramiko's thread may not have noticed yet.
                transport.close()
            raise CollectionError(f"SSH to {self._host}: {in_plain_words(error)}") from error
        finally:
            if channel:
                with contextlib.suppress(*SSH_ERRORS):
                    channel.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()


def _read_result(channel: paramiko.Channel, stdout: Reply, stderr: Reply, deadline: float) -> CommandResult:
    ended = False
    while not ended:
        remaining = deadline - time.monotonic()
        if remaining <= 0:
            raise TimeoutError
        # Unread error output would fill the channel's window, so look at it now and then.
        channel.settimeout(min(remaining, 0.5))
        with contextlib.suppress(TimeoutError):
            chunk = channel.recv(2**18)
            stdout.add(chunk)
            ended = not chunk
        while channel.recv_stderr_ready():
            stderr.add(channel.recv_stderr(2**18))
    if not channel.status_event.wait(max(deadline - time.monotonic(), 0)):
        raise TimeoutError
    if channel.exit_status == -1:
        raise CollectionError("the command was cut off before its end")
    return CommandResult(stdout.text(), stderr.text(), channel.exit_status)
