import json

from hypothesis import given
from hypothesis import strategies as st
from spiderops.events._correlation import Event, Group, correlate

from collectors.logs import CATALOGUE

HOSTS = {"1@tcp": "oss1", "2@tcp": "oss2", "3@tcp": "oss3", "fs-OST0001": "oss1", "oss1": "oss1"}


def event(time, host, kind="connection-lost", target="fs-OST0001", peer="1@tcp", device=None):
    return Event(time, host, CATALOGUE[kind], target, peer, device, f"{kind} at {time}")


def step(groups, events, now=None):
    return correlate(groups, events, HOSTS, window=60, quiet=900, now=now)


def incidents(events, now=None):
    return [group for group in step([], events, now) if group.is_incident and group.status != "merged"]


def storm(time=0, clients=12, **names):
    return [event(time + n / 10, f"client{n}", **names) for n in range(clients)]


def test_many_reporters_and_many_targets_of_one_server_are_one_incident():
    (incident,) = incidents(storm() + storm(target="fs-OST0009"))
    assert (incident.suspect, incident.severity, incident.lead["layer"]) == ("oss1", "critical", "unknown")
    assert (incident.event_count, incident.targets) == (24, {"fs-OST0001", "fs-OST0009"})


def test_faults_at_the_same_moment_stay_apart():
    found = incidents(storm() + storm(target="fs-OST0002", peer="2@tcp"))
    assert sorted(each.suspect for each in found) == ["oss1", "oss2"]


def test_the_servers_own_line_names_the_cause():
    (incident,) = incidents([*storm(), event(5, "oss1.example.org", "io-error", None, None, "dm-3")])
    assert (incident.suspect, incident.lead["layer"]) == ("oss1 dm-3", "hardware")


def test_one_reporter_that_names_many_servers_is_the_suspect():
    (incident,) = incidents([event(n, "client7", target=f"fs-OST000{n}", peer=f"{n}@tcp") for n in (1, 2, 3)])
    assert incident.summary == "client7: cannot reach 3 servers"


def test_the_window_slides():
    assert len(incidents([event(time, "client") for time in (59, 61, 118)])) == 1
    assert incidents([event(time, "client") for time in (0, 50, 100, 150)]) == []


def test_an_incident_outlasts_lustres_silence_and_then_goes_quiet():
    events = [*storm(), event(610, "client1")]
    assert [(each.status, each.end) for each in incidents(events, now=1500)] == [("open", 610)]
    assert [each.status for each in incidents([*events, *storm(2000)], now=2001)] == ["quiet", "open"]


def test_recovery_on_the_partner_closes_it_without_blaming_the_partner():
    restored = storm(30, kind="connection-restored", peer="2@tcp")
    assert [(each.status, each.servers) for each in incidents(storm() + restored, now=100)] == [("recovered", {"oss1"})]
    assert [each.status for each in incidents(storm() + restored[1:], now=100)] == ["open"]


def test_evidence_is_bounded_and_a_flood_leaves_room_for_the_cause():
    (incident,) = incidents([*storm(clients=500), event(55, "oss1", "lbug", None, None)])
    assert [line["kind"] for line in incident.evidence] == ["connection-lost"] * 4 + ["lbug"]


@given(st.lists(st.integers(0, 24), max_size=5))
def test_steps_with_the_state_stored_between_give_what_one_step_does(cuts):
    events, groups = storm() + storm(5, target="fs-OST0002", peer="2@tcp"), []
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), 24], strict=True):
        stored = json.dumps([group.to_json() for group in step(groups, events[start:end])])
        groups = [Group.from_json(fields) for fields in json.loads(stored)]
    assert groups == step([], events)
