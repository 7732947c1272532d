"""Template filters and tags."""

import re
from datetime import datetime
from functools import cache

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe

from spiderops.times import describe_age, iso
from spiderops.web._enclosures import STATES, EnclosurePart
from spiderops.web._navigation import navigation
from spiderops.web._tallies import tallies
from spiderops.web._time_range import PRESETS

register = template.Library()
register.filter("iso", iso)
register.inclusion_tag("web/_tallies.html")(tallies)
register.inclusion_tag("web/_navigation.html")(navigation)
register.simple_tag(lambda: PRESETS, name="range_presets")
register.simple_tag(lambda: STATES, name="slot_states")

_MAX_LISTED = 24
_KIND_LABELS = {
    "ost": "OST",
    "mdt": "MDT",
    "mgt": "MGT",
    "nid": "NID",
    "bmc": "BMC",
    "lnet": "LNet",
    "raid_group": "RAID group",
    "filesystem": "file system",
}
_PLURALS = {"switch": "switches", "battery": "batteries", "power_supply": "power supplies"}


@register.filter
def age(time: datetime | None) -> str:
    if time is None:
        return "never"
    text = describe_age((timezone.now() - time).total_seconds())
    return format_html('<time datetime="{0}" title="{0}">{1} ago</time>', iso(time), text)


@register.filter
def words(name: str) -> str:
    return _KIND_LABELS.get(name, name.replace("_", " "))


@register.filter
def with_code(text: str) -> str:
    """Advice is written for a terminal too, with commands in backticks."""
    return mark_safe(re.sub("`([^`]+)`", r"<code>\1</code>", escape(text)))


@register.filter
def counted(kind: str, count: int) -> str:
    """The kind's name, in the plural unless there is one."""
    return words(kind) if count == 1 else _PLURALS.get(kind, f"{words(kind)}s")


@register.filter
def state_style(state: str) -> str:
    return STATES[state][0]


@register.filter
def state_sign(state: str) -> str:
    return STATES[state][1]


@register.simple_tag
def slot(part: EnclosurePart, shown_id: int | None) -> str:
    """A tag and not a template, since an array has hundreds of them."""
    style, sign = STATES[part.state]
    if shown_id and shown_id in (part.id, part.raid_group_id):
        style += " this"
    facts = (f"Slot {part.label}: {part.state}", part.name, part.raid_group, part.problem)
    title = ", ".join(fact for fact in facts if fact)
    if part.id is None:
        return format_html('<span class="slot {}" title="{}">{}</span>', style, title, part.label)
    link = '<a class="slot {0}" href="{1}" title="{2}" aria-label="{2}">{3}<b>{4}</b></a>'
    return format_html(link, style, f"{_components_path()}{part.id}", title, part.label, sign)


@cache
def _components_path() -> str:
    return reverse("component", args=[0]).removesuffix("0")


@register.filter
def figure(value: float | None, unit: str) -> str:
    """A headline number in three digits, with its unit set smaller."""
    if value is None:
        return format_html('<span class="absent">{}</span>', "no data")
    if unit == "%":
        return format_html("{}<small>%</small>", f"{100 * value:.1f}")
    prefixes = {-2: "µ", -1: "m", 0: ""} if unit == "s" else dict(enumerate(("", *"kMGTPE")))
    rounded = float(f"{value:.3g}")
    power = max((each for each in prefixes if 1000.0**each <= rounded), default=min(prefixes))
    return format_html("{}<small> {}{}</small>", f"{rounded / 1000.0**power:g}", prefixes[power], unit)


@register.filter
def can_go_offline(kind: str) -> bool:
    return kind in ("disk", "slot", "enclosure", "controller", "array", "host")


@register.filter
def percent(fraction: float | None) -> str:
    return f"{fraction:+.1%}" if isinstance(fraction, int | float) else ""


@register.filter
def quantity(value: object, name: str) -> str:
    """A value as its name says that it should be read."""
    if isinstance(value, list) and len(value) > _MAX_LISTED:
        return format_html("<details><summary>{}</summary>{}</details>", f"{len(value):,}", ", ".join(map(str, value)))
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    if name.endswith("_bytes_per_second"):
        amount = quantity(int(value), "_bytes")
        return f"{amount}/s" if value >= 1000 else f"{amount} B/s"
    if name.endswith("_per_second"):
        return f"{value:,.1f}"
    if name.endswith("_bytes") and value >= 1000:
        power = min((len(str(int(value))) - 1) // 3, 6)
        return f"{value / 1000**power:.3g} {'kMGTPE'[power - 1]}B".replace("1e+03", "1000")
    return f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"
