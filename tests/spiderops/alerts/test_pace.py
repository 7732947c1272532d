"""When a round of rules that takes a second runs next."""

import time
from datetime import timedelta

import pytest

from spiderops.alerts.evaluation import evaluate
from spiderops.alerts.models import Evaluation
from spiderops.alerts.tasks import _is_due
from spiderops.site import Site
from tests.support.database import host, now, poll

pytestmark = pytest.mark.usefixtures("db")


def due_after(start):
    Evaluation.objects.update(seconds=1.5)
    return next(seconds for seconds in range(20) if _is_due(start + timedelta(seconds=seconds)))


def test_it_rests_unless_a_state_has_changed_or_a_hold_time_runs_out():
    poll("oss1", time.time() - 2, host(health="healthy"))
    evaluate(Site(), start := now())
    poll("oss1", time.time() - 1, host(health="healthy", memory_bytes=5))
    assert due_after(start) == 11
    poll("oss1", time.time(), host(health="LBUG"))
    assert due_after(start) == 3
    for seconds in (3, 8):
        evaluate(Site(), start + timedelta(seconds=seconds))
    assert due_after(start + timedelta(seconds=8)) == 5
