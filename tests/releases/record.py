"""Records a release for the tests beside this file: `python tests/releases/record.py CHECKOUT`.

It runs the code in CHECKOUT, with that checkout's own test support, and writes a folder named after its version.
Run it once, as the release is made, without TimescaleDB on the PATH. Never edit what it wrote.
"""

import json
import lzma
import os
import re
import subprocess
import sys
import tempfile
import time
import tomllib
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from surface import migration_digests, surface

#: Their answers follow from the stored data alone, on the day of the recording.
STEADY_ROUTES = """
    alerts alerts/1 audit capacity/listings capacity/du?path=/lustre/atlas1 components?kind=host incidents incidents/1
    logs/templates pauses replacements reports reports/1 slow-disks surveys surveys/1 users
"""
PAGES = """
    / /alerts /alerts/1 /capacity /capacity/owners /capacity/purge /components/1 /incidents/1 /benchmarks/1 /maintenance
    /notifications /problems /replacements /reports/1.html /reports/1.pdf /slow-disks /sources
"""


def main():
    checkout = Path(sys.argv[1]).resolve()
    version = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["version"]
    folder = Path(__file__).with_name(version)
    folder.mkdir()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(checkout))
    os.environ.pop("DATABASE_URL", None)
    os.environ["DJANGO_SETTINGS_MODULE"] = "spiderops.settings"
    import django

    import spiderops

    assert Path(spiderops.__file__).is_relative_to(checkout)
    django.setup()
    (folder / "surface.json").write_text(json.dumps(surface(checkout), indent=0) + "\n")
    (folder / "migrations.json").write_text(json.dumps(migration_digests(checkout), indent=0) + "\n")
    with tempfile.TemporaryDirectory() as scratch:
        record_data(Path(scratch), folder)


def record_data(scratch, folder):
    from django.core.management import call_command

    from spiderops.stack import StateFolder, Supervisor, start_postgres
    from tests.support.database import use_database

    state = StateFolder(scratch)
    with Supervisor(state.folder("logs"), print) as supervisor:
        url = start_postgres(state, supervisor)
        programs = json.loads(state.read("services/postgres.json"))
        assert not programs["timescale"], "the dump must load on any server"
        use_database(url)
        call_command("migrate", verbosity=0)
        watch = live_through_faults(state.folder("simulator"))
        spool(watch, folder)
        watch.simulator.close()
        thin_samples()
        expected = ask()
        (folder / "database.sql.xz").write_bytes(lzma.compress(dump(Path(programs["folder"]), url).encode()))
        expected["spooled_rows"] = replay(watch.site, folder)
        (folder / "expected.json.xz").write_bytes(lzma.compress(json.dumps(expected).encode()))


def live_through_faults(folder):
    """It ends in mid-fault, so that correlation and alerting have something to remember."""
    from spiderops.alerts import actions, maintenance
    from spiderops.alerts.models import Alert
    from spiderops.cli._demo import _different_ports
    from spiderops.events.store import Lines, LineStore
    from spiderops.inventory.models import Installation
    from spiderops.polling.pauses import pause
    from spiderops.reports.failures import record_failures
    from spiderops.simulator import Ports, _faults, _simulator, prepare_site
    from spiderops.simulator._history import write_history
    from spiderops.site import SITE_FILE_VARIABLE, load_site
    from spiderops.slowdisks.replacements import track
    from tests.support.watching import Watch

    site_file = prepare_site(folder, "small", Ports(*_different_ports(3, besides=0)))
    os.environ[SITE_FILE_VARIABLE] = str(site_file)
    _simulator.time = SimpleNamespace(time=lambda: time.time() - 1800)
    simulator = _simulator.Simulator(folder)
    _faults.time = SimpleNamespace(time=lambda: simulator.world.now)
    simulator.site = load_site(site_file)
    watch = Watch(simulator)
    Installation.objects.create(id=1, simulated_site="small", created_at=watch.now)
    write_history(folder)
    simulator.faults.inject("disk-failed", simulator.world.layout.serials[0])
    watch.wait(60, 300, 300)
    simulator.faults.inject("server-down", "oss1")
    watch.wait(10, 15, 30, 60)
    # By now the partner has taken over, and that incident has closed.
    simulator.faults.inject("target-read-only", "atlas1-OST0012")
    watch.wait(10, 15, 20)
    who = {"by": "ada", "reason": "recorded"}
    actions.acknowledge(Alert.objects.earliest("id"), **who, site=watch.site, now=watch.now)
    actions.silence(rule="drift", subject="", **who, seconds=3600, site=watch.site, now=watch.now)
    maintenance.open_window("rtr1", **who, seconds=3600, since=watch.now)
    pause("rtr2", **who, seconds=None, now=watch.now)
    record_failures(watch.now)
    track(watch.site, watch.now)
    lines = ["kernel: sd 1:0:0:7: [sdh] tag#3 FAILED Result: hostbyte=DID_OK driverbyte=DRIVER_SENSE", "kernel: naïve"]
    lines += ["kernel: Kernel panic - not syncing: Fatal exception"]
    stamped = [("", f"<4>{watch.now.isoformat()} oss7 {line}") for line in lines]
    LineStore(watch.site).store(Lines(received_at=watch.now.timestamp(), lines=stamped))
    return watch


