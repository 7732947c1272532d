"""Running the real commands."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx

from spiderops.cli._product import free_port

CHECKOUT = Path(__file__).parents[2]
COMMAND = [sys.executable, str(CHECKOUT / "manage.py")]


def eventually(condition, timeout=90):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.2)
    return value


def spiderops(*arguments, env=None):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=900)


def parsed(*paths):
    result = spiderops("parse", "--json", *paths)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def check_spiderops(*arguments):
    command = [sys.executable, "-m", "nagios_checks.check_spiderops", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=CHECKOUT, timeout=60)


class Product:
    """`spiderops demo` or `up`, from its start to its end."""

    def __init__(self, state, *arguments, env=None):
        self.state, self.port = state, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._output = state.with_name(f"output-{self.port}")
        self._command = [*COMMAND, *map(str, arguments), "--state-dir", str(state), "--port", str(self.port)]
        self._env = os.environ | (env or {})

    def __enter__(self):
        with self._output.open("w") as output:
            self.process = subprocess.Popen(self._command, stdout=output, stderr=output, env=self._env)
        try:
            eventually(lambda: "Ctrl-C" in self.output or self.process.poll() is not None, timeout=900)
            assert self.process.poll() is None, self.output
        except BaseException:
            self.stop()
            raise
        token = (self.state / "token").read_text()
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
        return self

    def __exit__(self, *_):
        self.http.close()
        self.stop()

    @property
    def output(self):
        return self._output.read_text()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(120)

    def pid(self, child):
        return int((self.state / "logs" / f"{child}.pid").read_text())

    def api(self, path, **parameters):
        return self.http.get(f"/api/v1/{path}", params=parameters).raise_for_status().json()

    def check(self, name):
        return check_spiderops("--url", self.url, "--token-file", self.state / "token", name)

    def log_in(self, page):
        user, password = re.search(r"Login: +(\S+) / (\S+)", self.output).groups()
        page.goto(self.url)
        page.get_by_label("User name").fill(user)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        page.wait_for_selector("#status")


def descendants(pid):
    parents = {each: int(fields[1]) for each, fields in _processes().items()}
    found = {pid}
    while more := {each for each, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {pid}


def still_running(pids):
    return {pid for pid, fields in _processes().items() if pid in pids and fields[0] != "Z"}


def _processes():
    found = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        try:
            found[int(file.parent.name)] = file.read_text().rpartition(")")[2].split()
        except OSError:
            continue
    return found
