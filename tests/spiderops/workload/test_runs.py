"""The list of runs, and which of them an id in `job_stats` stands for."""

import time

import pytest

from collectors.registry import SERVER_SOURCES
from spiderops.simulator import _slurm_replies
from spiderops.simulator._layout import LAYOUTS
from spiderops.simulator._model import Model
from spiderops.simulator._world import World
from spiderops.times import from_epoch
from spiderops.workload import _listing, tasks
from spiderops.workload.jobs import describe, runs
from tests.support.jobs import polled, run, squeue

pytestmark = pytest.mark.usefixtures("db")
T = 1_760_054_400
DAY = 86400


def described(job_id, at=T):
    return describe([job_id], from_epoch(at))[job_id]


def test_every_form_of_id_finds_its_job_or_its_user():
    squeue(T, run(10, T - 60, "cn[1-3],cn4"), run(1001, T - 60, user="bilal", uid=1002, label="990_4"))
    for job_id in ("10", "SLURM_JOB10:0:es18kxe-co-client", "10:1001:cn1", "10.1001", "10.cn1.example.org"):
        job = described(job_id)
        assert (job.id, job.user, job.account, job.name) == ("10", "ada", "ada-project", "xgc")
        assert (job.nodes, job.node_count, job.start, job.end) == ("cn[1-4]", 4, from_epoch(T - 60), None)
    assert described("990_4").id == "1001"
    for job_id, user, name in [
        ("dd.1001", "ada", "dd"),
        ("python3.11.1002", "bilal", "python3.11"),
        ("kworker/86:1.0", "root", "kworker/86:1"),
        ("cp.77.cn1.example.org", "uid 77", "cp"),
        ("cn1:cp:1001", "ada", "cp"),
        ("7z.1001", "ada", "7z"),
        (".0", "root", None),
        ("11:1002:cn1", "bilal", None),
        ("a-program-of-a-long-name-x.1001", None, "a-program-of-a-long-name-x"),
        *((unknown, None, None) for unknown in ("", "bash", "11", "100")),
    ]:
        job = described(job_id)
        assert (job.id, job.user, job.name, job.label) == (job_id, user, name, None)


def test_an_id_that_is_used_again_is_the_run_of_that_time():
    squeue(T, run(7, T - 600, state="COMPLETED", end=T - 60))
    squeue(T + 3 * DAY, run(7, T + 3 * DAY - 60, user="bilal"))
    assert [described("7", T + days * DAY).user for days in (-1, 0, 2, 3)] == [None, "ada", "ada", "bilal"]
    assert describe(["7"], from_epoch(T + 2 * DAY), since=from_epoch(T + DAY))["7"].user is None
    assert [job.user for job in runs(name="xgc")] == ["ada", "bilal"]
    assert [job.user for job in runs(since=from_epoch(T))] == [job.user for job in runs(user="bilal")] == ["bilal"]


def test_a_run_ends_when_squeue_drops_it_and_sacct_says_when():
    squeue(T, run(1, T - 60, end=T + DAY), run(2, T - 60, "cn[1-4]"), run(3, T - 60))
    squeue(T + 60, run(2, T - 60, "cn4", state="COMPLETING", end=T + 50), run(3, T + 30))
    assert [(job.id, job.state, job.end and job.end.timestamp() - T, job.nodes) for job in runs()] == [
        ("1", "ended", 0, "cn1"),
        ("2", "completing", 50, "cn[1-4]"),
        ("3", "ended", 0, "cn1"),
        ("3", "running", None, "cn1"),
    ]
    squeue(T + 70, run(1, T - 60, state="CANCELLED by 0", end=T + 20), source="slurm-accounting")
    assert (described("1").state, described("1").end) == ("cancelled", from_epoch(T + 20))
    # Neither sacct's list nor one with a broken row says what runs.
    squeue(T + 120, ("3", "cut short"))
    assert described("3", T + 120).end is None


def test_the_list_is_bounded_in_age_and_in_length(monkeypatch):
    now = int(time.time())
    ends = [now - days * DAY for days in (401, 3, 2, 1)]
    squeue(now, *(run(job, end - 60, state="FAILED", end=end) for job, end in enumerate(ends)))
    tasks.expire_history()
    assert [job.id for job in runs()] == ["1", "2", "3"]
    monkeypatch.setattr(_listing, "_MAX_RUNS", 2)
    tasks.expire_history()
    assert [job.id for job in runs()] == ["2", "3"]


def test_the_simulated_slurm_names_every_job_that_the_targets_count():
    world = World(Model(LAYOUTS["small"]), time.time() - 600)
    world.advance(world.now + 60, [])
    host = len(world.layout.hosts) - 1
    for source in _slurm_replies.sources(world.layout, host):
        assert source in SERVER_SOURCES
        polled("rtr4", source, world.now, "\n".join(_slurm_replies.REPLIES[source](world, host)))
    counted = [job for job in world.job_counters(world.layout.ost_count) if job.isdigit()]
    found = describe(counted, from_epoch(world.now)).values()
    assert len(found) > 15 and all(job.user and job.node_count for job in found)
    assert '<script>alert(1)</script>|"a,b"' in {job.name for job in runs()}
    assert described("7", world.now).label is None
