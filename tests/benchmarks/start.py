"""`python -m tests.benchmarks.start`: from a fresh clone, with no caches, to a demo that is ready; then again."""

import os
import subprocess
import tempfile
import time

from spiderops.cli._product import free_port
from tests.support.processes import CHECKOUT


def seconds_to_ready(folder):
    environment = os.environ | {"SPIDEROPS_CACHE_DIR": f"{folder}/cache", "PIP_NO_CACHE_DIR": "1"}
    command = [f"{folder}/clone/run", "demo", "--state-dir", f"{folder}/state", "--port", str(free_port())]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as demo:
        is_ready = "ready" in demo.stdout.readline()
        seconds = time.perf_counter() - began
        demo.terminate()
    assert is_ready
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # Under root, PostgreSQL's own account has to reach its programs.
        os.chmod(folder, 0o755)
        subprocess.run(["git", "clone", "--quiet", CHECKOUT, f"{folder}/clone"], check=True)
        print(f"first start {seconds_to_ready(folder):.0f} s, later start {seconds_to_ready(folder):.0f} s")
