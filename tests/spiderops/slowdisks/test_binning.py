from datetime import timedelta

import numpy as np
import pytest
from django.db import transaction

from spiderops.metrics.families import FAMILIES
from spiderops.metrics.rollups import roll_up
from spiderops.metrics.store import write_samples
from spiderops.slowdisks._binning import compare_peers
from spiderops.slowdisks.models import Verdict
from spiderops.slowdisks.tasks import bin_components
from tests.support.database import component, disk, now, poll


def bins(costs):
    return [each.bin for each in compare_peers(costs, 0.05, 0.075)]


def week(*factors, hours=168):
    load = np.random.default_rng(1).uniform(1, 5, hours)
    return np.outer([*factors, *[1] * (10 - len(factors))], load)


def test_exactly_on_a_limit_passes():
    assert bins(week(1.05, 1.051, 1.075, 1.076))[:5] == ["ok", "watch", "watch", "slow", "ok"]


def test_a_straggler_is_not_slow():
    costs = week()
    costs[0, ::5] *= 3
    assert bins(costs) == ["ok"] * 10


@pytest.mark.parametrize(
    "costs", [week(1.5, hours=24), week(1.5)[:3], week(np.nan)[:1]], ids=["a day", "few peers", "idle"]
)
def test_too_little_evidence_is_undecided(costs):
    assert set(bins(costs)) == {"undecided"}


def test_the_job_compares_a_disk_with_its_own_group_and_model(db):
    latencies = {"A": 1.2, "B": 1, "C": 1, "D": 1, "E": 1, "OTHER": 3, "BUSY1": 2, "BUSY2": 2, "BUSY3": 2, "BUSY4": 2}
    records = [
        disk(wwn, slot, "600B" if "BUSY" in wwn else "600A", "SMR" if wwn == "OTHER" else "HDD")
        for slot, wwn in enumerate(latencies)
    ]
    poll("ef1", now().timestamp(), *records)
    rows = [
        (now() - timedelta(hours=hour), component(f"S{wwn}").id, 3600, 0, 0, 5000, 0, 50 * latency, 0, 0, 0, 0, 0)
        for hour in range(1, 80)
        for wwn, latency in latencies.items()
    ]
    with transaction.atomic():
        write_samples(FAMILIES["disk"], rows)
    roll_up()
    bin_components()
    unusual = Verdict.objects.exclude(bin="ok").order_by("bin").values_list("component__name", "bin", "slower_by")
    assert list(unusual) == [("SA", "slow", pytest.approx(0.2)), ("SOTHER", "undecided", None)]
