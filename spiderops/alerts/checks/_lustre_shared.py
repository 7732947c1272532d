"""What Lustre's checks share."""

from dataclasses import replace

from django.db.models import QuerySet

from spiderops.alerts.checks._readings import staleness
from spiderops.alerts.results import Problem
from spiderops.alerts.rules import Context
from spiderops.inventory.models import Reading


def echoed_staleness(readings: QuerySet[Reading], context: Context) -> list[Problem]:
    """Keeps a check from OK, without telling again what the checks of health and targets tell."""
    return [replace(problem, is_echo=True) for problem in staleness(readings, context.now, [])]
