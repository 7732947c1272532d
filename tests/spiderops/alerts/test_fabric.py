"""The InfiniBand check, on polls, sweeps and saved captures."""

import time
from datetime import timedelta

import pytest

from collectors.captures import read_captures
from collectors.infiniband._sweep import parse_sweep
from collectors.records import Record
from spiderops.alerts.checks import CHECKS, RULES
from spiderops.inventory import topology
from spiderops.inventory.models import Component, Link, Source
from spiderops.polling import _leases
from spiderops.polling._plan import plan
from spiderops.polling.commit import commit
from spiderops.polling.ingest import ingest_captures
from spiderops.polling.poller import _poll_once
from tests.support import fabric_samples as samples
from tests.support.database import POLLER, batch, column, component, host, now, ost, poll

pytestmark = pytest.mark.usefixtures("db")


def problems():
    return CHECKS["infiniband"](now()).problems


def texts():
    return [each.text for each in problems()]


def port(number=1, guid="0000:0000:0000:0010", gigabits=100, **values):
    rate = {"rate": f"{gigabits} Gb/sec", "rate_bytes_per_second": gigabits * 1e9 / 8}
    names = {"device": "mlx4_0", "port": number, "guid": guid, "model": "MT4099"}
    return Record("port", "infiniband", names, {"state": "ACTIVE"} | rate | values)


def sweep(ago=0, **outputs):
    swept = batch("admin1", time.time() - ago, collector="fabric-sweep")
    swept.take(parse_sweep(samples.sweep(**outputs)))
    commit([swept], poller=POLLER)


def errors(*lines):
    summary = f"## Summary: 4 nodes checked, 1 bad\n##  8 ports checked, {len(lines)} ports have errors\n"
    return "".join(f"   GUID {line}\n" for line in lines) + summary


def unplugged(*places):
    """What iblinkinfo prints with these ports of the switches down."""
    down = '==(  Down/ Polling)==>  [  ] "" ( )'
    lines = [line.partition("==") for line in samples.IBLINKINFO.splitlines()]
    return "".join(f"{near}{down if near.endswith(places) else mark + rest}\n" for near, mark, rest in lines)


def test_a_port_that_its_host_and_the_sweep_both_see_is_one_and_counts_once():
    for ago, count in ((20, 0), (10, 500)):
        sweep(ago, errors=errors(f"0x11 port 1: [SymbolErrorCounter == {count}]"))
        poll("oss1", time.time() - ago, port(symbol_errors=count))
    assert sorted(each.name for each in Component.objects.filter(kind="port")) == ["node7 HCA-1/1", "oss1/mlx4_0/1"]
    assert column("samples_port", "symbol_errors") == [500]
    assert texts() == [
        "the cable between oss1/mlx4_0/1 and leaf1/1 had 500 symbol errors at oss1/mlx4_0/1 in the last hour"
    ]
    own = component("oss1/mlx4_0/1").id
    assert topology.ancestors_of_kind([own], "switch") == {own: component("leaf1").id}


def test_a_cable_outlasts_a_link_that_is_down_and_a_move_leaves_its_history():
    sweep(30)
    sweep(20, links=unplugged("2    1[  ] "))
    moved = samples.IBNETDISCOVER.replace('[1]\t"H-0000000000000020"', '[2]\t"H-0000000000000020"')
    links = Link.objects.filter(child=component("node7 HCA-1/1")).order_by("since")
    assert ([(each.parent.name, each.until) for each in links.all()], texts()) == ([("leaf2/1", None)], [])
    sweep(10, topology=moved, links=samples.IBLINKINFO.replace("2    2[", "2    9[").replace("2    1[", "2    2["))
    assert [(each.parent.name, bool(each.until)) for each in links.all()] == [("leaf2/1", True), ("leaf2/2", False)]


