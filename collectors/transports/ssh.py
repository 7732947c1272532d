"""Commands on a server, over one kept SSH connection."""

import logging
import shlex
import threading
import time

import paramiko

from collectors.records import CollectionError
from collectors.transports import CommandResult, DeadlineExceeded
from collectors.transports._ssh_config import SshOptions, resolve
from collectors.transports._ssh_connection import Connection
from collectors.transports._ssh_transport import SSH_ERRORS
from collectors.transports._wording import in_plain_words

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
        try:
            # The account's login shell may be csh.
            return transport.run_command(f"sh -c {shlex.quote(script)}", deadline)
        except SSH_ERRORS as error:
            if isinstance(error, TimeoutError) or time.monotonic() >= deadline:
                raise DeadlineExceeded(f"the command did not end within {timeout:g} s") from error
            if not isinstance(error, paramiko.SSHException):
                # The socket is broken, though paramiko's thread may not have noticed yet.
                transport.close()
            raise CollectionError(f"SSH to {self._host}: {in_plain_words(error)}") from error

    def close(self) -> None:
        if self._connection:
            self._connection.close()
