"""Every check and rule by its name. The names are in sites' configuration, so they stay."""

from datetime import datetime

from spiderops.alerts.checks import _analysis, _arrays, _capacity, _fabric, _hosts, _lustre, _monitoring
from spiderops.alerts.results import RANKS, Problem
from spiderops.alerts.rules import Check, Rule

CHECKS: dict[str, Check] = {
    check.name: check
    for subject in (_analysis, _lustre, _arrays, _hosts, _fabric, _capacity, _monitoring)
    for check in subject.CHECKS
}
RULES: dict[str, Rule] = {rule.name: rule for check in CHECKS.values() for rule in check.rules}


def open_problems(now: datetime) -> list[tuple[str, Problem]]:
    """What all checks find, with the name of each one's check, worst first."""
    found = [(name, each) for name, check in CHECKS.items() for each in check(now).problems if not each.is_echo]
    return sorted(found, key=lambda pair: -RANKS[pair[1].status])