def test_a_new_adapter_brings_no_errors_and_takes_over_the_cable():
    def with_new_adapter(ago, count):
        topology_, links = (text.replace("0020", "0030") for text in (samples.IBNETDISCOVER, samples.IBLINKINFO))
        sweep(
            ago,
            topology=topology_.replace("(20)", "(30)").replace("node7", "new7"),
            links=links,
            errors=errors(f"0x30 port 1: [PortRcvErrors == {count}]"),
        )

    sweep(30)
    with_new_adapter(20, 9000)
    assert texts() == []
    with_new_adapter(10, 9500)
    assert texts() == [
        "the cable between new7 HCA-1/1 and leaf2/1 had 500 receive errors at new7 HCA-1/1 in the last hour"
    ]


def test_a_node_that_reboots_is_no_bad_cable_but_errors_at_its_switch_port_are():
    sweep(20)
    rebooted = "0xa2 port 1: [LinkDownedCounter == 6] [SymbolErrorCounter == 900] [PortXmitDiscards == 999999]"
    sweep(10, errors=errors(rebooted, "0xa1 port 1: [SymbolErrorCounter == 900]"))
    assert texts() == ["the cable between oss1 HCA-1/1 and leaf1/1 had 900 symbol errors at leaf1/1 in the last hour"]


@pytest.mark.parametrize(("minutes", "rules"), [(13, ["link-errors"]), (17, [])])
def test_errors_are_forgotten_a_quarter_of_an_hour_after_they_stop(minutes, rules):
    for ago, count in ((minutes * 60 + 10, 0), (minutes * 60, 5000), (0, 5001)):
        poll("oss1", time.time() - ago, port(symbol_errors=count))
    assert [each.rule for each in problems()] == rules


def test_full_counters_are_one_problem_for_a_switch_and_congestion_is_none():
    lines = ("0xa2 port 3: [PortRcvErrors == 65535]", "0x20 port 1: [LinkDownedCounter == 255]")
    sweep(errors=errors(*lines, "0xa1 port 1: [PortXmitWait == 4294967295]"))
    assert texts() == [
        "counters on the links of switch leaf2 have stopped at their maximum: "
        "link downs at node7 HCA-1/1; receive errors at leaf2/3"
    ]


@pytest.mark.parametrize(
    ("targets", "nids", "urgency"),
    [([ost()], ["a@o2ib"], None), ([ost()], ["a@o2ib", "b@o2ib"], "ticket"), ([], ["a@o2ib"], "ticket")],
)
def test_a_port_that_is_down_pages_only_if_targets_may_be_cut_off(targets, nids, urgency):
    server = host()
    server.id["nids"] = nids
    sweep(20)
    poll("oss1", time.time() - 10, server, *targets, port(1), port(2))
    poll("oss1", time.time(), server, *targets, port(1, state="DOWN", gigabits=10), port(2))
    sweep(links=unplugged("1    1[  ] "))
    assert [(each.text, each.rule, each.urgency) for each in problems()] == [
        ("port oss1/mlx4_0/1 is DOWN; its cable goes to leaf1/1", "port-down", urgency)
    ]


def test_a_switch_that_is_gone_is_one_problem_until_it_is_retired():
    sweep(10)
    topology_ = "".join(line for line in samples.IBNETDISCOVER.splitlines(True)[:8])
    sweep(topology=topology_, links="".join(unplugged("1    3[  ] ").splitlines(True)[:3]))
    assert [each.partition(" the fabric")[0] for each in texts()] == ["switch leaf2 left"]
    topology.retire(component("leaf2"), "removed", now())
    assert texts() == []


def test_a_link_is_slow_against_its_own_past_unless_the_site_expects_that(monkeypatch):
    poll("oss1", time.time() - 10, port(gigabits=100))
    poll("oss1", time.time(), port(gigabits=50))
    assert texts() == ["port oss1/mlx4_0/1 runs at 50 Gb/sec, but has run at 100 Gb/sec"]
    monkeypatch.setitem(RULES["link-degraded"].limits, "expected_gigabits", 50)
    assert texts() == []
    monkeypatch.setitem(RULES["link-degraded"].limits, "expected_gigabits", 200)
    assert texts() == ["port oss1/mlx4_0/1 runs at 50 Gb/sec, but is expected to run at 200 Gb/sec"]


