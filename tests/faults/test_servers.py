"""What is watched misbehaves."""

import contextlib
import statistics
from datetime import timedelta

import paramiko
import pytest

from collectors.transports import ReplyTooLarge, _reply
from collectors.transports._reply import Reply
from spiderops.alerts.checks import CHECKS
from spiderops.inventory import topology
from spiderops.inventory.models import Reading, Source
from spiderops.polling import _leases
from spiderops.polling._plan import plan
from spiderops.polling.commit import commit
from spiderops.polling.poller import Poller, _poll_once
from spiderops.simulator._setup import _write_ssh_key
from spiderops.sql import execute
from tests.faults.misbehaving import misbehaving
from tests.support.database import now
from tests.support.processes import eventually
from tests.support.simulation import in_thread


@pytest.fixture
def poll_site(truth):
    """Moves the world on, and then polls every source once."""
    polls = plan(truth.site)
    _leases.register(polls)
    _leases.rebalance("poller")

    def poll_site(seconds=10):
        truth.tick(truth.world.now + seconds)
        commit([_poll_once(poll) for poll in polls], poller="poller")

    poll_site()
    truth.start = truth.world.totals
    return poll_site


def test_while_over_a_third_hang_trickle_or_flood_the_others_are_polled_on_time(truth, tmp_path, monkeypatch):
    monkeypatch.setattr(_reply, "_MAX_BYTES_OF_ALL", 4 * 2**20)
    ways = {"oss1": "hangs", "oss2": "trickles", "oss3": "floods", "oss4": "floods"}
    ways |= {"ef1": "trickles headers", "ef2": "floods"}
    with in_thread(Poller(truth.site, tmp_path / "poller").run):
        truth.begin()
        truth.wait_for_polls(1)
        with misbehaving(truth.world, ways) as asked:
            began = now()
            often = Source.objects.filter(node__in=ways, interval_seconds=1)
            eventually(lambda: not often.filter(error="").exists() and asked["oss1"] > 1)
            errors = {each.node: each.error for each in often.order_by("node")}
            ended, floods = now(), asked["oss3"]
        with truth.settled():
            pass
    assert [node for node, error in errors.items() if "given up as the largest" in error] == ["ef2", "oss3", "oss4"]
    assert all("did not end within" in errors[node] for node in ("oss1", "oss2"))
    assert "no full reply in time" in errors["ef1"]
    assert floods < (ended - began).total_seconds() * 2 / 3
    for table in ("samples_ost", "samples_volume"):
        # Those of oss5 and oss6, and of ef3.
        query = f"SELECT seconds FROM {table} JOIN inventory_component ON id = component_id"
        within = "time - seconds * interval '1 s' > %s AND time < %s"
        healthy = "(name BETWEEN 'atlas2-OST0000' AND 'atlas2-OST000b' OR name LIKE 'ef3/%%')"
        lengths = [each for (each,) in execute(f"{query} WHERE {within} AND {healthy}", [began, ended])]
        assert statistics.median(lengths) < 1.6
        assert max(lengths) < truth.site.polling.timeout


def test_of_many_replies_at_once_the_largest_are_given_up(monkeypatch):
    monkeypatch.setattr(_reply, "_MAX_BYTES_OF_ALL", 1000)
    with contextlib.ExitStack() as stack:
        honest, *floods = (stack.enter_context(Reply()) for _ in range(6))
        for _ in range(50):
            honest.add(b"h")
            for flood in floods:
                with contextlib.suppress(ReplyTooLarge):
                    flood.add(b"x" * 100)
                assert sum(len(each._data) for each in (honest, *floods)) <= 1000
        assert honest.text() == "h" * 50
        for flood in floods:
            with pytest.raises(ReplyTooLarge):
                flood.text()
    with Reply() as later:
        later.add(b"x" * 1000)
        assert len(later.text()) == 1000


def test_a_long_reply_comes_through_whole():
    chunks = [f"{number:7}\n" * 9001 for number in range(40)]
    with Reply() as reply:
        for chunk in chunks:
            reply.add(chunk.encode())
        assert reply.text() == "".join(chunks)


def test_a_failover_and_the_way_back_count_nothing_twice(truth, poll_site):
    poll_site()
    truth.simulator.faults.inject("server-down", "oss3")
    # Lustre's counters start afresh at each mount. The first poll sees them still in recovery, so none are missed.
    for seconds in (30, 30, 10):
        poll_site(seconds)
    assert topology.hosts_by_name()["atlas1-OST000c"] == "oss4"
    (problem,) = CHECKS["sources"](now()).problems
    assert problem.text.startswith("oss3 (lustre) stopped answering ")
    assert problem.text.endswith(": the server closed the connection during login")
    # As long ago as a reboot takes, or its return would look like a second mount.
    Reading.objects.filter(source__node="oss3").update(seen_at=now() - timedelta(minutes=5))
    truth.simulator.faults.clear("server-down", "oss3")
    for seconds in (10, 30, 10):
        poll_site(seconds)
    assert topology.hosts_by_name()["atlas1-OST000c"] == "oss3"
    assert truth.differences() == []


def test_a_changed_host_key_is_refused_and_named_and_the_gap_is_made_good_once_it_is_trusted(truth, poll_site):
    server, folder = truth.simulator._ssh, truth.simulator.folder
    public = _write_ssh_key(folder / "new-key")
    server._host_key = paramiko.PKey.from_path(folder / "new-key")
    for session in server._sessions:
        if session.host == 0:
            session.transport.close()
    source = Source.objects.filter(node="oss1", collector="lustre")
    eventually(lambda: poll_site() or "has changed" in source.get().error)
    (problem,) = CHECKS["sources"](now()).problems
    assert server._host_key.fingerprint in problem.text
    assert problem.advice.startswith("If oss1 was reinstalled")
    assert {number for _, number, _, _ in truth.differences()} == set(range(6))
    place = (folder / "known_hosts").read_text().split()[0]
    (folder / "known_hosts").write_text(f"{place} {public}\n")
    poll_site()
    assert truth.differences() == []


@pytest.mark.parametrize(("failed_for", "alerts"), [(2, []), (60, ["source-down"])])
def test_a_failed_poll_from_a_spool_that_is_still_draining_is_no_dead_server(truth, poll_site, failed_for, alerts):
    attempt = now() - timedelta(minutes=5)
    Source.objects.update(last_attempt=attempt, last_success=attempt)
    Source.objects.filter(node="oss1").update(error="lost", last_success=attempt - timedelta(seconds=failed_for))
    assert [each.rule for each in CHECKS["sources"](now()).problems if each.rule] == alerts


def test_a_refused_connection_is_told_in_plain_words(truth):
    poll = next(each for each in plan(truth.site) if each.node == "ef1")
    truth.simulator._https.close()
    assert _poll_once(poll).error.endswith(": the connection was refused")
