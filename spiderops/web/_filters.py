"""Template filters and tags."""

from datetime import datetime

from django import template
from django.utils import timezone
from django.utils.html import format_html

from spiderops.times import describe_age, iso
from spiderops.web._tallies import tallies

register = template.Library()
register.filter("iso", iso)
register.inclusion_tag("web/_tallies.html")(tallies)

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
