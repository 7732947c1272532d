"""`python -m tests.benchmarks.growth`: CPU time and memory as the site and its history grow tenfold and more.

Each size runs in a process and a database of its own. The simulator's replies are made apart from what is timed.
"""

import os
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from spiderops.cli._database import database
from spiderops.simulator._layout import LAYOUTS
from spiderops.stack import StateFolder
from tests.benchmarks.usage import Stopwatch

LAYOUTS["tenfold"] = replace(LAYOUTS["small"], name="tenfold", array_count=40, router_count=40, job_count=500)
SERVE = "import sys, threading, pathlib, tests.benchmarks.growth as g; g.serve(pathlib.Path(sys.argv[1]))"


def serve(folder):
    import threading

    from spiderops.simulator._simulator import Simulator
    from spiderops.tuning import allow_many_files, tune_for_many_threads

    allow_many_files()
    tune_for_many_threads()
    Simulator(folder).run(threading.Event())


def components(name, folder):
    """One poll of every source that all sizes have, its commit and rollup, a round of rules, and the main pages."""
    from django.contrib.auth.models import User
    from django.test import Client
    from django.utils import timezone

    from spiderops.alerts.evaluation import evaluate
    from spiderops.cli._demo import _different_ports
    from spiderops.inventory.models import Component
    from spiderops.inventory.tasks import link_targets_to_volumes
    from spiderops.metrics.rollups import roll_up
    from spiderops.polling import _leases
    from spiderops.polling._plan import plan
    from spiderops.polling.commit import commit
    from spiderops.polling.poller import _poll_once
    from spiderops.simulator import Ports, is_listening, prepare_site
    from spiderops.simulator._server_groups import served_sources
    from spiderops.site import load_site
    from spiderops.sql import execute
    from spiderops.tuning import allow_many_files, tune_for_many_threads
    from tests.support.processes import eventually

    allow_many_files()
    tune_for_many_threads()
    ports, large = Ports(*_different_ports(3, besides=0)), LAYOUTS["spider2"]
    site = load_site(prepare_site(folder, name, ports))
    common = {*served_sources(large, 0), "reachability"}
    polls = [poll for poll in plan(site) if poll.node_kind == "array" or poll.collector in common]
    _leases.register(polls)
    _leases.rebalance("poller")
    backend, base = execute("SELECT pg_backend_pid()")[0][0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with subprocess.Popen([sys.executable, "-c", SERVE, folder]) as simulator:
        try:
            eventually(lambda: is_listening(ports))
            for _ in range(3):
                watches = {step: Stopwatch(backend) for step in ("poll", "commit", "roll up", "rules", "pages")}
                for first in range(0, len(polls), 200):
                    with watches["poll"]:
                        batches = [_poll_once(poll) for poll in polls[first : first + 200]]
                    with watches["commit"]:
                        commit(batches, poller="poller")
                link_targets_to_volumes()
                execute("ANALYZE")
        finally:
            simulator.terminate()
    with watches["roll up"]:
        roll_up()
    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.create(username="viewer"))
    for step, action in (
        ("rules", lambda: evaluate(site, timezone.now())),
        ("pages", lambda: [client.get(url) for url in ("/", "/api/v1/heat-map?metric=ost.read_bytes", "/jobs")]),
    ):
        action()
        with watches[step]:
            action()
    grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - base) / 1024
    print(f"{name}: {Component.objects.count():,} components, {len(polls):,} sources, {grown:.0f} MiB beyond the start")
    print(*(f"  {step}: {watch}" for step, watch in watches.items()), sep="\n")


def history():
    """A chart and a ranking of `small`'s OSTs over the last day and over all, as hourly history grows."""
    from django.utils import timezone

    from spiderops.metrics import partitions, queries
    from spiderops.metrics.families import HOURLY, METRICS
    from spiderops.sql import execute
    from spiderops.times import floor_time

    metric, end, held = METRICS["ost.write_bytes"], floor_time(timezone.now(), 3600), 0
    table, ids = metric.family.table(HOURLY), list(range(LAYOUTS["small"].ost_count))
    execute("SET max_parallel_workers_per_gather = 0")
    for days in (7, 70, 294):
        partitions.prepare(table, (end - timedelta(days=each) for each in range(days + 1)))
        execute(
            f"INSERT INTO {table} (time, component_id, seconds, write_bytes) SELECT %s - hour * interval '1 h', id, "
            "3600, random() FROM generate_series(%s, %s, -1) AS hour, unnest(%s::int[]) AS id",
            [end, days * 24, held * 24 + 1, ids],
        )
        execute(f"VACUUM (ANALYZE) {table}")
        held, watches = days, {}
        for span in (1, days):
            window = queries.choose_window(metric.family, end - timedelta(days=span), end, 3600)
            with watches.setdefault(span, Stopwatch(execute("SELECT pg_backend_pid()")[0][0])):
                for _ in range(20):
                    queries.read_series(metric, dict.fromkeys(ids, 0), window, aggregate="sum")
                    queries.summarise(metric, ids, window)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{days} days held, 20 times over: the last day {watches[1]}; all of it {watches[days]}; {peak:.0f} MiB")


if __name__ == "__main__":
    os.environ.pop("DATABASE_URL", None)
    if not sys.argv[1:]:
        for size in ("small", "tenfold", "spider2", "history"):
            subprocess.run([sys.executable, "-m", "tests.benchmarks.growth", size], check=True)
    else:
        with tempfile.TemporaryDirectory() as folder, database(StateFolder(Path(folder))):
            history() if sys.argv[1] == "history" else components(sys.argv[1], Path(tempfile.mkdtemp(dir=folder)))
