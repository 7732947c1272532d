import time

from spiderops.events.models import Incident
from spiderops.events.store import Lines, LineStore
from spiderops.events.tasks import correlate
from spiderops.site import Site
from tests.support.jobs import run, squeue


def test_an_incident_names_the_jobs_that_had_its_clients(client):
    now = int(time.time())
    earlier = run(3, now - 900, "nid00007", state="FAILED", end=now - 600)
    squeue(now, run(1, now - 300, "nid[00005-00009]"), run(2, now - 300, "nid00010"), earlier)
    line = (
        "LustreError: 0:0:(ldlm_lockd.c:344:waiting_locks_callback()) ### lock callback timer expired after 101s: "
        "evicting client at 7@gni  ns: filter-fs-OST0000_UUID lock: ffff8801/0x1 lrc: 3/0,0 mode: PW/PW"
    )
    LineStore(Site()).store(Lines(received_at=now, lines=[("oss1", line)]))
    correlate()
    text = client.get(f"/incidents/{Incident.objects.get().id}").text
    assert [job for job in "123" if f"/jobs/job?id={job}" in text] == ["1"]
