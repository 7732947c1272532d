"""`python -m tests.benchmarks.listings [FILES...]`: importing a listing, and `du` over REST on it."""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from spiderops.cli._database import database
from spiderops.stack import StateFolder
from tests.support.processes import COMMAND, descendants

FILES_IN_DIRECTORY = 10


def directory(number):
    """One in ten is in a single, very wide directory."""
    if number % 10 == 0:
        return f"/lustre/atlas1/wide/job{number}"
    return f"/lustre/atlas1/proj{number // 10_000:03}/user{number // 500}/campaign{number // 25}/run{number}"


def write_listing(path, files):
    chance, now = random.Random(1), int(time.time())
    with path.open("w") as listing:
        for number in range(files // FILES_IN_DIRECTORY):
            folder, user, used = directory(number), 1000 + number // 500, now - chance.randrange(28 * 86400)
            listing.write(f"d 4096 8 {user} {user} {used}.0000000000 {used}.0000000000 {used}.0000000000 {folder}\0")
            for step in range(FILES_IN_DIRECTORY):
                size, stamp = chance.getrandbits(28), f"{used - step}.{chance.getrandbits(29):09}0"
                listing.write(f"f {size} {size // 512} {user} {user} {stamp} {stamp} {stamp} {folder}/part{step}.h5\0")


def server_seconds():
    """The CPU time of this process's children that live on, which are PostgreSQL's, and of those that they reaped."""
    ticks = 0
    for pid in descendants(os.getpid()):
        ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def run(name, *arguments):
    began, before = time.perf_counter(), server_seconds()
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = time.perf_counter() - began
    time.sleep(0.5)
    print(
        f"  {name}: {seconds:.1f} s; CPU {usage.ru_utime + usage.ru_stime:.1f} s and "
        f"{server_seconds() - before:.1f} s in PostgreSQL; {usage.ru_maxrss / 1024:.0f} MiB",
        flush=True,
    )


def time_queries(files):
    from django.contrib.auth.models import User
    from django.test import Client

    from spiderops.web.accounts import create_token

    token = create_token(User.objects.create(username="benchmark"), "benchmark")
    client = Client(headers={"host": "localhost", "authorization": f"Bearer {token}"})
    assert client.get("/api/v1/capacity/du?path=/").json()["files"] == files
    paths = [directory(random.randrange(files // FILES_IN_DIRECTORY) | 1) for _ in range(100)]
    cases = {"any depth": [path.rsplit("/", depth % 5)[0] for depth, path in enumerate(paths)]}
    cases["widest directory"] = ["/lustre/atlas1/wide"] * 20
    for name, paths in cases.items():
        times = []
        for path in paths:
            began = time.perf_counter()
            assert client.get("/api/v1/capacity/du", {"path": path}).status_code == 200
            times.append(1000 * (time.perf_counter() - began))
        print(f"  query, {name}: median {np.median(times):.0f} ms, worst {max(times):.0f} ms", flush=True)


def benchmark(files):
    with tempfile.TemporaryDirectory() as folder:
        # Under root, PostgreSQL's own account has to reach its folder.
        os.chmod(folder, 0o755)
        listing, state = Path(folder, "listing"), Path(folder, "state")
        write_listing(listing, files)
        print(f"{files:,} files, {listing.stat().st_size / 1e6:,.0f} MB; load {os.getloadavg()[0]:.1f}", flush=True)
        with database(StateFolder(state)):
            run("import", "import-listing", "atlas1", listing, "--state-dir", Path(folder, "client"))
            time_queries(files)
            run("purge list", "purge-plan", "atlas1", "--output", listing, "--state-dir", Path(folder, "client"))


if __name__ == "__main__":
    sizes = sys.argv[1:] or ["1000000", "10000000"]
    if len(sizes) == 1:
        benchmark(int(sizes[0]))
    else:
        # Django is set up once in a process, for one database.
        for size in sizes:
            subprocess.run([sys.executable, "-m", "tests.benchmarks.listings", size], check=True)
