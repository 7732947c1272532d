"""Every check and rule by its name. The names are in sites' configuration, so they stay."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.db.models.fields.json import KeyTransform

from spiderops.alerts.checks import (
    _analysis,
    _arrays,
    _capacity,
    _fabric,
    _hosts,
    _lustre,
    _monitoring,
    _site_rules,
    _slowdowns,
)
from spiderops.alerts.models import Evaluation
from spiderops.alerts.results import RANKS, Problem, Result
from spiderops.alerts.rules import Check, Rule, with_maintenance_apart
from spiderops.site import Site

CHECKS: dict[str, Check] = {
    check.name: check
    for subject in (_analysis, _lustre, _slowdowns, _arrays, _hosts, _fabric, _capacity, _site_rules, _monitoring)
    for check in subject.CHECKS
}
RULES: dict[str, Rule] = {rule.name: rule for check in CHECKS.values() for rule in check.rules}

_FRESH = timedelta(seconds=45)


def rules_of(site: Site) -> dict[str, Rule]:
    """With the site's own."""
    return {rule.name: rule for rule in _site_rules.site_rules(site)} | RULES


def open_problems(now: datetime) -> list[tuple[str, Problem]]:
    """What all checks find, with the name of each one's check, worst first.

    They are those of the worker's latest round, with symptoms folded. Without a worker, the checks are run here.
    """
    for stored in Evaluation.objects.filter(finished_at__range=(now - _FRESH, now + _FRESH)).values_list(
        "problems", flat=True
    ):
        return [(row.pop("check"), _stored_problem(row)) for row in stored]
    found = [(name, each) for name, check in CHECKS.items() for each in check(now).problems if not each.is_echo]
    return sorted(found, key=lambda pair: -RANKS[pair[1].status])


def latest_result(name: str, now: datetime) -> Result:
    """What a check found in the worker's latest round. Without a worker, it is run here."""
    rounds = Evaluation.objects.filter(finished_at__range=(now - _FRESH, now + _FRESH))
    if not (stored := rounds.values_list(KeyTransform(name, "results"), flat=True).first()):
        return CHECKS[name](now)
    problems = [_stored_problem(row) for row in stored["problems"]]
    return with_maintenance_apart(Result(stored["subject"], stored["checked"], problems), now)


def _stored_problem(row: dict[str, Any]) -> Problem:
    return replace(Problem(**row), symptoms=tuple(map(_stored_problem, row["symptoms"])))
