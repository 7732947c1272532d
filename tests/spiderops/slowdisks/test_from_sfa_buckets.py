import numpy as np

from collectors.raid.sfa import parse_sfa
from spiderops.simulator._layout import Layout
from spiderops.simulator._model import Model
from spiderops.simulator._sfa_replies import sfa_reply
from spiderops.simulator._world import World
from spiderops.slowdisks.detection import Limits, Member, Trace, detect


def test_a_slow_disk_shows_through_an_sfas_doubling_buckets():
    model = Model(Layout("test", array_count=4, groups_per_array=4, oss_per_array=2, router_count=1, client_count=200))
    for disk in range(120, 160):
        model.replace_disk(disk)
    model._disk_speeds[125] = 1.12
    world, readings = World(model, 1.7e9), []
    for _ in range(49):
        world.advance(world.now + 3600, [])
        records = parse_sfa(sfa_reply(world, 3, "EnumerateInstances", "DDN_SFADiskDriveStatistics")).records
        readings.append(
            [[each.values[f"read_{n}"] + each.values[f"write_{n}"] for each in records] for n in ("seconds", "ops")]
        )
    seconds, requests = np.diff(readings, axis=0).transpose(1, 2, 0).astype(np.float32)
    trace = Trace(
        members=[Member(str(disk), f"group{disk // 10}") for disk in range(40)],
        start=1.7e9,
        step_seconds=3600,
        latency=seconds / requests,
        rebuilding=np.zeros(seconds.shape, bool),
        operations_per_second=requests / 3600,
    )
    (slow,) = (each for each in detect(trace, Limits()).findings if each.bin != "ok")
    assert (slow.member.name, slow.bin, round(slow.slower_by, 2) in (0.11, 0.12, 0.13)) == ("5", "slow", True)
