"""What a sweep of a large fabric costs SpiderOps: `python -m pytest -s tests/benchmarks/fabric.py`."""

import time

from collectors.infiniband._sweep import parse_sweep
from spiderops.alerts.checks import CHECKS
from spiderops.polling.commit import commit
from spiderops.sql import execute
from tests.support import fabric_samples
from tests.support.database import POLLER, batch, now

_SWITCHES, _PORTS = 540, 36


def large_sweep():
    """An adapter on every port of every switch. Each switch port has waited to send, so each is listed."""
    topology, adapters, errors, links = [], [], [], []
    for switch in range(1, _SWITCHES + 1):
        topology.append(f'Switch\t{_PORTS} "S-{switch:016x}"\t# "leaf{switch}" base port 0 lid {switch} lmc 0\n')
        errors.append(f'Errors for {switch:#x} "leaf{switch}"\n')
        for port in range(1, _PORTS + 1):
            lid = _SWITCHES + switch * _PORTS + port
            topology.append(f'[{port}]\t"H-{lid:016x}"[1]({lid:x}) \t# "n{lid}" lid {lid} 4xEDR\n')
            adapters.append(f'Ca\t1 "H-{lid:016x}"\t# "n{lid}"\n')
            adapters.append(f'[1]({lid:x}) \t"S-{switch:016x}"[{port}]\t# lid {lid} lmc 0 "leaf" lid {switch} 4xEDR\n')
            errors.append(f"   GUID {switch:#x} port {port}: [PortXmitWait == 9] [PortXmitData == 9 (36.000B)]\n")
            ends = ((switch, f"leaf{switch}", switch), port), ((lid, f"n{lid}", lid), 1)
            links += [fabric_samples.link_line(*near, *far) for near, far in (ends, ends[::-1])]
    ports = _SWITCHES * _PORTS
    errors.append(f"## Summary: {_SWITCHES + ports} nodes checked\n##  0 ports checked, {ports} ports have errors\n")
    return fabric_samples.sweep("".join(topology + adapters), "".join(errors), "".join(links))


def test_cost(db):
    text = large_sweep()
    for ago in (600, 300, 0):
        swept, start = batch("admin1", time.time() - ago, collector="fabric-sweep"), time.perf_counter()
        swept.take(parse_sweep(text))
        parsed = time.perf_counter()
        commit([swept], poller=POLLER)
        print(f"parsed in {parsed - start:.1f} s, stored in {time.perf_counter() - parsed:.1f} s")
        execute("ANALYZE")
    start = time.perf_counter()
    result = CHECKS["infiniband"](now())
    print(f"checked in {time.perf_counter() - start:.2f} s")
    assert (result.checked, result.problems, swept.warnings) == (_SWITCHES * _PORTS, [], [])
