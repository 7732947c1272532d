"""A simulated fabric with a real subnet manager, on which the real tools run."""

import contextlib
import os
import shutil
import subprocess
import uuid

import pytest

from tests.support.processes import eventually

_TOOLS = ("ibnetdiscover", "iblinkinfo", "ibqueryerrors", "ibstat", "perfquery", "opensm")


class Fabric:
    def __init__(self, folder, simulator):
        #: Put this first on the PATH, and the tools see the simulated fabric.
        self.bin = folder / "bin"
        self._simulator = simulator

    def run(self, tool, *arguments):
        return subprocess.run([self.bin / tool, *arguments], capture_output=True, text=True, timeout=30).stdout

    def console(self, *commands):
        """Returns once the simulator has carried them out."""
        for command in commands:
            self._simulator.stdin.write(f"{command}\n")
            self._simulator.stdin.flush()
            self.await_prompt()

    def await_prompt(self):
        said = ""
        while not said.endswith("sim> "):
            letter = self._simulator.stdout.read(1)
            assert letter, f"ibsim ended: {said}"
            said += letter


@contextlib.contextmanager
def _running(command, **options):
    with subprocess.Popen(command, text=True, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def simulated_fabric(folder, network):
    search = f"{os.environ['PATH']}:/usr/sbin"
    programs = {name: shutil.which(name, path=search) for name in ("ibsim", "ibsim-run", *_TOOLS)}
    if not all(programs.values()):
        pytest.skip("ibsim-utils, opensm and infiniband-diags are not all installed")
    (folder / "bin").mkdir(parents=True)
    (folder / "network").write_text(network)
    socket_name = f"spiderops-{uuid.uuid4().hex[:12]}"
    settings = f"IBSIM_SOCKNAME={socket_name} OSM_TMP_DIR='{folder}' OSM_CACHE_DIR='{folder}'"
    for tool in _TOOLS:
        # Each client makes a fake /sys in its working directory.
        script = f"#!/bin/sh\ncd '{folder}'\nexport {settings}\nexec {programs['ibsim-run']} {programs[tool]} \"$@\"\n"
        (folder / "bin" / tool).write_text(script)
        (folder / "bin" / tool).chmod(0o755)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": os.environ | {"IBSIM_SOCKNAME": socket_name}}
    with _running([programs["ibsim"], "-s", folder / "network"], **pipes) as simulator:
        fabric = Fabric(folder, simulator)
        fabric.await_prompt()
        with _running([fabric.bin / "opensm", "-f", folder / "opensm.log"], stdout=subprocess.DEVNULL):
            eventually(
                lambda: "Active" in (links := fabric.run("iblinkinfo")) and "Init" not in links and "Armed" not in links
            )
            yield fabric