def spool(watch, folder):
    """One more poll of a server, and a log line, while the database is away."""
    from django.db import OperationalError

    from spiderops.events.store import Lines
    from spiderops.polling._plan import plan
    from spiderops.polling.poller import _poll_once
    from spiderops.spool import Outbox

    def refuse(_):
        raise OperationalError("away")

    now = watch.simulator.world.now + 60
    watch.simulator.tick(now)
    batches = [_poll_once(poll) for poll in plan(watch.site) if poll.node == "oss3"]
    lines = Lines(received_at=now, lines=[("127.0.0.1", f"<4>{watch.now.isoformat()} oss3 kernel: spooled")])
    spooled = {"poller": [each.to_json() | {"time": now} for each in batches], "receiver": [lines.to_json()]}
    for part, items in spooled.items():
        outbox = Outbox(folder / part, refuse, group_size=500)
        for item in items:
            outbox.put(item)
        outbox.flush()


def thin_samples():
    """A few components, and the latest rows of each, show a table's shape."""
    from spiderops.sql import execute

    for (table,) in execute("SELECT name FROM metrics_timetable WHERE name LIKE 'samples%%'"):
        kept = f"SELECT component_id, time FROM {table} ORDER BY time DESC, component_id LIMIT 12"
        execute(f"DELETE FROM {table} WHERE (component_id, time) NOT IN ({kept})")
    for table in ("metrics_cohortsum", "workload_jobs", "workload_jobs_5m", "workload_jobs_1h"):
        execute(f"DELETE FROM {table} WHERE time < (SELECT max(time) FROM {table}) - interval '3 minutes'")


def ask():
    from django.contrib.auth.models import User
    from django.test import Client

    from spiderops.alerts.models import Evaluation
    from spiderops.web.access.audit import record
    from spiderops.web.accounts import ensure_admin

    login = ensure_admin(None, None)
    record("ada", "command", "spiderops pause", "done", {"arguments": "rtr2"})
    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.get())
    assert [page for page in PAGES.split() if client.get(page).status_code != 200] == []
    # What is stale depends on when it is asked, so the tests ask at this time too.
    with mock.patch(
        "django.utils.timezone.now", return_value=Evaluation.objects.get().finished_at + timedelta(hours=1)
    ):
        replies = {route: client.get(f"/api/v1/{route}") for route in STEADY_ROUTES.split()}
    assert [route for route, reply in replies.items() if reply.status_code != 200] == []
    answers = {route: reply.json() for route, reply in replies.items()}
    return {"token": login.token, "password": login.password, "pages": PAGES.split(), "answers": answers}


def dump(programs, url):
    """As plain statements, without those that only some versions of PostgreSQL or psql know."""
    options = ["--no-owner", "--no-privileges", "--rows-per-insert=1000"]
    text = subprocess.check_output([programs / "pg_dump", *options, url], text=True)
    return re.sub(r"(?m)^(--.*|\\(un)?restrict .*|SET transaction_timeout.*)\n", "", text)


def replay(site, folder):
    """The rows that the spool's batches add to each table, by the release's own code."""
    import gzip

    from spiderops.events.store import Lines, LineStore
    from spiderops.polling.batch import Batch
    from spiderops.polling.commit import commit
    from spiderops.sql import execute

    def items(part):
        return json.loads(gzip.decompress(next((folder / part).iterdir()).read_bytes()))["items"]

    def rows():
        tables = [name for (name,) in execute("SELECT name FROM metrics_timetable")]
        return {table: {row for (row,) in execute(f"SELECT to_jsonb(t)::text FROM {table} t")} for table in tables}

    before = rows()
    commit([Batch.from_json(item) for item in items("poller")], poller="poller")
    LineStore(site).store(Lines(**items("receiver")[0]))
    return {table: [json.loads(row) for row in sorted(after - before[table])] for table, after in rows().items()}


if __name__ == "__main__":
    main()
