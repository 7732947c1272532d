"""Faults at their real length on the `small` site, with two pollers, two workers and every setting at its default.

python -m tests.benchmarks.outage [--minutes N]
"""

import argparse
import os
import re
import tempfile
import time
from pathlib import Path

import django


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=4, help="without PostgreSQL")
    seconds = parser.parse_args().minutes * 60
    os.environ["DJANGO_SETTINGS_MODULE"] = "spiderops.settings"
    django.setup()
    from tests.faults.fleet import Fleet

    def site(simulator):
        return (simulator.folder / "site.toml").read_text().partition("[syslog]")[0]

    with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder), site, disk="2g") as fleet:
        fleet.start("poller-a", "poller-b", "receiver-a", "worker-a", "worker-b", "beat-a")
        fleet.wait_until_shared()
        fleet.truth.begin()
        fleet.truth.wait_for_polls(2)
        for fault in (lambda: _outage(fleet, seconds), lambda: _takeover(fleet), lambda: _misbehaviour(fleet)):
            fault()
            with fleet.truth.settled(timeout=400):
                fleet.assert_each_line_is_stored_once()
            print(f"  totals are the simulator's, and each of {fleet.lines_sent} lines is stored once", flush=True)


def _outage(fleet, seconds):
    from tests.support.processes import eventually

    with fleet.truth.settled():
        missed = fleet.truth.polls_without_an_interval()
    with fleet.without("postgres"):
        began = time.time()
        while time.time() < began + seconds:
            fleet.send_lines(200)
            time.sleep(1)
        folders = ("a/poller", "b/poller", "a/receiver")
        size = sum(file.stat().st_size for folder in folders for file in fleet.spooled(folder))
    returned = time.time()
    eventually(lambda: not any(map(fleet.spooled, folders)), 600)
    print(f"{returned - began:.0f} s without PostgreSQL: {size / 1e6:.1f} MB, stored in {time.time() - returned:.0f} s")
    with fleet.truth.settled():
        print(f"  polls lost: {fleet.truth.polls_without_an_interval() - missed}")
    # Long enough for the resolve, and for any false page.
    time.sleep(max(returned + 90 - time.time(), 0))
    for request in fleet.hook.accepted:
        sent = request.json
        print(f"  {request.time - began:4.0f} s: {sent['urgency']} {sent['action']} {sent['id'][:8]} {sent['summary']}")


def _takeover(fleet):
    from spiderops.inventory.models import Source
    from tests.support.database import now
    from tests.support.processes import eventually

    name = (fleet.folder / "disk/b/poller/name").read_text().strip()
    held = list(Source.objects.filter(poller=name).values_list("id", flat=True))
    fleet.kill("poller-b", "worker-b")
    killed_at, began = now(), time.time()
    fleet.wait_for_evaluation()
    print(f"A poller and a worker killed: the next evaluation ended after {time.time() - began:.0f} s")
    eventually(lambda: Source.objects.filter(id__in=held, last_success__gt=killed_at).count() == len(held))
    print(f"  all {len(held)} of {Source.objects.count()} sources were stored again after {time.time() - began:.0f} s")


def _misbehaviour(fleet):
    from spiderops.sql import execute
    from tests.faults.misbehaving import misbehaving
    from tests.support.database import now

    def peak():
        status = Path(f"/proc/{fleet.processes['poller-a'].pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+([0-9]+)", status)[1]) / 1024

    ways = {"oss1": "hangs", "oss2": "trickles", "oss3": "floods", "oss4": "floods", "rtr1": "floods"}
    before, began = peak(), now()
    with misbehaving(fleet.simulator.world, ways | {"ef1": "trickles headers", "ef2": "floods"}):
        time.sleep(60)
    ((count, longest),) = execute(
        "SELECT count(*), max(seconds) FROM samples_ost JOIN inventory_component ON id = component_id "
        "WHERE time > %s AND name LIKE 'atlas2%%' AND time - seconds * interval '1 s' > %s",
        [began, began],
    )
    print(f"7 of 18 nodes misbehave for 60 s: the longest of {count} intervals of the others is {longest:.1f} s")
    print(f"  the poller's peak memory went from {before:.0f} to {peak():.0f} MiB")


if __name__ == "__main__":
    main()
