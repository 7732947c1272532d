"""`python -m tests.benchmarks.top_jobs`: the pages and polls of jobs on spider2, with a week of history."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from spiderops.cli._database import database
from spiderops.stack import StateFolder


@contextmanager
def timed(label):
    """The CPU time of this process and its database session, which other work on the machine hardly changes."""
    from spiderops.sql import execute

    statistics = Path(f"/proc/{execute('SELECT pg_backend_pid()')[0][0]}/schedstat")

    def used():
        return time.process_time() + int(statistics.read_text().split()[0]) / 1e9

    before = used()
    yield
    print(f"{1000 * (used() - before):6.0f} ms  {label}", flush=True)


def prepare():
    from django.utils import timezone

    from spiderops.inventory.models import Component
    from spiderops.simulator import _history, _job_history, _slurm_replies
    from spiderops.simulator._layout import FILESYSTEMS, LAYOUTS
    from spiderops.simulator._model import Model
    from spiderops.simulator._world import World
    from spiderops.sql import execute
    from tests.support.database import source
    from tests.support.jobs import polled

    layout, now = LAYOUTS["spider2"], timezone.now()
    kinds = {name: name[7:10].lower() for name in layout.targets} | dict.fromkeys(FILESYSTEMS, "filesystem")
    Component.objects.bulk_create(
        Component(kind=kind, key=name, name=name, first_seen=now) for name, kind in kinds.items()
    )
    model, end = Model(layout), now.timestamp()
    first, fine_from, raw_from = _history._tier_starts(end)
    _job_history.write_job_history(model, first, fine_from, raw_from, end)
    world = World(model, end)
    polled("rtr1", "slurm-accounting", end, "\n".join(_slurm_replies.job_list(world.jobs.scheduled(first, end), end)))
    # As if the last rows of the history were the latest polls.
    execute(
        "INSERT INTO metrics_tally (component_id, name, source_id, read_at, whole, columns, rows) "
        "SELECT component_id, 'jobs', %s, max(time), true, '[]', '[]' FROM workload_jobs GROUP BY 1",
        [source("oss1", "lustre-jobs").id],
    )
    execute("UPDATE inventory_source SET stale_after_seconds = 3600")
    execute("VACUUM ANALYZE")
    execute("SET max_parallel_workers_per_gather = 0")
    return world


def main():
    from django.test import Client

    from spiderops.simulator import _slurm_replies
    from spiderops.web.accounts import ensure_admin
    from tests.support.jobs import exports, polled

    world = prepare()
    client = Client(headers={"host": "localhost", "authorization": f"Bearer {ensure_admin(None, None).token}"})
    job = client.get("/api/v1/jobs/top?start=-1h").json()["items"][0]["name"]
    for path in (
        *("/jobs", "/jobs/busiest", "/jobs/runs", "/jobs/runs?nodes=cn00017", "/search?q=vasp&suggest"),
        *(f"/jobs/top?range={span}&group={group}" for span in ("1h", "24h", "7d") for group in ("jobs", "users")),
        *(f"/api/v1/jobs/series?start=-{span}" for span in ("15m", "1h", "7d")),
        *(f"/jobs/job?id={job}", f"/jobs/job/work?id={job}", f"/api/v1/jobs/series?id={job}"),
    ):
        client.get(path)
        with timed(path):
            assert client.get(path).status_code == 200
    for turn in (1, 2):
        listed = "\n".join(_slurm_replies.REPLIES["slurm"](world, 0))
        with timed(f"a poll of squeue with {listed.count('RUNNING'):,} running jobs"):
            polled("rtr1", "slurm", world.now + turn, listed)
    for turn in (1, 2, 3):
        counters = {f"cn{node + 1:05}@tcp": (turn * node, turn) for node in range(world.layout.client_count)}
        with timed(f"poll {turn} of {len(counters):,} active clients on a server without job stats"):
            exports(world.now + 300 * turn, counters)


if __name__ == "__main__":
    os.environ.pop("DATABASE_URL", None)
    with tempfile.TemporaryDirectory() as folder, database(StateFolder(Path(folder))):
        main()