def test_a_link_is_slow_against_its_peers_unless_its_ends_can_do_no_more():
    poll("oss1", time.time(), port(gigabits=100))
    for number in (2, 3, 4):
        assert texts() == []
        poll(f"oss{number}", time.time(), port(guid=f"0000:0000:0000:010{number}", gigabits=200))
    assert texts() == ["port oss1/mlx4_0/1 runs at 100 Gb/sec, but most ports like it run at 200 Gb/sec"]
    sweep()
    assert texts() == []


def test_saved_output_does_not_count_against_what_is_polled(tmp_path):
    for ago, count in ((20, 0), (10, 5000)):
        poll("oss1", time.time() - ago, port(guid="0000:0000:0000:0011", symbol_errors=0))
        (tmp_path / "errors").write_text(errors(f"0x11 port 1: [SymbolErrorCounter == {count}]"))
        list(ingest_captures(read_captures([tmp_path / "errors"]), "admin1", now() - timedelta(seconds=ago)))
    assert (column("samples_port", "symbol_errors"), texts()) == ([0], [])


def test_every_real_capture_is_ingested_and_a_fabric_that_is_slow_throughout_is_one_problem(captures):
    stored = list(ingest_captures(read_captures([captures / "infiniband"]), None, now()))
    assert [(each.node, outcome.components) for each, outcome in stored if not outcome.components] == []
    assert len(stored) == 15
    assert [each for each in texts() if "Switch" in each or "Hca" in each] == [
        "6 links run at 10 Gb/sec (4X SDR), but their ends support 120 Gb/sec (12X QDR); "
        "one is the cable between Hca1/1 and Switch1/1",
        "port Hca1/1 has stopped counting symbol errors at the counter's maximum",
    ]


def test_each_fault_of_the_simulated_site_is_one_problem(simulator, monkeypatch):
    tick = simulator.tick
    monkeypatch.setattr(simulator, "tick", lambda _: None)
    polls = [each for each in plan(simulator.site) if each.collector in ("infiniband", "fabric-sweep")]
    _leases.register(polls)
    _leases.rebalance("poller")

    def after(*fault):
        if fault:
            simulator.faults.inject(*fault)
        tick(simulator.world.now + 10)
        commit([_poll_once(each) for each in polls], poller="poller")
        return [(each.rule, each.text, each.is_echo) for each in problems()]

    assert after() == after() == []
    assert list(Source.objects.exclude(error="", warnings=[])) == []
    narrow = "the cable between oss2/mlx5_0/1 and leaf2/1 runs at 50 Gb/sec (1X HDR), "
    narrow += "but both ends support 200 Gb/sec (4X HDR)"
    assert after("link-degraded", "oss2") == [("link-degraded", narrow, False)]
    simulator.faults.clear()
    assert after("server-down", "oss3") == [("", "the cable between oss3/mlx5_0/1 and leaf1/2 is DOWN", True)]
    simulator.faults.clear()
    noisy = "the cable between oss1/mlx5_0/1 and leaf1/1 had 250 symbol errors at oss1/mlx5_0/1 in the last hour"
    assert after("link-errors", "oss1") == [("link-errors", noisy, False)]


def test_a_new_adapter_ends_the_old_ones_cable():
    sweep(20)
    replaced = samples.IBNETDISCOVER.replace('0020"', '0030"').replace("(20)", "(30)").replace("=0x20", "=0x30")
    sweep(10, topology=replaced, links="")
    old, new = Link.objects.filter(relation="cabled_to", parent=component("leaf2/1")).order_by("since")
    assert (old.until, new.until, old.child == new.child) == (new.since, None, False)
    assert topology.current_links("cabled_to").count() == 3
