"""Commands on this machine."""

import contextlib
import io
import os
import selectors
import signal
import subprocess
import time

from collectors.records import CollectionError
from collectors.text import decode
from collectors.transports import CommandResult, DeadlineExceeded, check_size
from collectors.transports._reply import read_piece


class LocalShell:
    def run(self, script: str, timeout: float) -> CommandResult:
        deadline = time.monotonic() + timeout
        try:
            process = subprocess.Popen(
                ["/bin/sh", "-c", script],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            raise CollectionError(f"cannot start a shell: {error}") from error
        assert process.stdout and process.stderr
        try:
            with process.stdout, process.stderr:
                stdout, stderr = _read_all([process.stdout.fileno(), process.stderr.fileno()], deadline)
            return CommandResult(stdout, stderr, process.wait(max(deadline - time.monotonic(), 0.1)))
        except (TimeoutError, subprocess.TimeoutExpired):
            raise DeadlineExceeded(f"the command did not end within {timeout:g} s") from None
        finally:
            if process.returncode is None:
                # No waiting for the end: a process stuck in the kernel would hold this thread with it.
                with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait(0.2)

    def close(self) -> None:
        """There is no connection to close."""


def _read_all(pipes: list[int], deadline: float) -> list[str]:
    outputs = {pipe: bytearray() for pipe in pipes}
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ)
        while selector.get_map():
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                raise TimeoutError
            for key, _ in selector.select(remaining):
                if chunk := read_piece(io.FileIO(key.fd, closefd=False).readinto):
                    outputs[key.fd] += chunk
                    check_size(len(outputs[key.fd]))
                else:
                    selector.unregister(key.fd)
    return [decode(bytes(output)) for output in outputs.values()]
