"""Running every check, and turning what they find into the engine's conditions."""

import logging
from dataclasses import dataclass, field
from datetime import datetime

from django.db import transaction

from spiderops.alerts._covering import covered_problems
from spiderops.alerts._places import Places
from spiderops.alerts.checks import CHECKS, rules_of
from spiderops.alerts.checks._monitoring import CHECK_FAILED
from spiderops.alerts.engine import INCIDENT, Condition, Place
from spiderops.alerts.models import Silence
from spiderops.alerts.results import Problem, Result, Urgency
from spiderops.alerts.rules import Context, Rule, _names_for_overrides
from spiderops.events.models import Incident
from spiderops.inventory.models import Maintenance
from spiderops.site import Site, matches
from spiderops.times import iso

_log = logging.getLogger(__name__)


@dataclass
class Findings:
    problems: list[tuple[str, Problem]] = field(default_factory=list)
    #: Checks that raised an error, and so cannot say that anything has cleared.
    failed_checks: set[str] = field(default_factory=set)
    results: dict[str, Result] = field(default_factory=dict)


def run_checks(context: Context) -> Findings:
    """One check that breaks costs no other its turn."""
    findings = Findings()
    for name, check in CHECKS.items():
        try:
            with transaction.atomic():
                findings.results[name] = check.run(context)
            findings.problems += [(name, problem) for problem in findings.results[name].problems]
        except Exception as error:
            _log.exception("the check %s failed", name)
            findings.failed_checks.add(name)
            text = f"the check {name} cannot run ({type(error).__name__})"
            findings.problems.append(("spiderops", CHECK_FAILED.problem("critical", text, part=name)))
    return findings


def conditions_of(found: list[tuple[str, Problem]], context: Context, site: Site, now: datetime) -> list[Condition]:
    found = [(check, problem) for check, problem in found if problem.rule]
    problems, rules = [problem for _, problem in found], rules_of(site)
    places, windows = Places(problems, now), covered_problems(problems, list(Maintenance.current(now)), now)
    silences = list(Silence.objects.filter(since__lte=now, until__gt=now))
    merged = Incident.objects.filter(merged_into__in=places.incidents).values_list("merged_into", "id")
    conditions: dict[str, Condition] = {}
    for check, problem in found:
        rule, place = rules[problem.rule], places.of(problem)
        names = _names_for_overrides(problem, places)
        hold, urgency = (context.setting(rule, name, *names) for name in ("hold", "urgency"))
        condition = Condition(
            key=f"{rule.name} {problem.component_id or problem.node} {problem.part}",
            rule=rule.name,
            check=check,
            status=problem.status,
            urgency=urgency or _urgency(problem, rule, place, places),
            hold=rule.hold if hold is None else hold,
            text=problem.text,
            advice=problem.advice,
            place=place,
            component_id=problem.component_id,
            incident_id=problem.incident_id,
            is_provisional=problem.is_provisional,
        )
        if incident := places.incidents.get(problem.incident_id):
            condition.layer, condition.last_sign = incident.layer, incident.end.timestamp()
            condition.replaces = [f"{INCIDENT}  {number}" for heir, number in merged if heir == incident.id]
        if window := windows.get(problem):
            condition.in_maintenance = True
            condition.muted = f"in maintenance until {iso(window.until)} ({window.by}: {window.reason})"
        elif silence := next((each for each in silences if _silences(each, rule.name, place)), None):
            condition.muted = f"silenced until {iso(silence.until)} ({silence.by}: {silence.reason})"
        conditions.setdefault(condition.key, condition)
    return list(conditions.values())


def _silences(silence: Silence, rule: str, place: Place) -> bool:
    rules, subjects = (tuple(filter(None, [each])) for each in (silence.rule, silence.subject))
    return matches(rules, rule) and matches(subjects, place.name, place.node)


def _urgency(problem: Problem, rule: Rule, place: Place, places: Places) -> Urgency:
    """One router or client less is no lost service. Only the topology tells them from servers."""
    if incident := places.incidents.get(problem.incident_id):
        on_storage = incident.layer == "hardware" or incident.kind.startswith(("backend-", "journal-"))
        is_ours = place.kind in ("array", "switch") or place.node in places.storage_nodes
        is_felt = incident.client_count > 1 or (
            bool(incident.targets) and not incident.client_count and not places.storage_nodes
        )
        is_service = is_ours or is_felt or (on_storage and not places.storage_nodes)
        return "page" if problem.status == "critical" and is_service else "ticket"
    if rule.name in ("source-down", "source-failing") and place.kind == "host" and places.storage_nodes:
        return (problem.urgency or rule.urgency) if place.node in places.storage_nodes else "ticket"
    return problem.urgency or rule.urgency
