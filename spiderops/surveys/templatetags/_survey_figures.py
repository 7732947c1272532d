"""How the benchmark pages print their figures. Unknown is blank."""

from django import template

from spiderops.times import describe_age

register = template.Library()


@register.filter
def share(fraction: float | None) -> str:
    return "" if fraction is None else f"{fraction:.1%}"


@register.filter
def rate(mib_s: float | None) -> str:
    return "" if mib_s is None else f"{mib_s:,.{1 if mib_s >= 100 else 2}f}"


@register.filter
def duration(seconds: float | None) -> str:
    return "" if seconds is None else describe_age(seconds)
