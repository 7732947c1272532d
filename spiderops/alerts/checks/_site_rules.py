"""The site file's own rules, on any metric."""

from collections.abc import Iterator
from datetime import timedelta

from spiderops.alerts.results import Problem, Result
from spiderops.alerts.rules import Check, Context, Rule, names_of
from spiderops.inventory.models import Component
from spiderops.metrics.families import METRICS, RAW
from spiderops.metrics.queries import Window, summarise
from spiderops.site import MetricRule, Site, matches


def site_rules(site: Site) -> list[Rule]:
    return [
        Rule(
            name=each.name,
            urgency=each.urgency,
            meaning=each.meaning or f"{each.metric} is past its limit.",
            advice=each.advice or "This rule is in the site file.",
            hold=each.hold,
            limits={name: limit for name in ("above", "below") if (limit := getattr(each, name)) is not None},
        )
        for each in site.alerts.rules
    ]


def check_site_rules(context: Context) -> Result:
    pairs = zip(context.site.alerts.rules, site_rules(context.site), strict=True)
    problems = [each for given, rule in pairs if given.metric in METRICS for each in _problems(given, rule, context)]
    return Result("rules of the site's own", len(context.site.alerts.rules), problems)


def _problems(given: MetricRule, rule: Rule, context: Context) -> Iterator[Problem]:
    metric = METRICS[given.metric]
    candidates = Component.objects.filter(kind__in=metric.family.kinds, retired_at=None)
    components = {each.id: each for each in candidates if matches(given.components, *names_of(each))}
    window = Window(context.now - timedelta(seconds=given.over), context.now, int(given.over), RAW)
    values = summarise(metric, list(components), window)
    if not values:
        yield Problem(
            "unknown", f"the rule {rule.name} finds no recent {metric.name}", "Check its components and over."
        )
    unit = {"count": "", "fraction": ""}.get(metric.unit, f" {metric.unit}") + (
        "/s" if metric.type == "counter" else ""
    )
    for number, value in values.items():
        component = components[number]
        for side, is_past in (("above", context.above), ("below", context.below)):
            if side in rule.limits and is_past(rule, side, component, value):
                limit = context.limit(rule, side, component)
                text = f"{metric.name} of {component} is {value:.4g}{unit}, with a limit of {limit:.4g}"
                yield rule.problem(given.severity, f"{given.meaning}: {text}" if given.meaning else text, number)


CHECKS = (Check("site-rules", check_site_rules, ()),)
