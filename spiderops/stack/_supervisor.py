"""Child processes: started, restarted when they die, and all stopped at the end."""

import contextlib
import ctypes
import os
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spiderops.stack._state import StackError

_PR_SET_PDEATHSIG = 1
_MAX_LOG_BYTES = 20 * 2**20
_LONGEST_PAUSE_SECONDS = 30
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_libc = ctypes.CDLL(None)


@dataclass(eq=False)
class Child:
    name: str
    command: list[str]
    #: Further arguments for subprocess.Popen.
    options: dict[str, Any] = field(default_factory=dict)
    stop_signal: signal.Signals = signal.SIGTERM
    #: A service is stopped only after everything that uses it.
    is_service: bool = False
    #: A task is done once it has ended well.
    is_task: bool = False
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    restart_at: float | None = None
    quick_deaths: int = 0

    @property
    def is_done(self) -> bool:
        return self.is_task and self.process is not None and self.process.returncode == 0


class Supervisor(contextlib.ExitStack):
    """Use it from the main thread: the kernel signals a child when the thread that started it ends."""

    def __init__(self, logs: Path, say: Callable[[str], None]) -> None:
        super().__init__()
        self.say = say
        self._logs = logs
        self._children: list[Child] = []

    def __exit__(self, *exception: Any) -> bool:
        handlers = {number: signal.signal(number, signal.SIG_IGN) for number in _STOP_SIGNALS}
        try:
            self._stop([child for child in self._children if not child.is_service], patience=6)
            self._stop([child for child in self._children if child.is_service], patience=60)
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
        return bool(super().__exit__(*exception))

    def start(self, child: Child) -> Child:
        self._children.append(child)
        self._launch(child)
        return child

    def wait_until(self, condition: Callable[[], object], what: str, timeout: float = 120) -> None:
        deadline = time.monotonic() + timeout
        while not condition():
            self._tend()
            if failing := next((child for child in self._children if child.quick_deaths >= 3), None):
                tail = self._log(failing).read_text(errors="replace").splitlines()[-15:]
                raise StackError("\n  ".join([f"{failing.name} keeps failing; {self._log(failing)} ends with:", *tail]))
            if time.monotonic() > deadline:
                raise StackError(f"gave up waiting for {what} after {timeout:.0f} s; see the logs in {self._logs}")
            time.sleep(0.1)

    def watch(self) -> None:
        """Keep the children running, until a signal interrupts."""
        while True:
            self._tend()
            time.sleep(0.5)

    def _log(self, child: Child) -> Path:
        return self._logs / f"{child.name}.log"

    def _launch(self, child: Child) -> None:
        with self._log(child).open("ab") as log:
            child.process = subprocess.Popen(
                child.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C reaches this process alone, which then stops the children in order.
                start_new_session=True,
                # Even if this process is killed outright, no child stays behind.
                preexec_fn=lambda: _libc.prctl(_PR_SET_PDEATHSIG, int(child.stop_signal)),
                **child.options,
            )
        # A full disk must not end the supervisor, and with it the parts that could page about it.
        with contextlib.suppress(OSError):
            (self._logs / f"{child.name}.pid").write_text(f"{child.process.pid}\n")
        child.started_at, child.restart_at = time.monotonic(), None

    def _tend(self) -> None:
        now = time.monotonic()
        for child in self._children:
            assert child.process
            self._trim_log(child)
            if child.restart_at is not None:
                if now >= child.restart_at:
                    self._relaunch(child)
            elif not child.is_done and child.process.poll() is not None:
                if child.is_done:
                    self._remark(f"{child.name} is done")
                    continue
                _kill_group(child.process)
                child.quick_deaths = child.quick_deaths + 1 if now - child.started_at < 30 else 0
                child.restart_at = now + _pause(child)
                self._remark(f"{child.name} ended with status {child.process.returncode}; starting it again")

    def _relaunch(self, child: Child) -> None:
        try:
            self._launch(child)
        except OSError as error:
            child.quick_deaths += 1
            child.restart_at = time.monotonic() + _pause(child)
            self._remark(f"cannot start {child.name}: {error}; trying again")

    def _remark(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self.say(text)

    def _trim_log(self, child: Child) -> None:
        with contextlib.suppress(OSError):
            if self._log(child).stat().st_size > _MAX_LOG_BYTES:
                with contextlib.suppress(OSError):
                    self._log(child).with_suffix(".log.1").write_bytes(self._log(child).read_bytes())
                os.truncate(self._log(child), 0)

    def _stop(self, children: list[Child], patience: float) -> None:
        running = [(each, each.process) for each in children if each.process and each.process.returncode is None]
        for child, process in running:
            process.send_signal(child.stop_signal)
        deadline = time.monotonic() + patience
        for _, process in running:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))
            _kill_group(process)
            process.wait()
        for child in children:
            (self._logs / f"{child.name}.pid").unlink(missing_ok=True)


def _pause(child: Child) -> float:
    # Without the inner limit, a night of failing would overflow a float.
    return min(2.0 ** min(child.quick_deaths, 10) / 2, _LONGEST_PAUSE_SECONDS)


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    """End what a child left of its own children, such as web workers that still hold the port."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
