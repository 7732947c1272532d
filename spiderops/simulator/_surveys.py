"""The demo's past benchmarks: acceptance rounds that weed out slow disks, and then a survey every few months."""

from datetime import datetime, timedelta

import numpy as np
from django.db import transaction
from django.utils import timezone

from collectors.benchmarks import Benchmark, Result
from spiderops.simulator._layout import DISKS_PER_GROUP, FILESYSTEMS, Layout
from spiderops.simulator._model import Model
from spiderops.simulator._workload import Floats
from spiderops.surveys.models import Round
from spiderops.surveys.store import store_benchmarks

#: Name, days ago, the share of RAID groups that have a slow disk, and what the software of the day gets from them.
_ROUNDS = (
    ("Acceptance 1", 760, 0.40, 1.0),
    ("Acceptance 2", 746, 0.24, 1.0),
    ("Acceptance 3", 732, 0.10, 1.0),
    ("Acceptance 4", 718, 0.0, 1.0),
    ("First maintenance", 540, 0.0, 0.995),
    ("After the Lustre upgrade", 360, 0.02, 0.9),
    ("After retuning", 330, 0.0, 0.99),
    ("Second maintenance", 150, 0.0, 0.985),
    ("Latest survey", 1, 0.0, 0.98),
)
_BASELINE = "Acceptance 4"
#: Tool, layer, settings, and a healthy target's write bandwidth in MiB/s.
_TOOLS = (
    ("sgpdd-survey", "block", " size=32G rsz=1M crg=16 thr=32", 1010),
    ("obdfilter-survey", "obdfilter", " size=32G rsz=1M obj=8 thr=32", 905),
    ("ost-survey", "client", "", 790),
)
_DIRECTIONS = {"write": 1.0, "read": 1.08}


@transaction.atomic
def write_surveys(model: Model) -> None:
    """Does nothing if its rounds are there. The latest shows the disks that are slow in the model."""
    if Round.objects.filter(name__in=[name for name, *_ in _ROUNDS]).exists():
        return
    layout, random, now = model.layout, np.random.default_rng(2013), timezone.now()
    healthy = random.normal(1, 0.005, layout.ost_count)
    # The worst are replaced first, so each round's slow groups are the mildest of the round before.
    order = random.permutation(layout.ost_count)
    rank = np.argsort(order) / layout.ost_count
    for name, days, share, software in _ROUNDS:
        speeds = healthy * np.where(rank < share, 0.945 - rank * 0.45, 1)
        if name == _ROUNDS[-1][0]:
            for disk, slowness in model.slow_disks.items():
                # A stripe is done when its slowest disk is.
                speeds[disk // DISKS_PER_GROUP] /= slowness
        time, benchmarks = now - timedelta(days=days), []
        for tool, layer, settings, mib_s in _TOOLS:
            # sgpdd-survey destroys data, so it ends with acceptance.
            if layer != "block" or name.startswith("Acceptance"):
                rates = speeds * mib_s * software * random.normal(1, 0.003, (len(_DIRECTIONS), layout.ost_count))
                benchmarks.append(_benchmark(layout, tool, layer, settings, rates, time))
        if name == _ROUNDS[0][0]:
            failed = Result(layout.targets[order[-1]], benchmarks[1].results[0].test, None, error="ERROR", time=time)
            benchmarks[1].add(failed)
        store_benchmarks(
            [*benchmarks, _ior(layout, speeds * software, random, time)], loaded_by="demo", round_name=name
        )
    Round.objects.filter(name=_BASELINE).update(is_baseline=True)


def _benchmark(layout: Layout, tool: str, layer: str, settings: str, rates: Floats, time: datetime) -> Benchmark:
    benchmark = Benchmark(f"simulated {tool}", tool)
    for (way, factor), row in zip(_DIRECTIONS.items(), rates.tolist(), strict=True):
        for ost, rate in enumerate(row):
            ssu, test = layout.arrays[ost // layout.groups_per_array], f"{tool} {way}{settings}"
            mib_s = round(rate * factor, 2)
            benchmark.add(Result(layout.targets[ost], test, mib_s, ssu=ssu, layer=layer, operation=way, time=time))
    return benchmark


def _ior(layout: Layout, speeds: Floats, random: np.random.Generator, time: datetime) -> Benchmark:
    """A whole file system, which waits for its slowest target."""
    benchmark = Benchmark("simulated IOR", "IOR")
    for filesystem, own in zip(FILESYSTEMS, np.split(speeds, len(FILESYSTEMS)), strict=True):
        for way, factor in _DIRECTIONS.items():
            test = f"IOR {way} POSIX file-per-process tasks={len(own) * 4} xfer=1M block=8G"
            for noise in random.uniform(0.96, 1, 3).tolist():
                mib_s = round(float(own.min()) * len(own) * 720 * factor * noise, 2)
                name = f"/lustre/{filesystem}"
                benchmark.add(Result(name, test, mib_s, layer="client", operation=way, targets=None, time=time))
    return benchmark
