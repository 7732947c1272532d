"""Lines in, incidents out."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collectors.logs import Catalogue, HeaderParser, Reader, Templates
from spiderops.events.correlation import Correlator, EventSorter, Fact, Settings, Topology, condense
from spiderops.simulator import _console as say
from spiderops.times import from_epoch

CATALOGUE = Catalogue()
START = 1_780_000_000
CLIENTS = [f"n{number:03}" for number in range(200)]
NOTHING = Topology()


def nid(server):
    return f"10.0.0.{server}@o2ib"


def ost(server):
    return f"fs-OST{server:04x}"


def lost(at, clients, *servers):
    return [
        (at + n / 100, client, say.lost(say.import_name(ost(server), 1), ost(server), nid(server)))
        for n, client in enumerate(clients)
        for server in servers
    ]


def restored(at, clients, server, where):
    return [(at, client, say.restored(say.import_name(ost(server), 1), ost(server), nid(where))) for client in clients]


def sample(at, host, *kinds):
    return [(at, host, f"kernel: {CATALOGUE[kind].sample}") for kind in kinds]


def events(lines):
    texts = (("", f"{from_epoch(START + at).isoformat()} {host} {text}") for at, host, text in lines)
    return condense(Reader(HeaderParser(START), CATALOGUE, Templates()).read(texts))


class Live:
    """Restarted from its stored state before every step."""

    def __init__(self, topology=NOTHING):
        self._topology, self._state, self._all = topology, b"", {}

    def step(self, now, lines=(), facts=()):
        correlator = Correlator(CATALOGUE, self._topology, Settings(), self._state)
        correlator.add(sorted(events(lines), key=lambda event: event[0]))
        self._all |= {each.key: each for each in correlator.incidents(START + now, facts)}
        self._state = correlator.state
        return [each for each in self._all.values() if each.status != "merged"]


def found(lines, topology=NOTHING):
    return Live(topology).step(max(line[0] for line in lines) + 61, lines)


def verdicts(lines, topology=NOTHING):
    return sorted((each.suspect, each.layer) for each in found(lines, topology))


def test_many_reporters_point_at_the_server_and_cannot_tell_the_layer():
    (incident,) = found(lost(0, CLIENTS, 1))
    assert (incident.suspect, incident.layer, incident.severity) == (nid(1), "unknown", "critical")
    assert (incident.targets, incident.clients, incident.event_count) == ([ost(1)], CLIENTS, 200)
    assert len(incident.evidence) == 3


def test_one_reporter_naming_many_points_at_the_reporter():
    assert verdicts(lost(0, ["n007"], 1, 2, 3, 4)) == [("n007", "unknown")]


def test_separate_faults_at_the_same_moment_stay_separate():
    lines = (
        lost(0, CLIENTS, 1, 2, 3)
        + lost(0, ["odd"], *range(4, 12))
        + sample(0, "oss9", "medium-error", "adapter-failed")
    )
    suspects = {suspect for suspect, _ in verdicts(lines)}
    assert suspects == {nid(1), nid(2), nid(3), "odd", "oss9 sdk", "oss9 0000:3b:00.0"}


def test_routine_noise_makes_no_incident():
    routine = [name for name, kind in CATALOGUE.items() if kind.role in ("routine", "clears", "context")]
    routine.remove("recovery-over-with-evictions")
    lines = [line for turn in range(50) for line in sample(turn, f"h{turn % 5}", *routine, "silent-client-evicted")]
    lines += lost(0, ["n001"], 1) + restored(9, ["n001"], 1, 1)
    lines += [(0, "oss1", "kernel: [ 14.2] mlx5_core 0000:3b:00.1: Port module event: module 1, Cable unplugged")]
    assert found(lines) == []


@pytest.mark.parametrize("link", ["a line of the server", "the map's name", "the topology", "nothing"])
def test_failed_paths_a_read_only_target_and_write_errors_are_one_hardware_incident(link):
    alias = "fs_ost0001" if link == "the map's name" else "mpatha"
    lines = [(100, "oss1", line) for line in say.storage_lost(3, alias)]
    lines += [(110, client, say.failed(say.import_name(ost(1), 1), "ost_write", nid(1), 30)) for client in CLIENTS[:5]]
    if link == "a line of the server":
        lines.insert(0, (0, "oss1", f"kernel: Lustre: {ost(1)}: deleting orphan objects from 0x0:1 to 0x0:2"))
    if link != "nothing":
        lines += sample(100, "oss2", "backend-read-only")
    topology = Topology(hosts={nid(1): "oss1"}) if link == "the topology" else NOTHING
    incident = next(each for each in found(lines, topology) if each.node == "oss1")
    assert (incident.suspect, incident.layer, incident.clients) == (f"oss1 {alias}", "hardware", CLIENTS[:5])
    assert len(found(lines, topology)) == (1 if link == "nothing" else 2)


def test_a_cause_that_is_logged_five_minutes_late_takes_over_the_incident():
    live = Live(Topology(hosts={nid(1): "oss1"}))
    (early,) = live.step(10, lost(0, CLIENTS, 1))
    (late,) = live.step(310, sample(300, "oss1", "device-offlined"))
    assert (early.layer, late.layer, late.key, late.start) == ("unknown", "hardware", early.key, START)


def test_a_failover_does_not_blame_the_partner_and_ends_with_recovery():
    live = Live()
    live.step(10, lost(0, CLIENTS, 1))
    device = say.import_name(ost(1), 1)
    trying = [(50, client, say.timed_out(device, nid(2), START, opcode=8)) for client in CLIENTS]
    trying += [(90, client, say.failed(device, "ost_connect", nid(2), 16)) for client in CLIENTS]
    live.step(100, [*trying, (80, "oss2", f"kernel: Lustre: {ost(1)}: Will be in recovery for at least 5:00")])
    (incident,) = live.step(200, restored(190, CLIENTS[:20], 1, 2))
    assert (incident.suspect, incident.status) == (nid(1), "open")
    (incident,) = live.step(251)
    assert (incident.status, incident.end - START) == ("recovered", 190)
    assert [step["kind"] for step in incident.timeline][::2] == [
        "connection-lost",
        "recovery-started",
        "connection-restored",
    ]


def test_an_incident_outlasts_lustres_silences_and_then_times_out():
    live = Live()
    for at in range(0, 4000, 610):
        (incident,) = live.step(at + 600, lost(at, CLIENTS[:5], 1))
        assert (incident.status, incident.start) == ("open", START)
    assert [each.status for each in live.step(at + 902)] == ["quiet"]
    assert len(live.step(at + 2000, lost(at + 1990, CLIENTS[:5], 1))) == 2


def test_stray_complaints_neither_open_an_incident_nor_keep_one_open():
    chance = random.Random(1)
    strays = [(at, chance.choice(CLIENTS), chance.randrange(1, 30)) for at in range(0, 9000, 15)]
    lines = [(at, host, say.timed_out(say.import_name(ost(n), 1), nid(n), START)) for at, host, n in strays]
    (incident,) = found(lines + lost(2000, CLIENTS[:30], 1))
    assert (incident.status, incident.end - incident.start < 900) == ("quiet", True)


def test_a_line_that_comes_after_its_incident_has_closed_is_counted_there():
    live = Live()
    live.step(500, lost(0, CLIENTS[:5], 1) + restored(100, CLIENTS[:5], 1, 1))
    (incident,) = live.step(600, lost(20, CLIENTS[5:10], 1))
    assert (incident.status, incident.event_count) == ("recovered", 15)


def test_polled_state_names_the_cause_holds_the_incident_open_and_ends_it():
    live = Live(Topology(hosts={nid(1): "oss1", nid(2): "oss2"}))
    dead = Fact(subject="ef1", hosts={"oss1", "oss2"}, meaning="the array has stopped answering", layer="hardware")
    assert len(live.step(10, lost(0, CLIENTS, 1, 2))) == 2
    (incident,) = live.step(20, facts=[dead])
    assert (incident.suspect, incident.layer, incident.targets) == ("ef1", "hardware", [ost(1), ost(2)])
    assert [each.status for each in live.step(5000, facts=[dead])] == ["open"]
    assert [(each.suspect, each.status) for each in live.step(5010)] == [("ef1", "recovered")]


def test_a_port_that_is_down_is_not_blamed_for_a_crash():
    port = Fact(subject="oss1/mlx5_1/1", hosts={"oss1"}, meaning="the port is down", layer="network")
    (incident,) = Live().step(70, sample(0, "oss1", "lbug"), facts=[port])
    assert (incident.suspect, incident.layer) == ("oss1", CATALOGUE["lbug"].layer)


@pytest.mark.parametrize(
    ("family", "suspect"), [("router", "g3"), ("switch", "g3"), ("cabinet", "cabinet g3"), ("job", "job g3")]
)
def test_what_reporters_share_beyond_chance_is_the_suspect(family, suspect):
    groups = {f"g{number}": set(CLIENTS[number::10]) for number in range(10)}
    topology = Topology(groups={family: groups, "rack": {"all": set(CLIENTS)}})
    lines = lost(0, CLIENTS[3::10], 1, 2, 3, 4) + lost(0, CLIENTS, 9)
    assert {each.suspect for each in found(lines, topology)} == {suspect, nid(9)}
    # The users of one dead server may well be one job.
    (incident,) = found(lost(0, CLIENTS[3::10], 1), topology)
    assert (incident.suspect, f"share {family} g3" in incident.summary) == (nid(1), True)


def test_cray_names_give_the_cabinet_and_coordinates_the_neighbourhood():
    cabinet = [f"c3-1c0s{slot}n{node}" for slot in range(4) for node in range(4)]
    assert verdicts(lost(0, cabinet, 1, 2, 3, 4)) == [("cabinet c3-1", "unknown")]
    places = {name: (number % 20, number // 20) for number, name in enumerate(CLIENTS)}
    around = ["n100", "n101", "n119", "n080", "n120"]
    assert verdicts(lost(0, around, 1, 2, 3), Topology(coordinates=places, torus=(20, 10))) == [("n100", "network")]


def test_without_a_topology_many_servers_lost_by_the_same_clients_are_one_incident():
    (incident,) = found(lost(0, CLIENTS[:40], *range(1, 9)))
    assert "it and 7 more servers" in incident.summary


def test_evictions_after_a_reboot_are_one_warning():
    text = "kernel: Lustre: {}: haven't heard from client x (at 10.1.0.{}@o2ib) in 227 seconds"
    (incident,) = found([(n / 10, f"oss{n % 8}", text.format(ost(n % 8), n)) for n in range(200)])
    assert (incident.severity, len(incident.clients)) == ("warning", 200)


def test_skipped_lines_count_but_name_no_target():
    (incident,) = found(
        [*lost(0, CLIENTS[:3], 1), (1, CLIENTS[2], "kernel: Lustre: Skipped 40 previous similar messages")]
    )
    assert (incident.event_count, incident.targets) == (43, [ost(1)])


def test_jobs_that_the_lines_name_are_affected():
    request = say.timed_out(say.import_name(ost(1), 1), nid(1), START)
    jobs = ["4711", "4711", "kworker.0"]
    assert found([(0, f"n{n}", f"{request} job:'{job}'") for n, job in enumerate(jobs)])[0].jobs == ["4711"]


def test_a_flood_of_an_unknown_kind_is_noticed_unless_an_incident_explains_it():
    flood = [(n / 20, "oss1", f"kernel: widget {n}: cannot frob block {7 * n}") for n in range(600)]
    (incident,) = found(flood)
    assert (incident.suspect, incident.severity, incident.event_count) == ("oss1", "warning", 600)
    assert "widget <*> cannot frob block <*>" in incident.summary
    assert [each.kind for each in found(sample(0, "oss1", "lbug") + flood)] == ["lbug"]
    assert (
        found(flood[:400]) == found([(at, host, text.replace("kernel", "cron[1]")) for at, host, text in flood]) == []
    )


def test_what_the_clients_of_a_dead_server_say_of_themselves_is_part_of_its_incident():
    own = [
        "kernel: LNetError: 1:0:(a.c:1:f()) Timed out tx: active_txs, 1 seconds",
        "kernel: " + CATALOGUE["task-hung"].sample,
    ]
    (incident,) = found(lost(0, CLIENTS[:6], 1) + [(120, client, text) for client in CLIENTS[:12] for text in own])
    assert (incident.suspect, incident.event_count) == (nid(1), 30)


def test_an_mgs_that_fails_over_is_one_incident():
    device = f"MGC{nid(1)}"
    texts = {0: say.lost(device, "MGS", nid(1)), 30: say.timed_out(device, nid(2), START, opcode=250)}
    texts[90] = f"kernel: Lustre: Evicted from MGS (at {nid(2)}) after server handle changed"
    (incident,) = found([(at, client, text) for at, text in texts.items() for client in CLIENTS[:20]])
    assert (incident.suspect, incident.targets) == (nid(1), [])


def test_what_users_type_and_one_line_with_ten_minutes_of_skipped_ones_are_no_incident():
    lines = [(0, "oss1", "sudo[1]: root : COMMAND=/bin/grep LBUG messages"), (0, "oss1", "kernel: Lustre: odd thing")]
    assert found([*lines, (0, "oss1", "kernel: Lustre: Skipped 600 previous similar messages")]) == []


def test_write_errors_long_after_a_target_went_read_only_still_belong_to_it():
    lines = sample(0, "oss1", "backend-read-only")
    lines.append((1, "oss1", f"kernel: LustreError: 1:0:(a.c:1:f()) {ost(1)}: unable to precreate: rc = -30"))
    lines += [(3000, client, say.failed(say.import_name(ost(1), 1), "ost_write", nid(1), 30)) for client in CLIENTS[:5]]
    assert verdicts(lines) == [("oss1 dm-3", "lustre")]


STORY = lost(0, CLIENTS[:9], 1) + lost(5, ["odd"], 2, 3, 4) + sample(9, "oss7", "path-failed", "io-error")


@settings(max_examples=25)
@given(st.permutations(STORY), st.integers(1, 6))
def test_neither_the_order_of_arrival_nor_restarts_change_the_answer(lines, size):
    live = Live()
    for first in range(0, len(lines), size):
        incidents = live.step(10, lines[first : first + size])
    assert sorted((each.suspect, each.event_count) for each in incidents) == [(nid(1), 9), ("odd", 3), ("oss7 8:48", 2)]


@given(st.lists(st.tuples(st.integers(0, 3000), st.sampled_from("abc"), st.sampled_from(list(CATALOGUE))), max_size=40))
def test_any_mix_of_messages_gives_whole_incidents(picks):
    live = Live()
    for at, host, kind in sorted(picks):
        live.step(at, sample(at, host, kind))
    for incident in live.step(100_000):
        assert (incident.status != "open", incident.start <= incident.end) == (True, True)
        assert incident.suspect and incident.advice and incident.evidence


def test_events_that_do_not_fit_in_memory_still_come_in_order():
    lines = lost(0, CLIENTS, 1)
    random.Random(1).shuffle(lines)
    sorter = EventSorter(in_memory=30)
    for first in range(0, 200, 25):
        sorter.add(events(lines[first : first + 25]))
    assert [event[1] for event in sorter] == CLIENTS


@pytest.mark.parametrize("lines", [sample(0, "oss1", "no-paths"), lost(0, CLIENTS, 1), lost(0, CLIENTS, *range(1, 9))])
@pytest.mark.parametrize("restart", [70, 600])
def test_an_incident_closes_after_its_kinds_have_left_the_catalogue(lines, restart):
    before = Correlator(CATALOGUE, NOTHING, Settings())
    before.add(sorted(events(lines), key=lambda event: event[0]))
    (opened,) = before.incidents(START + 65)
    after = Correlator({}, NOTHING, Settings(), before.state)
    changes = after.incidents(START + restart) + after.incidents(START + 100_000)
    assert {each.key: each.status for each in changes} == {opened.key: "quiet"}
