"""What Nagios' questions cost: `python -m pytest -s tests/benchmarks/plugin.py`."""

import resource
import statistics
import subprocess
import sys
import time

from collectors.records import Record
from nagios_checks.bundle import build
from spiderops.inventory.models import Source
from spiderops.nagios._passive import _submissions
from spiderops.polling.commit import commit
from spiderops.sql import execute
from tests.spiderops.nagios.peers import web_server
from tests.support.database import POLLER, batch, host, ost
from tests.support.processes import CHECKOUT

_HOSTS, _ARRAYS, _DISKS = 730, 36, 560


def large_site():
    def disk(array, number):
        names = {"wwn": f"5{array:03}{number:04}", "enclosure": f"E{number // 56}", "slot": number % 56}
        return Record("disk", "eseries-inventory", names | {"raid_group": f"6{array:03}{number // 10}"}, optimal)

    optimal, at = {"status": "optimal"}, time.time()
    for number in range(_HOSTS):
        targets = [ost(number * 7 + each, recovery_status="COMPLETE") for each in range(7 if number < 288 else 0)]
        yield batch(f"n{number}", at, host(health="healthy"), *targets)
    for array in range(_ARRAYS):
        yield batch(f"ef{array}", at, *(disk(array, each) for each in range(_DISKS)), collector="eseries-inventory")


def timed(command, environment):
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, env=environment, cwd=CHECKOUT, check=True, capture_output=True)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def test_cost(client, tmp_path):
    commit(list(large_site()), poller=POLLER)
    Source.objects.update(stale_after_seconds=3600)
    execute("ANALYZE")
    paths = [f"/nagios/{check}/nagios:n{n}" for n in range(288) for check in ("lustre-health", "lustre-targets")]
    paths += [f"/nagios/{check}/nagios:n{n}" for n in range(_HOSTS) for check in ("reachable", "sources")]
    paths += [f"/nagios/raid/nagios:ef{n}" for n in range(_ARRAYS)]
    start = time.perf_counter()
    assert client.get(paths[0]).status_code == 200
    print(f"\nfirst answer: {time.perf_counter() - start:.2f} s")
    start = time.perf_counter()
    assert {client.get(path).status_code for path in paths} == {200}
    print(f"one thread: {len(paths) / (time.perf_counter() - start):.0f} answers a second")
    start = time.perf_counter()
    print(f"{len(_submissions(''))} passive results made in {time.perf_counter() - start:.1f} s")

    (tmp_path / "check_spiderops").write_bytes(build())
    environment = {"SPIDEROPS_TOKEN": client.defaults["HTTP_AUTHORIZATION"].split()[1]}
    ways = {"installed": ["-m", "nagios_checks.check_spiderops"], "zipapp": ["-S", tmp_path / "check_spiderops"]}
    with web_server() as port:
        for way, words in ways.items():
            command = [sys.executable, *words, "--url", f"http://127.0.0.1:{port}", "--scope", "n1", "lustre-health"]
            seconds, cpu = zip(*(timed(command, environment) for _ in range(21)), strict=True)
            print(
                f"{way}: median {statistics.median(seconds) * 1000:.0f} ms, slowest {max(seconds) * 1000:.0f} ms,"
                f" CPU {statistics.median(cpu) * 1000:.0f} ms"
            )
