"""The real tools on a simulated fabric, through the product's own source and check."""

import os
import time

import pytest

from collectors.captures import read_captures
from collectors.records import Record
from collectors.registry import SERVER_SOURCES
from collectors.transports.local import LocalShell
from spiderops.alerts.checks import CHECKS
from spiderops.inventory.models import Component
from spiderops.polling.commit import commit
from tests.support.database import POLLER, batch, now, poll
from tests.support.ibsim import simulated_fabric

# ibsim's ports support 12X QDR, which `w=8 s=4` asks for.
NETWORK = """\
Switch 4 "leaf1"
[1] "oss1 mlx4_0"[1] w=8 s=4
[2] "node2 HCA-1"[1] w=1 s=4
[3] "leaf2"[3] w=8 s=4
[4] "leaf2"[4] w=8 s=4

Switch 4 "leaf2"
[1] "node3 HCA-1"[2] w=8 s=4
[3] "leaf1"[3] w=8 s=4
[4] "leaf1"[4] w=8 s=4

Hca 1 "oss1 mlx4_0"
[1] "leaf1"[1] w=8 s=4

Hca 1 "node2 HCA-1"
[1] "leaf1"[2] w=1 s=4

Hca 2 "node3 HCA-1"
[2] "leaf2"[1] w=8 s=4
"""
NARROW = (
    "link-degraded",
    "the cable between node2 HCA-1/1 and leaf1/2 runs at 10 Gb/sec (1X QDR), "
    "but both ends support 120 Gb/sec (12X QDR)",
)


@pytest.fixture
def fabric(tmp_path, monkeypatch):
    with simulated_fabric(tmp_path / "fabric", NETWORK) as running:
        monkeypatch.setenv("PATH", f"{running.bin}:{os.environ['PATH']}")
        yield running


def set_counter(port, name, value):
    return f"PerformanceSet {port} PortCounters.{name}={value}"


def sweep(symbol_errors_at_oss1=0):
    names = {"device": "mlx4_0", "port": 1, "guid": "0000:0000:0010:0000"}
    poll(
        "oss1",
        time.time(),
        Record("port", "infiniband", names, {"state": "ACTIVE", "symbol_errors": symbol_errors_at_oss1}),
    )
    report = SERVER_SOURCES["fabric-sweep"].collect(LocalShell(), timeout=30)
    assert report.notices == []
    swept = batch("admin1", time.time(), collector="fabric-sweep")
    swept.take(report)
    commit([swept], poller=POLLER)
    return sorted((each.rule, each.text) for each in CHECKS["infiniband"](now()).problems)


@pytest.mark.usefixtures("db")
def test_each_bad_cable_is_named_once_and_no_counter_is_cleared(fabric):
    fabric.console(set_counter('"leaf1"[3]', "SymbolErrorCounter", 5000))
    assert sweep() == [NARROW]
    kinds = ("switch", "switch_port", "port")
    assert [Component.objects.filter(kind=kind).count() for kind in kinds] == [2, 8, 3]

    fabric.console(
        set_counter('"leaf1"[3]', "SymbolErrorCounter", 5400),
        set_counter('"leaf2"[3]', "LinkErrorRecoveryCounter", 30),
        set_counter('"oss1 mlx4_0"[1]', "SymbolErrorCounter", 200),
        set_counter('"node3 HCA-1"[2]', "LinkDownedCounter", 255),
        'Unlink "leaf1"[4]',
    )
    assert sweep(symbol_errors_at_oss1=200) == [
        NARROW,
        (
            "link-errors",
            "the cable between leaf2/3 and leaf1/3 had 30 link recoveries at leaf2/3, "
            "400 symbol errors at leaf1/3 in the last hour",
        ),
        (
            "link-errors",
            "the cable between node3 HCA-1/2 and leaf2/1 had 255 link downs at node3 HCA-1/2 in the last hour",
        ),
        (
            "link-errors",
            "the cable between oss1/mlx4_0/1 and leaf1/1 had 200 symbol errors at oss1/mlx4_0/1 in the last hour",
        ),
        ("port-down", "the cable between leaf2/4 and leaf1/4 is DOWN"),
    ]
    assert "[SymbolErrorCounter == 5400]" in fabric.run("ibqueryerrors")


def test_each_form_of_each_tool_is_read_without_a_warning(fabric, tmp_path):
    fabric.console(set_counter('"leaf1"[3]', "SymbolErrorCounter", 65535))
    ports = {
        "ibnetdiscover": 10,
        "ibnetdiscover --ports": 11,
        "ibnetdiscover --full --grouping": 10,
        "iblinkinfo": 11,
        "iblinkinfo --line --additional": 11,
        "iblinkinfo --down": 1,
        "ibqueryerrors --report-port --data --details": 1,
        "ibqueryerrors --counters": 11,
        "perfquery --loop_ports --all_ports 1": 4,
        "perfquery --extended 1 3": 1,
        "ibstat": 1,
    }
    found = {}
    for command in ports:
        (tmp_path / "output").write_text(fabric.run(*command.split()))
        (capture,) = read_captures([tmp_path / "output"])
        assert (capture.format, capture.report.notices) == (command.split()[0], []), command
        found[command] = len(capture.report.records)
    assert found == ports
